"""Seeded programs for the passes over token and tag DMA. Each is correct as it stands."""

import math
import random
from dataclasses import dataclass

L1 = "#quidditch_snitch.l1_encoding"


@dataclass
class Program:
    text: str
    arguments: list[str]


def memref(shape, *rest):
    return "memref<" + ", ".join(["".join(f"{size}x" for size in shape) + "i32", *map(str, rest)]) + ">"


def function(rng, buffers, lines, numbers=None):
    """`@main`, with distinct data in each buffer."""
    numbers = numbers or {}
    signature = [f"{name}: {memref(shape)}" for name, shape in buffers.items()] + [f"{name}: index" for name in numbers]
    body, depth = [], 1
    for line in [*lines, "return"]:
        depth -= line.startswith("}")
        body.append("  " * (depth - line.startswith("^")) + line)
        depth += line.endswith("{")
    data = [",".join(map(str, rng.sample(range(1, 100_000), math.prod(shape)))) for shape in buffers.values()]
    text = "\n".join([f"func.func @main({', '.join(signature)}) {{", *body, "}\n"])
    return Program(text, data + [str(number) for number in numbers.values()])


def constants(*numbers):
    return [f"%c{number} = arith.constant {number} : index" for number in sorted(set(numbers))]


class Nest:
    """Affine loops over `%a` and `%b`. The buffers are sized afterwards, to the indices that are reached."""

    def __init__(self, rng):
        self.rng = rng
        self.n = rng.randint(0, 5)
        self.lines = ["%one = arith.constant 1 : i32"]
        self.shapes = {name: [1] * rng.choice([1, 2, 2, 3]) for name in ("%a", "%b")}
        for _ in range(rng.randint(1, 2)):
            self.loop([], [{"%n": self.n}], rng.randint(1, 3))

    def loop(self, counters, points, depth):
        rng, name = self.rng, f"%i{len(self.lines)}"
        low, size, step = rng.choice([0, 0, 1]), rng.randint(1, 5), rng.choice([1, 1, 1, 2, 3])
        kinds = [(f"{low} to {low + size}", lambda _: (low, low + size))] * 3 + [("0 to %n", lambda _: (0, self.n))]
        if counters:
            outer = counters[-1]
            start = f"affine_map<(d0) -> (d0)>({outer})"
            kinds += [
                (f"{start} to affine_map<(d0) -> (d0 + {size})>({outer})", lambda at: (at[outer], at[outer] + size)),
                (
                    f"{start} to min affine_map<(d0) -> (d0 + 3, 5)>({outer})",
                    lambda at: (at[outer], min(at[outer] + 3, 5)),
                ),
                (f"0 to {start}", lambda at: (0, at[outer])),
            ]
        bounds, limits = rng.choice(kinds)
        counters = [*counters, name]
        points = [{**at, name: value} for at in points for value in range(*limits(at), step)]
        self.lines.append(f"affine.for {name} = {bounds}{f' step {step}' * (step > 1)} {{")
        for kind in rng.choice(["l", "l", "l", "sl", "ls", "ll"] if depth > 1 else ["s", "s", "ss", "g"]):
            if kind == "l":
                self.loop(counters, points, depth - 1)
            elif kind == "s":
                self.statement(counters, points)
            else:
                self.lines.append(f"affine.if affine_set<(d0) : (d0 - 2 >= 0)>({name}) {{")
                self.statement(counters, [at for at in points if at[name] >= 2])
                self.lines.append("}")
        self.lines.append("}")

    def index(self, counters, points):
        x, y = self.rng.choice(counters), counters[-1]
        text, value = self.rng.choice(
            [
                *[(x, lambda at: at[x]), (y, lambda at: at[y])] * 4,
                ("1", lambda _: 1),
                (f"{x} * 2", lambda at: at[x] * 2),
                (f"{x} + {y}", lambda at: at[x] + at[y]),
                (f"{x} - {y}", lambda at: at[x] - at[y]),
                (f"{x} floordiv 2", lambda at: at[x] // 2),
                (f"{x} ceildiv 3", lambda at: -(-at[x] // 3)),
                (f"({x} + 1) mod 3", lambda at: (at[x] + 1) % 3),
                (f"{x} + symbol(%n)", lambda at: at[x] + self.n),
            ]
        )
        reached = [value(at) for at in points] or [0]
        shift = max(-min(reached), 0) + self.rng.choice([0, 0, 0, 1])
        return text + f" + {shift}" * bool(shift), max(reached) + shift + 1

    def access(self, name, counters, points):
        indices = [self.index(counters, points) for _ in self.shapes[name]]
        self.shapes[name] = [max(old, size) for old, (_, size) in zip(self.shapes[name], indices, strict=True)]
        return f"{name}[{', '.join(text for text, _ in indices)}] : <{name}>"

    def statement(self, counters, points):
        value = f"%v{len(self.lines)}"
        source, target = self.rng.choice([("%a", "%b"), ("%a", "%b"), ("%b", "%a"), ("%b", "%b")])
        self.lines.append(f"{value} = affine.load {self.access(source, counters, points)}")
        self.lines.append(f"{value}_more = arith.addi {value}, %one : i32")
        self.lines.append(f"affine.store {value}_more, {self.access(target, counters, points)}")


def affine_nest(seed):
    rng = random.Random(seed)
    nest = Nest(rng)
    shapes = {name: [size + rng.choice([0, 0, 2]) for size in shape] for name, shape in nest.shapes.items()}
    lines = nest.lines
    for name, shape in shapes.items():
        lines = [line.replace(f"<{name}>", memref(shape)) for line in lines]
    return function(rng, shapes, lines, {"%n": nest.n})


def fetching_loop(seed):
    """A loop that fetches a tile and uses it, in ways that may or may not forbid fetching ahead."""
    rng = random.Random(seed)
    low, step, trips = rng.randint(0, 2), rng.randint(1, 3), rng.choice([0, 1, 2, 3, 4, 5, 5])
    high = low + trips * step - rng.randrange(step)
    slow, fast, tag = memref([96]), memref([4], 1), memref([1])
    allocations = [f"%tile = memref.alloc() : {fast}", f"%tag = memref.alloc() : {tag}"]
    frees = [f"memref.dealloc %tile : {fast}", f"memref.dealloc %tag : {tag}"]
    inside, keeps = rng.random() < 0.3, rng.random() < 0.2
    count = "%c2" if keeps and not inside else "%c4"
    lines = [*constants(2, 4), "%seven = arith.constant 7 : i32", *([] if inside else allocations)]
    if count == "%c2":  # the tile's upper half lives from one iteration to the next
        lines += [f"affine.store %seven, %tile[{at}] : {fast}" for at in range(4)]
    sums = rng.random() < 0.3
    header = f"affine.for %i = {low} to {rng.choice([high, high, '%n'])} step {step}"
    lines.append(f"%sum = {header} iter_args(%so_far = %seven) -> (i32) {{" if sums else f"{header} {{")
    lines += allocations if inside else []
    if rng.random() < 0.15:
        lines.append(f"affine.store %seven, %a[%i * 4 + {rng.choice([1, 4, 5])}] : {slow}")
    lines += [
        "%at = affine.apply affine_map<(d0) -> (d0 * 4)>(%i)",
        f"affine.dma_start %a[%at], %tile[0], %tag[0], {count} : {slow}, {fast}, {tag}",
        f"affine.dma_wait %tag[0], {count} : {tag}",
        "affine.for %j = 0 to 4 {",
        f"%x = affine.load %tile[%j] : {fast}",
        "%y = arith.addi %x, %x : i32",
        f"affine.store %y, %tile[%j] : {fast}",
        f"affine.store %y, %b[%at + %j] : {slow}",
        "}",
    ]
    ahead = rng.choice([0, 0, 2, 4 * step, 4 * step + 4])
    lines += rng.choice(
        [
            [],
            [f"affine.store %seven, %a[%at + {ahead}] : {slow}"],
            [
                f"affine.dma_start %tile[0], %a[%at + {ahead}], %tag[0], %c4 : {fast}, {slow}, {tag}",
                f"affine.dma_wait %tag[0], %c4 : {tag}",
            ],
        ]
    )
    if sums:
        lines += [f"%z = affine.load %tile[1] : {fast}", "%more = arith.addi %so_far, %z : i32"]
    lines += [*(frees if inside else []), *["affine.yield %more : i32"] * sums, "}"]
    lines += [f"affine.store %sum, %b[95] : {slow}"] * sums
    if not inside and trips and rng.random() < 0.15:
        lines += [f"%kept = affine.load %tile[0] : {fast}", f"affine.store %kept, %b[94] : {slow}"]
    return function(rng, {"%a": [96], "%b": [96]}, lines + ([] if inside else frees), {"%n": max(high, 0)})


def strided_transfer(seed):
    """One transfer between slices of two buffers. Some of its sizes and strides are known only at run time."""
    rng = random.Random(seed)
    sizes = [rng.choice([1, 2, 2, 3]) for _ in range(rng.randint(1, 4))]
    lines, shapes, views = constants(1, 2, 3), {}, []
    for name in ("%a", "%b"):
        steps = [rng.choice([1, 1, 1, 1, 2]) for _ in sizes]
        offsets = [rng.choice([0, 0, 0, 1]) for _ in sizes]
        shape = [offset + size * step for offset, size, step in zip(offsets, sizes, steps, strict=True)]
        shapes[name], pitches = shape, [math.prod(shape[at + 1 :]) for at in range(len(shape))]
        shown = ["?" if rng.random() < 0.2 else size for size in sizes]
        if shape == sizes:
            views.append(memref(shown))
            lines.append(f"{name}_part = memref.cast {name} : {memref(shape)} to {views[-1]}")
            continue
        hidden = [rng.random() < 0.1 for _ in sizes]
        strides = ["?" if hide else step * pitch for hide, step, pitch in zip(hidden, steps, pitches, strict=True)]
        offset = sum(at * pitch for at, pitch in zip(offsets, pitches, strict=True))
        views.append(memref(shown, f"strided<[{', '.join(map(str, strides))}], offset: {offset}>"))
        lengths = ", ".join(f"%c{size}" if seen == "?" else str(size) for size, seen in zip(sizes, shown, strict=True))
        by = ", ".join(f"%c{step}" if hide else str(step) for step, hide in zip(steps, hidden, strict=True))
        lines.append(
            f"{name}_part = memref.subview {name}{offsets} [{lengths}] [{by}] : {memref(shape)} to {views[-1]}"
        )
    lines.append(f"%t = dma.start_transfer from %a_part : {views[0]} to %b_part : {views[1]}")
    return function(rng, shapes, [*lines, "dma.wait_for_transfer %t"])


def _doubling(tile, kind):
    return [
        "scf.for %j = %c0 to %c2 step %c1 {",
        f"%x = memref.load {tile}[%j] : {kind}",
        "%y = arith.addi %x, %x : i32",
        f"memref.store %y, {tile}[%j] : {kind}",
        "}",
    ]


def staged_loop(seed):
    """A pipeline that fetches, doubles and stores tiles, and the plain loop that does the same."""
    rng = random.Random(seed)
    low, step, trips = rng.randint(0, 3), rng.randint(2, 3), rng.randint(0, 6)
    high = max(low + trips * step - rng.randrange(step), 0)
    whole, part, tile = memref([24]), memref([2], "strided<[1], offset: ?>"), memref([2], L1)
    steps = [
        [
            f"%from = memref.subview %a[%i] [2] [1] : {whole} to {part}",
            f"%tile = memref.alloca() : {tile}",
            f"%t = dma.start_transfer from %from : {part} to %tile : {tile}",
        ],
        ["dma.wait_for_transfer %t", *_doubling("%tile", tile)],
        [
            f"%to = memref.subview %b[%i] [2] [1] : {whole} to {part}",
            f"%u = dma.start_transfer from %tile : {tile} to %to : {part}",
        ],
        ["dma.wait_for_transfer %u"],
    ]
    first, end = rng.choice([f"%c{low}", f"%c{low}", "%low"]), rng.choice([f"%c{high}", "%high"])
    # Below a small constant end only a negative start fills the stages, and the linter would rightly say so.
    bounds = f"{first} to {'%high' if first == '%low' and trips < 4 else end}"
    bounds += f" step {rng.choice([f'%c{step}', f'%c{step}', '%step'])}"
    staged = [f"quidditch_snitch.pipeline {bounds} {{", "^bb0(%i: index):", *steps[0]]
    for token, lines in zip(("%t", None, "%u"), steps[1:], strict=True):
        if rng.random() < 0.6:
            passed = {"%tile": tile} | ({token: "!dma.token"} if token else {})
            staged.append(f"quidditch_snitch.pipeline_yield {', '.join(passed)} : {', '.join(passed.values())}")
            staged += ["}, {", f"^bb0(%i: index, {', '.join(f'{name}: {kind}' for name, kind in passed.items())}):"]
        staged += lines
    plain = [f"scf.for %i = {bounds} {{", *(line for lines in steps for line in lines)]
    numbers, head = {"%low": low, "%high": high, "%step": step}, constants(0, 1, 2, low, high, step)
    buffers = {"%a": [24], "%b": [24]}
    return [function(random.Random(seed), buffers, [*head, *loop, "}"], numbers) for loop in (staged, plain)]


def token_program(seed, kernels=False):
    """Transfers through L1, awaited in groups, with things in it that fold."""
    rng = random.Random(seed)
    kind, loose = memref([2]), memref(["?"])
    lines = [*constants(0, 1, 2, 8), "%l1 = quidditch_snitch.l1_memory_view -> memref<64xi8>"]
    lines += [f"%{name} = memref.view %l1[%c{at}][] : memref<64xi8> to {kind}" for name, at in (("p", 0), ("q", 8))]

    def group(pairs):
        tokens = []
        for source, target in pairs:
            token, seen = f"%t{len(lines)}", kind
            if rng.random() < 0.3:
                lines.append(f"{token}_from = memref.cast {source} : {kind} to {loose}")
                source, seen = f"{token}_from", loose
            lines.append(f"{token} = dma.start_transfer from {source} : {seen} to {target} : {kind}")
            tokens += [token] * rng.choice([1, 1, 2])
        if rng.random() < 0.4:
            tokens.append(f"%t{len(lines)}")
            lines.append(f"{tokens[-1]} = dma.completed_token")
        lines.extend(f"dma.wait_for_transfer {token}" for token in rng.sample(tokens, len(tokens)))

    loops = rng.random() < 0.5
    lines += ["scf.for %i = %c0 to %c2 step %c1 {"] * loops
    for _ in range(rng.randint(1, 2)):
        group([("%a", "%p"), ("%b", "%q")])
        if kernels and rng.random() < 0.6:
            lines += [f"quidditch_snitch.memref.microkernel(%p) : {kind} {{", f"^bb0(%in: {kind}):"]
            lines += [line.replace("%c", "%k") for line in constants(0, 1, 2) + _doubling("%in", kind)]
            lines += ["}", "quidditch_snitch.microkernel_fence"]
        else:
            lines += _doubling("%p", kind)
        group([("%p", "%b"), ("%q", "%a")])
    return function(rng, {"%a": [2], "%b": [2]}, lines + ["}"] * loops)
