from typing import Final

from dmalens_analysis.aie.rule import AieRule
from dmalens_analysis.aie.rules import examples
from dmalens_analysis.aie.scope import Scope
from dmalens_analysis.findings import WARNING, Finding
from dmalens_parser.dialects.aie.effects import Aie
from dmalens_parser.ir import Note
from dmalens_sim.aie.model.channels import MM2S, S2MM
from dmalens_sim.aie.model.headers import FirstWord, header_of
from dmalens_sim.aie.model.programs import is_whole
from dmalens_sim.aie.model.routes import Delivery, Routes
from dmalens_sim.aie.model.targets import WORD
from dmalens_sim.aie.model.tasks import is_configure
from dmalens_sim.aie.model.transfers import Transfer, transfers_of
from dmalens_sim.model.hazards import in_prose

_MOST_IDS_LISTED: Final = 8
_NO_HEADER: Final = "its first word is taken for the header; give it a `packet`"


def check(scope: Scope, transfer: Transfer) -> Finding | None:
    routed = scope.packet_routes() if transfer.direction == MM2S else None
    if routed is None or transfer.tile is None:
        return None
    design, routes = routed
    own = (transfer.tile.key(), "DMA", transfer.channel)
    ways = next((found for end, found in routes.outgoing.items() if (end[0].key(), *end[1:]) == own), {})
    number, span = header_of(transfer.op, transfer.holder), transfer.op.head_span()
    for (source, packet), (op, cause) in routes.lost.items() if number is not None else []:
        if (source[0].key(), *source[1:]) == own and packet in (None, number):
            message = f"this sends packet id {number}, which is lost in a switch: {cause}"
            return Finding(WARNING, span, message, [Note(op.head_span(), "its route ends here")], "it never arrives")
    if not ways or None in ways:
        return None
    notes = [Note(next(iter(ways.values()))[0].op.head_span(), "a route from this channel")]
    ids = in_prose([str(one) for one in ways][:_MOST_IDS_LISTED])
    routed_ids = f"its channel has routes only for id{'s' * (len(ways) > 1)} {ids}"
    if number is not None and number not in ways:
        return Finding(WARNING, span, f"this sends packet id {number}, and {routed_ids}", notes, "it never arrives")
    # The host can write a header into its buffers, as can whatever fills a tile's that the sequence programs.
    if scope.trace is not None:
        return None
    word, is_forwarded = FirstWord(design, transfer), _gets_header(scope, routes, transfer)
    is_unrouted = word.header() is not None and word.header() not in ways
    if number is None and _is_written_from_afar(scope, transfer):
        size, taken = _bytes(transfer), _taken(scope, [one for found in ways.values() for one in found])
        if is_forwarded or size <= WORD or not taken or any(one % size or one % (size - WORD) == 0 for one in taken):
            return None
        message = f"this sends no packet header, and its receiver expects all its words as data, but {routed_ids}"
        return Finding(WARNING, span, message, notes, _NO_HEADER)
    if number is None and is_unrouted and not word.may_be_any:
        message = f"this has no `packet`, so its first word is its header, with id {word.header()}; {routed_ids}"
        return Finding(WARNING, span, message, notes, "give it a `packet`")
    if number is None and not word.could_be_header():
        message = f"this sends no packet header and nothing writes one into its buffer, but {routed_ids}"
        return Finding(WARNING, span, message, notes, _NO_HEADER)
    has_own = number is not None and (is_forwarded or word.header() == number)
    if has_own and _taken(scope, ways[number]) == {_bytes(transfer) - WORD}:
        message = "this adds a packet header to a buffer that begins with one, so its receiver gets a word too many"
        return Finding(WARNING, span, message, [], "leave out its `packet`, or begin one word later")
    return None


def _is_written_from_afar(scope: Scope, sender: Transfer) -> bool:
    """Whatever a stream or a sequence puts into the buffer may begin with a header."""
    if any(one.direction == S2MM and one.buffer is sender.buffer for one in scope.transfers):
        return True
    name = None if sender.buffer is None else sender.buffer.owner.string("sym_name")
    return any(symbol.name == name for op in scope.op.descendants() for symbol in op.syntax.symbols)


def _gets_header(scope: Scope, routes: Routes, sender: Transfer) -> bool:
    """Returns whether a stream that keeps its headers fills the buffer."""
    fillers = [one for one in scope.transfers if one.direction == S2MM and one.buffer is sender.buffer]
    ends = {(one.tile.key(), "DMA", one.channel) for one in fillers if one.tile is not None}
    for source, ways in routes.outgoing.items():
        for delivery in [one for found in ways.values() for one in found if (one.end[0].key(), *one.end[1:]) in ends]:
            if delivery.keeps_header and (delivery.by_packet or _may_send_headers(scope, source[0].key())):
                return True
    return False


def _may_send_headers(scope: Scope, tile: object) -> bool:
    """A circuit passes on the header that a descriptor adds."""
    everything = scope.whole().transfers
    senders = [one for one in everything if one.direction == MM2S and one.tile is not None and one.tile.key() == tile]
    return any(header_of(one.op, one.holder) is not None for one in senders)


def _bytes(transfer: Transfer) -> int:
    return (transfer.length or 0) * transfer.unit


def _taken(scope: Scope, deliveries: list[Delivery]) -> set[int]:
    """Returns the lengths of the descriptors that get these packets without their headers."""
    ends = {(one.end[0].key(), one.end[2]) for one in deliveries if not one.keeps_header}
    of_sequences = [op for op in scope.op.descendants() if is_configure(op) or op.effect() is Aie.MEMCPY]
    takers = scope.transfers + [one for op in of_sequences if is_whole(op) for one in transfers_of(op, scope.target)]
    takers = [one for one in takers if one.direction == S2MM]
    return {_bytes(one) for one in takers if one.tile and (one.tile.key(), one.channel) in ends}


def _program(attributes: str) -> str:
    flow = examples.packet_flow(3, "%tile, DMA : 0", "%shim, DMA : 0")
    return examples.program(examples.descriptor("len = 64", attributes), also=f"%shim = aie.tile(0, 0)\n{flow}")


RULE: Final = AieRule(
    code="packet-header",
    summary="A packet whose header has no route, is missing, or is there twice.",
    severity="warning",
    explanation="""
A switch routes a packet by its first word. A descriptor with a `packet` adds that word. Without one, the buffer must
begin with it: as an initial value, from a core, a stream or the sequence. The host is trusted with its own buffers. In
a routed file, an id must get through each switch on its way. A header is taken to be there twice if the buffer begins
with one, and its receiver expects a word less.
""",
    bad=_program(""),
    good=_program("{packet = #aie.packet_info<pkt_type = 0, pkt_id = 3>}"),
    on_transfer=check,
)
