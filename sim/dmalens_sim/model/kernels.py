"""What a kernel whose code is not in the file does with each of its arguments, where someone has said so."""

from fnmatch import fnmatchcase
from typing import Final

from dmalens_parser.attributes import DictAttr, StringAttr
from dmalens_parser.ir import Op
from dmalens_parser.symbols import lookup

READ: Final = "read"
WRITE: Final = "write"  # It may read as well.
UNUSED: Final = "none"
UNSTATED: Final = "?"
EFFECTS: Final = (READ, WRITE, UNUSED, UNSTATED)

_ATTRIBUTES: Final = {"llvm.readonly": READ, "llvm.writeonly": WRITE, "llvm.readnone": UNUSED}
_ACCESSES: Final = {"read": READ, "write": WRITE, "read-write": WRITE, "none": UNUSED}


def effect_on(call: Op, slot: int, stated: dict[str, list[str]]) -> str:
    """The last pattern that states an effect wins, and then come the attributes of the declaration."""
    callee = call.symbol("callee")
    if callee is None:
        return UNSTATED
    for pattern in list(stated)[::-1]:
        if slot < len(stated[pattern]) and stated[pattern][slot] != UNSTATED and fnmatchcase(callee.name, pattern):
            return stated[pattern][slot]
    listed = [one for function in lookup(call, callee.name)[:1] for one in function.items("arg_attrs")]
    own = listed[slot] if slot < len(listed) else None
    for entry in own.entries if isinstance(own, DictAttr) else []:
        if entry.key == "bufferization.access" and isinstance(entry.value, StringAttr):
            return _ACCESSES.get(entry.value.value, UNSTATED)
        if entry.key in _ATTRIBUTES:
            return _ATTRIBUTES[entry.key]
    return UNSTATED
