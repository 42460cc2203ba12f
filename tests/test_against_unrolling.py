"""On generated sequences, the rules agree with a plain model that unrolls every loop for every input."""

import itertools
import os
import random

import pytest
from support import fixed, memcpy, sequence

import dmalens

CHANNELS = ("@in", "@feed")
COUNTS = (0, 1, 2, 3, 13, 40)
SEEDS = range(int(os.environ.get("DMALENS_EXAMPLES", "150")))


def generate(rng, depth, symbolic):
    ops = []
    for _ in range(rng.randint(1, 3)):
        kind = rng.choice(["token", "token", "silent", "wait", "pair", "pair"] + ["for", "for", "if"] * (depth > 0))
        channel = rng.choice(CHANNELS)
        if kind == "for":
            ops.append(("for", rng.choice(COUNTS + ("%n",) * 3 * symbolic), generate(rng, depth - 1, symbolic)))
        elif kind == "if" and symbolic:
            ops.append(("if", generate(rng, depth - 1, symbolic), generate(rng, depth - 1, symbolic)))
        elif kind in ("pair", "if"):
            ops += [["token", channel], ["wait", channel]]
        else:
            ops.append([kind, channel])
    return ops


def write(ops, lines):
    """Each push and wait is given the index of its line."""
    for op in ops:
        if op[0] == "for":
            lines.append(f"scf.for %i{len(lines)} = %c0 to {op[1] if op[1] == '%n' else f'%k{op[1]}'} step %c1 {{")
            write(op[2], lines).append("}")
        elif op[0] == "if":
            lines.append("scf.if %flag {")
            write(op[1], lines).append("} else {")
            write(op[2], lines).append("}")
        else:
            op.append(len(lines))
            lines.append(
                f"aiex.npu.dma_wait {{symbol = {op[1]}}}"
                if op[0] == "wait"
                else memcpy(op[1], "issue_token = true, " * (op[0] == "token"))
            )
    return lines


def unroll(ops, n, flag):
    for op in ops:
        if op[0] == "for":
            for _ in range(n if op[1] == "%n" else op[1]):
                yield from unroll(op[2], n, flag)
        elif op[0] == "if":
            yield from unroll(op[1 if flag else 2], n, flag)
        else:
            yield op


def model(ops, n=0, flag=False):
    """The lines reached and the lines that starve, the channels that overflow, and the tokens left."""
    queues = {channel: [] for channel in CHANNELS}
    reached, starved, hung, overflowed = set(), set(), set(), set()
    for kind, channel, line in unroll(ops, n, flag):
        queue = queues[channel]
        reached.add(line)
        if kind != "wait":
            queue.append(kind == "token")
            overflowed |= {channel} if len(queue) > 4 else set()
        elif True in queue:
            del queue[: queue.index(True) + 1]
        else:
            starved.add(line)
            hung.add(channel)
            queue.clear()
    left = {channel: sum(queue) for channel, queue in queues.items() if any(queue) and channel not in hung}
    return reached, starved, overflowed, left


def program(seed, symbolic):
    ops = generate(random.Random(seed), 2, symbolic)
    lines = write(ops, [f"%k{count} = arith.constant {count} : index" for count in COUNTS])
    source = sequence(*lines)
    return ops, source, source.split("\n").index(f"    {lines[0]}") + 1


def channel_in(finding):
    return next(channel for channel in CHANNELS if f"`{channel}`" in finding.message)


@pytest.mark.parametrize("seed", SEEDS)
def test_constant_programs_are_judged_exactly(seed):
    ops, source, first_line = program(seed, symbolic=False)
    _, starved, overflowed, left = model(ops)
    found = {
        code: dmalens.check(source, select=[code])
        for code in ("await-without-token", "queue-overflow", "token-left-over")
    }
    assert {(finding.range.line - first_line, finding.severity) for finding in found["await-without-token"]} == {
        (line, "error") for line in starved
    }
    assert {channel_in(finding) for finding in found["queue-overflow"]} == overflowed
    assert {channel_in(finding): int(finding.message.split()[4]) for finding in found["token-left-over"]} == left


@pytest.mark.parametrize("seed", SEEDS)
def test_an_error_holds_for_every_input_and_a_warning_for_some(seed):
    ops, source, first_line = program(seed, symbolic=True)
    runs = [model(ops, n, flag) for n, flag in itertools.product([*range(10), 45, 90], (False, True))]
    for finding in dmalens.check(source):
        line = finding.range.line - first_line
        if finding.code == "await-without-token":
            starves = [line in starved for reached, starved, _, _ in runs if line in reached]
            assert starves
            assert all(starves) if finding.severity == "error" else any(starves)
        else:
            assert any(channel_in(finding) in run[2 if finding.code == "queue-overflow" else 3] for run in runs)


@pytest.mark.parametrize("seed", SEEDS)
def test_fixes_settle_and_add_no_error(seed):
    _, source, _ = program(seed, symbolic=seed % 2 == 0)
    for unsafe in (False, True):
        result = fixed(source, unsafe)
        assert fixed(result, unsafe) == result
        before, after = (
            sum(finding.severity == "error" for finding in dmalens.check(text)) for text in (source, result)
        )
        assert after <= before
