"""Reading and replacing the files that are checked."""

import codecs
import os
import stat
import sys
from typing import NamedTuple

STDIN = "-"

_BYTECODE_MAGIC = b"ML\xefR"
_MARKS = ((codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le"), (codecs.BOM_UTF16_BE, "utf-16-be"))


class SourceError(Exception):
    """Names the file and the cause."""


class Source(NamedTuple):
    path: str
    raw: bytes
    data: bytes  # UTF-8, with no byte-order mark
    mark: bytes
    encoding: str

    def encoded(self, data: bytes) -> bytes:
        """New text in the encoding that the file came in."""
        return self.mark + (data if self.encoding == "utf-8" else data.decode().encode(self.encoding))


def read_source(path: str, name: str) -> Source:
    try:
        if path == STDIN:
            raw = sys.stdin.buffer.read() if sys.stdin else b""
        else:
            with open(path, "rb") as file:
                raw = file.read()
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
        if encoding != "utf-8" or not data.isascii():
            data = data.decode(encoding).encode()
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding).count("\n") + 1
        cause = f"not valid {encoding.upper()} (byte 0x{data[error.start]:02x} on line {line})"
        raise SourceError(f"{name}: cannot be decoded: {cause}; save it as UTF-8") from None
    return Source(path, raw, data, mark, encoding)


def replace_source(source: Source, data: bytes) -> None:
    """Whatever goes wrong, the file holds the old text or the new, whole."""
    import tempfile

    path = os.path.realpath(source.path)
    temporary = None
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode) or not os.access(path, os.W_OK):
            raise SourceError(f"{source.path}: not fixed: it is not a writable file")
        handle, temporary = tempfile.mkstemp(dir=os.path.dirname(path), prefix=".dmalens-")
        with open(handle, "wb") as file:
            file.write(source.encoded(data))
            file.flush()
            os.fsync(handle)
        _copy_owner_and_mode(status, temporary)
        with open(path, "rb") as current:
            if current.read() != source.raw:
                raise SourceError(f"{source.path}: not fixed: it changed while it was being checked")
        os.replace(temporary, path)
        temporary = None
    except OSError as error:
        raise SourceError(f"{source.path}: not fixed: {_cause(error)}") from None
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
