from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.rules._patterns import amount, with_relayout
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.findings import Finding
from dmalens_sim.aie.model.descriptors import Form
from dmalens_sim.aie.model.targets import WORD


def check(scope: Scope) -> list[Finding]:
    findings: list[Finding] = []
    for transfer in scope.transfers:
        op, length, limits = transfer.op, transfer.length, transfer.limits
        if length is None and op.get("len") is None and transfer.form is Form.STATIC and transfer.type is not None:
            findings.append(scope.rejected(op.head_span(), "the buffer's size is not static, so this needs a `len`"))
        elif length is not None and length < 0 and transfer.form is not Form.MEMCPY:
            findings.append(scope.rejected_today(at(op, "len"), f"the length is {length}"))
        elif length == 0 and transfer.form is Form.TASK and not transfer.grows_at_run_time():
            findings.append(scope.rejected_today(at(op, "len"), "the length is 0, and a task moves at least one word"))
        elif length is not None and limits is not None and length * transfer.unit > limits.max_words * WORD:
            whole = "" if op.get("len") or transfer.form is Form.MEMCPY else ", the whole buffer,"
            message = (
                f"the length{whole} is {amount(length, transfer.unit)}, "
                f"above the {limits.max_words} words of {transfer.place()}"
            )
            finding = scope.rejected_today(at(op, "len"), message, "chain two descriptors")
            findings.append(with_relayout(scope, transfer, finding))
    return findings


def _program(*block: str) -> str:
    return examples.program(*block, tile="0, 1").replace("4096xi32", "131072xi32").replace("    ^part", "  ^part")


RULE: Final = AieRule(
    code="length-out-of-range",
    summary="A transfer that is empty, or longer than a descriptor can count.",
    severity="error; warning for a legacy toolchain, which cuts the length short",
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
    on_hardware=check,
)
