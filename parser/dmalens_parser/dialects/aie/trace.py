"""The `aie.trace` ops, which say what a tile's trace unit records."""

from typing import Final

from dmalens_parser.demands import misspelt_word
from dmalens_parser.dialects.aie.device import IN_DEVICE
from dmalens_parser.dialects.aie.enums import ENUMS
from dmalens_parser.spec import OpSpec
from dmalens_parser.syntax import OpSyntax, SyntaxFault

# By field. They are no enums, since a word that is near none of them may be newer.
WORDS: Final = {
    "mode": ['"Event-Time"', '"Event-PC"', '"Execution"'],
    "type": ["core", "mem", "shimtile", "memtile"],
    "logic": ["AND", "AND_NOT", "OR", "OR_NOT"],
    "trigger": ["RISING", "FALLING", "BOTH"],
}


def _setting(name: str, summary: str, fields: str, form: str, attributes: str = "") -> OpSpec:
    forms = (f"{form} attrs",)
    return OpSpec(
        f"aie.trace.{name}",
        summary,
        fields,
        forms,
        enums=ENUMS,
        attributes=attributes,
        inside="aie.trace",
        verify=_of_words,
    )


def _of_words(syntax: OpSyntax) -> SyntaxFault | None:
    found = [misspelt_word(syntax, field, [word.strip('"') for word in words]) for field, words in WORDS.items()]
    return next((one for one in found if one is not None), None)


OPS: Final[list[OpSpec]] = [
    OpSpec(
        "aie.trace",
        "What one trace unit of a tile records, and when.",
        fields="tile:value:tile sym_name:name",
        forms=("$sym_name ( $tile ) region attrs",),
        traits="describes implicit_end",
        ends_with="aie.end",
        inside=IN_DEVICE,
        derives=("_config",),
    ),
    _setting("mode", "Whether events are recorded with their time or their place.", "mode:word", "$mode"),
    _setting("event", "One of the eight events that are recorded.", "label:string", "<..> (? label = $label ?)"),
    _setting(
        "packet", "The header of the trace's packets.", "id:int type:word", "(? id = $id ?) type = $type", "id::1..31"
    ),
    _setting(
        "port",
        "A port of the switch that the port events of this slot watch.",
        "slot:int port:bundle channel:int direction:direction",
        "< $slot > port = $port channel = $channel direction = $direction",
        "slot::0..7",
    ),
    *[
        _setting(name, summary, "broadcast:int", "(| broadcast = $broadcast | event = <..> |)", "broadcast::0..15")
        for name, summary in (("start", "What starts the recording."), ("stop", "What stops the recording."))
    ],
    _setting(
        "combo_event", "An event made of two others.", "slot:int logic:word", "< $slot > <..> $logic <..>", "slot::0..2"
    ),
    _setting(
        "edge_event",
        "An event that fires when another begins or ends.",
        "slot:int trigger:word",
        "< $slot > event = <..> trigger = $trigger",
        "slot::0..1",
    ),
    OpSpec(
        "aie.trace.host_config",
        "The host buffer that the trace goes to.",
        forms=("attrs",),
        attributes="buffer_size:i32:1.. reuse_output_buffer:bool routing egress_shim_col:i32:0.. arg_idx",
    ),
    OpSpec(
        "aie.trace.start_config",
        "Apply a trace configuration.",
        "trace:symbol",
        ("$trace attrs",),
        renames="trace_config=trace",
    ),
]
