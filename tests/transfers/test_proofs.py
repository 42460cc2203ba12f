"""What is proved without a run must be what a run finds, and the common shapes must be proved."""

import random

import pytest

import dmalens
from dmalens_analysis.transfers.rules._bounds import _Bounds
from dmalens_analysis.transfers.rules._quick_bounds import QuickBounds
from dmalens_sim.transfers.exploration import Exploration
from dmalens_sim.transfers.proof import is_proven_right
from support import ops_of
from support.generated_transfers import fetching_loop, staged_loop, token_program
from support.passes import run_pass, seeds
from support.transfer_programs import function, variant
from transfers import test_hazards
from transfers.test_against_references import expression


def first_function(text):
    return next(op for op in ops_of(text) if op.spec.name == "func.func" and op.regions)


def is_proven(text):
    """It also holds the proof against runs on sampled inputs."""
    op = first_function(text)
    proven = is_proven_right(op)
    assert not proven or Exploration([op], None).hazards() == [], text
    return proven


def pipeline(rng, slip=0.0):
    """Fetches some tiles ahead and writes each back, over a run-time length. With `slip`, numbers are now and then off."""

    def near(number):
        return max(number + (rng.choice([-1, 1]) if rng.random() < slip else 0), 0)

    ahead = rng.randint(1, 3)
    slots, step = ahead + rng.randint(1, 2), rng.choice([1, 1, 1, 2] if slip else [1])
    kinds = "memref<?xi32>, memref<8x4xi32, 1>, memref<8xi32>"

    def slot(base, shift):
        return f"({base} + {near(shift)}) mod {max(near(slots), 1)}"

    def fetch(base, shift):
        count = "%c8" if rng.random() < slip / 2 else "%c4"
        return f"affine.dma_start %big[({base}) * 4], %ring[{slot(base, shift)}, 0], %many[{slot(base, shift)}], {count} : {kinds}"

    def wait(base, shift):
        return f"affine.dma_wait %many[{slot(base, shift)}], %c4 : memref<8xi32>"

    body = [fetch("%i", ahead), wait("%i", 0), f"%x = affine.load %ring[{slot('%i', 0)}, 1] : memref<8x4xi32, 1>"]
    if rng.random() < slip:
        rng.shuffle(body)
    return function(
        "\n".join(
            [
                "%ring = memref.alloc() : memref<8x4xi32, 1>",
                "%many = memref.alloc() : memref<8xi32>",
                *[fetch("0", shift) for shift in range(near(ahead))],
                f"affine.for %i = 0 to %n step {step} {{",
                *body,
                "}",
                *[wait("symbol(%n)", shift) for shift in range(near(ahead))],
            ]
        )
    )


@pytest.mark.parametrize("seed", range(8))
def test_a_pipeline_with_tags_by_mod_is_proved(seed):
    text = pipeline(random.Random(seed))
    assert is_proven(text) and dmalens.check(text) == []


def test_no_pipeline_with_a_slip_is_proved_unless_it_is_right():
    proven = [is_proven(pipeline(random.Random(seed), slip=0.06)) for seed in seeds(300)]
    assert len(proven) // 10 < sum(proven) < len(proven) * 9 // 10


def test_no_known_fault_is_proved_right():
    proven = [is_proven(function(variant(pair, bad))) for pair in test_hazards.PAIRS.values() for bad in (True, False)]
    assert sum(proven) >= 10


def without_a_line(text, rng):
    lines = text.split("\n")
    waits = [at for at, line in enumerate(lines) if "wait" in line]
    at = rng.choice(waits)
    moved = lines.pop(at)
    if rng.random() < 0.6 and "}" not in lines[at] and "{" not in lines[at] and "return" not in lines[at]:
        lines.insert(at + 1, moved)
    return "\n".join(lines)


def test_generated_programs_with_a_wait_dropped_or_moved_are_not_proved_unless_right():
    proven = []
    for seed in seeds(40):
        texts = [fetching_loop(seed).text, staged_loop(seed)[1].text, token_program(seed).text]
        texts += [text for text in [run_pass("double-buffer", texts[0])[0]] if text]
        for text in texts:
            proven += [is_proven(text), is_proven(without_a_line(text, random.Random(seed)))]
    assert len(proven) // 10 < sum(proven) < len(proven) * 9 // 10


def test_an_access_that_plainly_fits_passes_the_exact_check():
    fitting = 0
    for seed in seeds(300):
        rng = random.Random(seed)
        row, column = (expression(rng, ["%i", "%j"], rng.randint(0, 2)) for _ in range(2))
        count = f"%c{rng.choice([1, 8, 30])}"
        access = rng.choice(
            [
                f"%x = affine.load %grid[{row}, {column}] : memref<8x8xi32>",
                f"affine.dma_start %grid[{row}, {column}], %fast[{row}], %tags[0], {count} : memref<8x8xi32>, memref<64xi32, 1>, memref<2xi32>",
            ]
        )
        bounds = [f"{rng.randint(-1, 2)} to {rng.choice([2, 3, 8, 9, '%n'])}" for _ in range(2)]
        text = function(f"affine.for %i = {bounds[0]} {{\naffine.for %j = {bounds[1]} {{\n{access}\n}}\n}}")
        op = next(op for op in ops_of(text) if op.spec.name in ("affine.load", "affine.dma_start"))
        if QuickBounds().fits(op):
            fitting += 1
            assert _Bounds().finding(op) is None, text
    assert fitting > len(seeds(300)) // 20


def test_a_loop_that_an_outer_counter_makes_empty_is_not_taken_to_run():
    kinds = "memref<?xi32>, memref<2x32xi32, 1>, memref<2xi32>"
    text = function(f"""
        affine.for %i = 0 to 4 {{
          affine.dma_start %big[0], %slots[0, 0], %tags[0], %c4 : {kinds}
          affine.for %j = 0 to affine_map<(d0) -> (d0 - 1)>(%i) {{
            affine.dma_start %big[0], %slots[(%j + 1) mod 2, 0], %tags[(%j + 1) mod 2], %c4 : {kinds}
            affine.dma_wait %tags[%j mod 2], %c4 : memref<2xi32>
          }}
          affine.dma_wait %tags[(%i - 1) mod 2], %c4 : memref<2xi32>
        }}""")
    assert not is_proven(text) and "wait-without-start" in [one.code for one in dmalens.check(text)]
