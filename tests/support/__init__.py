"""Checkers that the tests share: IR in, findings or fixed text out."""

import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import dmalens
from dmalens_analysis.analyze import analyze
from dmalens_analysis.config import Config
from dmalens_analysis.edit.apply import fix_all
from dmalens_parser.attributes import AliasAttr, ArrayAttr, BlockRef, DictAttr, SymbolAttr, TextAttr, TypeAttr, Use
from dmalens_parser.document import Document

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
MIXED = ["unread-spelling"]  # Ignored where one old spelling dates a fixture that is otherwise in today's.
OF_SKETCHES = ["buffer-coverage", "unwritten-memory", "runs-once"]
FIXTURES = ROOT / "tests/fixtures"
COMMAND = [sys.executable, "-m", "dmalens"]

# `// ^^^ error: code` marks a range of the line above. `// => error: code "words"` marks its own line.
_CARETS = re.compile(r"^\s*//\s*?(?P<carets>\^+) (?P<severity>\w+): (?P<code>[\w-]+)(?: \"(?P<words>.*)\")?")
_ARROW = re.compile(r"=> (?P<severity>\w+): (?P<code>[\w-]+)(?: \"(?P<words>[^\"]*)\")?")


def need(available, reason):
    """Skip for a newcomer who lacks something. CI must have it."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def shared(path=""):
    """The public corpus lies beside the repository, in no clone. Where it is there, a part that is missing fails."""
    if not SHARED.is_dir():
        pytest.skip("needs the corpus in ../shared")
    assert (SHARED / path).exists(), path
    return SHARED / path


def _expected(source):
    for number, line in enumerate(source.split("\n"), 1):
        if carets := _CARETS.match(line):
            yield number - 1, carets, (carets.start("carets") + 1, carets.end("carets") + 1)
        else:
            yield from ((number, arrow, None) for arrow in _ARROW.finditer(line))


def check(source, **options):
    """Most fixtures are sketches, with huge buffers and cores that compute nothing. The info on that is left out."""
    found = dmalens.check(source, **options)
    return [one for one in found if one.severity != "info" or one.code not in OF_SKETCHES or f": {one.code}" in source]


def quick_check(source, **options):
    """For a test of what the quick rules say by themselves."""
    return dmalens.check(source, simulate=False, **options)


def check_findings(source, **options):
    """Exactly the marked findings are reported."""
    source = textwrap.dedent(source)
    found = sorted(check(source, **options), key=lambda finding: (finding.range.line, finding.code))
    expected = sorted(_expected(source), key=lambda mark: (mark[0], mark[1]["code"]))
    assert [(finding.range.line, finding.severity, finding.code) for finding in found] == [
        (line, mark["severity"], mark["code"]) for line, mark, _ in expected
    ], "\n".join([source, *(finding.message for finding in found)])
    for finding, (_, mark, columns) in zip(found, expected, strict=True):
        assert (mark["words"] or "") in finding.message
        assert columns in (None, (finding.range.column, finding.range.end_column))
    return found


def check_until_undecided(source, ignore=(), **options):
    """For a fixture that a run cannot finish, such as one that branches on an argument. It is run as far as it goes."""
    return check_findings(source, ignore=["undecided", *ignore], **options)


def fixed(source, unsafe=False, **options):
    config = Config(**options)
    config.wants_fixes = True
    return fix_all(Document(source.encode()), lambda document: analyze(document, config), unsafe).document.data.decode()


def check_fix(before, after, safety="safe", **options):
    """The first fix on offer has this grade, fixing gives `after`, and then its finding is gone."""
    finding = next(finding for finding in dmalens.check(before, **options) if finding.fixes)
    assert finding.fixes[0].safety == safety
    assert fixed(before, unsafe=safety == "unsafe", **options) == after
    left = dmalens.check(after, **options)
    assert [other for other in left if other.code == finding.code or other.severity in ("error", "warning")] == []


def task(name, attributes="", channel="%shim, MM2S, 0", legacy=False):
    length = ", 0, 64" if legacy else " len = 64"
    head = f"aiex.dma_configure_task_for {channel}" if channel[0] == "@" else f"aiex.dma_configure_task({channel})"
    return f"{name} = {head} {{\n  aie.dma_bd(%data : memref<64xi32>{length})\n  aie.end\n}} {attributes}".rstrip()


def memcpy(symbol, attributes=""):
    pattern = "%data[0, 0, 0, 0][1, 1, 1, 64][0, 0, 0, 1]"
    return f"aiex.npu.dma_memcpy_nd({pattern}) {{id = 0 : i64, {attributes}metadata = {symbol}}} : memref<64xi32>"


def sequence(*ops, device="npu2", legacy=False):
    """A device with named channels and constants around a runtime sequence of these ops."""
    body = textwrap.indent("\n".join(textwrap.dedent(op).strip("\n") for op in ops), "    ")
    return f"""\
aie.device({device}) {{
  %shim = aie.tile(0, 0)
  %side = aie.tile(1, 0)
  %core = aie.tile(0, 2)
  aie.shim_dma_allocation @in(%shim, MM2S, 0)
  aie.shim_dma_allocation @out(%shim, S2MM, 0)
  aie.objectfifo @feed(%side, {{%core}}, 2 : i32) : !aie.objectfifo<memref<64xi32>>
  aie.objectfifo @drain(%core, {{%side}}, 2 : i32) : !aie.objectfifo<memref<64xi32>>
  aie{"x" * legacy}.runtime_sequence(%data: memref<64xi32>, %n: index, %flag: i1, %count: i32) {{
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %huge = arith.constant 1000000000000 : index
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
{body}
  }}
}}
"""


def run(*arguments, stdin=None, cwd=None, env=None):
    environment = {key: value for key, value in os.environ.items() if key not in ("FORCE_COLOR", "NO_COLOR")}
    command = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(
        command, input=stdin or "", cwd=cwd, env=environment | (env or {}), capture_output=True, text=True, timeout=120
    )
    assert "Traceback" not in done.stderr
    return done


def plain(attr):
    """An attribute without its position."""
    if isinstance(attr, ArrayAttr):
        return [plain(item) for item in attr.items]
    if isinstance(attr, DictAttr):
        return {entry.key: plain(entry.value) for entry in attr.entries}
    if isinstance(attr, (Use, BlockRef, AliasAttr)):
        return attr.name
    if isinstance(attr, SymbolAttr):
        return f"@{attr.name}"
    if isinstance(attr, (TypeAttr, TextAttr)):
        return attr.type.text if isinstance(attr, TypeAttr) else attr.text
    return getattr(attr, "value", True)


def fields(op):
    return {name: plain(value) for name, value in op.syntax.fields.items()}


def ops_of(source):
    return [op for chunk in Document(source.encode()).chunks() for op in chunk.descendants()]


def dump(op):
    """All that an op and the ops inside it hold, positions and bindings included."""
    operands = [value and (value.span().offsets(), value.index) for value in op.operands]
    regions = [
        [(block.label and dump(block.label), [dump(inner) for inner in block.ops]) for block in region.blocks]
        for region in op.regions
    ]
    return op.spec.name, op.syntax.name, op.start(), op.end(), fields(op), operands, regions


def tool(name, text, *flags):
    need(shutil.which(name), f"needs {name}, from Debian's mlir-22-tools")
    return subprocess.run([name, *flags], input=text, capture_output=True, text=True, timeout=120)
