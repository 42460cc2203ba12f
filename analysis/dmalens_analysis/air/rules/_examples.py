"""A small design for the examples: one core that scales tiles of 256 words."""

from typing import Final

HOST: Final = "memref<1024xi32>"
TILE: Final = "memref<256xi32, 2>"


def design(host: list[str], core: list[str], channels: str = "[]", cores: int = 1) -> str:
    """The host's lines see `%x` and `%y`, and the core's see those as `%a` and `%b`."""
    herd = f"air.herd tile (%i) in (%n=%size) args(%a=%x, %b=%y) : {HOST}, {HOST} {{"
    body = [f"%size = arith.constant {cores} : index", *host, herd, *[f"  {line}" for line in core], "}", "return"]
    used = [name for name in ("@in", "@out") if any(name in line for line in host + core)]
    lines = [*[f"air.channel {name} {channels}" for name in used], f"func.func @example(%x: {HOST}, %y: {HOST}) {{"]
    return "\n".join([*lines, *[f"  {line}" for line in body], "}"])


def allocate(name: str = "%tile", kind: str = TILE) -> str:
    return f"{name} = memref.alloc() : {kind}"


def of_host(verb: str, count: int = 256, index: str = "") -> str:
    channel, buffer = ("@in", "%x") if verb == "put" else ("@out", "%y")
    return f"air.channel.{verb} {channel}[{index}] ({buffer}[0] [{count}] [1]) : ({HOST})"


def of_core(verb: str, index: str = "", head: str = "") -> str:
    channel = "@out" if verb == "put" else "@in"
    return f"air.channel.{verb} {head}{channel}[{index}] (%tile[] [] []) : ({TILE})"


def copy(target: str, source: str) -> str:
    types = ", ".join([TILE if side.startswith("%tile") else HOST for side in (target, source)])
    return f"air.dma_memcpy_nd ({target}, {source}) : ({types})"
