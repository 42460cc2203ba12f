"""Finds an op's record by any of its names. A family's records are loaded when one of its ops is first read."""

from importlib import import_module
from typing import Final

from dmalens_parser.dialects import affine, arith, builtin, cf, func, memref, scf, tensor
from dmalens_parser.spec import LEGACY, OpSpec

# By dialect, or else by the last part of an op's name: the folder whose `ops.py` declares it.
_FOLDERS: Final = {
    "dma": "transfers",
    "snitch_dma": "transfers",
    "quidditch_snitch": "transfers",
    "dma_start": "transfers",
    "dma_wait": "transfers",
    "aie": "aie",
    "aiex": "aie",
    "handshake": "handshake",
    "air": "air",
}
# These were once written in capitals and camel case, as `AIE.objectFifo`, and in more forms than are declared.
ONCE_IN_CAPITALS: Final = ("AIE.", "AIEX.")
# Real ops with no record, whose names are close to those of ops that have one.
NOT_DECLARED: Final = (
    "memref.realloc",
    "aie.trace.reg",
    "aie.memcpy",
    "aiex.npu.read32",
    "aie.put_stream",
    "aie.get_stream",
)
# Their ops gain clauses from month to month.
STILL_GROWING: Final = ("aie", "aiex")
# The regions of their ops hold ordinary ops, even where dmalens does not declare the op.
ORDINARY: Final = ("affine.", "scf.", "linalg.", "tensor.", "memref.", "aie.", "aiex.")

_COMMON: Final = [spec for dialect in (builtin, func, arith, scf, cf, memref, affine, tensor) for spec in dialect.OPS]
_by_folder: Final[dict[str, list[OpSpec]]] = {}
_by_name: Final[dict[str, OpSpec]] = {}
_by_folded_name: Final[dict[str, OpSpec]] = {}


def _folded(name: str) -> str:
    return name.lower().replace("_", "")


def _index(specs: list[OpSpec]) -> None:
    for spec in specs:
        for name in (spec.name, *spec.other_names):
            _by_name[name.removeprefix(LEGACY)] = _by_folded_name[_folded(name.removeprefix(LEGACY))] = spec


def _load(folder: str) -> list[OpSpec]:
    if folder not in _by_folder:
        _by_folder[folder] = import_module(f"dmalens_parser.dialects.{folder}.ops").OPS
        _index(_by_folder[folder])
    return _by_folder[folder]


_index(_COMMON)


def all_specs() -> list[OpSpec]:
    """Returns the record of every op, which loads them all."""
    return _COMMON + [spec for folder in dict.fromkeys(_FOLDERS.values()) for spec in _load(folder)]


def specs_near(name: str) -> list[OpSpec]:
    """Returns the records that an op of this name could be a misspelling of: those of its dialect, or of its family."""
    dialect = name.partition(".")[0]
    own = [spec for spec in _COMMON if spec.dialect == dialect]
    folder = _FOLDERS.get(dialect) or ("transfers" if own and ".dma" in name else None)
    return own if folder is None else own + _load(folder)


def find_spec(name: str) -> OpSpec | None:
    """Returns the record of the op that has this name now, or once had it."""
    spec = _by_name.get(name)
    if spec is not None:
        return spec
    folder = _FOLDERS.get(name.partition(".")[0].lower()) or _FOLDERS.get(name.rpartition(".")[2])
    if folder is None:
        return None
    _load(folder)
    return _by_folded_name.get(_folded(name)) if name.startswith(ONCE_IN_CAPITALS) else _by_name.get(name)


def is_legacy_name(name: str) -> bool:
    """Returns whether today's compiler has dropped this name of a declared op."""
    spec = _by_name.get(name)
    return spec is None or LEGACY + name in spec.other_names
