from typing import Final

from dmalens_analysis.rule import Rule
from dmalens_analysis.transfers.rules._examples import start, wait, with_tokens
from dmalens_analysis.transfers.rules._following import follower
from dmalens_sim.transfers.hazards import TransferKind

RULE: Final = Rule(
    code="relies-on-order",
    summary="A transfer that is only known to have finished because a later one has.",
    severity="warning; info on `snitch`",
    explanation="""
The `dma` dialect does not order transfers. On a Snitch cluster with one channel they complete in the order of their
starts, so a wait on a later token covers the earlier ones; with several channels it does not. Set `device` to
`snitch` if that is all the code will run on. Two transfers that race are a fault there too.
""",
    bad=with_tokens(start("%t", "%a", "%b"), start("%u", "%a", "%c"), wait("%u")),
    good=with_tokens(start("%t", "%a", "%b"), start("%u", "%a", "%c"), wait("%t"), wait("%u")),
    on_file=follower(TransferKind.ORDER),
)
