"""The language server, end to end: names, symbols, folding, selection and semantic tokens."""

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from support import memcpy, sequence, task
from support.lsp_editor import Editor

# `§` stands for the name, wherever it is the one at the cursor. The same name elsewhere is written out.
RENAMES = {
    "a value, in ops that are unknown or broken, but not in prose or in another function": (
        "%v",
        """
        func.func @f(§: i32) {
          other.op § {note = "%v"} // %v
          %vv = arith.addi ‸§, § : i32
          %w = arith.addi § : i32
          other.loop %i = § { "😀"(§) : (i32) -> () }
          return
        }
        func.func @g(%v: i32) {
          other.op %v
        }""",
    ),
    "one name for several results": ("%r", "§:2 = other.op\nother.use §#1, ‸§#0, §"),
    "an argument that an unknown op's region has": (
        "%i",
        "other.loop § = %a {\n other.use ‸§\n}\nother.loop %i = %a {\n other.use %i\n}",
    ),
    "a value that is used too early": ("%x", "func.func @f() {\n other.use §\n ‸§ = other.op\n}"),
    "a block": (
        "^b",
        "func.func @f() {\n cf.br §\n‸§:\n other.jump §\n scf.execute_region {\n cf.br ^b\n^b:\n scf.yield }\n}",
    ),
    "an alias, in types, attributes and locations": (
        "#a",
        '§ = loc("a":1:1)\n#b = loc(fused[§, ‸§])\n%m = memref.alloc() : memref<4xi8, §> loc(§)\nother.op #a.b<"#a">\n// -----\n#a = 1',
    ),
    "a type alias": ("!t", "‸§ = i32\nfunc.func private @f(§, memref<4x§>) -> !t.u"),
    "a symbol, from outside its table too": (
        "@s",
        """
        module @m {
          func.func private ‸§()
          other.op §, {to = §}
        }
        func.func private @s()
        other.op @m::§ @s""",
    ),
}


@pytest.fixture(scope="module")
def editor(tmp_path_factory):
    with Editor(tmp_path_factory.mktemp("workspace")) as editor:
        yield editor


def lines_of(editor, locations):
    return [editor.line(location.range.start.line) for location in locations]


@pytest.mark.parametrize("case", RENAMES)
def test_references_highlights_and_rename_find_the_same_places(editor, case):
    name, text = RENAMES[case]
    editor.open(text.replace("§", name))
    places = [found.range for found in editor.at_cursor("references", context={"includeDeclaration": True})]
    assert [editor.text_at(at) for at in places] == [name] * text.count("§")
    highlights = editor.at_cursor("documentHighlight")
    assert [found.range for found in highlights] == places
    definition = editor.at_cursor("definition").range
    assert [found.range for found in highlights if found.kind == types.DocumentHighlightKind.Write] == [definition]
    uses = editor.at_cursor("references", context={"includeDeclaration": False})
    assert [found.range for found in uses] == [at for at in places if at != definition]
    assert editor.at_cursor("prepareRename").placeholder == name
    assert editor.apply(editor.at_cursor("rename", newName="new")).text == text.replace("‸", "").replace(
        "§", f"{name[0]}new"
    )


def test_renaming_a_symbol_keeps_each_spelling(editor):
    text = sequence(
        task("%t", "", "@feed_shim_alloc"), memcpy("@feed"), '"aiex.npu.dma_wait"() <{symbol = "feed"}> : () -> ()'
    )
    editor.open(text).move_to("@feed")
    assert editor.apply(editor.at_cursor("rename", newName="@src")).text == text.replace("feed", "src")
    editor.open('"func.func"() <{sym_name = "f"}> ({}) : () -> ()\nfunc.call ‸@f() : () -> ()')
    editor.apply(editor.at_cursor("rename", newName="two words"))
    assert (
        editor.text == '"func.func"() <{sym_name = "two words"}> ({}) : () -> ()\nfunc.call @"two words"() : () -> ()'
    )


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("%t", "%shim", "`%shim` is already defined, on line 2"),
        ("%shim", "c0", "`%c0` is already defined"),
        ("@in", "out", "`@out` is already defined"),
        ("%t", "1x", "`%1x` is not a name"),
        ("%t", "", "`%` is not a name"),
        ("aie.end", "x", "no defined value"),
        ("@main", "x", "the default name"),
    ],
)
def test_a_rename_that_would_break_the_file_is_refused(editor, old, new, reason):
    editor.open(sequence(task("%t"), "aiex.npu.load_pdi {device_ref = @main}")).move_to(old)
    with pytest.raises(JsonRpcException, match=reason):
        editor.at_cursor("rename", newName=new)


def test_from_a_wait_to_the_transfers_it_completes_and_back(editor):
    starts = ["aiex.dma_start_task(%a)", "aiex.dma_start_task(%b)"]
    waits = ["aiex.dma_await_task(%b)", "aiex.npu.dma_wait {symbol = @out}"]
    editor.open(sequence(task("%a"), task("%b", "{issue_token = true}"), *starts, memcpy("@out"), *waits, "other.op ("))
    assert lines_of(editor, editor.move_to("aiex.dma_await_task").at_cursor("definition")) == starts
    assert lines_of(editor, editor.move_to("aiex.npu.dma_wait").at_cursor("definition")) == [memcpy("@out")]
    assert lines_of(editor, editor.move_to(starts[0]).at_cursor("definition")) == waits[:1]
    assert lines_of(editor, editor.move_to("len = 64").at_cursor("implementation")) == waits[:1]
    assert lines_of(editor, editor.move_to(memcpy("@out")).at_cursor("documentHighlight")) == [memcpy("@out"), waits[1]]


def test_document_symbols_nest(editor):
    def tree(symbols):
        return [(symbol.name, tree(symbol.children)) if symbol.children else symbol.name for symbol in symbols]

    editor.open(
        "#map = 1\n#loc = loc(unknown)\nother.func @g {\n^entry:\n other.call @g\n}\n"
        + sequence(task("%t"), "other.op (")
    )
    device = ["%shim", "%side", "%core", "@in", "@out", "@feed", "@drain", ("@sequence", ["%t"])]
    assert tree(editor.ask("textDocument/documentSymbol")) == ["#map", ("@g", ["^entry"]), ("@main", device)]


def test_workspace_symbols_come_from_the_disk_and_from_open_text(editor):
    def search(query):
        return [(one.name, one.location.uri.rpartition("/")[2]) for one in editor.ask("workspace/symbol", query=query)]

    (editor.folder / "kernels.mlir").write_text("func.func private @vector_scale()\nfunc.func private @scale()")
    (editor.folder / "binary.mlir").write_bytes(b"ML\xefR")
    editor.open("func.func private @scale_twice()", "open.mlir")
    assert search("@Scale") == [
        ("@scale", "kernels.mlir"),
        ("@scale_twice", "open.mlir"),
        ("@vector_scale", "kernels.mlir"),
    ]
    (editor.folder / "kernels.mlir").write_text("func.func private @vector_sum()")
    assert search("vsm") == [("@vector_sum", "kernels.mlir")]
    editor.open("", "kernels.mlir")
    assert search("vsm") == []


def test_folding(editor):
    editor.open(
        "// a\n// b\nfunc.func @f() {\n  other.if {\n    other.op(\n)\n  } else {\n    return %x\n  }\n^b:\n  return\n}\n"
    )
    folds = [(fold.start_line, fold.end_line, fold.kind) for fold in editor.ask("textDocument/foldingRange")]
    assert folds == [(0, 1, "comment"), (2, 10, None), (3, 5, None), (4, 5, None), (6, 7, None), (9, 10, None)]


def test_a_selection_grows_from_the_token_to_the_file(editor):
    op = "other.op(%a[%‸i, 1]) {x = 1}"
    editor.open(f"module {{ {op} }}\n")
    (selection,), grown = editor.ask("textDocument/selectionRange", positions=[editor.cursor]), []
    while selection:
        grown.append(editor.text_at(selection.range))
        selection = selection.parent
    op = op.replace("‸", "")
    assert grown == [
        "%i",
        "%i, 1",
        "[%i, 1]",
        "%a[%i, 1]",
        "(%a[%i, 1])",
        op,
        f"{{ {op} }}",
        editor.text[:-1],
        editor.text,
    ]


def test_semantic_tokens(editor):
    def decoded(numbers):
        legend, line, column = editor.capabilities.semantic_tokens_provider.legend, 0, 0
        for at in range(0, len(numbers), 5):
            down, right, length, kind, bits = numbers[at : at + 5]
            line, column = line + down, right if down else column + right
            text = editor.text_at(types.Range(types.Position(line, column), types.Position(line, column + length)))
            yield " ".join(
                [
                    text,
                    legend.token_types[kind],
                    *(name for bit, name in enumerate(legend.token_modifiers) if bits >> bit & 1),
                ]
            )

    editor.open(
        'func.func @f(%m: memref<4xi8>) {\n  %c = arith.constant 1.5 : f32\n  "a.😀"(%c, %m) {unit} : (f32, !t) -> () // n\n^b:\n  aie.use_lock(%l, Release, %c) other.op to #x\n'
    )
    tokens = list(decoded(editor.ask("textDocument/semanticTokens/full").data))
    assert tokens == [
        *(
            "func.func function",
            "@f namespace declaration",
            "%m parameter declaration",
            "memref type",
            "4x number",
            "i8 type",
        ),
        *("%c variable declaration readonly", "arith.constant function", "1.5 number", "f32 type"),
        *(
            '"a.😀" function',
            "%c variable readonly",
            "%m parameter",
            "unit property",
            "f32 type",
            "!t type",
            "// n comment",
        ),
        *("^b label declaration", "aie.use_lock function", "%l variable", "Release enumMember", "%c variable readonly"),
        *("other.op function", "to keyword", "#x macro"),
    ]
    assert (
        list(decoded(editor.ask("textDocument/semanticTokens/range", range=editor.range_of("1.5")).data))
        == tokens[6:10]
    )
