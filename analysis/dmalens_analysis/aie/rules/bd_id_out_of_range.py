from typing import Final

from dmalens_analysis.aie.fixes.ids import choose_id
from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules.examples import in_sequence
from dmalens_analysis.aie.scope import Scope, at
from dmalens_analysis.aie.subjects import Sequence, rejected_on
from dmalens_analysis.findings import Finding, Findings
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_sim.aie.model.channels import channel_of
from dmalens_sim.aie.model.descriptors import Form
from dmalens_sim.aie.model.ids import id_range
from dmalens_sim.model.folding import CONSTANTS


def check(sequence: Sequence) -> Findings:
    target = sequence.target
    for push in sequence.ops(Aie.PUSH):
        channel, written, bd_id = channel_of(push), push.get("bd_id"), CONSTANTS.field(push, "bd_id")
        if target is None or written is None or bd_id is None or channel.row is None or channel.index is None:
            continue
        first, last = target.limits_of_row(channel.row).descriptor_ids(channel.index)
        if not first <= bd_id <= last:
            kind = target.kind_of_row(channel.row).value
            message = (
                f"descriptor id {bd_id} is outside {first} to {last}, the ids of channel {channel.index} of a {kind}"
            )
            yield Finding(rejected_on(target), push.span_of(written), message)


def check_descriptors(scope: Scope) -> list[Finding]:
    findings: list[Finding] = []
    for transfer in scope.transfers:
        limits, op = transfer.limits, transfer.op
        for field in ("id",) if transfer.form is Form.MEMCPY else ("bd_id", "next_bd_id"):
            number = op.integer(field)
            if limits is None or number is None or number in id_range(limits, transfer.channel):
                continue
            is_in_other_half = number in id_range(limits, None)
            allowed = id_range(limits, transfer.channel if is_in_other_half else None)
            owner = f"channel {transfer.channel} of {transfer.place()}" if is_in_other_half else transfer.place()
            message = f"descriptor id {number} is outside {allowed[0]} to {allowed[-1]}, the ids of {owner}"
            is_new = is_in_other_half or transfer.form is Form.MEMCPY
            findings.append((scope.rejected_today if is_new else scope.rejected)(at(op, field), message))
            findings[-1].fixes = [] if field == "next_bd_id" else choose_id(scope, transfer)
    return findings


def _program(bd_id: int) -> str:
    return in_sequence(
        f"%id = arith.constant {bd_id} : i32",
        "%once = arith.constant 0 : i32",
        "aiex.npu.push_queue(0, 1, MM2S : 1) bd_id %id repeat %once {issue_token = false} : i32, i32",
        declarations="%mem = aie.tile(0, 1)",
    )


RULE: Final = AieRule(
    code="bd-id-out-of-range",
    summary="A descriptor id that the tile does not have, or that its channel cannot run.",
    severity="error; warning where an older compiler lets it through",
    explanation="""
Shim and core tiles have 16 buffer descriptors. A mem tile has 48, split by the parity of the channel: even
channels use ids 0 to 23, and odd ones 24 to 47.
""",
    bad=_program(3),
    good=_program(24),
    on_sequence=check,
    on_hardware=check_descriptors,
)
