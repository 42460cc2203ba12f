from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._fifos import core_around
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import ERROR, Finding, Findings
from dmalens_analysis.subjects import File
from dmalens_parser.attributes import TypeAttr
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Note, Op
from dmalens_parser.spec import Effect
from dmalens_parser.symbols import symbol_name, symbol_span
from dmalens_parser.walks import with_inner
from dmalens_sim.aie.model.descriptors import ADDRESS_DIMENSIONS, Form
from dmalens_sim.aie.model.design import declared
from dmalens_sim.aie.model.targets import SCRATCHPAD_ENTRIES, TileKind
from dmalens_sim.aie.model.transfers import Transfer
from dmalens_sim.model.patterns import Pattern

_USES: Final = {
    "parameter": "read by a core",
    "offset_parameter": "an offset",
    "length_parameter": "a length",
    "repeat_parameter": "a repeat count",
}
_LENGTH_STEP: Final = 16  # bytes


def check_uses(file: File) -> list[Finding]:
    """This looks at the whole file, as all devices share the parameters."""
    if b"scratchpad_parameter" not in file.document.data:
        return []
    uses: dict[Op, dict[str, Op]] = {}
    for op in [one for one in file.referrers if one.syntax.fault is None]:
        for field in _USES:
            parameter = declared(op, field)
            if parameter is not None and parameter.spec.name == "aiex.scratchpad_parameter":
                uses.setdefault(parameter, {}).setdefault(field, op)
    findings = [finding for parameter, users in uses.items() for finding in _of_parameter(parameter, users)]
    for unit in file.units:
        if unit.op.spec.effect is (Effect.MODULE if file.legacy else Aie.SEQUENCE):
            findings += _too_many(file, unit.op)
    return findings


def _too_many(file: File, op: Op) -> list[Finding]:
    """The entries were once shared by the module. Now each sequence has its own, for what it and its cores read."""
    if file.legacy:
        parameters, who = [one for region in op.regions for one in region.entries], "this module declares"
    else:
        devices = [op.parent, *[declared(one, "symbol") for one in op.descendants() if one.spec.opens_symbol]]
        cores = [
            one for device in devices if device for one in device.regions[0].entries if one.spec.name == "aie.core"
        ]
        named = [declared(user, field) for user in with_inner([op, *cores]) if user.syntax.symbols for field in _USES]
        parameters, who = [one for one in dict.fromkeys(named) if one is not None], "one dispatch of a sequence reads"
    parameters = [one for one in parameters if one.spec.name == "aiex.scratchpad_parameter"]
    if len(parameters) <= SCRATCHPAD_ENTRIES:
        return []
    message = f"the scratchpad holds {SCRATCHPAD_ENTRIES} parameters, and {who} {len(parameters)}"
    return [Finding(ERROR, symbol_span(parameters[SCRATCHPAD_ENTRIES]), message, file.why_legacy())]


def _of_parameter(parameter: Op, users: dict[str, Op]) -> list[Finding]:
    name, kind = f"`@{symbol_name(parameter)}`", parameter.get("type")
    clashes = len(users) > 1 if "repeat_parameter" in users else "parameter" in users and "offset_parameter" in users
    if clashes:
        message = (
            f"{name} is {' and '.join([_USES[field] for field in users])}, which the scratchpad encodes differently"
        )
        notes = [Note(at(op, field), _USES[field]) for field, op in users.items()]
        return [Finding(ERROR, symbol_span(parameter), message, notes, "declare one parameter for each use")]
    for field, op in users.items():
        if field != "parameter" and isinstance(kind, TypeAttr) and kind.type.text != "i32" and not kind.type.aliases:
            message = f"as {_USES[field]}, {name} must be `i32`, not `{kind.type.text}`"
            return [Finding(ERROR, at(op, field), message, [Note(symbol_span(parameter), "declared here")])]
    return []


def check(scope: Scope) -> Findings:
    for op in scope.named("aiex.read_scratchpad_parameter"):
        if core_around(op) is None:
            yield scope.rejected(op.name_span(), "only a core reads a scratchpad parameter")
        elif any(one.text == "f32" for one in op.syntax.result_types):
            message = "a core sees only 30 bits of a parameter, which an `f32` does not fit"
            yield scope.rejected(op.head_span(), message, "use `bf16` or an integer")
    for transfer in scope.transfers:
        reason = _cannot_grow(scope, transfer) if transfer.op.get("length_parameter") is not None else None
        if reason is not None:
            yield scope.rejected(at(transfer.op, "length_parameter"), reason)


def _cannot_grow(scope: Scope, transfer: Transfer) -> str | None:
    step, inner = transfer.op.integer("length_unit"), transfer.inner()
    if (
        transfer.form is Form.STATIC
        or transfer.kind not in (TileKind.SHIM, None)
        or not scope.target.architecture.has_registers
    ):
        return "only a task or memcpy on the shim of an NPU takes its length from the scratchpad"
    if step is None or step < 1:
        return "`length_parameter` counts in steps of `length_unit` elements, and there is no such unit"
    if inner is None or transfer.length is None:
        return "a length from the scratchpad needs a constant pattern"
    for what, count in (("`length_unit`", step), ("the length", transfer.length)):
        if count * transfer.unit % _LENGTH_STEP:
            return f"{what} is {count * transfer.unit} bytes; here it must be a multiple of {_LENGTH_STEP}"
    if Pattern(0, inner).is_contiguous():
        return None
    inside = Pattern(0, inner[1:] if len(inner) < ADDRESS_DIMENSIONS or inner[0][0] != 1 else inner[2:]).count()
    if inside > 0 and step % inside:
        return f"`length_unit` is {step} elements, but the dimension that it extends grows in steps of {inside}"
    return None


def _program(unit: int) -> str:
    return "aiex.scratchpad_parameter @n : i32\n" + examples.started(
        f"len = 0) {{length_parameter = @n, length_unit = {unit} : i32}}"
    )


RULE: Final = AieRule(
    code="parameter-misuse",
    summary="A scratchpad parameter that cannot be used this way.",
    severity="error",
    explanation="""
One dispatch reads at most 32 parameters; up to August 2026 that was the limit for a whole module. One that a core reads
cannot also be an offset, and one that is a repeat count has no other use.
A DMA's parameters are `i32`; a core's cannot be `f32`.

`length_parameter` needs a constant pattern on a shim and a `length_unit`. The unit and the length are multiples of 16
bytes, and the unit is whole steps of the dimension that grows.
""",
    bad=_program(2),
    good=_program(4),
    on_file=check_uses,
    on_hardware=check,
)
