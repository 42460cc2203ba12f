"""What an op's declaration leaves unsaid and a writer needs: its dictionary's keys, and what its fields may name."""

from typing import Final

from dmalens_parser.dialects.aie.effects import Aie, has_aie_effect
from dmalens_parser.dialects.transfers.effects import Dma
from dmalens_parser.ir import Op, Value
from dmalens_parser.spec import Effect, OpSpec
from dmalens_parser.types import ShapedType
from dmalens_sim.aie.model.targets import TARGETS

_TOKEN: Final = ("issue_token", "bool", "", "Give a token when the transfer has finished, for a wait to take.")
_REPEAT: Final = ("repeat_count", "int", " : i32", "How many more times it runs after the first.")
_BURST: Final = ("burst_length", "int", " : i32", "The bytes of one burst to host memory.")
_TASK: Final = [_TOKEN, _REPEAT]

# By op: each key, its kind, what follows its value, and what it is for.
_KEYS: Final[dict[str, list[tuple[str, str, str, str]]]] = {
    "aiex.dma_configure_task": _TASK,
    "aiex.dma_configure_task_for": _TASK,
    "aiex.dma_start_bd_chain": _TASK,
    "aiex.dma_start_bd_chain_for": _TASK,
    "aiex.dma_start_task": [_REPEAT, ("no_token", "unit", "", "This start gives no token, whatever its task says.")],
    "aiex.npu.dma_memcpy_nd": [
        ("id", "int", " : i64", "The buffer descriptor that it writes."),
        _TOKEN,
        ("metadata", "symbol", "", "The fifo or allocation that names its channel."),
    ],
    "aiex.npu.push_queue": [_TOKEN],
    "aie.dma_bd": [("bd_id", "int", " : i32", "The descriptor's id. Without it the compiler chooses."), _BURST],
    "aie.lock": [("init", "int", " : i32", "The lock's value when the device is loaded.")],
    "aie.buffer": [("address", "int", " : i32", "Its place in the tile's memory. Without it the compiler chooses.")],
    "aie.core": [("stack_size", "int", " : i32", "The bytes of the tile's memory that are kept for the stack.")],
    "aie.objectfifo": [("repeat_count", "int", " : i32", "How many times each object is sent.")],
    "handshake.constant": [("value", "attr", "", "The value, with its type.")],
    "handshake.memory": [("id", "int", " : i32", "Its number in the circuit."), ("lsq", "bool", "", "")],
    "handshake.extmemory": [("id", "int", " : i32", "Its number in the circuit.")],
}
_REQUIRED_KEYS: Final = {
    "aiex.npu.dma_memcpy_nd": ["id", "metadata"],
    "aiex.npu.dma_wait": ["symbol"],
    "handshake.constant": ["value"],
    "handshake.memory": ["id", "lsq"],
    "handshake.extmemory": ["id"],
}

# What the user fills in stands between tildes.
_TEMPLATES: Final = {
    ("arith.constant", "value"): "~0~ : ~type~",
    ("aie.objectfifo", "elemNumber"): "~depth~ : i32",
    ("aie.objectfifo", "elemType"): "!aie.objectfifo<~type~>",
    ("aie.objectfifo.link", "src_offsets"): "[]",
    ("aie.objectfifo.link", "dst_offsets"): "[]",
    ("memref.collapse_shape", "reassociation"): "[[~dimensions~]]",
    ("memref.expand_shape", "reassociation"): "[[~dimensions~]]",
    ("memref.transpose", "permutation"): "(d0, d1) -> (d1, d0)",
}

_TILES: Final = ("tile", "producer", "consumers", "via")
_BUFFERS: Final = ("memref", "buffer", "buffers", "tag")
_INDICES: Final = ("lower", "upper", "step", "stride", "chunk", "count", "byte_shift")
_CHANNELS: Final = ("alloc", "metadata")
_FIFOS: Final = ("objFifo_name", "objfifo", "fifoIns", "fifoOuts")


def value_template(spec: OpSpec, name: str) -> str:
    """For a field that is declared as any attribute or type, but is always written one way. Otherwise empty."""
    return _TEMPLATES.get((spec.name, name), "")


def words_of(spec: OpSpec, name: str) -> list[str]:
    """All that a field may be, if that is a few words."""
    field = spec.fields.get(name)
    if spec.effect is Aie.DEVICE and name == "device":
        current = [target.name for target in TARGETS.values() if target.architecture.released and not target.removed]
        return [one for one in current if one.startswith("npu")] + [one for one in current if one[:3] != "npu"]
    if field is not None and field.words:
        return field.words
    return ["true", "false"] if any(key[:2] == (name, "bool") for key in _KEYS.get(spec.name, [])) else []


def keys_of(spec: OpSpec, written: list[str]) -> list[tuple[str, str, str, str]]:
    """Of its dictionary: the usual ones, and each field that is not among those `written` in the op's form."""
    keys = list(_KEYS.get(spec.name, []))
    taken = written + [key[0] for key in keys] + list(spec.renames.values())
    for name, field in spec.fields.items():
        if name not in taken and (not field.is_operand or field.kind == "number"):
            is_integer = field.kind == "int" or field.kind == "number"
            kind = "string" if field.kind == "name" else field.kind
            keys.append((name, kind, " : i32" if is_integer else "", ""))
    return keys


def dictionary_fields(spec: OpSpec, written: list[str], has_nothing_else: bool) -> list[tuple[str, str, str]]:
    """The name, kind and suffix of each key that a new op cannot do without."""
    required = _REQUIRED_KEYS.get(spec.name)
    keys = keys_of(spec, written)
    if required is not None:
        return [key[:3] for key in keys if key[0] in required]
    return [key[:3] for key in keys if has_nothing_else and key[0] in spec.fields and key[1] != "symbol"]


def fits_operand(spec: OpSpec, field: str, value: Value) -> bool | None:
    """Whether the value is the right sort for the field. None if either says too little."""
    owner, found = value.owner, value.type()
    maker = owner.effect() if value.is_result else Effect.UNKNOWN
    is_aie = spec.name.startswith("aie")
    if found is None or found.aliases:
        return None
    is_handle = value.is_result and owner.spec.name.startswith("aie") and owner.spec.results == "index"
    if is_aie and (field in _TILES or (field in ("source", "dest") and spec.effect is Effect.NONE)):
        return maker is Aie.TILE or (None if is_handle and owner.regions and not has_aie_effect(owner) else False)
    if is_aie and field == "task":
        is_task = maker is Aie.CONFIGURE or maker is Aie.CONFIGURE_AND_START
        is_carried = maker in (Effect.FOR, Effect.IF, Effect.WHILE) or not (value.is_result or _is_entry(owner))
        return is_task or (None if is_carried and found.text == "index" else False)
    if is_aie and field == "lock":
        is_passed = not value.is_result and found.text == "index" and owner.spec.effect is not Aie.SEQUENCE
        return owner.spec.name == "aie.lock" or (None if is_passed else False)
    is_memory = spec.name.startswith(("memref.", "affine.")) or spec.effect is Dma.TOKEN_START
    if field in _BUFFERS or (is_memory and field in ("source", "target")):
        return isinstance(found, ShapedType) and found.kind == "memref"
    if field in ("token", "tokens"):
        return found.text.endswith("token")
    if field == "condition":
        return (found.element if isinstance(found, ShapedType) and found.kind != "memref" else found).text == "i1"
    if field.endswith(("indices", "_operands")) and is_memory:
        return found.text == "index" and not is_handle
    if field in _INDICES or (field in spec.fields and spec.fields[field].kind in ("number", "numbers")):
        is_integer = found.text == "index" or (found.bits > 0 and found.text[0] in "isu" and not is_memory)
        return is_integer and not is_handle
    return None


def _is_entry(op: Op) -> bool:
    return op.spec.effect is Effect.FUNCTION or op.spec.effect is Aie.SEQUENCE


def fits_symbol(spec: OpSpec, field: str, named: Op) -> bool:
    effect = named.spec.effect
    if field in _CHANNELS or (field == "symbol" and spec.effect is Aie.WAIT):
        return effect is Aie.ALLOCATION or effect is Aie.FIFO or named.spec.name == "aie.route_endpoint"
    if field in _FIFOS:
        return effect is Aie.FIFO or named.spec.name.endswith("_endpoint")
    if field in ("callee", "module"):
        return effect is Effect.FUNCTION or effect is Effect.UNKNOWN
    if spec.effect is Aie.RELOAD:
        return effect is Aie.DEVICE
    if field == "symbol" and spec.effect is Aie.CONFIGURE_AND_START:
        return named.spec.name == "aie.bd_chain"
    if field == "runtime_sequence_symbol":
        return effect is Aie.SEQUENCE
    if field.endswith("parameter") or field == "lock":
        return named.spec.name.endswith(field.rpartition("_")[2])
    return named.spec.name == "memref.global" if spec.name == "memref.get_global" else True
