"""Short ways to write functions with transfers."""

import re
import textwrap

from dmalens_analysis.config import Config
from dmalens_analysis.simulation import request_for, run_entry
from dmalens_analysis.subjects import File
from dmalens_parser.document import Document
from dmalens_parser.symbols import symbol_name

V, FAST, TAGS = "memref<64xi32>", "memref<64xi32, 1>", "memref<2xi32>"
HALF = "memref<32xi32, strided<[1], offset: ?>>"
BIG, SLOTS = "memref<?xi32>", "memref<2x32xi32, 1>"
L1 = "#quidditch_snitch.l1_encoding"

_TYPES = {
    **dict.fromkeys(["%a", "%b", "%c", "%own"], V),
    "%fast": FAST,
    "%tags": TAGS,
    "%big": BIG,
    "%slots": SLOTS,
    "%grid": "memref<8x8xi32>",
}
_ARGUMENTS = f"%a: {V}, %b: {V}, %c: {V}, %big: {BIG}, %grid: memref<8x8xi32>, %n: index, %m: index, %flag: i1"


def _type(name):
    return _TYPES.get(name.partition("[")[0], HALF)


def _expand(line):
    """`start`, `wait`, `fetch`, `await`, `load`, `store` and `half` get their full spelling and their types."""
    found = re.match(r"(\s*(?:%\w+ = )?)(start|wait|fetch|await|load|store|half) (.*?)( //.*)?$", line)
    if not found:
        return line
    head, word, rest, comment = found.groups("")
    parts = re.findall(r"%[\w#]+(?:\[[^\]]*\])?", rest)
    kinds = [_type(part) for part in parts]
    text = {
        "start": lambda: f"dma.start_transfer from {parts[0]} : {kinds[0]} to {parts[1]} : {kinds[1]}",
        "wait": lambda: f"dma.wait_for_transfer {rest}",
        "fetch": lambda: f"memref.dma_start {rest} : {kinds[0]}, {kinds[1]}, {kinds[3]}",
        "await": lambda: f"memref.dma_wait {rest} : {kinds[0]}",
        "load": lambda: f"memref.load {rest} : {kinds[0]}",
        "store": lambda: f"memref.store %seven, {rest} : {kinds[0]}",
        "half": lambda: f"memref.subview {rest} [32] [1] : {kinds[0]} to {HALF}",
    }[word]()
    return head + text + comment


def expanded(text):
    return "\n".join(_expand(line) for line in textwrap.dedent(text).strip("\n").split("\n")) + "\n"


def function(body, before="", results="", returned=""):
    """With buffers, tags and every `%cN` that the body names."""
    body = expanded(body)
    numbers = sorted({int(number) for number in re.findall(r"%c(\d+)\b", body)})
    head = [f"%c{number} = arith.constant {number} : index" for number in numbers]
    head += ["%seven = arith.constant 7 : i32"] * ("%seven" in body)
    head += [
        f"{name} = memref.alloc() : {_TYPES[name]}" for name in ("%own", "%fast", "%slots", "%tags") if name in body
    ]
    inside = textwrap.indent("\n".join([*head, body + f"return {returned}".strip()]), "  ")
    return f"{expanded(before) if before else ''}func.func @f({_ARGUMENTS}){results} {{\n{inside}\n}}\n"


def variant(text, bad):
    """`<<x|y>>` is `x` in the faulty program and `y` in its nearest correct one, which has no marks."""
    text = re.sub(r"<<(?!<)(.*?)\|(.*?)>>(?!>)", lambda found: found[1 if bad else 2], text)
    return text if bad else re.sub(r" // =>.*", "", text)


def simulated(text, *arguments, device=None, traces=False):
    """The outcome of `@f`, or else of `@main`."""
    file = File(Document(text.encode()), Config(device=device))
    request = request_for(file)
    request.positional, request.traces = [str(argument).split(",") for argument in arguments] or None, traces
    return run_entry(file, next(unit.op for unit in file.units if symbol_name(unit.op) in ("f", "main")), request)


def called(text, n=3, flag=1, **options):
    """With `%a` counting from 0, and the other buffers full of -1."""
    counting = ",".join(map(str, range(64)))
    return simulated(text, counting, -1, -1, "4096:-1", counting, n, n, flag, **options)
