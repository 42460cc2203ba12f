from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.scope import Scope
from dmalens_analysis.findings import WARNING, Finding, Findings
from dmalens_parser.ir import Note
from dmalens_sim.aie.model.programs import is_whole
from dmalens_sim.aie.model.routes import PACKET_IDS, first_match, matches
from dmalens_sim.model.hazards import in_prose


def check(scope: Scope) -> Findings:
    for rules in [op for op in scope.named("aie.packet_rules") if op.regions and is_whole(op)]:
        for rule in rules.regions[0].entries:
            winners = {one: first_match(rules, one) or rule for one in range(PACKET_IDS) if matches(rule, one)}
            own = rule.operand("amsel")
            lost = {one: winner for one, winner in winners.items() if winner.operand("amsel") is not own}
            if lost and rule not in winners.values():
                ids = f"id{'s' * (len(lost) > 1)} {in_prose([str(one) for one in lost])}"
                notes = [Note(one.head_span(), "this matches first") for one in dict.fromkeys(lost.values())]
                message = f"this rule is never reached: an earlier one matches {ids} too, and leads elsewhere"
                yield Finding(WARNING, rule.head_span(), message, notes, "put it first, or narrow the other's mask")


def _switch(mask: int) -> str:
    lines = ["%low = aie.amsel<0> (0)", "%high = aie.amsel<1> (0)"]
    lines += ["aie.masterset(DMA : 0, %low)", "aie.masterset(DMA : 1, %high)", "aie.packet_rules(South : 0) {"]
    lines += [f"  aie.rule({mask}, 2, %low)", "  aie.rule(31, 3, %high)", "}"]
    return examples.device("%tile = aie.tile(0, 2)", "aie.switchbox(%tile) {", *[f"  {line}" for line in lines], "}")


RULE: Final = AieRule(
    code="shadowed-rule",
    summary="A rule of a switch that an earlier one always beats.",
    severity="warning",
    explanation="""
A packet goes by the first rule whose mask and value match its id. A wide rule may come after a narrow one that makes an
exception to it, but not before.
""",
    bad=_switch(30),
    good=_switch(31),
    on_hardware=check,
)
