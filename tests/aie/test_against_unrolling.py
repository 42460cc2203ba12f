"""On generated sequences, the rules agree with a plain model that unrolls every loop for every input.

The simulator is off, as the model knows only the queues, and nothing in the device serves them.
"""

import itertools
import os
import random

import pytest

from support import fixed, memcpy, quick_check, sequence

CHANNELS = ("@in", "@feed")
COUNTS = (0, 1, 2, 3, 13, 40, 70)
# Of the innermost induction value: an op on it, and a comparison of the result.
TESTS = {
    ("addi {}, %k0", "ne, {}, %k0"): lambda i: i != 0,
    ("addi {}, %k1", "ult, {}, %k40"): lambda i: i + 1 < 40,
    ("addi {}, %k2", "eq, %k40, {}"): lambda i: i + 2 == 40,
    ("remui {}, %k3", "eq, {}, %k1"): lambda i: i % 3 == 1,
    ("andi {}, %k2", "eq, {}, %k0"): lambda i: i & 2 == 0,
    ("divui {}, %k13", "eq, {}, %k2"): lambda i: i // 13 == 2,
}
SEEDS = range(int(os.environ.get("DMALENS_EXAMPLES", "150")))


def generate(rng, depth, symbolic, looping=False):
    ops = []
    for _ in range(rng.randint(1, 3)):
        kind = rng.choice(["token", "token", "silent", "wait", "pair", "pair"] + ["for", "for", "if"] * (depth > 0))
        channel = rng.choice(CHANNELS)
        if kind == "for":
            ops.append(("for", rng.choice(COUNTS + ("%n",) * 3 * symbolic), generate(rng, depth - 1, symbolic, True)))
        elif kind == "if" and (symbolic or looping):
            test = rng.choice(list(TESTS)) if looping and (not symbolic or rng.random() < 0.5) else None
            ops.append(("if", *(generate(rng, depth - 1, symbolic, looping) for _ in range(2)), test))
        elif kind in ("pair", "if"):
            ops += [["token", channel], ["wait", channel]]
        else:
            ops.append([kind, channel])
    return ops


def write(ops, lines, induction=None):
    """Each push and wait is given the index of its line."""
    for op in ops:
        name = f"%v{len(lines)}"
        if op[0] == "for":
            lines.append(f"scf.for {name} = %c0 to {op[1] if op[1] == '%n' else f'%k{op[1]}'} step %c1 {{")
            write(op[2], lines, name).append("}")
        elif op[0] == "if":
            if op[3]:
                lines.append(f"%a{name[1:]} = arith.{op[3][0].format(induction)} : index")
                lines.append(f"{name} = arith.cmpi {op[3][1].format('%a' + name[1:])} : index")
            lines.append(f"scf.if {name if op[3] else '%flag'} {{")
            write(op[1], lines, induction).append("} else {")
            write(op[2], lines, induction).append("}")
        else:
            op.append(len(lines))
            lines.append(
                f"aiex.npu.dma_wait {{symbol = {op[1]}}}"
                if op[0] == "wait"
                else memcpy(op[1], "issue_token = true, " * (op[0] == "token"))
            )
    return lines


def unroll(ops, n, flag, induction=None):
    for op in ops:
        if op[0] == "for":
            for value in range(n if op[1] == "%n" else op[1]):
                yield from unroll(op[2], n, flag, value)
        elif op[0] == "if":
            holds = TESTS[op[3]](induction) if op[3] else flag
            yield from unroll(op[1 if holds else 2], n, flag, induction)
        else:
            yield op


def model(ops, n=0, flag=False):
    """The lines that starve, the channels that overflow, and the tokens left."""
    queues = {channel: [] for channel in CHANNELS}
    starved, hung, overflowed = set(), set(), set()
    for kind, channel, line in unroll(ops, n, flag):
        queue = queues[channel]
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
    return starved, overflowed, left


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
    starved, overflowed, left = model(ops)
    found = {
        code: quick_check(source, select=[code])
        for code in ("await-without-token", "queue-overflow", "token-left-over")
    }
    assert {(finding.range.line - first_line, finding.severity) for finding in found["await-without-token"]} == {
        (line, "error") for line in starved
    }
    assert {channel_in(finding) for finding in found["queue-overflow"]} == overflowed
    assert {channel_in(finding): int(finding.message.split()[4]) for finding in found["token-left-over"]} == left


@pytest.mark.parametrize("seed", SEEDS)
def test_an_error_holds_for_every_input_and_a_warning_for_some(seed):
    """And what goes wrong for every input is reported."""
    ops, source, first_line = program(seed, symbolic=True)
    runs = [model(ops, n, flag) for n, flag in itertools.product([*range(10), 45, 90], (False, True))]
    found = quick_check(source)
    reported = {finding.range.line - first_line for finding in found if finding.code == "await-without-token"}
    assert set.intersection(*(starved for starved, _, _ in runs)) <= reported
    for code, faults in (("queue-overflow", 1), ("token-left-over", 2)):
        channels = {channel_in(finding) for finding in found if finding.code == code}
        assert set.intersection(*(set(run[faults]) for run in runs)) <= channels
    for finding in found:
        line = finding.range.line - first_line
        if finding.code == "await-without-token":
            starves = [line in starved for starved, _, _ in runs]
            assert all(starves) if finding.severity == "error" else any(starves)
        else:
            assert any(channel_in(finding) in run[1 if finding.code == "queue-overflow" else 2] for run in runs)


@pytest.mark.parametrize("seed", SEEDS)
def test_fixes_settle_and_add_no_error(seed):
    _, source, _ = program(seed, symbolic=seed % 2 == 0)
    for unsafe in (False, True):
        result = fixed(source, unsafe, simulate=False)
        assert fixed(result, unsafe, simulate=False) == result
        before, after = (sum(finding.severity == "error" for finding in quick_check(text)) for text in (source, result))
        assert after <= before
