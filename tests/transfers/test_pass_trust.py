"""On generated programs each pass keeps the simulated outputs, adds no finding, and writes what `mlir-opt` accepts."""

import re

import pytest

from support.generated_transfers import (
    Program,
    affine_nest,
    fetching_loop,
    staged_loop,
    strided_transfer,
    token_program,
)
from support.passes import check_mlir_opt_accepts, check_trust, rewritten, run_pass, seeds


def with_little_room(seed):
    """A buffer that is already there takes most of the first KiB, so that regions must be small."""
    program = affine_nest(seed)
    held = f"%held = memref.alloc() : memref<{1024 - (8, 24, 64, 1000)[seed % 4]}xi8, 1>"
    return Program(program.text.replace("%one =", f"{held}\n  %one =", 1), program.arguments)


def generated(seed):
    options = {"fast_mem_capacity": 1, "skip_non_unit_stride_loops": seed % 5 == 0, "generate_dma": seed % 7 != 0}
    return rewritten("generate-dma", with_little_room(seed).text, **options)


def in_old_spelling(text, oldest):
    text = re.sub(r"wait_for_transfer (\S+)", r"wait_for_transfers \1, \1 : !dma.token, !dma.token", text)
    if oldest:
        text = text.replace("!dma.token", "!quidditch_snitch.dma_token").replace(" dma.", " quidditch_snitch.")
        text = text.replace("start_transfer", "start_dma_transfer").replace("for_transfers", "for_dma_transfers")
    return text


def in_2019(text):
    text = re.sub(r"affine_(?:map|set)<(.*?\))>", r"\1", text)
    return re.sub(r"\b(?:func|memref|arith)\.(?=[a-z])", "", text)


@pytest.mark.parametrize("seed", seeds(60))
def test_generate_dma(seed):
    after = generated(seed)
    assert not re.search(r"affine\.(load|store %v\w+,) %[ab]\[", after) or seed % 7 == 0
    check_trust(with_little_room(seed), after)


def of_unknown_size(seed):
    known = with_little_room(seed)
    shapes = re.findall(r"%[ab]: memref<([\dx]+)xi32>", known.text)
    text = re.sub(r"(?<=memref<)[\dx]+(?=i32)", lambda sizes: re.sub(r"\d+", "?", sizes[0]), known.text)
    data = [f"{shape}:{elements}" for shape, elements in zip(shapes, known.arguments[:2], strict=True)]
    return Program(text, data + known.arguments[2:])


def check_those_changed(cases, floor):
    """Each case is a program, the text that the pass got, and what it gave. It must change this share of them."""
    changed = [(program, after) for program, before, after in cases if after not in (None, before)]
    for program, after in changed:
        check_trust(program, after)
    assert len(changed) >= floor * len(cases)


def test_generate_dma_on_buffers_of_unknown_size():
    """Nothing but the accesses then shows that a transfer stays in bounds."""
    programs = [of_unknown_size(seed) for seed in seeds(40)]
    cases = [(one, one.text, run_pass("generate-dma", one.text, fast_mem_capacity=1)[0]) for one in programs]
    check_those_changed(cases, floor=0.7)


def test_generate_dma_then_double_buffer():
    staged = [(with_little_room(seed), generated(seed)) for seed in seeds(60)]
    check_those_changed([(one, text, run_pass("double-buffer", text)[0]) for one, text in staged], floor=0.25)


@pytest.mark.parametrize("seed", seeds(60))
def test_double_buffer(seed):
    program = fetching_loop(seed)
    after, reasons = run_pass("double-buffer", program.text)
    assert (after is None) == bool(reasons)
    if after is not None:
        assert "memref<2x4xi32, 1>" in after
        check_trust(program, after)


def test_double_buffer_takes_many_generated_loops_and_refuses_many():
    taken = [run_pass("double-buffer", fetching_loop(seed).text)[0] is not None for seed in range(60)]
    assert 15 < sum(taken) < 45


@pytest.mark.parametrize("seed", seeds(40))
def test_legalize_dma(seed):
    program = strided_transfer(seed)
    after = rewritten("legalize-dma", program.text)
    assert rewritten("legalize-dma", after) == after
    assert not re.search(r"start_transfer.*memref<([\d?]+x){3}", after)
    check_trust(program, after)


@pytest.mark.parametrize("seed", seeds(40))
def test_lower_pipeline(seed):
    staged, plain = staged_loop(seed)
    after = rewritten("lower-pipeline", staged.text)
    assert "quidditch_snitch.pipeline" not in after
    check_trust(staged, after)
    check_trust(plain, after)


@pytest.mark.parametrize("seed", seeds(15))
def test_specialize_dma_code(seed):
    program = token_program(seed, kernels=True)
    after = rewritten("specialize-dma-code", program.text)
    compute, dma = after.split("func.func @main$dma")
    assert "dma.start" not in compute
    assert "memref.store" not in dma
    check_trust(program, after)


@pytest.mark.parametrize("seed", seeds(15))
def test_canonicalize(seed):
    program = token_program(seed)
    after = rewritten("canonicalize", program.text)
    assert not re.search(r"memref.cast|completed_token|wait_for_transfer \S+\s+dma.wait", after)
    check_trust(program, after)


@pytest.mark.parametrize("seed", seeds(10))
def test_upgrade_syntax(seed):
    program = token_program(seed)
    old = Program(in_old_spelling(program.text, seed % 2), program.arguments)
    after = rewritten("upgrade-syntax", old.text)
    assert not re.search(r"transfers|dma_token|start_dma", after)
    check_trust(old, after)
    for today in (fetching_loop(seed).text, affine_nest(seed).text):
        assert in_2019(today) != today == rewritten("upgrade-syntax", in_2019(today))


@pytest.mark.parametrize("seed", seeds(10))
def test_a_file_of_2019_stays_one(seed):
    for name, today in (("double-buffer", fetching_loop(seed).text), ("generate-dma", with_little_room(seed).text)):
        after = run_pass(name, today)[0]
        assert run_pass(name, in_2019(today))[0] == (after and in_2019(after))


@pytest.mark.parametrize(
    ("old", "new"), [("%tile[%slot", "%tile[%next_slot"), ("affine.dma_wait %tag[%c", "// "), ("(%i_next)", "(%i)")]
)
def test_a_wrong_rewrite_would_be_noticed(old, new):
    program = next(
        one
        for one in map(fetching_loop, range(99))
        if "affine.if" not in (run_pass("double-buffer", one.text)[0] or "affine.if")
    )
    after = rewritten("double-buffer", program.text)
    with pytest.raises(AssertionError):
        check_trust(program, after.replace(old, new))


def test_mlir_opt_accepts_what_is_written():
    texts = []
    for seed in seeds(40):
        texts += [generated(seed), run_pass("double-buffer", generated(seed))[0]]
        texts.append(run_pass("double-buffer", fetching_loop(seed).text)[0])
        texts.append(rewritten("canonicalize", strided_transfer(seed).text))
        texts.append(rewritten("legalize-dma", strided_transfer(seed).text))
        texts.append(rewritten("lower-pipeline", staged_loop(seed)[0].text))
    check_mlir_opt_accepts([text for text in texts if text is not None])


def test_mlir_opt_checks_the_types_of_views():
    text = rewritten("legalize-dma", next(one.text for one in map(strided_transfer, range(99)) if "2x2x2" in one.text))
    with pytest.raises(AssertionError, match="error"):
        check_mlir_opt_accepts([text.replace("strided<[", "strided<[7")])
