"""Short ways to write AIR, and a plain model of its channels to hold the simulator against."""

import random
import textwrap
from typing import NamedTuple

HOST, L2, L1 = "memref<1024xi32>", "memref<256xi32, 1>", "memref<64xi32, 2>"
TOKEN = "!air.async.token"
TYPES = {"x": HOST, "y": HOST, "s": L2}


def type_of(side):
    return TYPES.get(side[1], L1)


def pattern(side):
    return side if "[" in side else f"{side}[] [] []"


def put(slot, side, head="", attributes="", verb="put"):
    slot = slot if "[" in slot else f"{slot}[]"
    return f"air.channel.{verb} {head} {slot} ({pattern(side)}) {attributes} : ({type_of(side)})"


def get(slot, side, head=""):
    return put(slot, side, head, verb="get")


def copy(target, source, head=""):
    return f"air.dma_memcpy_nd {head} ({pattern(target)}, {pattern(source)}) : ({type_of(target)}, {type_of(source)})"


def alloc(name):
    return f"{name} = memref.alloc() : {type_of(name)}"


def block(head, *lines):
    return "\n".join([f"{head} {{", textwrap.indent("\n".join(lines), "  "), "}"])


def constants(suffix):
    return [f"%{name}{suffix} = arith.constant {value} : index" for name, value in (("zero", 0), ("one", 1))]


def times(count, *lines, at="h"):
    """`at` is the suffix of the constants in reach."""
    bound = f"%count{count}{at}"
    return f"{bound} = arith.constant {count} : index\n" + block(
        f"scf.for %k{at} = %zero{at} to {bound} step %one{at}", *lines
    )


def herd(*lines, cores=1, name="pe"):
    """Its core is `%i`, and it sees the host's buffers as `%xh` and `%yh`."""
    head = f"air.herd @{name} tile (%i) in (%n=%cores_{name}) args(%xh=%xs, %yh=%ys) : {HOST}, {HOST}"
    return f"%cores_{name} = arith.constant {cores} : index\n" + block(head, *constants("h"), *lines)


def design(channels, host, *chip, points=1):
    """The launch point is `%p`. The host has `%x` and `%y`, and the segment has them as `%xs` and `%ys`."""
    declared = [f"air.channel {one}{'' if '[' in one else ' []'}" for one in channels]
    segment = block(f"air.segment @seg args(%xs=%x, %ys=%y) : {HOST}, {HOST}", *constants("s"), *chip)
    head = f"air.launch (%p) in (%points=%size) args(%x=%x0, %y=%y0) : {HOST}, {HOST}"
    body = [f"%size = arith.constant {points} : index", block(head, *constants("l"), *host, segment), "return"]
    kernel = f"func.func private @kernel({L1}, {L1})"
    return "\n".join([*declared, kernel, block(f"func.func @main(%x0: {HOST}, %y0: {HOST})", *body), ""])


def call(source, target):
    return f"func.call @kernel({source}, {target}) : ({L1}, {L1}) -> ()"


class Stage(NamedTuple):
    """A herd, or a relay through L2. Each step puts (a positive count) or gets words of a channel."""

    is_relay: bool
    trips: int
    steps: list


class Plan(NamedTuple):
    points: int
    cores: int
    sent: int  # on channel 0, at each point
    stages: list
    wanted: int  # of the channel after the last stage


def seeded_plan(seed):
    """A chain that is in balance, with a way back, and then often a slip or two."""
    draw = random.Random(seed)
    stages = []
    for at in range(draw.randint(1, 3)):
        trips = draw.choice([1, 2, 4])
        stages.append(Stage(draw.random() < 0.3, trips, [(at, -16 // trips), (at + 1, 16 // trips)]))
    cores = [stage for stage in stages if not stage.is_relay]
    if len(cores) > 1 and draw.random() < 0.6:
        cores[-1].steps.insert(draw.randint(0, 2), (9, 16 // cores[-1].trips))
        cores[0].steps.insert(draw.randint(0, 2), (9, -16 // cores[0].trips))
    for at in draw.sample(range(len(stages)), draw.randint(0, 1)):
        stages[at] = stages[at]._replace(trips=draw.choice([1, 2, 3, 4, 8]))
    return Plan(
        draw.choice([1, 1, 5]),
        draw.choice([1, 2]),
        draw.choice([16] * 5 + [8, 24]),
        stages,
        draw.choice([16] * 5 + [8, 32]),
    )


def text_of(plan):
    def step(channel, count, buffer):
        return (put if count > 0 else get)(f"@c{channel}[%i]", f"{buffer}[0] [{abs(count)}] [1]")

    def on_each_slot(*lines):
        return block(f"scf.forall (%i) in ({plan.cores})", *lines)

    chip = []
    for at, stage in enumerate(plan.stages):
        if stage.is_relay:
            chip.append(
                on_each_slot(times(stage.trips, alloc("%s"), *[step(*one, "%s") for one in stage.steps], at="s"))
            )
        else:
            lines = [line for n, one in enumerate(stage.steps) for line in (alloc(f"%a{n}"), step(*one, f"%a{n}"))]
            chip.append(herd(times(stage.trips, *lines), cores=plan.cores, name=f"pe{at}"))
    drain = get(f"@c{len(plan.stages)}[%i]", f"%y[%i, 0] [1, {plan.wanted}] [64, 1]")
    used = sorted({channel for stage in plan.stages for channel, _ in stage.steps})
    host = [on_each_slot(step(0, plan.sent, "%x"), drain)]
    return design([f"@c{one} [{plan.cores}]" for one in used], host, *chip, points=plan.points)


def _flow(plan, rounds):
    """Runs each stage as a list of steps until none can go on. Returns the words in each channel, and if all ended."""
    words = dict.fromkeys(range(10), 0) | {0: plan.sent * plan.points}
    scripts = [stage.steps * (stage.trips * plan.points * rounds) for stage in plan.stages]
    while script := next((one for one in scripts if one and words[one[0][0]] + one[0][1] >= 0), None):
        channel, count = script.pop(0)
        words[channel] += count
    words[len(plan.stages)] -= plan.wanted * plan.points
    return words, not any(scripts)


def verdict_of(plan):
    """Returns the severity that the design deserves, or None."""
    if _flow(plan, rounds=64)[0][len(plan.stages)] < 0:
        return "error"
    words, has_ended = _flow(plan, rounds=1)
    return None if has_ended and not any(words.values()) else "warning"
