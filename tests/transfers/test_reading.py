"""Every spelling of the DMA, affine and `std` ops gives the same IR."""

import pytest

import dmalens
from dmalens_parser.applied import application, dimensions, subscripts, tag_and_sizes
from dmalens_parser.layouts import layout_of, memref_type
from support import check_findings, fields, ops_of

M, T, X = "memref<8xf32>", "memref<2xi32>", "tensor<8xf32>"
L1 = "#quidditch_snitch.l1_encoding"


def last_op(text, aliases=""):
    source = f"{aliases}\nfunc.func @f(%m: {M}, %k: {M}, %g: {T}, %i: index, %j: index, %x: {X}, %t: !dma.token) {{\n{text}\n}}"
    assert not [
        one for one in dmalens.check(source) if one.code in ("syntax-error", "undefined-value", "internal-error")
    ]
    return [op for op in ops_of(source) if op.parent.spec.name == "func.func"][-1]


@pytest.mark.parametrize(
    "spellings",
    [
        (
            f"%u = dma.start_transfer from %m : {M} to %k : {M}",
            f"quidditch_snitch.start_dma_transfer from %m : {M} to %k : {M}",
            f'%u = "dma.start_transfer"(%m, %k) : ({M}, {M}) -> !dma.token',
        ),
        (
            "dma.wait_for_transfer %t",
            "dma.wait_for_transfers %t : !dma.token",
            "quidditch_snitch.wait_for_dma_transfers %t : !quidditch_snitch.dma_token",
        ),
        (
            f"%r:2 = dma.start_tensor_copy of %x to {L1} pad with undef by [%i] : {X} -> tensor<?xf32>",
            f"%r, %u = quidditch_snitch.start_tensor_copy %x to L1 pad with undef to [%i] : {X} -> tensor<?xf32>",
            f'%r:2 = "dma.start_tensor_copy"(%x, %i) <{{memory_space = {L1}, undef_padding, static_high_pad = array<i64: -9223372036854775808>}}> : ({X}, index) -> (tensor<?xf32>, !dma.token)',
        ),
        (
            f"memref.dma_start %m[%i], %k[%j], %i, %g[%j], %j, %i : {M}, {M}, {T}",
            f"dma_start %m[%i], %k[%j], %i, %g[%j], %j, %i : {M}, {M}, {T}",
            f'"std.dma_start"(%m, %i, %k, %j, %i, %g, %j, %j, %i) : ({M}, index, {M}, index, index, {T}, index, index, index) -> ()',
        ),
        (
            f"affine.dma_wait %g[%i mod 2], %j : {T}",
            f'"affine.dma_wait"(%g, %i, %j) {{tag_map = affine_map<(d0) -> (d0 mod 2)>}} : ({T}, index, index) -> ()',
        ),
        ("%y = arith.remsi %i, %j : index", "%y = remi_signed %i, %j : index", "%y = remis %i, %j : index"),
        ("%y = arith.cmpi slt, %i, %j : index", '%y = cmpi "slt", %i, %j : index'),
    ],
)
def test_every_spelling_gives_the_same_fields(spellings):
    ops = [last_op(text) for text in spellings]
    assert all((op.effect(), fields(op)) == (ops[0].effect(), fields(ops[0])) for op in ops)


def test_indices_become_a_map_with_dimensions_first():
    applied = subscripts(last_op(f"affine.load %m[symbol(%j) * 2 - (%i + 1) floordiv 3 + %i] : {M}"))
    assert applied.map.text() == "affine_map<(d0)[s0] -> (s0 * 2 - (d0 + 1) floordiv 3 + d0)>"
    assert [use.name for use in applied.uses] == ["%i", "%j"]
    assert applied.map.evaluate([-5, 10]) == [17]


@pytest.mark.parametrize(
    "alias", ["affine_set<(i)[n] : (i <= n, i mod 2 == 1)>", "(i)[n] : (n - i >= 0, i mod 2 - 1 == 0)"]
)
def test_a_set_through_an_alias(alias):
    found = application(last_op("affine.if #set(%i)[%j] {\n}", f"#set = {alias}")).map
    assert [i for i in range(-2, 9) if found.contains([i, 5])] == [-1, 1, 3, 5]


def test_the_bounds_of_a_parallel_loop():
    nest = dimensions(last_op("affine.parallel (%a, %b) = (0, max(%i, 1)) to (min(%j, 8), 4) step (1, 2) {\n}"))
    assert [(one.lower.map.evaluate([0]), one.upper.map.evaluate([9]), one.step) for one in nest] == [
        ([0], [9, 8], 1),
        ([0, 1], [4], 2),
    ]


@pytest.mark.parametrize(("inputs", "sizes"), [("()", 3), ("(d0, d1)", 1)])
def test_an_alias_decides_where_the_indices_of_a_generic_tag_end(inputs, sizes):
    text = f'"affine.dma_start"(%m, %k, %g, %i, %i, %i) {{src_map = #z, dst_map = #z, tag_map = #t}} : ({M}, {M}, {T}, index, index, index) -> ()'
    op = last_op(text, f"#z = affine_map<() -> (0)>\n#t = affine_map<{inputs} -> (0)>")
    assert len(tag_and_sizes(op)[1]) == sizes


@pytest.mark.parametrize(
    "layout",
    [
        "strided<[?, 2], offset: 3>",
        "offset: 3, strides: [?, 2]",
        "affine_map<(d0, d1)[s0] -> (d0 * s0 + d1 * 2 + 3)>",
        "(d0, d1)[s0] -> (3 + 2 * d1 + s0 * d0)",
        "#layout",
    ],
)
def test_every_spelling_of_a_layout(layout):
    aliases = f"#layout = strided<[?, 2], offset: 3>\n!t = memref<4 x 4 x f32, {layout}, 2>"
    op = last_op("%y = memref.alloc()[%i] : !t", aliases)
    found = layout_of(op, memref_type(op.results[0]))
    assert (found.strides, found.offset, found.space_number()) == ([None, 2], 3, 2)


def test_a_broken_map_is_a_syntax_error():
    check_findings("""
        #a = affine_map<(d0) -> (d1)> // => error: syntax-error "a dimension or symbol of the map"
        #b = affine_set<(d0) : (d0 > 0)> // => error: syntax-error "`>=`"
    """)
    (finding,) = dmalens.check(f"#c = affine_map<(d0) -> ({' + '.join(['d0'] * 5000)})>")
    assert "at most 200 operators" in finding.message
