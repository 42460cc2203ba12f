"""CIRCT's Handshake dialect. types.py fills in the types that these forms leave unsaid."""

from typing import Final

from dmalens_parser.attributes import Attr, StringAttr, TextAttr
from dmalens_parser.dialects.handshake.types import complete_types
from dmalens_parser.spec import LEGACY, Effect, Key, OpSpec

PREFIX: Final = "handshake."

_PORTS: Final = "[ ld = $ldCount , st = $stCount ]"
_ID: Final = Key("id", "int", " : i32", "Its number in the circuit.")
_ACCESS_FIELDS: Final = "addresses:values data:value ctrl:value"
_ACCESS: Final = "[ $addresses ] $data , $ctrl attrs : types(results)"


def _node(name: str, summary: str, fields: str, form: str, results: str = "*", keys: tuple[Key, ...] = ()) -> OpSpec:
    """A new op needs all of its `keys`."""
    spec = OpSpec(PREFIX + name, summary, fields, (form,), results=results, traits="checked", complete=complete_types)
    spec.keys, spec.required = keys, [key.name for key in keys]
    return spec


def _name_buffer_type(fields: dict[str, Attr]) -> None:
    """The generic form writes `#handshake<buffer_type_enum seq>`."""
    written = fields.get("bufferType")
    if isinstance(written, TextAttr):
        word = "".join(written.text.replace("<", " ").replace(">", " ").split()[-1:])
        fields["bufferType"] = StringAttr(written.start, written.end, word)


FUNC: Final[OpSpec] = OpSpec(
    "handshake.func",
    "A dataflow circuit. Each value is a channel, and each op fires when its tokens are there.",
    fields="sym_name:name sym_visibility:visibility",
    forms=("(? $sym_visibility ?) $sym_name signature attributes (? region ?)",),
    effect=Effect.FUNCTION,
    traits="callable isolated graph checked verifies_itself",
    implies=PREFIX,
    enums={"visibility": ["public", "private", "nested"]},
)

OPS: Final[list[OpSpec]] = [
    FUNC,
    _node(
        "fork",
        "Copy each token to every output. An output takes its copy as soon as it is ready.",
        "operand:value size:int",
        "[ $size ] $operand attrs : type(operand)",
    ),
    _node(
        "lazy_fork",
        "Copy each token to every output, once all of them are ready together.",
        "operand:value size:int",
        "[ $size ] $operand attrs : type(operand)",
    ),
    _node(
        "merge",
        "Pass on a token from any input. If several have one, any may go first.",
        "inputs:values",
        "$inputs attrs : type(results)",
        "1",
    ),
    OpSpec(
        "handshake.control_merge",
        "Pass on a token from any input, and the position of that input.",
        fields="inputs:values data_type:type index_type:type",
        forms=("$inputs attrs : $data_type , $index_type", f"{LEGACY}$inputs attrs : $data_type"),
        results="*",
        traits="checked",
        complete=complete_types,
    ),
    _node(
        "mux",
        "Pass on a token from the input that the selector names. The other inputs wait.",
        "select:value inputs:values",
        "$select [ $inputs ] attrs : type(select) , type(results)",
        "1",
    ),
    _node("br", "Pass each token on.", "operand:value", "$operand attrs : type(operand,results)", "1"),
    _node(
        "cond_br",
        "Send each token to the first result if its condition is true, and otherwise to the second.",
        "condition:value data:value",
        "$condition , $data attrs : type(data)",
    ),
    _node(
        "join",
        "Take a token from every input, and give one with no data.",
        "inputs:values",
        "$inputs attrs : types(inputs)",
        "1",
    ),
    _node(
        "sync",
        "Wait for a token on every input, then pass each on.",
        "inputs:values",
        "$inputs attrs : types(inputs)",
    ),
    OpSpec(
        "handshake.buffer",
        "Hold up to this many tokens. `seq` registers them; `fifo` lets one straight through when it is empty.",
        fields="operand:value slots:int bufferType:buffer_type initValues:attr",
        forms=("[ $slots ] $bufferType $operand attrs : type(operand,results)",),
        results="1",
        traits="checked",
        enums={"buffer_type": ["seq", "fifo"]},
        normalize=_name_buffer_type,
    ),
    _node(
        "constant",
        "Give this value once for each control token.",
        "ctrl:value value:attr",
        "$ctrl attrs : type(results)",
        "1",
        keys=(Key("value", "attr", "", "The value, with its type."),),
    ),
    _node("source", "Always offer a token with no data.", "", "attrs", "1"),
    _node("never", "Never offer a token.", "", "attrs : type(results)", "1"),
    _node("sink", "Take every token and drop it.", "operand:value", "$operand attrs : type(operand)", ""),
    _node("pack", "Make a tuple of one token from each input.", "inputs:values", "$inputs attrs : type(results)", "1"),
    _node("unpack", "Send each element of a tuple to its own result.", "input:value", "$input attrs : type(input)"),
    _node(
        "load",
        "A read port. It sends the address to a memory once it has control, and passes on the data that comes back.",
        _ACCESS_FIELDS,
        _ACCESS,
    ),
    _node(
        "store",
        "A write port. It sends data and address to a memory once it has both, and control.",
        _ACCESS_FIELDS,
        _ACCESS,
    ),
    _node(
        "memory",
        "Storage. Operands: data and address of each store, then the address of each load."
        " Results: the data of each load, then a done token for each store, then for each load.",
        "inputs:values ldCount:int stCount:int memRefType:type id:int lsq:attr",
        f"{_PORTS} ( $inputs ) attrs : $memRefType , call(inputs)",
        keys=(_ID, Key("lsq", "bool")),
    ),
    _node(
        "extmemory",
        "The ports of a memref argument, laid out as those of `handshake.memory`.",
        "memref:value inputs:values ldCount:int stCount:int id:int",
        f"{_PORTS} ( $memref : type(memref) ) ( $inputs ) attrs : call(inputs)",
        keys=(_ID,),
    ),
    _node(
        "instance",
        "A private copy of another circuit.",
        "operands:values module:symbol",
        "$module ( $operands ) attrs : call(operands)",
    ),
    _node(
        "esi_instance",
        "A circuit inside a clocked design, with an ESI channel for each argument and result.",
        "clk:value rst:value operands:values module:symbol instName:string",
        "$module $instName clk $clk rst $rst ( $operands ) attrs : call(operands)",
    ),
    OpSpec(
        "handshake.return",
        "The outputs of the circuit.",
        fields="operands:values",
        forms=("attrs (? $operands attrs : types(operands) ?)",),
        effect=Effect.RETURN,
        traits="terminator checked",
    ),
]
