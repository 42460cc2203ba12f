"""Edits give what a fresh parse gives, and redo little."""

import os
import random
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dmalens.model import located
from dmalens_analysis.aie.survey import survey_of
from dmalens_analysis.analyze import Analysis, analyze
from dmalens_analysis.config import Config
from dmalens_parser import outline
from dmalens_parser.document import Document
from dmalens_parser.lines import CHARACTERS, UTF8, UTF16, Lines
from support import FIXTURES, dump, sequence

DESIGN = (FIXTURES / "design.mlir").read_text()
TEXTS = [DESIGN, (FIXTURES / "upstream.mlir").read_text(), DESIGN.replace("\n", "\r\n")]
PIECES = [
    *'{ } ( ) [ ] < > " % ^ @ # ! , : = - / \\ . 0 9 x é'.split(),  # noqa: SIM905
    *[
        "",
        " ",
        "\n",
        "\r",
        "\t",
        "//",
        "\n// -----\n",
        "{-#",
        "#-}",
        "\n}\n",
        " {\n",
        "aie.end",
        "return",
        "%c0",
        "^end:",
    ],
    *["%shim = aie.tile(1, 0)\n", "scf.if %n {\n", "aiex.dma_start_task(%send)\n", "aiex.", "test.op ", "{no_token}"],
]
EXAMPLES = int(os.environ.get("DMALENS_EXAMPLES", "150"))
SEEDED = settings(derandomize=True, max_examples=EXAMPLES, deadline=None, suppress_health_check=list(HealthCheck))


def state(document, config):
    findings = [located(finding, "", document.lines()) for finding in analyze(document, config, simulate=False)]
    return [dump(chunk) for chunk in document.chunks()], findings


def random_edit(rng, text):
    """A typed or deleted character, a deleted or copied line, or a replaced token."""
    kind = rng.randrange(5)
    if kind == 0:
        start = rng.randrange(len(text) + 1)
        return start, min(start + rng.choice([0, 0, 1, 3, 40]), len(text)), rng.choice(PIECES)
    pattern = [None, r"[{}()\"]", r"(?m)^.*\n", r"[%@^]?\w+", r"(?m)^"][kind]
    start, end = rng.choice([match.span() for match in re.finditer(pattern, text)] or [(0, 0)])
    if kind == 4:
        return start, end, rng.choice([*text.splitlines(keepends=True), *PIECES])
    return start, end, rng.choice(re.findall(pattern, text) or [""]) if kind == 3 else ""


@SEEDED
@given(st.sampled_from(TEXTS), st.randoms(use_true_random=True))
def test_any_series_of_edits_gives_what_a_fresh_parse_gives(text, rng):
    document, config, undo = Document(text.encode()), Config(), []
    state(document, config)
    for _ in range(12):
        if undo and rng.random() < 0.4:
            start, end, new = undo.pop()
        else:
            start, end, new = random_edit(rng, text)
            undo.append((start, start + len(new), text[start:end]))
        document.edit(len(text[:start].encode()), len(text[:end].encode()), new.encode())
        text = text[:start] + new + text[end:]
        if rng.random() < 0.8:  # or else several edits add up
            edited, fresh = state(document, config), state(Document(text.encode()), Config())
            assert edited == fresh, text
            assert [finding for finding in fresh[1] if finding.code == "internal-error"] == [], text


@SEEDED
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_the_grammar_accepts_anything(text):
    assert not outline.parse(text.encode()).root_node.has_error
    assert "internal-error" not in [finding.code for finding in analyze(Document(text.encode()), Config())]


@SEEDED
@given(st.data())
def test_the_line_index_follows_edits(data):
    texts = st.text("a\r\n😀\f\u2028", max_size=12)
    before, middle, after, new = (data.draw(texts).encode() for _ in range(4))
    lines, edited = Lines(before + middle + after), before + new + after
    lines.update(edited, len(before), len(before + middle), len(before + new))
    expected = re.split(r"\r\n|\r|\n", edited.decode())
    assert [lines.text(number) for number in range(lines.count())] == expected
    for unit in (UTF8, UTF16, CHARACTERS):
        assert lines.offset(*lines.position(len(edited), unit), unit) == len(edited)


@pytest.mark.parametrize(
    ("old", "new", "analyzed"),
    [
        ("{id = 1 : i64", "{id = 2 : i64", ["first"]),
        ("@second(%data: memref<64xi32>", "@second(%data: memref<64xi32>, %more: i32", ["second"]),
        ("release @out(Produce, 1)", "release @out(Produce, 2)", []),
        ("@other(%x: i32)", "@other(%x: i32, %z: i32)", []),
        ("@in(%shim, MM2S, 0)", "@in(%shim, MM2S, 1)", ["first", "second"]),
    ],
)
def test_an_edit_reads_one_op_and_follows_only_the_sequences_it_bears_on(old, new, analyzed):
    document, config = Document(DESIGN.encode()), Config()
    analyze(document, config)
    document.replace(DESIGN.replace(old, new, 1).encode())
    analysis = Analysis(document, config)
    analysis.run()
    assert document.statements_read == 1
    assert document.units_bound <= 3  # the module, the device and the one unit in it
    assert (
        sorted({op.string("sym_name") for op in analysis.file.rechecked if op.spec.name == "aie.runtime_sequence"})
        == analyzed
    )


def test_other_functions_keep_their_ops_and_bindings():
    text = "".join(
        f"func.func @f{number}(%x: i32) {{\n  %y = arith.addi %x, %x : i32\n  return\n}}\n" for number in range(50)
    )
    document = Document(text.encode())
    before = [(op, op.unit) for op in document.chunks()[0].regions[0].entries]
    at = text.index("addi", len(text) // 2)
    document.edit(at, at + 4, b"muli")
    after = [(op, op.unit) for op in document.chunks()[0].regions[0].entries]
    assert sum(old != new for old, new in zip(before, after, strict=True)) == 1
    assert (document.statements_read, document.units_bound) == (1, 1)


def long_sequence():
    """Enough ops that an edit checks only some again. Each group has a constant, a pattern and a repeat to get wrong."""
    group = """\
%at{0} = arith.constant 8 : i32
%twice{0} = arith.addi %at{0}, %at{0} : i32
%t{0} = aiex.dma_configure_task_for @in {{
  aie.dma_bd(%data : memref<64xi32> offset = %twice{0} len = 8 sizes = [4, 1, 2, 4] strides = [8, 0, 4, 1])
  aie.end
}} {{issue_token = true}}
aiex.dma_start_task(%t{0}) {{repeat_count = 3 : i32}}
aiex.dma_await_task(%t{0})"""
    return sequence(*[group.format(number) for number in range(85)])


CHANGES = [
    ("constant 8 ", "constant 80 "),
    ("len = 8 ", "len = 9 "),
    ("repeat_count = 3 ", "repeat_count = 0 "),
    ("aiex.dma_await_task(", "// aiex.dma_await_task("),
    ("aiex.dma_start_task(", "// aiex.dma_start_task("),
    ("  aie.dma_bd(", "  // aie.dma_bd("),
    ("[8, 0, 4, 1]", "[8, 0, 0, 1]"),
    ("[8, 0, 4, 1])", "[8, 0, 4, 1]) {bd_id = 3 : i32}"),
    ("dma_bd(%", "dma_bd(%no"),
    ("for @in {", "for @out {"),
    ("(%shim, MM2S, 0)", "(%core, MM2S, 0)"),
    ("aie.end", "aie.end }"),
]


def descriptor_ids(document, config):
    analyze(document, config)
    traces = [sequence.trace for unit in document.units() for sequence in survey_of(unit).sequences]
    ops = document.chunks()[0].descendants()
    return [list(trace.ids.get(op, [])) for trace in traces for op in ops]


@pytest.mark.parametrize("seed", range(4))
def test_edits_of_a_long_sequence_give_the_findings_of_a_fresh_check(seed):
    text, rng, config = long_sequence(), random.Random(seed), Config(simulate=False)
    document, undo, codes = Document(text.encode()), [], set()
    assert analyze(document, config) == []
    for old, new in rng.sample(CHANGES, len(CHANGES)):
        at = rng.choice([found.start() for found in re.finditer(re.escape(old), text)])
        undo.append(text)
        for text in [text[:at] + new + text[at + len(old) :], *undo[-1:] * (rng.random() < 0.8)]:  # noqa: B020
            document.replace(text.encode())
            edited, fresh = (
                [(one.code, one.span.offsets(), one.message) for one in analyze(version, config)]
                for version in (document, Document(text.encode()))
            )
            assert edited == fresh
            assert descriptor_ids(document, config) == descriptor_ids(Document(text.encode()), config)
            codes.update(code for code, _, _ in fresh)
    assert {"out-of-bounds", "length-mismatch", "stride-out-of-range"} & codes
