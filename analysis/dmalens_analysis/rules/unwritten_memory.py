from typing import Final

from dmalens_analysis.findings import WARNING, Finding
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._common import reporter
from dmalens_analysis.subjects import Part
from dmalens_parser.ir import Note, Op, Value
from dmalens_parser.spec import Effect, Role
from dmalens_parser.walks import ancestors
from dmalens_sim.model.dataflow import root_of, view_source
from dmalens_sim.model.hazards import Kind

_LOOPS: Final = (Effect.FOR, Effect.AFFINE_FOR, Effect.WHILE)
_BRANCHES: Final = (Effect.IF, Effect.AFFINE_IF, Effect.SWITCH)


def check(part: Part) -> list[Finding]:
    """Follows each new buffer up to its first use that may write it."""
    blank: dict[Value | None, Op] = {}  # each such buffer or view, and the op that made the buffer
    loaded: dict[Value | None, tuple[Op, Op]] = {}  # what comes from one, with the load and that op
    findings: list[Finding] = []
    for op in [] if part.unit.problems else part.unit.op.descendants():
        role = op.spec.role
        if role is Role.ALLOCATE and op.results and op.spec.name.startswith("memref."):
            blank[op.results[0]] = op
            continue
        if loaded:
            findings += _of_loaded(op, loaded)
        for value in op.operands if blank and role is not Role.FREE else []:
            maker = blank.get(value)
            if maker is None:
                continue
            if role is Role.VIEW and op.results and value is view_source(op):
                blank[op.results[0]] = maker
            elif role is Role.LOAD and op.results:
                loaded[op.results[0]] = (op, maker)
            elif blank.get(op.operand("source")) is not None and blank.get(op.operand("target")) is not None:
                break  # A copy of nothing leaves its target unwritten.
            else:
                is_sent = value is op.operand("source") and _is_outside(root_of(op.operand("target")))
                findings += _report(op, maker, "this copies out", []) if is_sent else []
                blank = {one: made_by for one, made_by in blank.items() if made_by is not maker}
    return findings


def _of_loaded(op: Op, loaded: dict[Value | None, tuple[Op, Op]]) -> list[Finding]:
    is_loop = op.effect() in _LOOPS or op.spec.name == "scf.condition"
    steering = [op.operand(field) for field in ("lower", "upper", "step", "condition")] if is_loop else []
    for value in op.operands:
        if value in loaded and op.effect() is Effect.COMPUTE:
            loaded.update(dict.fromkeys(op.results, loaded[value]))
        elif value in loaded and (value in steering or op.effect() is Effect.AFFINE_FOR):
            load, maker = loaded.pop(value)
            return _report(load, maker, "a loop is steered by", [Note(op.head_span(), "the loop")])
    return []


def _is_outside(buffer: Value | None) -> bool:
    if buffer is None:
        return False
    if buffer.is_result or buffer.block is None:
        return buffer.owner.spec.role is Role.GLOBAL
    return buffer.block.index == 0 and buffer.block.region.owner.spec.effect is Effect.FUNCTION


def _report(read: Op, maker: Op, what: str, notes: list[Note]) -> list[Finding]:
    """Where control can skip the read and come back to it, a later write may be the first."""
    around = ancestors(read, maker.parent)
    is_guarded = any(one.effect() in _BRANCHES for one in around) and any(one.effect() in _LOOPS for one in around)
    if is_guarded or any(len(region.blocks) > 1 for one in [*around, maker.parent or maker] for region in one.regions):
        return []
    message = f"{what} `{maker.results[0].name()}`, and nothing has written it by then"
    advice = "fill it first, or check that the writes go to this buffer"
    return [Finding(WARNING, read.head_span(), message, [Note(maker.head_span(), "it is made here"), *notes], advice)]


def _example(*filling: str) -> str:
    lines = [
        "%local = memref.alloc() : memref<8xf32>",
        *filling,
        "%done = dma.start_transfer from %local : memref<8xf32> to %out : memref<8xf32>",
        "dma.wait_for_transfer %done",
        "return",
    ]
    return "\n  ".join(["func.func @example(%in: memref<8xf32>, %out: memref<8xf32>) {", *lines]) + "\n}"


RULE: Final = Rule(
    code="unwritten-memory",
    summary="Memory that nothing has written, and that is sent out or steers a program.",
    severity="warning",
    explanation="""
In a function, a new buffer is copied to an argument or a global, or gives a loop its length, before any op may have
written it. On AIE, a tile's buffer or a fifo's object leaves for a mem tile or the host unwritten, or a core stops at
a parameter that the sequence never writes. In a circuit, a `memory` has loads and no store. A buffer of which any part
may have been written is let be, but for the elements of a parameter.
""",
    bad=_example(),
    good=_example("memref.copy %in, %local : memref<8xf32> to memref<8xf32>"),
    on_part=check,
    on_outcome=reporter(Kind.UNWRITTEN),
)
