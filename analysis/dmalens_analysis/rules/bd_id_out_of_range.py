from typing import Final

from dmalens_analysis.findings import Finding
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._common import in_sequence
from dmalens_analysis.subjects import Sequence, rejected_on
from dmalens_parser.spec import Effect
from dmalens_sim.aie.channels import channel_of
from dmalens_sim.arithmetic import constant_field


def check(sequence: Sequence) -> list[Finding]:
    target = sequence.target
    findings: list[Finding] = []
    for push in sequence.ops(Effect.PUSH):
        channel, written, bd_id = channel_of(push), push.get("bd_id"), constant_field(push, "bd_id")
        if target is None or written is None or bd_id is None or channel.row is None or channel.index is None:
            continue
        first, last = target.limits_of_row(channel.row).descriptor_ids(channel.index)
        if not first <= bd_id <= last:
            kind = target.kind_of_row(channel.row).value
            message = (
                f"descriptor id {bd_id} is outside {first} to {last}, the ids of channel {channel.index} of a {kind}"
            )
            findings.append(Finding(rejected_on(target), push.span_of(written), message))
    return findings


def _program(bd_id: int) -> str:
    return in_sequence(
        f"%id = arith.constant {bd_id} : i32",
        "%once = arith.constant 0 : i32",
        "aiex.npu.push_queue(0, 1, MM2S : 1) bd_id %id repeat %once {issue_token = false} : i32, i32",
        declarations="%mem = aie.tile(0, 1)",
    )


RULE: Final[Rule] = Rule(
    code="bd-id-out-of-range",
    summary="A push of a descriptor that its channel cannot run.",
    severity="error",
    explanation="""
Shim and core tiles have 16 buffer descriptors. A mem tile has 48, split by the parity of the channel: even
channels use ids 0 to 23, and odd ones 24 to 47.
""",
    bad=_program(3),
    good=_program(24),
    on_sequence=check,
)
