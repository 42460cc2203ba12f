from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._patterns import amount, with_relayout
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import Finding
from dmalens_parser.dialects.aie.changes import LONG_DESCRIPTOR
from dmalens_sim.aie.model.descriptors import Form
from dmalens_sim.aie.model.targets import WORD, TileKind
from dmalens_sim.aie.model.transfers import Transfer


def check(scope: Scope, transfer: Transfer) -> Finding | None:
    op, length, limits = transfer.op, transfer.length, transfer.limits
    if (
        length is None
        and op.get("len") is None
        and transfer.form is Form.STATIC
        and not transfer.layout_field
        and transfer.type is not None
    ):
        return scope.rejected(op.head_span(), "the buffer's size is not static, so this needs a `len`")
    if length is not None and length < 0 and transfer.form is not Form.MEMCPY:
        return scope.rejected_today(at(op, "len"), f"the length is {length}")
    if length == 0 and transfer.form is Form.TASK and not transfer.grows_at_run_time():
        return scope.rejected_today(at(op, "len"), "the length is 0, and a task moves at least one word")
    if length is None or limits is None or length * transfer.unit <= limits.max_words * WORD:
        return None
    if transfer.layout_field and (transfer.kind is TileKind.CORE or length * transfer.unit > limits.memory):
        return None  # Such an object does not fit the tile's memory either, which is reported.
    whole = "" if op.get("len") or transfer.layout_field or transfer.form is Form.MEMCPY else ", the whole buffer,"
    limit = f"the {limits.max_words} words of {transfer.place()}"
    message = f"the length{whole} is {amount(length, transfer.unit)}, above {limit}"
    return with_relayout(
        scope, transfer, scope.rejected_since(LONG_DESCRIPTOR, at(op, "len"), message, "chain two descriptors")
    )


def _program(*block: str) -> str:
    return examples.program(*block, tile="0, 1").replace("4096xi32", "131072xi32").replace("    ^part", "  ^part")


RULE: Final = AieRule(
    code="length-out-of-range",
    summary="A transfer that is empty, or longer than a descriptor can count.",
    severity="error; warning for an older compiler, which cuts the length short",
    explanation="""
One descriptor moves at most 131071 words on a mem tile and 16383 on a core tile: one less than the tile's memory
holds. Without `len`, the length is that of the whole buffer.
""",
    bad=_program(examples.descriptor("len = 131072")),
    good=_program(
        examples.descriptor("len = 131068"),
        "aie.next_bd ^part1",
        "^part1:",
        examples.descriptor("offset = 131068 len = 4"),
    ),
    on_transfer=check,
    also_of_fifos=True,
)
