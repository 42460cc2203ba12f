"""When mlir-aie changed a spelling, a check or a repair. The dates are those of the commits on its main branch."""

from collections.abc import Callable
from typing import Final

from dmalens_parser.attributes import Use
from dmalens_parser.history import LATEST, Revision
from dmalens_parser.syntax import OpSyntax

# Checks that the compiler gained.
LATEST_CHECKS: Final = Revision(LATEST, "the checks that have no earlier date")
OVER_RELEASE: Final = Revision(2024_03_01, "a loop may not release more than it acquires")
EMPTY_ACQUIRE: Final = Revision(2025_02_18, "an acquire or release takes at least one object")
EMPTY_PACKET_FLOW: Final = Revision(2026_05_22, "a packet flow needs both ends")
LONG_DESCRIPTOR: Final = Revision(2026_07_24, "a descriptor's length must fit its field")
LONE_RELEASE: Final = Revision(2026_08_13, "a loop that releases must acquire")

# Repairs, and changes of meaning.
FOUR_COLUMNS: Final = Revision(2025_06_18, "`npu1` has four columns, where it had five")
LINEAR_PATTERNS: Final = Revision(2026_04_07, "a contiguous pattern on a shim is made linear")
DIVIDED_PATTERNS: Final = Revision(2026_07_24, "a pattern whose sizes are too large is divided")
LATEST_REPAIRS: Final = Revision(LATEST, "polls, split repeats, divided strides, shared channels and deep pools")

# Spellings that were dropped, and replaced by another on the same day.
FUNCTION_AS_SEQUENCE: Final = Revision(2024_07_25, "a `func.func` as the sequence")
REMOVED_DEVICES: Final = {"npu1_4col": Revision(2025_06_18, "this device"), "": Revision(2024_05_08, "this device")}
_CAPITALS: Final = Revision(2023_11_29, "names in capitals")
_IPU: Final = Revision(2024_04_23, "the prefix `aiex.ipu`")
_SHIMTILE: Final = Revision(2024_06_10, "names with `shimtile`")
_BY_ATTRIBUTE: Final = Revision(2026_07_06, "this op with its numbers as attributes")
_REPLACED: Final = {
    "aie.objectfifo.link": Revision(2024_08_22, "a link without offsets"),
    "aiex.npu.dma_memcpy_nd": Revision(2025_03_04, "a memcpy that begins with two numbers"),
    "aie.runtime_sequence": Revision(2025_11_18, "`aiex.runtime_sequence`"),
    "aie.shim_dma_allocation": Revision(2025_12_17, "an allocation by column"),
    **{
        f"aiex.npu.{name}": _BY_ATTRIBUTE
        for name in ("sync", "write32", "maskwrite32", "push_queue", "address_patch", "rtp_write")
    },
    "aie.use_lock": Revision(2026_07_13, "a lock's value as a literal"),
    "aie.dma_bd": Revision(2026_07_14, "a descriptor without `offset =` and `len =`"),
    "aie.objectfifo.acquire": Revision(LATEST, "`!aie.objectfifosubview`"),
    "aiex.set_lock": Revision(LATEST, "a lock's value as a literal"),
}
_ONLY_DROPPED: Final = {
    "aie.objectfifo.subview.access": _REPLACED["aie.objectfifo.acquire"],
    "aie.objectfifo.release": Revision(2023_08_16, "a fifo as a value"),
    "aie.objectfifo.register_external_buffers": Revision(2023_08_16, "a fifo as a value"),
    "aiex.npu.maskpoll": Revision(LATEST, _BY_ATTRIBUTE.what),
}
_OF_FIFOS: Final = {
    "memtile_repeat": Revision(2024_11_14, "`memtile_repeat`"),
    "via_shared_mem": Revision(2025_08_23, "`via_shared_mem`"),
    "init_values": Revision(2025_08_23, "`init_values`"),
    "": Revision(2024_09_16, "`toStream` and `fromStream`"),
}
_ADDED: Final = {
    "aiex.dma_configure_task": Revision(2024_08_06, "tasks"),
    "aiex.dma_configure_task_for": Revision(2024_08_06, "tasks"),
    "aiex.configure": Revision(2025_09_30, "`aiex.configure`"),
    "aie.trace": Revision(2026_03_04, "`aie.trace`"),
    "aie.logical_tile": Revision(2026_03_11, "`aie.logical_tile`"),
    "aiex.scratchpad_parameter": Revision(2026_06_06, "scratchpad parameters"),
    "aiex.dma_bd_pool_pop": Revision(2026_07_20, "the pool of descriptor ids"),
}
_ADDED_ATTRIBUTES: Final = {
    "aie.objectfifo": {key: Revision(LATEST, f"`{key}`") for key in ("transport", "prod_port", "cons_ports")},
    "aie.objectfifo.link": {"mode": Revision(LATEST, "a link's `mode`")},
}
# In these ops the old and the new spelling are the same text, unless they have one of these operands.
_NEW_WITH: Final[dict[str, Callable[[OpSyntax], bool]]] = {
    "aie.dma_bd": lambda syntax: any(field in syntax.fields for field in ("offset", "len", "sizes")),
    "aie.use_lock": lambda syntax: isinstance(syntax.fields.get("value"), Use),
}


def date_spelling(syntax: OpSyntax) -> None:
    """Notes the change that dropped the op's spelling, or else the one that brought it."""
    name = syntax.spec.name
    if not syntax.legacy:
        is_new = name not in _NEW_WITH or _NEW_WITH[name](syntax)
        syntax.since = (_REPLACED.get(name) if is_new else None) or _ADDED.get(name)
        for key, change in _ADDED_ATTRIBUTES[name].items() if name in _ADDED_ATTRIBUTES else ():
            syntax.since = change if key in syntax.fields else syntax.since
    elif syntax.name[0].isupper():
        syntax.until = _CAPITALS
    elif ".ipu." in syntax.name or "shimtile" in syntax.name:
        syntax.until = _IPU if ".ipu." in syntax.name else _SHIMTILE
    elif name == "aie.objectfifo":
        syntax.until = next(change for key, change in _OF_FIFOS.items() if key in syntax.text)
    else:
        syntax.until = _REPLACED.get(name) or _ONLY_DROPPED.get(name) or Revision(LATEST, "this spelling")
