"""Turns the symptoms of a run into hazards, one for each transfer that is to blame."""

from typing import Final

from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.ir import Note, Op, Value
from dmalens_parser.spec import Effect
from dmalens_parser.walks import ancestors
from dmalens_sim.model.hazards import Kind, note
from dmalens_sim.transfers.cluster import Cluster
from dmalens_sim.transfers.extents import Extent
from dmalens_sim.transfers.hazards import TransferHazard, TransferKind
from dmalens_sim.transfers.ledger import Flight, Symptom

_MAX_CONSEQUENCES: Final = 4
_IN_ORDER: Final = "only one channel that completes in order finishes it in time"


def hazards_of(symptoms: list[Symptom]) -> list[TransferHazard]:
    groups: dict[Op, list[Symptom]] = {}
    is_out_of_step = any(symptom.kind is TransferKind.BARRIER for symptom in symptoms)
    for symptom in [symptom for symptom in symptoms if not (is_out_of_step and symptom.lacks_barrier)]:
        stands_alone = symptom.flight is None or symptom.kind is TransferKind.MISMATCH
        groups.setdefault(symptom.op if symptom.flight is None or stands_alone else symptom.flight.op, []).append(
            symptom
        )
    found: list[TransferHazard] = []
    explained: set[Op] = set()
    for culprit, group in groups.items():
        if culprit in explained:
            continue
        hazard = _hazard(group)
        # After one transfer too many on a tag, or in a buffer, the other lacks a wait as well.
        explained.update([one.op for one in group if one.kind is TransferKind.TAG_IN_USE])
        if hazard.kind is Kind.RACE:
            explained.add(hazard.op)
        twin = next((other for other in found if other.op is hazard.op and other.message == hazard.message), None)
        if twin is None:
            found.append(hazard)
        else:
            twin.notes += hazard.notes[:1]
    return found


def _hazard(group: list[Symptom]) -> TransferHazard:
    uncovered = [symptom for symptom in group if symptom.covered_by is None]
    cause = next((symptom for symptom in group if symptom.kind is TransferKind.NO_START), (uncovered or group)[0])
    lost = next((one.flight for one in group if one.kind is Kind.UNFINISHED), None)
    loop = None if lost is None else _dropping_loop(lost, cause)
    flight = cause.flight
    if lost is not None and loop is not None:
        hazard = _dropped(lost, loop)
    elif flight is not None and not uncovered:
        message = f"nothing waits for this transfer before its data is needed: {_IN_ORDER}"
        if cause.kind is Kind.UNFINISHED:
            message = f"nothing waits for this transfer: {_IN_ORDER}"
        hazard = TransferHazard(
            TransferKind.ORDER, flight.op, message, False, [], "wait for its token too, or combine the two tokens"
        )
    else:
        hazard = _direct(cause)
    if not uncovered and cause.covered_by is not None:
        hazard.harmless_in_order = True
        hazard.notes.append(note(cause.covered_by, "this only covers a transfer that starts later"))
    if flight is not None:
        hazard.start, hazard.wait = flight.op, flight.awaited_by
        hazard.early = None if cause.kind is Kind.UNFINISHED or cause.lacks_barrier else cause.op
        hazard.is_ever_awaited = flight.op in cause.awaited
        if (
            hazard.kind is TransferKind.TAG_IN_USE
            and hazard.wait is not None
            and hazard.wait.start() < flight.op.start()
        ):
            hazard.wait, hazard.is_ever_awaited = None, False  # that wait is meant for the other transfer
        if hazard.kind is TransferKind.ORDER:
            hazard.early = cause.covered_by
        if hazard.wait is not None and hazard.kind is not TransferKind.MISMATCH:
            hazard.notes.append(
                note(hazard.wait, "it is awaited here" if cause.lacks_barrier else "it is only awaited here")
            )
    shown = {hazard.op, *[one.span.op for one in hazard.notes]}
    others = {one.op: one for one in group if one.op not in shown and one.kind is not Kind.UNFINISHED}
    hazard.notes += [_consequence(one) for one in list(others.values())[:_MAX_CONSEQUENCES]]
    return hazard


def _parts(token: Value | None) -> list[Value]:
    """Returns the token and all that were combined into it."""
    found = [] if token is None else [token]
    for one in found:
        if one.is_result and one.owner.effect() is Dma.COMBINE_TOKENS:
            found.extend([part for part in one.owner.operands if part is not None and part not in found])
    return found


def _gathered(loop: Op, tokens: list[Value]) -> list[Value]:
    """Returns the results of a loop that stand for one of these tokens in every iteration."""
    ends = [block.ops[-1] for block in loop.regions[-1].blocks if block.ops and loop.results]
    found: list[Value] = []
    arguments = loop.regions[0].blocks[0].arguments()[1:] if ends else []
    for end in ends:
        for result, carried, yielded in zip(loop.results, arguments, end.operands, strict=False):
            parts = _parts(yielded)
            # An inner loop that gathers the tokens may begin with the one that is carried here.
            starts = [one for token in tokens if token in parts for one in token.owner.operands]
            if any(token in parts for token in tokens) and (carried in parts or carried in starts):
                found.append(result)
    return found


def _dropping_loop(flight: Flight, cause: Symptom) -> Op | None:
    """Returns the loop that loses the token: it yields only the newest, or nothing inside it needs the data."""
    loop = next((around for around in ancestors(flight.op) if around.spec.loop), None)
    if loop is None or not flight.has_token() or loop.effect() is Dma.PIPELINE:
        return None
    tokens = flight.op.results
    for around in ancestors(flight.op):
        if around.spec.loop:
            loop, tokens = around, _gathered(around, tokens)
            if not tokens:
                break
    else:
        return None
    inside = loop.descendants()
    users = [op for op in inside if any(result in op.operands for result in flight.op.results)]
    if any(op.effect() is Dma.TOKEN_WAIT for op in inside if users or op is cause.covered_by):
        return None
    return loop if users or cause.kind is Kind.UNFINISHED or cause.op not in inside else None


def _dropped(flight: Flight, loop: Op) -> TransferHazard:
    message = "the loop drops the token of this transfer, so nothing waits for the transfers of earlier iterations"
    notes = [note(loop, "each iteration of this loop starts another")]
    for end in [block.ops[-1] for block in loop.regions[-1].blocks if block.ops and block.ops[-1].operands]:
        if end.effect() is Effect.YIELD:
            notes.append(note(end, "what is yielded here does not stand for all of them"))
    advice = "carry one token through the loop, add each new one with `dma.combine_tokens`, and wait for the result"
    return TransferHazard(TransferKind.TOKEN_DROPPED, flight.op, message, False, notes, advice)


def _name(extent: Extent | None) -> str:
    return "the buffer" if extent is None else extent.name()


def _verb(extent: Extent | None, writes: str, reads: str) -> str:
    return writes if extent is not None and extent.writes else reads


def tag_name(tag: Extent | None) -> str:
    if tag is None or tag.view.count() == 1:
        return _name(tag)
    rest, indices = tag.at - (tag.view.offset or 0), []
    for stride in tag.view.strides:
        indices.append(str(rest // stride if stride else 0))
        rest %= stride or 1
    return f"{tag.name().removesuffix('`')}[{', '.join(indices)}]`"


def _direct(cause: Symptom) -> TransferHazard:
    kind, op, flight, own = cause.kind, cause.op, cause.flight, _name(cause.own)
    if cause.hazard is not None:
        return cause.hazard
    if kind is TransferKind.NO_START:
        return _no_start(cause)
    if flight is None:
        message = f"the source {own} and the destination {_name(cause.other)} of this transfer overlap"
        return TransferHazard(kind, op, message, False, [], "copy through another buffer")
    what, again = "kernel" if flight.is_kernel else "transfer", ", the time before" if flight.op is op else ""
    notes = [note(flight.op, f"the {what} starts here{again}")]
    wait = "put a `microkernel_fence`" if flight.is_kernel else "wait for the transfer"
    doing = _verb(cause.other, "writing", "reading")
    if cause.lacks_barrier:
        message = (
            f"{own} is {_verb(cause.own, 'written', 'read')} while the other core's {what} may still be {doing} it"
        )
        return TransferHazard(
            kind, op, message, False, notes, "put a barrier on both cores, after its wait and before this"
        )
    if kind is Kind.UNFINISHED:
        handle = "its token" if flight.tag is None else f"its tag {tag_name(flight.tag)}"
        target = _name(flight.extents[-1] if flight.extents else None)
        message = f"nothing waits for this transfer, so it may still be writing {target} when the function returns"
        ends = [note(op, "the function returns here")] if op.effect() is Effect.RETURN else []
        return TransferHazard(kind, flight.op, message, False, ends, f"wait for {handle}, or hand it to the caller")
    if kind is TransferKind.TAG_IN_USE:
        message = f"the tag {tag_name(cause.own)} still belongs to a transfer that has not been awaited"
        return TransferHazard(
            kind, op, message, False, notes, "wait for that transfer first, or use another tag element"
        )
    if kind is TransferKind.MISMATCH:
        message = f"this waits for {cause.count} elements, but the transfer on its tag moves {flight.count}"
        return TransferHazard(kind, op, message, False, notes, "give the wait the count of its transfer")
    if kind is TransferKind.FREED:
        name = _name(cause.other)
        use = "signalling it" if cause.other is flight.tag else f"{doing} it"
        freed = f"{name} is on the stack, and goes" if op.effect() is Effect.RETURN else f"{name} is freed"
        return TransferHazard(kind, op, f"{freed} while a {what} may still be {use}", False, notes, f"{wait} first")
    if kind is Kind.RACE:
        message = f"this transfer {_verb(cause.own, 'writes', 'reads')} {own} while another may still be {doing} it"
        notes = [note(flight.op, f"the other starts here{again}")]
        return TransferHazard(
            kind, op, message, False, notes, "wait for the other first: transfers finish in any order"
        )
    message = f"{own} is {_verb(cause.own, 'written', 'read')} while a {what} may still be {doing} it"
    kernel = op.enclosing(Dma.KERNEL)
    notes += [] if kernel is None else [note(kernel, "in this kernel")]
    return TransferHazard(kind, op, message, False, notes, f"{wait} first")


def _no_start(cause: Symptom) -> TransferHazard:
    message = f"no transfer is in flight on the tag {tag_name(cause.own)}, so nothing ends this wait"
    notes = [] if cause.earlier is None else [note(cause.earlier, "its last transfer was already awaited here")]
    advice = "start a transfer on this tag first, or remove the wait"
    if cause.flight is not None:
        notes.append(note(cause.flight.op, f"this transfer is in flight, on {tag_name(cause.flight.tag)}"))
        advice = "wait on the tag element that the transfer was started with"
    return TransferHazard(TransferKind.NO_START, cause.op, message, True, notes, advice)


def _consequence(symptom: Symptom) -> Note:
    if symptom.kind is TransferKind.FREED:
        return note(symptom.op, f"{_name(symptom.other)} is freed here, with no wait before it")
    if symptom.kind is TransferKind.NO_START or symptom.kind is TransferKind.TAG_IN_USE:
        return note(symptom.op, f"the tag {tag_name(symptom.own)} is out of step here")
    return note(
        symptom.op, f"{_name(symptom.own)} is {_verb(symptom.own, 'written', 'read')} here, with no wait before it"
    )


def unmatched_barrier(cluster: Cluster) -> TransferHazard | None:
    """Finds a barrier that only one core reaches, once both are at rest."""
    for core in cluster.cores:
        for other in cluster.cores:
            if core.arrived is not None and other.done:
                met = f"{cluster.barriers} barrier{'' if cluster.barriers == 1 else 's'}"
                counted = f", after {met}" if cluster.has_data else ""
                message = f"{core.name} waits at this barrier for ever: {other.name} has returned{counted}"
                notes = [note(other.op, f"{other.name} runs this, and meets fewer barriers")]
                notes += [note(op, "it meets this one") for op in other.op.descendants() if op.effect() is Dma.BARRIER][
                    -4:
                ]
                advice = "give both the same barriers on every path"
                hazard = TransferHazard(TransferKind.BARRIER, core.arrived, message, True, notes, advice)
                hazard.blocked = [(core.name, core.arrived, f"{core.name} waits for {other.name}")]
                return hazard
    return None
