"""The checks and the interpreter beside MLIR's own tools, and beside runs that skip and prove nothing."""

import random
import re

import pytest

import dmalens
from support import shared, tool
from support.passes import seeds
from support.transfer_programs import called, function, simulated, variant
from transfers import test_bounds, test_hazards

TOKEN = "!dma.token"
LOWERING = "--lower-affine --convert-scf-to-cf --expand-strided-metadata --affine-expand-index-ops --lower-affine"


def in_generic_form(text):
    """None if `mlir-opt` refuses it. Quidditch's ops, which that does not know, are rewritten here."""
    text = re.sub(r" *//(?! -----$).*", "", text, flags=re.MULTILINE)
    text = re.sub(
        r"dma.start_transfer from (\S+) : (.*) to (\S+) : (.*)",
        rf'"dma.start_transfer"(\1, \3) : (\2, \4) -> {TOKEN}',
        text,
    )
    text = re.sub(r"(dma.combine_tokens) (\S+, \S+)", rf'"\1"(\2) : ({TOKEN}, {TOKEN}) -> {TOKEN}', text)
    text = re.sub(r"(dma.wait_for_transfer) (\S+)$", rf'"\1"(\2) : ({TOKEN}) -> ()', text, flags=re.MULTILINE)
    text = text.replace("dma.completed_token", f'"dma.completed_token"() : () -> {TOKEN}')
    done = tool("mlir-opt-22", text, "--allow-unregistered-dialect", "--split-input-file", "--mlir-print-op-generic")
    return None if done.returncode else done.stdout


def unnamed(text):
    return sorted((one.code, one.severity, re.sub(r"%[\w#]+", "%", one.message)) for one in dmalens.check(text))


def test_the_generic_form_gives_the_same_findings():
    pairs = [*test_hazards.PAIRS.values(), *test_bounds.PAIRS.values()]
    texts = [function(variant(pair, bad)) for pair in pairs for bad in (True, False) if "quidditch" not in pair]
    printed = [(text, generic) for text in texts if (generic := in_generic_form(text))]
    assert len(printed) > 80
    for text, generic in printed:
        assert unnamed(generic) == unnamed(text), generic


@pytest.mark.parametrize("name", ["memref-bound-check", "pipeline-data-transfer"])
def test_the_generic_form_of_upstreams_tests_does_too(name):
    path = shared(f"corpus/mlir/llvm/mlir/test/Dialect/Affine/{name}.mlir")
    text = path.read_text()
    assert unnamed(in_generic_form(text)) == unnamed(text)


def expression(rng, names, depth=2):
    if depth == 0:
        return rng.choice(names)
    inner, other = expression(rng, names, depth - 1), expression(rng, names, rng.randrange(depth))
    number = rng.randrange(1, 7)
    return rng.choice(
        [f"({inner}) {kind} {number}" for kind in ("*", "floordiv", "ceildiv", "mod", "+", "-")]
        + [f"{inner} + {other}", f"{inner} - ({other})"]
    )


def nest(rng, *body):
    """Two affine loops over `%i` and `%j`, perhaps with a condition."""
    lower, upper = (expression(rng, ["d0"], 1) for _ in range(2))
    bounds = f"max affine_map<(d0) -> ({lower}, 0)>(%i) to min affine_map<(d0) -> ({upper} + 5, 9)>(%i)"
    test = f"{expression(rng, ['d0', 'd1'], 1)} {rng.choice(['>=', '<=', '=='])} {rng.randrange(4)}"
    guard = rng.choice([[], [f"affine.if affine_set<(d0, d1) : ({test})>(%i, %j) {{"]])
    guard += ["} else {"] * (bool(guard) and rng.random() < 0.5)
    head = [
        f"affine.for %i = {rng.randrange(-2, 3)} to {rng.randrange(3, 12)} step {rng.randrange(1, 4)} {{",
        f"affine.for %j = {bounds} step {rng.randrange(1, 3)} {{",
    ]
    return "\n".join([*head, *guard, *body, *["}"] * (2 + bool(guard))])


def test_an_access_is_reported_exactly_if_running_it_faults():
    faults = 0
    for seed in seeds(60):
        rng = random.Random(seed)
        index = f"{expression(rng, ['%i', '%j'])} + {rng.randrange(6)}"
        text = function(nest(rng, f"%x = affine.load %grid[0, {index}] : memref<8x8xi32>"))
        outcome, found = called(text), dmalens.check(text)
        assert [one.code for one in found] == ["out-of-bounds"] * (outcome.status == "fault"), text
        for finding in found:
            faults += 1
            reached, first = int(re.search(r"index (-?\d+)", finding.message)[1]), outcome.reason()
            # A start that is too low is looked for first.
            assert f"[0, {reached}]" in first or (reached < 0 and "[0, -" not in first), text
    assert faults > len(seeds(60)) // 5


def ring(rng):
    """A loop that fetches ahead into a ring of slots, with each number now and then off by a little."""

    def near(number):
        return max(number + (rng.choice([-1, 1]) if rng.random() < 0.12 else 0), 0)

    ahead, trips = rng.randrange(1, 4), rng.randrange(40, 90)
    slots, kinds = ahead + rng.randrange(1, 3), "memref<?xi32>, memref<8x4xi32, 1>, memref<8xi32>"

    def slot(shift):
        return f"(%i + {shift}) mod {max(near(slots), 1)}"

    def fetch(shift):
        return f"affine.dma_start %big[%i * 4], %ring[{slot(shift)}, 0], %many[{slot(shift)}], %c4 : {kinds}"

    pause = rng.choice([-1, -1, -1, rng.randrange(trips)])
    return f"""
        %ring = memref.alloc() : memref<8x4xi32, 1>
        %many = memref.alloc() : memref<8xi32>
        affine.for %i = 0 to {near(ahead)} {{
          {fetch(0)}
        }}
        affine.for %i = 0 to {trips} {{
          affine.if affine_set<(d0) : (d0 + {near(ahead)} <= {trips - 1})>(%i) {{
            {fetch(near(ahead))}
          }}
          affine.if affine_set<(d0) : (d0 == {pause})>(%i) {{
          }} else {{
            affine.dma_wait %many[{slot(near(0))}], %c4 : memref<8xi32>
          }}
          %x = affine.load %ring[{slot(near(0))}, %i mod 4] : memref<8x4xi32, 1>
        }}"""


def test_skipping_iterations_changes_no_verdict():
    clean = 0
    for seed in seeds(60):
        text = function(ring(random.Random(seed)))
        outcome, found = called(text), dmalens.check(text)
        assert bool(found) == bool(outcome.hazards), text
        if outcome.status == "completed":
            assert {one.code for one in found} == {hazard.kind.value for hazard in outcome.hazards}, text
        clean += not found
    assert len(seeds(60)) // 10 < clean < len(seeds(60)) * 9 // 10


def computation(rng):
    """Scrambles a buffer through views, loops, branches and calls, and returns a checksum."""
    flat, grid = "memref<96xi32>", "memref<8x12xi32>"
    rows, columns, step = rng.randrange(1, 4), rng.randrange(1, 5), rng.randrange(1, 3)
    part = f"memref<?x{columns}xi32, strided<[24, {step}], offset: ?>>"
    turned = "memref<12x8xi32, strided<[1, 12]>>"
    binary = ["addi", "subi", "muli", "xori", "andi", "ori", "maxsi", "minui"]

    def update(view, kind, first, second):
        place = f"{view}[({expression(rng, ['%i', '%j'])}) mod {first}, ({expression(rng, ['%i', '%j'])}) mod {second}]"
        return nest(
            rng,
            f"%old = affine.load {place} : {kind}",
            f"%at = affine.apply affine_map<(d0, d1) -> ({expression(rng, ['d0', 'd1'])})>(%i, %j)",
            "%new = func.call @mix(%old, %at) : (i32, index) -> i32",
            f"affine.store %new, {place} : {kind}",
        )

    return f"""
memref.global "private" constant @table : memref<3xi32> = dense<[{rng.randrange(99)}, -7, {rng.randrange(9999)}]>
func.func @mix(%x: i32, %at: index) -> i32 {{
  %c3 = arith.constant 3 : index
  %table = memref.get_global @table : memref<3xi32>
  %which = arith.remui %at, %c3 : index
  %k = memref.load %table[%which] : memref<3xi32>
  %n = arith.index_cast %at : index to i32
  cf.switch %n : i32, [default: ^other(%n : i32), 1: ^same, -2: ^other(%k : i32)]
^same:
  return %x : i32
^other(%y: i32):
  %a = arith.{rng.choice(binary)} %x, %y : i32
  %f = arith.sitofp %a : i32 to f64
  %half = arith.constant 0.75 : f64
  %g = arith.mulf %f, %half : f64
  %b = arith.fptosi %g : f64 to i32
  %c = arith.addi %b, %k : i32
  return %c : i32
}}
func.func @main() -> i32 {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c96 = arith.constant 96 : index
  %rows = arith.constant {rows} : index
  %shift = arith.constant {4 * rng.randrange(5)} : index
  %size = arith.constant 400 : index
  %bytes = memref.alloc(%size) : memref<?xi8>
  %flat = memref.view %bytes[%shift][] : memref<?xi8> to {flat}
  %grid = memref.expand_shape %flat [[0, 1]] output_shape [8, 12] : {flat} into {grid}
  affine.parallel (%i, %j) = (0, 0) to (8, 12) {{
    %at = affine.linearize_index [%j, %i] by (12, 8) : index
    %n = arith.index_cast %at : index to i32
    affine.store %n, %grid[%i, %j] : {grid}
  }}
  %part = memref.subview %grid[%rows, {rng.randrange(4)}] [%rows, {columns}] [2, {step}] : {grid} to {part}
  %turned = memref.transpose %grid (i, j) -> (j, i) : {grid} to {turned}
  %odd = memref.reinterpret_cast %flat to offset: [5], sizes: [4, 3], strides: [7, 20] : {flat} to memref<4x3xi32, strided<[7, 20], offset: 5>>
  {update("%part", part, rows, columns)}
  {update("%turned", turned, 12, 8)}
  {update("%odd", "memref<4x3xi32, strided<[7, 20], offset: 5>>", 4, 3)}
  %again = memref.collapse_shape %grid [[0, 1]] : {grid} into {flat}
  %height = memref.dim %part, %c0 : {part}
  %first = arith.index_cast %height : index to i32
  %sum = scf.for %i = %c0 to %c96 step %c1 iter_args(%s = %first) -> i32 {{
    %place:2 = affine.delinearize_index %i into (12, 8) : index, index
    %x = memref.load %again[%i] : {flat}
    %y = memref.load %turned[%place#0, %place#1] : {turned}
    %k = arith.constant 31 : i32
    %t = arith.muli %s, %k : i32
    %u = arith.addi %t, %x : i32
    %v = arith.xori %u, %y : i32
    scf.yield %v : i32
  }}
  return %sum : i32
}}
"""


@pytest.mark.parametrize("seed", seeds(12))
def test_mlir_runner_computes_the_same(seed):
    text = computation(random.Random(seed))
    lowered = tool("mlir-opt-22", text, *LOWERING.split(), "--convert-to-llvm", "--reconcile-unrealized-casts")
    assert lowered.returncode == 0, lowered.stderr
    done = tool("mlir-runner-22", lowered.stdout, "-e", "main", "--entry-point-result=i32")
    assert done.returncode == 0, done.stderr
    assert simulated(text).outputs == simulated(in_generic_form(text)).outputs == [[int(done.stdout)]]
    assert dmalens.check(text) == []
