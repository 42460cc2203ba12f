"""`dmalens fmt`."""

import codecs
import random
import re
import shutil
import subprocess

import pytest

from dmalens_analysis.ide.differences import differences
from dmalens_analysis.ide.formatting import format_document, formatted
from dmalens_parser.document import Document
from support import FIXTURES, ROOT, fields, need, run, shared

MLIR_OPT = shutil.which("mlir-opt-22")
TIDY = """\
// Kept:  a  comment,as it is.
#map = affine_map<(d0)->(d0)>
func.func @f(%a: i32, %b: i32) -> i32 {
  %r:2 = scf.if %a -> (i32, i32) {
    // Inside.
    %s = arith.addi %a, %b {note = "x  ,y", n = 1 : i64} : i32   // aligned
    scf.yield %s, %s : i32, i32
  } else {
    other.op   %a,%b {
      other.end
    }
// CHECK: stays in its column
  }

  cf.br ^next(%r#0 : i32)
^next(%x: i32):
  call @g(%x,
          %x) : (i32, i32) -> ()
  return %x : i32
}
"""
MESSY = """\
   // Kept:  a  comment,as it is.\t
#map=affine_map<(d0)->(d0)>
 func.func  @f( %a : i32,%b:i32 )->i32{
%r : 2=scf.if %a->(i32 , i32){
// Inside.
\t\t%s   = arith.addi %a,%b{ note="x  ,y",n=1:i64 }:i32   // aligned
scf.yield %s,%s:i32,i32\x20\x20
      }else{
other.op   %a,%b {
  other.end
}
// CHECK: stays in its column
}
\x20\x20\x20
    cf.br ^next( %r#0:i32 )
    ^next(%x : i32) :
      call @g(%x,
              %x):(i32,i32)->()
return %x : i32\x20
   }
"""


def fmt(text):
    data = text.encode()
    return formatted(data, format_document(Document(data))[0]).decode()


def shape(op):
    """The IR, with no positions."""
    operands = [value and (value.definition.name, value.index, value.owner.index) for value in op.operands]
    inside = [[shape(entry) for entry in region.entries] for region in op.regions]
    written = re.sub(r"\s", "", repr(fields(op)))
    return op.spec.name, op.syntax.name, op.syntax.fault is None, written, operands, inside


def shapes(text):
    return [shape(chunk) for chunk in Document(text.encode()).chunks()]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_only_indentation_and_spacing_change(newline):
    assert fmt(MESSY.replace("\n", newline)) == TIDY.replace("\n", newline)
    assert fmt(TIDY.replace("\n", newline)) == TIDY.replace("\n", newline)


def test_a_broken_op_is_only_indented():
    assert fmt("module {\naie.tile( 0,\n      aie.tile( 1,1 )\n}") == "module {\n  aie.tile( 0,\n  aie.tile(1, 1)\n}"


def test_the_examples_are_formatted():
    assert run("fmt", "--check", ROOT / "examples").returncode == 0


def test_the_command_rewrites_checks_and_shows(tmp_path):
    messy, tidy = tmp_path / "messy.mlir", tmp_path / "tidy.mlir"
    messy.write_bytes(codecs.BOM_UTF16_LE + MESSY.encode("utf-16-le"))
    tidy.write_text(TIDY)
    done = run("fmt", "--check", cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (
        1,
        "Would reformat messy.mlir\n",
        "Would reformat 1 of 2 files.\n",
    )
    assert "\n+  return %x : i32\n" in run("fmt", "--diff", cwd=tmp_path).stdout
    assert run("fmt", tmp_path).returncode == 0
    assert messy.read_bytes() == codecs.BOM_UTF16_LE + TIDY.encode("utf-16-le")
    assert run("fmt", "--check", tmp_path).returncode == 0
    assert run("fmt", "-", stdin=MESSY).stdout == TIDY
    assert run("fmt", tmp_path / "absent.mlir").returncode == 2


def test_a_part_whose_braces_do_not_match_is_left_and_named():
    broken = "module {\n     aie.end\n"
    done = run("fmt", "-", stdin=f"{broken}// -----\n{MESSY}")
    assert (done.returncode, done.stdout) == (2, f"{broken}// -----\n{TIDY}")
    assert "<stdin>:1: expected a `}` to close this `{`, so this part is left as it is" in done.stderr


def printed(text, *flags):
    command = [MLIR_OPT, "--allow-unregistered-dialect", "--split-input-file", *flags]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=False).stdout


PRINTERS = [(), ("--mlir-print-op-generic",), ("--mlir-print-debuginfo",), ("--mlir-print-value-users",)]
PRINTERS.append(("--mlir-print-debuginfo", "--mlir-print-local-scope", "--lower-affine", "--convert-scf-to-cf"))


@pytest.mark.parametrize("flags", PRINTERS)
def test_what_mlirs_printer_wrote_is_left_as_it_is(flags):
    need(MLIR_OPT, "needs mlir-opt-22")
    habits = printed((FIXTURES / "printer_habits.mlir").read_text(), *flags)
    corpus = printed(
        "\n// -----\n".join(path.read_text() for path in sorted(shared().glob("corpus/mlir/**/*.mlir"))), *flags
    )
    assert habits.count("\n") > 100 < corpus.count("\n")
    for text in (habits, corpus):
        assert fmt(text).split("\n") == text.split("\n")


def test_formatting_the_corpus_settles_and_leaves_the_ir_as_it_was():
    changed = 0
    for path in sorted(shared().glob("c*/**/*.mlir")):
        text = path.read_text()
        if (once := fmt(text)) != text:
            changed += 1
            assert "".join(once.split()) == "".join(text.split()), path
            assert fmt(once) == once, path
            assert shapes(once) == shapes(text), path
    assert changed > 100


def test_the_differences_of_two_texts_turn_one_into_the_other_at_whole_characters():
    chance = random.Random(3)
    for _ in range(2000):
        old, new = (
            "".join(chance.choices(["a", "é", "è", "😀", "\n", "\r", "\r\n"], k=chance.randrange(9))).encode()
            for _ in "ab"
        )
        edits = differences(old, new)
        assert formatted(old, edits) == new
        for offset in (offset for edit in edits for offset in edit[:2]):
            assert old[:offset].decode() + old[offset:].decode() == old.decode()
            assert not (old[:offset].endswith(b"\r") and old[offset:].startswith(b"\n"))
