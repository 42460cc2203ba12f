"""CIRCT's Handshake dialect."""

from typing import Final

from dmalens_parser.spec import OpSpec

OPS: Final[list[OpSpec]] = []
