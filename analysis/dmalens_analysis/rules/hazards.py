"""The rules that several families report. Each family adds its own checks, paragraphs and examples to them."""

from typing import Final

from dmalens_analysis.findings import HINT, Finding
from dmalens_analysis.rule import Rule
from dmalens_analysis.rules._common import reporter
from dmalens_analysis.simulation import Simulated
from dmalens_sim.model.hazards import Kind


def check_decided(simulated: Simulated) -> list[Finding]:
    obstacle = simulated.outcome.obstacle
    if obstacle is None or simulated.outcome.is_explained:
        return []
    message = f"the simulator cannot decide whether this design hangs: {obstacle.reason}"
    finding = Finding(HINT, obstacle.op.head_span(), message)
    finding.repeats = [("packet-header", obstacle.op)]
    if "run time" in obstacle.reason:
        finding.advice = "give arguments and parameters in a comment: `// dmalens: args[n=4]`"
    return [finding]


def check_whole(simulated: Simulated) -> list[Finding]:
    return [Finding(HINT, op.head_span(), f"not checked: {what}") for op, what in simulated.outcome.unchecked]


RULES: Final[list[Rule]] = [
    Rule(
        code="out-of-bounds",
        summary="A transfer, load or store that leaves its buffer.",
        severity="error; warning for a host buffer, and where an older compiler lets it through",
        explanation="The check is exact, and names the first index that is outside.",
        on_outcome=reporter(Kind.OUT_OF_BOUNDS),
    ),
    Rule(
        code="deadlock",
        summary="A sequence, a cycle of cores, or a circuit that waits for ever.",
        severity="error; warning if only some arguments, or some orders of racing senders or acquirers, lead to it",
        on_outcome=reporter(Kind.DEADLOCK),
    ),
    Rule(
        code="buffer-race",
        summary="Two accesses to the same bytes, one a write, that nothing orders.",
        severity="warning",
        on_outcome=reporter(Kind.RACE),
    ),
    Rule(
        code="unfinished-transfer",
        summary="A sequence or function that ends before one of its transfers is known to have.",
        severity="warning",
        on_outcome=reporter(Kind.UNFINISHED),
    ),
    Rule(
        code="token-left-over",
        summary="A token that no wait, or no op of a circuit, takes.",
        severity="warning; info if no sequence of the device waits on that channel",
        on_outcome=reporter(Kind.TOKEN_LEFT),
    ),
    Rule(
        code="failed-assertion",
        summary="A `cf.assert` whose condition is false in a run.",
        severity="error",
        explanation="""
`dmalens sim` ran a function with the values of `--arg`, and came to an assertion that they break. The run ends there.
When `check` tries inputs of its own, it takes an assertion to rule out those that break it, and reports nothing.
""",
        on_outcome=reporter(Kind.ASSERTION),
    ),
    Rule(
        code="undecided",
        summary="A design that the simulator could not run to a verdict.",
        severity="hint",
        explanation="""
The simulator never guesses. It names the construct that stopped it: a value that is only known at run time, an op
that it does not model, a result that depends on how much the streams buffer, or a spent budget. The quick rules
still apply. Values for a sequence's scalar arguments and for scratchpad parameters come from `--arg NAME=VALUE`,
the setting `args`, or a comment. Without them, a few values of the arguments are tried, and the hint says which.
""",
        on_outcome=check_decided,
    ),
    Rule(
        code="unchecked",
        summary="A check that was given up, though the rest of the verdict stands.",
        severity="hint",
        explanation="""
No findings means that everything was checked, so each check that a budget or an unknown cuts short says so: a second
dispatch, the coverage of a host buffer, or the runs of a function.
""",
        on_outcome=check_whole,
    ),
]
