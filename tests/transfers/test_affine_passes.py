"""The text that `generate-dma` and `double-buffer` write, and what they refuse."""

import re
import shutil
import subprocess

import pytest

import dmalens
from support import need, run, shared
from support.generated_transfers import Program
from support.passes import check_mlir_opt_accepts, check_pass, check_refusal, check_trust, outputs, rewritten, run_pass

COUNTING = ",".join(map(str, range(1, 17)))

TILED = """
    func.func @main(%a: memref<64x64xf32>, %b: memref<64xf32>) {
      affine.for %t = 0 to 64 step 8 {
        affine.for %i = 0 to 32 {
          affine.for %j = 0 to 8 {
            %at = affine.apply affine_map<(d0, d1) -> (d0 + d1)>(%t, %j)
            %x = affine.load %a[%i, %at] : memref<64x64xf32> // a tile
            affine.store %x, %b[%at] : memref<64xf32>
          }
        }
      }
      return
    }
    """


def test_regions_are_symbolic_in_the_loops_around_them():
    after = """
    func.func @main(%a: memref<64x64xf32>, %b: memref<64xf32>) {
      %c256 = arith.constant 256 : index
      %c64 = arith.constant 64 : index
      %c8 = arith.constant 8 : index
      affine.for %t = 0 to 64 step 8 {
        %a_fast = memref.alloc() : memref<32x8xf32, 2>
        %a_tag = memref.alloc() : memref<1xi32>
        affine.dma_start %a[0, %t], %a_fast[0, 0], %a_tag[0], %c256, %c64, %c8 : memref<64x64xf32>, memref<32x8xf32, 2>, memref<1xi32>
        affine.dma_wait %a_tag[0], %c256 : memref<1xi32>
        %b_fast = memref.alloc() : memref<8xf32, 2>
        %b_tag = memref.alloc() : memref<1xi32>
        affine.for %i = 0 to 32 {
          affine.for %j = 0 to 8 {
            %x = affine.load %a_fast[%i, %j] : memref<32x8xf32, 2> // a tile
            affine.store %x, %b_fast[%j] : memref<8xf32, 2>
          }
        }
        memref.dealloc %a_tag : memref<1xi32>
        memref.dealloc %a_fast : memref<32x8xf32, 2>
        affine.dma_start %b_fast[0], %b[%t], %b_tag[0], %c8 : memref<8xf32, 2>, memref<64xf32>, memref<1xi32>
        affine.dma_wait %b_tag[0], %c8 : memref<1xi32>
        memref.dealloc %b_tag : memref<1xi32>
        memref.dealloc %b_fast : memref<8xf32, 2>
      }
      return
    }
    """
    check_pass("generate-dma", TILED, after, fast_mem_space=2, fast_mem_capacity=2)
    check_pass("generate-dma", TILED, after, fast_mem_space=2, skip_non_unit_stride_loops=True)
    check_pass("generate-dma", TILED, after, at="affine.for %i", fast_mem_space=2)


@pytest.mark.parametrize(("capacity", "tile"), [(9, "32x64"), (8, "32x8"), (1, "1x8")])
def test_the_outermost_depth_that_fits_is_chosen(capacity, tile):
    assert f"%a_fast = memref.alloc() : memref<{tile}xf32, 1>" in rewritten(
        "generate-dma", TILED, fast_mem_capacity=capacity
    )


def test_a_region_that_does_not_move_is_hoisted():
    after = rewritten("generate-dma", TILED, fast_mem_capacity=1)
    assert after.index("%b_fast = ") < after.index("affine.for %i ") < after.index("%a_fast = ")


def test_small_regions_can_be_left_and_tags_placed():
    after = rewritten("generate-dma", TILED, min_dma_transfer=512, tag_mem_space=3)
    assert "%b_fast" not in after
    assert "%a_tag = memref.alloc() : memref<1xi32, 3>" in after


def writing(index, guard="", end=8):
    store = f"affine.store %zero, %b[{index}] : memref<16xi32>"
    return f"""
    func.func @main(%b: memref<16xi32>, %n: index) {{
      %zero = arith.constant 0 : i32
      affine.for %j = 0 to {end} {{
        {f"affine.if affine_set<(d0) : ({guard})>(%j) {{ {store} }}" if guard else store}
      }}
      return
    }}
    """


@pytest.mark.parametrize(
    ("text", "zeroed", "transfers"),
    [
        (writing("%j * 2"), range(0, 16, 2), 2),
        (writing("%j", guard="d0 mod 3 == 0"), (0, 3, 6), 2),
        (writing("%j", end="%n"), range(3), 2),
        (writing("%j + 4"), range(4, 12), 1),
        (writing("%j + symbol(%n)"), range(3, 11), 1),
    ],
)
def test_the_gaps_of_a_written_region_are_preserved(text, zeroed, transfers):
    after = rewritten("generate-dma", text)
    assert after.count("dma_start") == transfers
    assert outputs(after, [COUNTING, "3"]) == [[0 if at in zeroed else at + 1 for at in range(16)]]


def test_partial_tiles_of_a_dynamic_buffer():
    text = """
    func.func @main(%a: memref<?xi32>) {
      %c0 = arith.constant 0 : index
      %n = memref.dim %a, %c0 : memref<?xi32>
      affine.for %t = 0 to %n step 5 {
        affine.for %i = affine_map<(d0) -> (d0)>(%t) to min affine_map<(d0)[s0] -> (d0 + 5, s0)>(%t)[%n] {
          %x = affine.load %a[%i] : memref<?xi32>
          %y = arith.muli %x, %x : i32
          affine.store %y, %a[%i] : memref<?xi32>
        }
      }
      return
    }
    """
    after = rewritten("generate-dma", text)
    assert "memref<5xi32, 1>" in after
    doubled = rewritten("double-buffer", after)
    assert "memref<2x5xi32, 1>" in doubled
    for result in (after, doubled):
        check_trust(Program(text, [COUNTING]), result)
    check_mlir_opt_accepts([after, doubled])


@pytest.mark.parametrize(
    ("old", "new", "blamed", "words"),
    [
        ("16xi32", "?xi32", "affine.for", "no constant bound in dimension 0"),
        ("16xi32", "16xi32, strided<[2]>", "affine.store", "has a layout"),
        ("affine.store", '"peek"(%b) : (memref<16xi32>) -> ()\naffine.store', '"peek"', "may use the memory of `%b`"),
        ("affine.for", "%t = dma.start_zero_mem_transfer %b : memref<16xi32>\naffine.for", "dma.start", "still be"),
    ],
)
def test_generate_dma_refuses(old, new, blamed, words):
    check_refusal("generate-dma", writing("%j", end="%n").replace(old, new), blamed, words)


def test_gaps_are_not_written_back_inside_a_parallel_loop():
    text = writing("%j * 2 + %p").replace("affine.for", "affine.parallel (%p) = (0) to (2) {\naffine.for")
    text = text.replace("return", "}\nreturn")
    check_refusal("generate-dma", text, "affine.parallel", "another iteration", at="affine.for")
    assert outputs(rewritten("generate-dma", text), [COUNTING, "0"]) == [[0] * 16]


def test_generate_dma_refuses_what_cannot_fit():
    check_refusal("generate-dma", writing("%j"), "affine.store", "needs 4 bytes", fast_mem_capacity=0)
    check_refusal("generate-dma", writing("%j"), "func.func", "must be higher", slow_mem_space=0, fast_mem_space=0)


FETCHING = """
    func.func @main(%a: memref<16xi32>, %b: memref<16xi32>) {
      %c4 = arith.constant 4 : index
      %tile = memref.alloc() {alignment = 64} : memref<4xi32, 1>
      %tag = memref.alloc() : memref<1xi32>
      affine.for %i = 0 to 4 {
        // fetch
        affine.dma_start %a[%i * 4], %tile[0], %tag[0], %c4 : memref<16xi32>, memref<4xi32, 1>, memref<1xi32>
        affine.dma_wait %tag[0], %c4 : memref<1xi32>
        %x = affine.load %tile[1] : memref<4xi32, 1>
        affine.store %x, %b[%i] : memref<16xi32>
      }
      memref.dealloc %tile : memref<4xi32, 1>
      return
    }
    """


def test_a_loop_gets_a_prologue_and_an_epilogue():
    after = """
    func.func @main(%a: memref<16xi32>, %b: memref<16xi32>) {
      %c4 = arith.constant 4 : index
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      %tile = memref.alloc() {alignment = 64} : memref<2x4xi32, 1>
      %tag = memref.alloc() : memref<2x1xi32>
      affine.dma_start %a[%c0 * 4], %tile[%c0, 0], %tag[%c0, 0], %c4 : memref<16xi32>, memref<2x4xi32, 1>, memref<2x1xi32>
      affine.for %i = 0 to 3 {
        // fetch
        %slot = affine.apply affine_map<(d0) -> (d0 mod 2)>(%i)
        %next_slot = affine.apply affine_map<(d0) -> ((d0 + 1) mod 2)>(%i)
        %i_next = affine.apply affine_map<(d0) -> (d0 + 1)>(%i)
        affine.dma_start %a[%i_next * 4], %tile[%next_slot, 0], %tag[%next_slot, 0], %c4 : memref<16xi32>, memref<2x4xi32, 1>, memref<2x1xi32>
        affine.dma_wait %tag[%slot, 0], %c4 : memref<2x1xi32>
        %x = affine.load %tile[%slot, 1] : memref<2x4xi32, 1>
        affine.store %x, %b[%i] : memref<16xi32>
      }
      // fetch
      affine.dma_wait %tag[%c1, 0], %c4 : memref<2x1xi32>
      %x_last = affine.load %tile[%c1, 1] : memref<2x4xi32, 1>
      affine.store %x_last, %b[%c3] : memref<16xi32>
      memref.dealloc %tag : memref<2x1xi32>
      memref.dealloc %tile : memref<2x4xi32, 1>
      return
    }
    """
    check_pass("double-buffer", FETCHING, after)
    check_pass("double-buffer", FETCHING, after, at="affine.for")


@pytest.mark.parametrize(
    ("old", "new", "blamed", "words"),
    [
        ("%b[%i]", "%a[%i * 4 + 5]", "affine.store", "the part of `%a` that is fetched next"),
        ("0 to 4", "0 to 0", "affine.for", "never runs"),
        ("0 to 4", "0 to min affine_map<(d0) -> (d0, 4)>(%c4)", "affine.for", "`min` or a `max`"),
        ("%tile[0]", "%tile[%i]", "affine.dma_start", "up to element 6 of `%tile`, which has 4"),
        ("// fetch", "%old = affine.load %tile[0] : memref<4xi32, 1>", "affine.load", "before this iteration's data"),
        ("%x =", '"use"(%tile) : (memref<4xi32, 1>) -> ()\n%x =', '"use"', "as a whole"),
        ("%x =", "quidditch_snitch.barrier\n%x =", "quidditch_snitch.barrier", "another core"),
        ("affine.dma_wait %tag[0], %c4 : memref<1xi32>", "", "affine.dma_start", "does not go on to wait"),
    ],
)
def test_double_buffer_refuses(old, new, blamed, words):
    check_refusal("double-buffer", FETCHING.replace(old, new), blamed, words)


def test_an_alignment_clause_is_kept():
    text = rewritten("double-buffer", FETCHING.replace("{alignment = 64}", "alignment = 64"))
    assert "memref.alloc() alignment = 64 : memref<2x4xi32, 1>" in text


def test_a_store_to_what_was_already_fetched_is_no_obstacle():
    text = FETCHING.replace("%b[%i]", "%a[%i * 4 + 3]")
    check_trust(Program(text, [COUNTING, "0"]), rewritten("double-buffer", text))


def test_the_caller_still_sees_the_data_in_a_buffer_that_it_passed():
    text = re.sub(r".*(%tile = |dealloc).*\n", "", FETCHING).replace(") {", ", %tile: memref<4xi32, 1>) {", 1)
    after = rewritten("double-buffer", text)
    assert "%tile_pair = memref.alloc() : memref<2x4xi32, 1>" in after
    assert outputs(after, [COUNTING, "0", "0"])[2] == [13, 14, 15, 16]
    check_trust(Program(text, [COUNTING, "0", "0"]), after)
    moving = text.replace("memref<4xi32, 1>", "memref<16xi32, 1>").replace("%tile[0]", "%tile[%i * 4]")
    check_refusal("double-buffer", moving.replace("%tile[1]", "%tile[%i * 4]"), "affine.dma_start", "others can see")


def test_two_loops_that_share_a_buffer():
    loop = FETCHING[FETCHING.index("      affine.for") : FETCHING.index("      memref.dealloc")]
    text = FETCHING.replace(loop, loop + loop.replace("%b[%i]", "%b[%i + 8]"))
    after = rewritten("double-buffer", text)
    assert after.count("memref.alloc() {alignment = 64} : memref<2x4xi32, 1>") == after.count("alignment") == 2
    check_trust(Program(text, [COUNTING, "0"]), after)


@pytest.mark.parametrize("end", ["0", "1", "7", "12"])
def test_an_scf_loop_with_a_buffer_and_a_count_of_iterations_set_at_run_time(end):
    text = """
    func.func @main(%a: memref<16xi32>, %n: index, %size: index) -> i32 {
      %c0 = arith.constant 0 : index
      %c3 = arith.constant 3 : index
      %zero = arith.constant 0 : i32
      %tag = memref.alloc() : memref<i32>
      %sum = scf.for %i = %c0 to %n step %c3 iter_args(%so_far = %zero) -> (i32) {
        %tile = memref.alloc(%size) : memref<?xi32, 1>
        memref.dma_start %a[%i], %tile[%c0], %size, %tag[] : memref<16xi32>, memref<?xi32, 1>, memref<i32>
        memref.dma_wait %tag[], %size : memref<i32>
        %x = memref.load %tile[%c3] : memref<?xi32, 1>
        %more = arith.addi %so_far, %x : i32
        memref.dealloc %tile : memref<?xi32, 1>
        scf.yield %more : i32
      }
      return %sum : i32
    }
    """
    after = rewritten("double-buffer", text)
    assert "memref.alloc(%size) : memref<2x?xi32, 1>" in after
    check_trust(Program(text, [COUNTING, end, "4"]), after)
    check_mlir_opt_accepts([after])


def functions_in(text):
    return {part.partition("(")[0]: part for part in re.sub(r"//.*", "", text).split("func.func @")[1:]}


def test_every_loop_that_upstream_pipelines_is_pipelined_or_its_fault_is_stated():
    path = shared("corpus") / "mlir/llvm/mlir/test/Dialect/Affine/pipeline-data-transfer.mlir"
    need(shutil.which("mlir-opt-22"), "needs mlir-opt-22")
    command = ["mlir-opt-22", "--allow-unregistered-dialect", "--split-input-file", "--affine-pipeline-data-transfer"]
    theirs = functions_in(subprocess.run([*command, path], capture_output=True, text=True, check=True).stdout)
    before = functions_in(path.read_text())
    ours = functions_in(run_pass("double-buffer", path.read_text())[0])
    faults = {}
    for name, text in before.items():
        if theirs[name].count("dma_start") > text.count("dma_start"):
            if ours[name] == text:
                faults[name] = run_pass("double-buffer", f"func.func @{text}")[1][0][1]
            else:
                assert ours[name].count("dma_start") >= theirs[name].count("dma_start"), name
    overrun = "this transfer writes up to element 38 of `%Ah`, which has 32, so it would run into the other copy"
    assert faults == {
        "loop_nest_dma": overrun,
        "preserve_alignment": overrun,
        "no_alignment_not_propagated": overrun,
    }


def serious(text):
    return {one.code for one in dmalens.check(text, simulate=False) if one.severity in ("error", "warning")}


@pytest.mark.parametrize(
    "name",
    [
        "upgrade-syntax",
        "canonicalize",
        "legalize-dma",
        "lower-pipeline",
        "specialize-dma-code",
        "generate-dma",
        "double-buffer",
    ],
)
def test_over_the_corpus_a_pass_settles_and_adds_no_finding(name):
    upstream, changed = [], 0
    for path in sorted([*shared("corpus").glob("snitch/**/*.mlir"), *shared("corpus").glob("mlir/**/*.mlir")]):
        text = path.read_text()
        after = run_pass(name, text)[0]
        if after not in (None, text):
            changed += 1
            assert run_pass(name, after)[0] in (None, after), path
            assert serious(after) <= serious(text), path
            if "corpus/mlir" in path.as_posix() and path.name != "invalid.mlir":
                upstream.append(rewritten("upgrade-syntax", after))
    assert changed
    check_mlir_opt_accepts(upstream)


def test_both_passes_keep_to_the_capacity_in_the_settings(tmp_path):
    (tmp_path / "dmalens.toml").write_text("fast-mem-capacity = 2\n")
    (tmp_path / "a.mlir").write_text(TILED)
    staged = run("opt", "a.mlir", "--pass", "generate-dma", cwd=tmp_path).stdout
    assert "memref<32x8xf32, 1>" in staged
    done = run("opt", "a.mlir", "--pass", "generate-dma", "--pass", "double-buffer", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    assert "with `%a_fast` doubled, 2,080 bytes of memory space 1 are in use, but it has 2,048" in done.stderr
