"""Finding, reading and replacing the files that are checked."""

import codecs
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from typing import BinaryIO, NamedTuple

STDIN = "-"
UNNAMED = "<stdin>"
MAX_BYTES = 1 << 30

_SKIPPED_FOLDERS = ("node_modules", "__pycache__", "site-packages")
_BYTECODE_MAGIC = b"ML\xefR"
_MARKS = ((codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le"), (codecs.BOM_UTF16_BE, "utf-16-be"))


class SourceError(Exception):
    """Names the file and the cause."""


class Source(NamedTuple):
    path: str
    raw: bytes
    data: bytes  # with no byte-order mark, and as UTF-8 if it was UTF-16
    mark: bytes
    encoding: str

    def encoded(self, data: bytes) -> bytes:
        """Returns new text in the encoding that the file came in."""
        return self.mark + (data if self.encoding == "utf-8" else data.decode().encode(self.encoding))


def mlir_files(top: str, errors: list[str]) -> Iterator[str]:
    """The folders that cannot be listed are added to `errors`."""

    def note(error: OSError) -> None:
        errors.append(f"{error.filename}: {error.strerror}")

    for folder, inner, files in os.walk(top, onerror=note):
        inner[:] = sorted(name for name in inner if not name.startswith(".") and name not in _SKIPPED_FOLDERS)
        paths = (os.path.join(folder, name) for name in sorted(files) if name.endswith(".mlir"))
        # A link that leads nowhere is reported. A pipe would block for ever.
        for path in paths:
            if os.path.isfile(path) or not os.path.exists(path):
                yield path.removeprefix(os.curdir + os.sep)


Stamp = tuple[int, int, int]


def stamp_of(path: str) -> Stamp | None:
    """Differs once the file is written or replaced."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


def find_generator(named: str, generated: str) -> str | None:
    """Returns the file that a location in `generated` names. A build may have run in any folder above its output."""
    folder = os.path.dirname(os.path.abspath(generated))
    folders = [folder]
    while (folder := os.path.dirname(folder)) != folders[-1]:
        folders.append(folder)
    paths = (os.path.normpath(os.path.join(folder, named)) for folder in [*folders, os.getcwd()])
    return next((path for path in paths if os.path.isfile(path)), None)


def is_below(path: str, folders: Iterable[str]) -> bool:
    """Links are followed, so that one in a repository cannot lead out of it."""
    real = os.path.realpath(path)
    return any(real.startswith(os.path.join(os.path.realpath(folder), "")) for folder in folders)


def shortened(path: str) -> str:
    """Returns the path from the current folder, if it lies below that."""
    return os.path.abspath(path).removeprefix(os.path.join(os.getcwd(), ""))


def _read_whole(file: BinaryIO, name: str) -> bytes:
    """A pipe has no size to ask for, so what is read is counted too."""
    pieces, size = [], 0
    too_large = os.fstat(file.fileno()).st_size > MAX_BYTES
    while not too_large and (piece := file.read(1 << 24)):
        pieces.append(piece)
        size += len(piece)
        too_large = size > MAX_BYTES
    if too_large:
        way_out = "`mlir-opt --mlir-elide-elementsattrs-if-larger=16` leaves out large constants"
        raise SourceError(f"{name}: larger than {MAX_BYTES >> 30} GiB, the most that is read; {way_out}")
    return b"".join(pieces)


def read_source(path: str, name: str) -> Source:
    try:
        if path == STDIN:
            raw = _read_whole(sys.stdin.buffer, name) if sys.stdin else b""
        else:
            with open(path, "rb") as file:
                raw = _read_whole(file, name)
    except OSError as error:
        raise SourceError(f"{name}: {_cause(error)}") from None
    if raw.startswith(_BYTECODE_MAGIC):
        raise SourceError(
            f"{name}: this is MLIR bytecode; `mlir-opt {name} -o text.mlir` (or `aie-opt`) gives its text"
        )
    mark, encoding = next((known for known in _MARKS if raw.startswith(known[0])), (b"", "utf-8"))
    data = raw[len(mark) :]
    if encoding == "utf-8" and b"\0" in data:
        raise SourceError(f"{name}: this is a binary file (NUL at byte {raw.index(0)}), not MLIR text")
    try:
        if encoding != "utf-8":
            data = data.decode(encoding).encode()
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding).count("\n") + 1
        cause = f"not valid {encoding.upper()} (byte 0x{data[error.start]:02x} on line {line})"
        raise SourceError(f"{name}: cannot be decoded: {cause}; save it as UTF-8") from None
    return Source(path, raw, data, mark, encoding)


def replace_source(source: Source, data: bytes, done: str = "fixed") -> None:
    """Whatever goes wrong, the file holds the old text or the new, whole."""
    import tempfile

    path = os.path.realpath(source.path)
    temporary = None
    try:
        status = os.stat(path)
        # Root may write any file, but a read-only one is meant to be left alone.
        if not (stat.S_ISREG(status.st_mode) and status.st_mode & 0o222 and os.access(path, os.W_OK)):
            raise SourceError(f"{source.path}: not {done}: it is not a writable file")
        handle, temporary = tempfile.mkstemp(dir=os.path.dirname(path), prefix=".dmalens-")
        with open(handle, "wb") as file:
            file.write(source.encoded(data))
            file.flush()
            os.fsync(handle)
        _copy_owner_and_mode(status, temporary)
        with open(path, "rb") as current:
            if current.read() != source.raw:
                raise SourceError(f"{source.path}: not {done}: it changed while it was being checked")
        os.replace(temporary, path)
        temporary = None
    except OSError as error:
        raise SourceError(f"{source.path}: not {done}: {_cause(error)}") from None
    finally:
        if temporary is not None:
            os.unlink(temporary)


def _copy_owner_and_mode(status: os.stat_result, path: str) -> None:
    from contextlib import suppress

    if hasattr(os, "chown"):
        with suppress(PermissionError):  # only root may give a file away
            os.chown(path, status.st_uid, status.st_gid)
    os.chmod(path, stat.S_IMODE(status.st_mode))


def _cause(error: OSError) -> str:
    return error.strerror or str(error)
