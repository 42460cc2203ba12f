"""`merge-waits`: one wait for several that follow each other."""

from typing import Final

from dmalens_analysis.edit.passes import Pass, PassCall, PassResult
from dmalens_analysis.edit.rounds import Rounds, targets_of
from dmalens_analysis.edit.text import location_of
from dmalens_analysis.transfers.passes.writer import Writer
from dmalens_analysis.transfers.spelling import PLURAL_WAIT
from dmalens_analysis.transfers.values import is_completed
from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.ir import Op, Value
from dmalens_parser.walks import name_of

_NAME: Final = "merge-waits"


def waits_around(op: Op) -> list[Op]:
    """Returns the unbroken row of token waits that the op is in."""
    if op.effect() is not Dma.TOKEN_WAIT or op.block is None:
        return []
    entries, first, last = op.block.region.entries, op.index, op.index
    while first and entries[first - 1].effect() is Dma.TOKEN_WAIT:
        first -= 1
    while last + 1 < len(entries) and entries[last + 1].effect() is Dma.TOKEN_WAIT:
        last += 1
    return entries[first : last + 1]


def _pending(waits: list[Op]) -> list[Value | None]:
    return [
        token for token in dict.fromkeys([one for wait in waits for one in wait.operands]) if not is_completed(token)
    ]


def waits_fold(waits: list[Op]) -> bool:
    return len(waits) > 1 or not waits[0].operands or len(_pending(waits)) < len(waits[0].operands)


def merge_waits(writer: Writer, op: Op) -> None:
    """The op's row becomes one wait, or none if all its tokens are completed."""
    if writer.is_removed(op):
        return
    waits = waits_around(op)
    tokens, last = [name_of(token) for token in _pending(waits)], waits[-1]
    for wait in waits:
        writer.remove(wait)
    if len(tokens) > 1 and last.spec.name != PLURAL_WAIT:
        combined = writer.fresh(last, "all")
        writer.before(last, [f"{combined} = dma.combine_tokens {', '.join(tokens)}"])
        tokens = [combined]
    if tokens:
        text = writer.spelling(last).wait(tokens) if last.spec.name == PLURAL_WAIT else f"{last.spec.name} {tokens[0]}"
        writer.replace(last, [text + writer.attributes_of(last) + location_of(last)])


def _title(op: Op) -> str | None:
    count = len(waits_around(op))
    return f"Merge these {count} waits into one" if count > 1 else None


def _run(call: PassCall) -> PassResult:
    rounds = Rounds(call, _NAME, Writer)
    rounds.rewrite(targets_of(call, lambda op: len(waits_around(op)) > 1), merge_waits)
    return rounds.result(partly=False)


PASS: Final[Pass] = Pass(_NAME, "Turn each row of token waits into one wait.", _run, title_at=_title)
