"""What a run has read and written of the sequence's arguments, and what looks wrong in that."""

from collections import Counter
from typing import Final

from dmalens_sim.aie.model.hazards import AieKind
from dmalens_sim.aie.run.host import Host
from dmalens_sim.aie.run.passages import Passage
from dmalens_sim.engine.memory import Memory
from dmalens_sim.model.coverage import Coverage, Shape, Tally, TooIrregularError, pattern_of
from dmalens_sim.model.hazards import Hazard, Kind, note, remark
from dmalens_sim.model.outcome import Outcome
from dmalens_sim.model.patterns import Pattern, shared_byte

_HARMLESS: Final = "that is harmless if the buffer is only larger than this needs"


def add_coverage(outcome: Outcome, host: Host) -> list[Hazard]:
    """Gives the outcome the coverage of each argument, and returns the hazards in it."""
    logs: dict[Memory, list[Passage]] = {}
    for passage in host.passages.log:
        logs.setdefault(passage.memory, []).append(passage)
    hazards: list[Hazard] = []
    for memory in [view.memory for view in host.buffers if view is not None and view.memory.size]:
        coverage, log = Coverage(host.op, memory.name, memory.size or 0, memory.unit), logs.get(memory, [])
        outcome.coverage.append(coverage)
        coverage.doubt = host.passages.doubts.get(None) or host.passages.doubts.get(memory, "")
        stray = next((one for one in log if one.offset < 0 or _end(one) > coverage.size), None)
        if stray is not None:
            coverage.doubt = "a transfer leaves it"
            hazards += [_overrun(stray, coverage)] if host.has_scalars else []  # The quick rule has the rest.
        reads, writes = ([one for one in log if (one.channel.port is None) == sends] for sends in (True, False))
        try:
            if not coverage.doubt:
                coverage.read, coverage.written = _tally(coverage, reads), _tally(coverage, writes)
        except TooIrregularError:
            coverage.doubt = "its transfers are too many and too uneven to add up"
            outcome.unchecked.append((log[0].op, f"the coverage of {memory.name}, as {coverage.doubt}"))
        # Buffers that several designs pass on to each other, or that are worked on in place, have all sorts of gaps.
        if coverage.read is not None and coverage.written is not None and host.loads == 1:
            if writes and not reads:
                found = _of_output(coverage, coverage.written, writes)
                for hazard in found if _is_one_tile(writes, host.passages.log) else []:
                    hazard.may_be_meant = True
                hazards += found
            elif reads and not writes:
                hazards += _of_input(coverage, coverage.read, reads)
            elif writes and coverage.written.volume == coverage.size and coverage.written.count() < coverage.size:
                hazards += _of_output(coverage, coverage.written, writes)
    return hazards


def _is_one_tile(writes: list[Passage], log: list[Passage]) -> bool:
    """A lone transfer that writes just where an input of that size is read works on a part of the matrix."""
    own = (writes[0].offset, writes[0].shape, writes[0].memory.size)
    reads = [one for one in log if one.channel.port is None] if len(writes) == 1 else []
    return len(writes[0].shape[1]) == 1 and any((one.offset, one.shape, one.memory.size) == own for one in reads)


def _start(passage: Passage) -> int:
    return passage.offset


def _end(passage: Passage) -> int:
    end = passage.offset + passage.shape[0]
    for size, stride in passage.shape[1]:
        end += (size - 1) * stride
    return end


def _tally(coverage: Coverage, log: list[Passage]) -> Tally:
    walks: dict[Shape, Counter[int]] = {}
    for passage in log:
        offsets = walks.get(passage.shape) or walks.setdefault(passage.shape, Counter())
        offsets[passage.offset] += passage.times
    return Tally(coverage.size, walks)


def _overrun(passage: Passage, coverage: Coverage) -> Hazard:
    element = (passage.offset if passage.offset < 0 else _end(passage) - 1) // coverage.unit
    verb, has = "reads" if passage.channel.port is None else "writes", coverage.size // coverage.unit
    message = f"this {verb} element {element:,} of {coverage.name}, which has {has:,}"
    hazard = Hazard(Kind.OUT_OF_BOUNDS, passage.op, message, False)
    hazard.repeats = [(Kind.OUT_OF_BOUNDS.value, passage.op)]
    return hazard


def _elements(coverage: Coverage, start: int, end: int) -> str:
    first, last = start // coverage.unit, (end - 1) // coverage.unit
    span = f"element {first:,}" if first == last else f"elements {first:,} to {last:,}"
    return f"{span} of {coverage.name}"


def _gap(coverage: Coverage, tally: Tally, verb: str) -> str:
    start, end = tally.first_gap()
    missed = tally.size - tally.count()
    text = f"nothing {verb} {_elements(coverage, start, end)}"
    more = f", nor {(missed - end + start) // coverage.unit:,} more of its {coverage.size // coverage.unit:,}"
    return text + more if missed > end - start else text


def _at(log: list[Passage], byte: int) -> list[Passage]:
    point = Pattern(byte, [])
    near = [one for one in log if one.offset <= byte < _end(one)]
    return [one for one in near if shared_byte(pattern_of(one.shape, one.offset), 0, point, 0) is not None]


def _busy_byte(tally: Tally, log: list[Passage]) -> int | None:
    """Returns a byte that is reached more often than most. Rounds that are split up in the log can meet and be even."""
    byte = tally.first_again() if tally.again else None
    visits = 0 if byte is None else sum([one.times for one in _at(log, byte)])
    return byte if visits * tally.count() > tally.volume else None


def _tail(coverage: Coverage, tally: Tally, log: list[Passage], verb: str) -> list[Hazard]:
    if tally.end() == tally.size:
        return []
    message = f"nothing {verb} {_elements(coverage, tally.end(), tally.size)}, which are its last"
    return [remark(AieKind.COVERAGE, max(log, key=_end).op, message, _HARMLESS)]


def _of_output(coverage: Coverage, tally: Tally, log: list[Passage]) -> list[Hazard]:
    has_hole, is_meant_to_fill = tally.count() < tally.end(), tally.volume == tally.size
    if tally.count() == tally.size:
        return []
    busy = _busy_byte(tally, log)
    if (has_hole and busy is not None) or is_meant_to_fill:
        byte = log[0].offset if busy is None else busy
        both = _at(log, byte) or log
        message = f"this writes {_elements(coverage, byte, byte + 1)} again, and {_gap(coverage, tally, 'writes')}"
        notes = [note(one.op, "first written here") for one in both[:1] if one.op is not both[-1].op]
        hazard = Hazard(AieKind.OVERLAP, both[-1].op, message, False, notes, "check the offsets and the strides")
    elif has_hole and tally.first_gap() == (0, tally.end() - tally.count()):
        message = f"nothing writes {_elements(coverage, *tally.first_gap())}, which are its first"
        return [remark(AieKind.COVERAGE, min(log, key=_start).op, message, _HARMLESS)]
    elif has_hole:
        start, end = tally.first_gap()
        beside = _at(log, end)[:1] + _at(log, start - 1)[:1] or log
        notes = [note(one.op, "this ends before the gap") for one in beside[1:] if one.op is not beside[0].op]
        advice = "the host finds there whatever the buffer held before; check the offsets and the strides"
        hazard = Hazard(AieKind.COVERAGE, beside[0].op, _gap(coverage, tally, "writes"), False, notes, advice)
    else:
        return _tail(coverage, tally, log, "writes")
    hazard.repeats = [(AieKind.OVERLAP.value, one.op) for one in log]
    return [hazard]


def _of_input(coverage: Coverage, tally: Tally, log: list[Passage]) -> list[Hazard]:
    """Transfers that bring a whole number of buffers, but leave part out, have read something in its place."""
    has_hole = tally.count() < tally.end()
    is_whole = tally.volume % tally.size == 0 or (has_hole and tally.volume % tally.end() == 0)
    slides = any(_slides(shape) for shape in {one.shape for one in log})
    if tally.count() == tally.size or not is_whole or slides:
        return _tail(coverage, tally, log, "reads")
    busy = _busy_byte(tally, log)
    byte = log[0].offset if busy is None else busy
    twice = _at(log, byte)
    # Transfers that only overlap, as halos do, begin at different places.
    is_repeated = len({(one.offset, one.shape) for one in twice}) < sum([one.times for one in twice])
    if (busy is None and tally.volume != tally.size) or not (is_repeated or has_hole):
        return _tail(coverage, tally, log, "reads")
    more = f"element {byte // coverage.unit:,} is read {'again' if busy is None else 'more often than others'}"
    ops = list(dict.fromkeys([one.op for one in twice]))
    notes = [note(op, "this reads that element too") for op in ops[-2::-1][:4]]
    message = f"{_gap(coverage, tally, 'reads')}, while {more}"
    return [Hazard(AieKind.COVERAGE, ops[-1], message, False, notes, "check the offsets of these transfers")]


def _slides(shape: Shape) -> bool:
    """A window that overlaps itself reads some elements more often on purpose."""
    return Pattern(0, [*shape[1], (shape[0], 1)]).revisit() is not None
