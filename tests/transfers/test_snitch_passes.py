"""The text that the passes over tokens write, and what they refuse."""

import pytest

import dmalens
from support import ROOT, run
from support.passes import check_mlir_opt_accepts, check_pass, check_refusal, rewritten, run_pass


def test_plural_waits_are_upgraded():
    check_pass(
        "upgrade-syntax",
        """
        func.func @f(%a: !dma.token, %all: !dma.token) {
          dma.wait_for_transfers
          dma.wait_for_transfers %a : !dma.token  // one
          // both
          dma.wait_for_transfers %a, // first
              %all : !dma.token, !dma.token loc("f.c":1:2)
          return
        }
        """,
        """
        func.func @f(%a: !dma.token, %all: !dma.token) {
          dma.wait_for_transfer %a  // one
          // both
          %all_1 = dma.combine_tokens %a, %all
          // first
          dma.wait_for_transfer %all_1 loc("f.c":1:2)
          return
        }
        """,
    )


@pytest.mark.parametrize("at", [None, "%c, %t"])
def test_the_old_prefix_is_upgraded_with_its_types(at):
    check_pass(
        "upgrade-syntax",
        """
        func.func @f(%x: tensor<3xf32>) -> !quidditch_snitch.dma_token {
          %c, %t = quidditch_snitch.start_tensor_copy %x to L1 pad with zero to [1] : tensor<3xf32> -> tensor<4xf32>
          quidditch_snitch.barrier
          return %t : !quidditch_snitch.dma_token
        }
        """,
        """
        func.func @f(%x: tensor<3xf32>) -> !dma.token {
          %c, %t = dma.start_tensor_copy of %x to #quidditch_snitch.l1_encoding pad with zero by [1] : tensor<3xf32> -> tensor<4xf32>
          quidditch_snitch.barrier
          return %t : !dma.token
        }
        """,
        at,
    )


def test_std_is_upgraded():
    after = """
        #half = affine_map<(d0) -> (d0 floordiv 2)>
        !row = memref<?xf32, strided<[2], offset: ?>>
        func.func private @g((f32) -> (f32), memref<4xf32, affine_map<(d0)[s0] -> (d0 + s0)>, 1>)
        func.func @f(%m: !row, %t: tensor<?xf32>, %bytes: memref<8xi8>) {
          %c0 = arith.constant 0 : index
          %n = memref.dim %m, %c0 : !row
          %k = tensor.dim %t, %c0 : tensor<?xf32>
          %v = memref.view %bytes[%c0][] : memref<8xi8> to memref<2xf32>
          %less = arith.cmpi slt, %n, %k : index // was "slt"
          %q = "arith.divsi"(%n, %k) : (index, index) -> index
          scf.if %less {
            affine.if affine_set<(d0) : (d0 - 1 >= 0)>(%n) {
            }
          }
          cf.br ^end
        ^end:
          return
        }
        """
    before = """
        #half = (d0) -> (d0 floordiv 2)
        !row = type memref<?xf32, offset: ?, strides: [2]>
        func @g((f32) -> (f32), memref<4xf32, (d0)[s0] -> (d0 + s0), 1>)
        func @f(%m: !row, %t: tensor<?xf32>, %bytes: memref<8xi8>) {
          %n = dim %m, 0 : !row
          %k = dim %t, 0 : tensor<?xf32>
          %v = view %bytes[][] : memref<8xi8> to memref<2xf32>
          %less = cmpi "slt", %n, %k : index // was "slt"
          %q = "std.divi_signed"(%n, %k) : (index, index) -> index
          loop.if %less {
            affine.if (d0) : (d0 - 1 >= 0)(%n) {
            }
          }
          br ^end
        ^end:
          return
        }
        """
    check_pass("upgrade-syntax", before, after)
    check_mlir_opt_accepts([after])


def test_what_cannot_be_upgraded_is_named_and_the_rest_is():
    text, left = run_pass("upgrade-syntax", "func @f(%x: f32) {\n  %y = frobnicate %x : f32\n  %z = exp %y : f32\n}\n")
    assert text == "func @f(%x: f32) {\n  %y = frobnicate %x : f32\n  %z = math.exp %y : f32\n}\n"
    assert left == [("frobnicate %x : f32", "today's spelling of this `frobnicate` is not known")]


@pytest.mark.parametrize("name", ["upgrade-syntax", "canonicalize", "legalize-dma", "generate-dma", "double-buffer"])
def test_an_aie_design_is_left_alone(name):
    text = (ROOT / "examples/transpose.mlir").read_text()
    assert rewritten(name, text) == text


def test_waits_merge_and_needless_ones_go():
    check_pass(
        "canonicalize",
        """
        func.func @f(%m: memref<4xf32>, %a: !dma.token, %b: !dma.token) {
          %same = dma.start_transfer from %m : memref<4xf32> to %m : memref<4xf32>
          dma.wait_for_transfer %same
          "work"() : () -> ()
          dma.wait_for_transfer %a  // the input
          dma.wait_for_transfer %b
          dma.wait_for_transfer %a
          return
        }
        """,
        """
        func.func @f(%m: memref<4xf32>, %a: !dma.token, %b: !dma.token) {
          "work"() : () -> ()
          // the input
          %all = dma.combine_tokens %a, %b
          dma.wait_for_transfer %all
          return
        }
        """,
    )


def test_an_action_merges_only_the_waits_at_the_cursor_and_in_their_spelling():
    waits = "dma.wait_for_transfers %a : !dma.token\ndma.wait_for_transfers %b : !dma.token\n"
    merged = "dma.wait_for_transfers %a, %b : !dma.token, !dma.token\n"
    text = 'func.func @f(%a: !dma.token, %b: !dma.token) {{\n{}"work"() : () -> ()\n{}return\n}}\n'
    check_pass("merge-waits", text.format(waits, waits), text.format(merged, waits), at="dma.wait")


def test_casts_fold_into_transfers():
    check_pass(
        "canonicalize",
        """
        func.func @f(%a: memref<8xf32>, %b: memref<?xf32>, %u: memref<*xf32>, %tag: memref<1xi32>, %i: index) {
          %loose = memref.cast %a : memref<8xf32> to memref<?xf32>
          %tight = memref.cast %b : memref<?xf32> to memref<8xf32>
          %ranked = memref.cast %u : memref<*xf32> to memref<?xf32>
          memref.dma_start %ranked[%i], %loose[%i], %i, %tag[%i] : memref<?xf32>, memref<?xf32>, memref<1xi32>
          %t = dma.start_transfer from %tight : memref<8xf32> to %loose : memref<?xf32>
          return
        }
        """,
        """
        func.func @f(%a: memref<8xf32>, %b: memref<?xf32>, %u: memref<*xf32>, %tag: memref<1xi32>, %i: index) {
          %tight = memref.cast %b : memref<?xf32> to memref<8xf32>
          %ranked = memref.cast %u : memref<*xf32> to memref<?xf32>
          memref.dma_start %ranked[%i], %a[%i], %i, %tag[%i] : memref<?xf32>, memref<8xf32>, memref<1xi32>
          %t = dma.start_transfer from %tight : memref<8xf32> to %a : memref<8xf32>
          return
        }
        """,
    )


def copied_twice(second_space):
    return f"""
        func.func @f(%x: tensor<?x4xf32>, %n: index) -> tensor<?x4xf32> {{
          %zero = arith.constant 0 : index
          %r, %t = dma.start_tensor_copy of %x to 1 pad with zero by [%n, %zero] -> tensor<?x4xf32>
          %y = dma.wait_for_tensor_copy of %x : tensor<?x4xf32> to %r using %t -> tensor<?x4xf32>
          %s:2 = dma.start_tensor_copy of %y to {second_space} pad with undef by [0, 0] -> tensor<?x4xf32>
          %z = dma.wait_for_tensor_copy of %y : tensor<?x4xf32> to %s#0 using %s#1 -> tensor<?x4xf32>
          return %z : tensor<?x4xf32>
        }}
        """


def test_a_copy_of_a_copy_folds_only_within_one_space():
    after = """
        func.func @f(%x: tensor<?x4xf32>, %n: index) -> tensor<?x4xf32> {
          %r, %t = dma.start_tensor_copy of %x to 1 pad with zero by [%n, 0] -> tensor<?x4xf32>
          %y = dma.wait_for_tensor_copy of %x : tensor<?x4xf32> to %r using %t -> tensor<?x4xf32>
          return %y : tensor<?x4xf32>
        }
        """
    check_pass("canonicalize", copied_twice(1), after)
    assert "%s:2 = dma.start_tensor_copy of %y to 2 -> tensor" in rewritten("canonicalize", copied_twice(2))


def transfer(source, target):
    return f"""\
func.func @f(%a: {source}, %b: {target}) {{
\t%t = dma.start_transfer from %a : {source} to %b : {target} // größe
\treturn
}}
"""


def test_a_3d_transfer_becomes_a_loop_behind_one_token():
    source, target = "memref<3x2x4xf32>", "memref<3x2x4xf32, strided<[32, 8, 1]>, 1>"
    part, other = "memref<2x4xf32, strided<[4, 1], offset: ?>>", "memref<2x4xf32, strided<[8, 1], offset: ?>, 1>"
    after = f"""\
func.func @f(%a: {source}, %b: {target}) {{
\t%c0 = arith.constant 0 : index
\t%c1 = arith.constant 1 : index
\t%c3 = arith.constant 3 : index
\t%t_none = dma.completed_token
\t%t = scf.for %i0 = %c0 to %c3 step %c1 iter_args(%t_so_far = %t_none) -> (!dma.token) {{
\t\t%a_slice = memref.subview %a[%i0, 0, 0] [1, 2, 4] [1, 1, 1] : {source} to {part}
\t\t%b_slice = memref.subview %b[%i0, 0, 0] [1, 2, 4] [1, 1, 1] : {target} to {other}
\t\t%t_slice = dma.start_transfer from %a_slice : {part} to %b_slice : {other}
\t\t%t_all = dma.combine_tokens %t_slice, %t_so_far
\t\tscf.yield %t_all : !dma.token
\t}} // größe
\treturn
}}
"""
    check_pass("legalize-dma", transfer(source, target), after)
    check_pass("legalize-dma", transfer(source, target), after, at="%t =")


@pytest.mark.parametrize(
    ("layout", "written"),
    [
        ("4x8xf32", "from %a_flat : memref<32xf32> "),
        ("4x8xf32, strided<[16, 1]>", "from %a : "),
        ("8xf32, strided<[2]>", "from %a_rows : memref<8x1xf32, strided<[2, 2]>> "),
        ("1x8xf32, strided<[99, 1]>", "from %a_squeezed : memref<8xf32, strided<[1]>> "),
        ("4x8xf32, affine_map<(i, j) -> (i * 16 + j)>", "from %a : "),
    ],
)
def test_one_transfer_is_enough(layout, written):
    after = rewritten("legalize-dma", transfer(f"memref<{layout}>", f"memref<{layout.partition(',')[0]}>"))
    assert written in after
    assert "scf.for" not in after


def test_a_suppression_follows_the_transfer_into_the_loop():
    text = transfer("memref<3x2x4xf32>", "memref<3x2x4xf32, strided<[32, 8, 1]>>")
    assert [one.code for one in dmalens.check(rewritten("legalize-dma", text))] == ["unfinished-transfer"]
    above = rewritten("legalize-dma", text.replace("\t%t =", "\t// dmalens: ignore\n\t// why\n\t%t ="))
    assert (dmalens.check(above), above.count("dmalens: ignore"), above.count("// why")) == ([], 1, 1)
    assert not dmalens.check(rewritten("legalize-dma", text.replace("größe", "dmalens: ignore")))


def test_a_file_without_combine_tokens_gets_none():
    text = transfer("memref<3x2x4xf32>", "memref<3x2x4xf32, strided<[32, 8, 1]>>")
    after = rewritten("legalize-dma", text.replace("return", "dma.wait_for_transfers %t : !dma.token\n\treturn"))
    assert "combine_tokens" not in after
    assert "dma.wait_for_transfers %t_so_far : !dma.token\n\t\tscf.yield %t_slice" in after


@pytest.mark.parametrize(
    ("target", "words"),
    [("memref<4x8xf32, affine_map<(i, j) -> (i mod 2, j)>>", "not strided"), ("memref<8x4xf32>", "differ in shape")],
)
def test_legalize_dma_refuses(target, words):
    check_refusal("legalize-dma", transfer("memref<4x8xf32>", target), "dma.start_transfer", words)


PIPELINE = """
    func.func @f(%a: memref<4xf32>) {
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %c8 = arith.constant 8 : index
      quidditch_snitch.pipeline %c1 to %c8 step %c2 {
      ^bb0(%i: index):
        %tile = memref.alloca() : memref<4xf32>
        %t = dma.start_transfer from %a : memref<4xf32> to %tile : memref<4xf32>
        quidditch_snitch.pipeline_yield %t : !dma.token
      }, {
      ^bb0(%i: index, %fetched: !dma.token):
        dma.wait_for_transfer %fetched // ready
        %t = "use"(%i) : (index) -> i1
      }
      return
    }
    """


def test_a_pipeline_whose_bounds_are_not_multiples_of_its_step():
    after = """
    func.func @f(%a: memref<4xf32>) {
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %c8 = arith.constant 8 : index
      %c3 = arith.constant 3 : index
      %c7 = arith.constant 7 : index
      %tile_0 = memref.alloca() : memref<4xf32>
      %tile_1 = memref.alloca() : memref<4xf32>
      %t_up = dma.start_transfer from %a : memref<4xf32> to %tile_0 : memref<4xf32>
      %pending = scf.for %i = %c3 to %c8 step %c2 iter_args(%fetched_in = %t_up) -> (!dma.token) {
        %i_offset = arith.subi %i, %c1 : index
        %i_number = arith.divui %i_offset, %c2 : index
        %i_slot = arith.remui %i_number, %c2 : index
        %tile = scf.index_switch %i_slot -> memref<4xf32>
        case 0 {
          scf.yield %tile_0 : memref<4xf32>
        }
        default {
          scf.yield %tile_1 : memref<4xf32>
        }
        %t = dma.start_transfer from %a : memref<4xf32> to %tile : memref<4xf32>
        %i_stage1 = arith.subi %i, %c2 : index
        dma.wait_for_transfer %fetched_in // ready
        %t_stage1 = "use"(%i_stage1) : (index) -> i1
        scf.yield %t : !dma.token
      }
      dma.wait_for_transfer %pending // ready
      %t_down = "use"(%c7) : (index) -> i1
      return
    }
    """
    check_pass("lower-pipeline", PIPELINE, after)
    check_pass("lower-pipeline", PIPELINE, after, at="quidditch_snitch.pipeline ")


@pytest.mark.parametrize(
    ("old", "new", "blamed", "words"),
    [
        ("alloca() : memref<4", "alloca(%i) : memref<?", "memref.alloca", "size of this buffer"),
        (", %fetched: !dma.token", ", %fetched: !dma.token, %x: i1", "quidditch_snitch.pipeline", "and 1 value"),
        ("constant 2", "constant 0", "quidditch_snitch.pipeline", "must be positive"),
        ('"use"(%i)', '"use"(%typo)', "%typo", "mended first"),
    ],
)
def test_lower_pipeline_refuses(old, new, blamed, words):
    check_refusal("lower-pipeline", PIPELINE.replace(old, new), blamed, words)


def test_a_pipeline_outside_any_function_is_checked_too():
    check_refusal("lower-pipeline", "quidditch_snitch.pipeline %a to %a step %a {\n^bb0(%i: index):\n}", "%a", "mended")


CORES = """
    func.func @f(%a: memref<4xf32>, %l1: memref<4xf32>) {
      %t = dma.start_transfer from %a : memref<4xf32> to %l1 : memref<4xf32>
      dma.wait_for_transfer %t // arrived
      call @g(%l1) : (memref<4xf32>) -> ()
      return
    }
    func.func private @g(%l1: memref<4xf32>) attributes {z} {
      %core = quidditch_snitch.compute_core_index
      quidditch_snitch.call_microkernel "k"(%l1, %core) : memref<4xf32>, index [{ "ret" }]
      quidditch_snitch.microkernel_fence
      return
    }
    """


def test_each_function_gets_a_twin_that_calls_twins():
    after = """
    func.func @f(%a: memref<4xf32>, %l1: memref<4xf32>) attributes {quidditch_snitch.dma_specialization = @f$dma} {
      %t = dma.completed_token
      quidditch_snitch.barrier // arrived
      call @g(%l1) : (memref<4xf32>) -> ()
      return
    }

    func.func @f$dma(%a: memref<4xf32>, %l1: memref<4xf32>) {
      %t = dma.start_transfer from %a : memref<4xf32> to %l1 : memref<4xf32>
      dma.wait_for_transfer %t // arrived
      quidditch_snitch.barrier
      call @g$dma(%l1) : (memref<4xf32>) -> ()
      return
    }
    func.func private @g(%l1: memref<4xf32>) attributes {quidditch_snitch.dma_specialization = @g$dma, z} {
      %core = quidditch_snitch.compute_core_index
      quidditch_snitch.call_microkernel "k"(%l1, %core) : memref<4xf32>, index [{ "ret" }]
      quidditch_snitch.microkernel_fence
      quidditch_snitch.barrier
      return
    }

    func.func private @g$dma(%l1: memref<4xf32>) attributes {z} {
      %core = arith.constant 0 : index
      quidditch_snitch.barrier
      return
    }
    """
    check_pass("specialize-dma-code", CORES, after)
    check_pass("specialize-dma-code", CORES, after, at="func.func @f")


@pytest.mark.parametrize(
    ("old", "new", "blamed", "words"),
    [
        (", %l1: memref<4xf32>) {", ") {\n%l1 = memref.alloc() : memref<4xf32>", "memref.alloc", "its own `%l1`"),
        (
            "quidditch_snitch.microkernel_fence",
            "scf.for %i = %core to %core step %core {\nquidditch_snitch.microkernel_fence\n}",
            "scf.for",
            "same barriers",
        ),
        ("func.func private", "func.func private @f$dma()\nfunc.func private", "func.func @f", "already defined"),
    ],
)
def test_specialize_dma_code_refuses(old, new, blamed, words):
    check_refusal("specialize-dma-code", CORES.replace(old, new), blamed, words)


def test_the_command_prints_the_text_or_the_reason():
    done = run("opt", "-", "--pass", "lower-pipeline", "--pass", "specialize-dma-code", stdin=PIPELINE)
    assert (done.returncode, done.stdout) == (1, "")
    assert "error[specialize-dma-code]: each core would allocate its own `%tile_" in done.stderr
    in_l1 = PIPELINE.replace("4xf32>", "4xf32, #quidditch_snitch.l1_encoding>")
    done = run("opt", "-", "--pass", "lower-pipeline", "--pass", "specialize-dma-code", stdin=in_l1)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("quidditch_snitch.barrier") == 4
