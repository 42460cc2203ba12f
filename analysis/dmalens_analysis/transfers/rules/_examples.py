"""The frame of the examples of these rules."""

from typing import Final

VECTOR: Final = "memref<64xf32>"
FAST: Final = "memref<64xf32, 1>"
TAGS: Final = "memref<2xi32>"


def function(arguments: str, *ops: str) -> str:
    body = "\n".join([*ops, "return"]).replace("\n", "\n  ")
    return f"func.func @example({arguments}) {{\n  {body}\n}}"


def with_tokens(*ops: str) -> str:
    return function(f"%a: {VECTOR}, %b: {VECTOR}, %c: {VECTOR}", *ops)


def start(token: str, source: str, target: str) -> str:
    return f"{token} = dma.start_transfer from {source} : {VECTOR} to {target} : {VECTOR}"


def wait(token: str) -> str:
    return f"dma.wait_for_transfer {token}"


def with_tags(*ops: str) -> str:
    constants = [f"%c{number} = arith.constant {number} : index" for number in (0, 1, 16, 32)]
    return function(f"%slow: {VECTOR}, %fast: {FAST}", *constants, f"%tags = memref.alloc() : {TAGS}", *ops)


def fetch(at: str, tag: str, sizes: str = "") -> str:
    return f"memref.dma_start %slow[{at}], %fast[{at}], %c32, %tags[{tag}]{sizes} : {VECTOR}, {FAST}, {TAGS}"


def wait_on(tag: str, count: str = "%c32") -> str:
    return f"memref.dma_wait %tags[{tag}], {count} : {TAGS}"
