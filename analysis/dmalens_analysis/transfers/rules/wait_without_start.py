from typing import Final

from dmalens_analysis.rule import Rule
from dmalens_analysis.transfers.rules._examples import fetch, wait_on, with_tags
from dmalens_analysis.transfers.rules._following import follower
from dmalens_sim.transfers.hazards import TransferKind

RULE: Final = Rule(
    code="wait-without-start",
    summary="A wait on a tag element that no transfer in flight signals.",
    severity="error; warning if it takes certain inputs",
    explanation="""
A tag is one element of a buffer, whatever values name it. Each start on it is good for one wait. This wait comes
before its start, repeats an earlier wait, or names another element than the start did, so nothing ends it. The first
wait on a tag that came from the caller is never reported.
""",
    bad=with_tags(fetch("%c0", "%c0"), wait_on("%c1")),
    good=with_tags(fetch("%c0", "%c0"), wait_on("%c0")),
    on_file=follower(TransferKind.NO_START),
)
