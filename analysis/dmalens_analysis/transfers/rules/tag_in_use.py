from typing import Final

from dmalens_analysis.rule import Rule
from dmalens_analysis.transfers.rules._examples import fetch, wait_on, with_tags
from dmalens_analysis.transfers.rules._following import follower
from dmalens_sim.transfers.hazards import TransferKind

RULE: Final = Rule(
    code="tag-in-use",
    summary="A transfer that starts on a tag element whose last transfer has not been awaited.",
    severity="warning",
    explanation="""
One tag element cannot tell two transfers apart, so a wait on it may return when either has finished. Give each
transfer in flight its own element; a double-buffered loop alternates between two.
""",
    bad=with_tags(fetch("%c0", "%c0"), fetch("%c32", "%c0"), wait_on("%c0"), wait_on("%c0")),
    good=with_tags(fetch("%c0", "%c0"), wait_on("%c0"), fetch("%c32", "%c0"), wait_on("%c0")),
    on_file=follower(TransferKind.TAG_IN_USE),
)
