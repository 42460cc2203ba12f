from typing import Final

from dmalens_analysis.aie.rules.examples import in_sequence
from dmalens_analysis.aie.scope import at
from dmalens_analysis.aie.subjects import target_in
from dmalens_analysis.findings import ERROR, Finding, Findings
from dmalens_analysis.rule import Rule
from dmalens_analysis.subjects import File
from dmalens_analysis.wording import notes_at
from dmalens_parser.attributes import Use
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Note, Op
from dmalens_parser.symbols import symbol_name, symbol_span
from dmalens_parser.types import ShapedType, Type
from dmalens_sim.aie.model.design import declared, items
from dmalens_sim.model.hazards import counted


def check(file: File) -> Findings:
    """This looks at the whole file, as what is called lies in other units."""
    data = file.document.data
    if b"aiex.configure" not in data and b"bd_chain" not in data:
        return
    calls: dict[Op, list[tuple[Op, Op]]] = {}
    for op in [one for one in file.referrers if one.syntax.fault is None]:
        callee = declared(op, "runtime_sequence_symbol" if op.spec.name == "aiex.run" else "symbol")
        if callee is None or callee.syntax.fault is not None:
            continue
        if op.spec.name == "aiex.configure" and callee.spec.effect is Aie.DEVICE:
            yield from _of_device(file, op, callee)
        elif callee.spec.name == ("aie.runtime_sequence" if op.spec.name == "aiex.run" else "aie.bd_chain"):
            yield from _of_arguments(op, callee)
            calls.setdefault(op.enclosing(Aie.SEQUENCE) or op, []).append((op, callee))
    yield from _cycles(calls)


def _of_device(file: File, op: Op, other: Op) -> list[Finding]:
    own, target = target_in(file, op), target_in(file, other)
    if own is None or target is None or own is target:
        return []
    message = f"this sequence runs on `{own.name}`, and cannot load a configuration for `{target.name}`"
    return [Finding(ERROR, at(op, "symbol"), message, [Note(at(other, "device"), "its device")])]


def _of_arguments(op: Op, callee: Op) -> list[Finding]:
    given, wanted = items(op, op.get("args")), callee.regions[0].blocks[0].arguments() if callee.regions else []
    name = f"`@{symbol_name(callee)}`"
    if len(given) != len(wanted):
        message = f"{name} takes {counted(len(wanted), 'argument')}, not {len(given)}"
        return [Finding(ERROR, op.head_span(), message, [Note(symbol_span(callee), "defined here")])]
    for index, use in enumerate(given):
        passed, expected = use.type if isinstance(use, Use) else None, wanted[index].type()
        if passed is not None and expected is not None and _differ(passed, expected):
            message = f"argument {index + 1} of {name} is `{expected.text}`, not `{passed.text}`"
            return [Finding(ERROR, op.span_of(use), message, [Note(wanted[index].span(), "declared here")])]
    return []


def _differ(first: Type, second: Type) -> bool:
    """A view with an offset stands for a buffer of its shape."""
    if isinstance(first, ShapedType) and isinstance(second, ShapedType):
        return first.shape != second.shape or _differ(first.element, second.element)
    return first.text != second.text and not first.aliases and not second.aliases


def _cycles(calls: dict[Op, list[tuple[Op, Op]]]) -> list[Finding]:
    findings: list[Finding] = []
    finished: set[Op] = set()
    for root in calls:
        path, pending = [root], [list(calls[root])]
        while pending and root not in finished:
            if not pending[-1]:
                pending.pop()
                finished.add(path.pop())
                continue
            op, callee = pending[-1].pop(0)
            if callee in path:
                names = " runs ".join([f"`@{symbol_name(one)}`" for one in [*path, callee]])
                notes = notes_at(path, "this sequence would never end")
                message = f"sequences are inlined, so none may run itself: {names}"
                findings.append(Finding(ERROR, op.head_span(), message, notes))
            elif callee not in finished:
                path.append(callee)
                pending.append(list(calls.get(callee, [])))
    return findings


def _program(buffer: str) -> str:
    chain = f"aie.bd_chain @send(%from: {buffer}) {{\n  aie.dma_bd(%from : {buffer} len = 32)\n  aie.end\n}}"
    start = "%t = aiex.dma_start_bd_chain @send(%data) : (memref<64xi32>) on (%shim, MM2S, 0)"
    return in_sequence(start, declarations=f"%shim = aie.tile(0, 0)\n{chain}")


RULE: Final = Rule(
    code="bad-call",
    summary="A sequence, chain or device that is run with the wrong arguments, on the wrong device, or by itself.",
    severity="error",
    explanation="""
`aiex.run` and `aiex.dma_start_bd_chain` pass as many arguments as their callee has, of the same types.
`aiex.configure` loads only a configuration for the same kind of device. The compiler inlines what is run, so there
can be no cycle.
""",
    bad=_program("memref<32xi32>"),
    good=_program("memref<64xi32>"),
    on_file=check,
)
