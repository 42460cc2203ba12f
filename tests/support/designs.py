"""Builds whole designs for the simulator's tests."""

import textwrap

from dmalens.settings import Settings
from dmalens_analysis.simulation import entry_points, request_for, run_entry
from dmalens_analysis.subjects import File
from dmalens_parser.document import Document
from support import OF_SKETCHES

BUFFER = "memref<1000000000xi32>"


def fifo(name, source, *sinks, depth="2 : i32", words=256, attributes=""):
    ends = f"%{source}, {{{', '.join(f'%{sink}' for sink in sinks)}}}"
    return f"aie.objectfifo @{name}({ends}, {depth}) {attributes} : !aie.objectfifo<memref<{words}xi32>>"


def link(inputs, outputs, offsets="[] []"):
    return f"aie.objectfifo.link [{inputs}] -> [{outputs}]({offsets})"


def acquire(name, port, count=1, words=256):
    results = ", ".join(f"%{name}{index}" for index in range(count))
    types = ", ".join([f"memref<{words}xi32>"] * count)
    return f"{results} = aie.objectfifo.acquire @{name}({port}, {count}) : {types}"


def release(name, port, count=1):
    return f"aie.objectfifo.release @{name}({port}, {count})"


def times(count, *ops):
    return "\n".join(
        [
            f"%n{count} = arith.constant {count} : index",
            f"scf.for %i{count} = %c0 to %n{count} step %c1 {{",
            *(textwrap.indent(op, "  ") for op in ops),
            "}",
        ]
    )


def core(tile, *ops, rounds=2**62):
    constants = ["%c0 = arith.constant 0 : index", "%c1 = arith.constant 1 : index"]
    body = textwrap.indent("\n".join([*constants, times(rounds, *ops), "aie.end"]), "  ")
    return f"aie.core(%{tile}) {{\n{body}\n}}"


def copier(tile, source, sink):
    ops = [acquire(source, "Consume"), acquire(sink, "Produce"), release(source, "Consume"), release(sink, "Produce")]
    return core(tile, *ops)


def transfer(name, channel, words, buffer=None, attributes="", mark=""):
    """`%drain` goes to `%dst` and has a token; any other comes from `%src`."""
    drains = name.startswith("drain")
    attributes = ", ".join(filter(None, [attributes, "issue_token = true" * drains]))
    return f"""\
%{name} = aiex.dma_configure_task_for @{channel} {{
  aie.dma_bd(%{buffer or ("dst" if drains else "src")} : {BUFFER} len = {words})
  aie.end
}} {{{attributes}}}
aiex.dma_start_task(%{name}) {mark}"""


def wait(name="drain", mark=""):
    return f"aiex.dma_await_task(%{name}) {mark}"


def design(declarations, *ops, legacy=False):
    tiles = {"shim": (0, 0), "mem": (0, 1), "a": (0, 2), "b": (0, 3), "far": (2, 4)}
    head = [f"%{name} = aie.tile{place}" for name, place in tiles.items()] + declarations
    constants = ["%c0 = arith.constant 0 : index", "%c1 = arith.constant 1 : index"]
    body = textwrap.indent("\n".join([*constants, *ops]), "  ")
    sequence = f"aie{'x' * legacy}.runtime_sequence @run(%src: {BUFFER}, %dst: {BUFFER}, %n: i32) {{\n{body}\n}}"
    return "aie.device(npu2) {\n" + textwrap.indent("\n".join([*head, *[sequence] * bool(ops)]), "  ") + "\n}\n"


def outcome(text, traces=False, may_skip=True, **settings):
    """Of the last entry point."""
    document = Document(text.encode())
    config = Settings().updated({key.replace("_", "-"): value for key, value in settings.items()}, "test").config()
    file = File(document, config)
    entry = entry_points(file)[-1]
    request = request_for(file)
    request.traces, request.may_skip = traces, may_skip
    found = run_entry(file, entry, request)
    found.hazards = [one for one in found.hazards if not one.may_be_meant or one.kind.value not in OF_SKETCHES]
    return found


def described(outcome):
    """All that a user is told of a run, but for its times."""
    hazards = [
        (
            one.kind,
            one.certain,
            one.op.start(),
            one.message,
            [(note.span.offsets(), note.message) for note in one.notes],
        )
        for one in outcome.hazards
    ]
    settled = sorted((code, op.start()) for code, op in outcome.settled)
    covered = [[(verb, tally.count(), tally.first_gap()) for verb, tally in one.uses()] for one in outcome.coverage]
    return outcome.status, hazards, settled, covered, [(one.name, one.moved) for one in outcome.usage]
