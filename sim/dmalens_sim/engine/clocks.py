"""Vector clocks: the last tick of each agent that is known to have happened.

A clock is a list of pages. Clocks and pages are shared and never changed, so
agents that have nothing to do with each other add almost nothing to a merge.
"""

from typing import Final, cast

Clock = list[list[int]]

_PAGE: Final = 16
_BLANK: Final[list[int]] = [0] * _PAGE


def tick_of(clock: Clock, agent: int) -> int:
    page = agent // _PAGE
    return clock[page][agent % _PAGE] if page < len(clock) else 0


def merged(mine: Clock, theirs: Clock, agent: int, tick: int) -> Clock:
    """Returns a clock with all that either knows, and that tick of that agent."""
    clock = mine.copy()
    while len(clock) < len(theirs) or len(clock) <= agent // _PAGE:
        clock.append(_BLANK)
    for index in range(len(theirs)):
        page = theirs[index]
        if page is not _BLANK and page is not clock[index]:
            clock[index] = _later(clock[index], page)
    page = clock[agent // _PAGE] = clock[agent // _PAGE].copy()
    page[agent % _PAGE] = tick
    return clock


def _later(mine: list[int], theirs: list[int]) -> list[int]:
    # Most ticks are the very same object in both, and compiled code need not unpack those.
    own_ticks, other_ticks = cast("list[object]", mine), cast("list[object]", theirs)
    page, mine_leads = own_ticks, False
    for index in range(_PAGE):
        own, other = own_ticks[index], other_ticks[index]
        if own is other:
            continue
        if cast("int", other) > cast("int", own):
            if page is own_ticks:
                page = own_ticks.copy()
            page[index] = other
        elif cast("int", own) > cast("int", other):
            mine_leads = True
    return cast("list[int]", page) if mine_leads else theirs
