"""Files as people have them give what a clean one gives, and `--fix` leaves the old text or the new, whole."""

import codecs
import json
import re
import resource
import signal
import subprocess
import sys

import pytest

import dmalens
from support import COMMAND, ROOT, fixed, quick_check, run, sequence, task

EXAMPLES = ["missing_token", "long_repeat", "stale_output", "wait_before_fill"]
BAD = (ROOT / "examples/missing_token.mlir").read_text()
GOOD = fixed(BAD)

OTHER_SCRIPTS = "größe 漢字 память 😀 \u2028\f\x85"
FILECHECK = '// RUN: aie-opt %s | FileCheck %s\n// CHECK-LABEL: aie.device({{.*}}) {\n// CHECK: %[[T:.*]] = "\n'
DUMP = "// -----// IR Dump After {} ('builtin.module' operation) //----- //\n"


def in_module(op):
    return lambda text: text.replace("module {\n", f"module {{\n  {op}\n", 1)


# Each commutes with fixing.
FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "tabs": lambda text: re.sub(r"(?m)^ +", lambda blanks: "\t" * (len(blanks[0]) // 2), text),
    "no final newline": str.rstrip,
    "scripts in a comment": in_module(f"// {OTHER_SCRIPTS} }}"),
    "scripts in a string": in_module('"test.note"() {text = "größe 漢字 😀 // }"} : () -> ()'),
    "a long line": in_module(f"// {'long ' * 200_000}"),
    "a large constant": in_module(f'memref.global @w : memref<262144xi32> = dense<"0x{"0A" * 2**20}">'),
    "a resource": lambda text: f'{text}{{-#\n  dialect_resources: {{builtin: {{w: "0x{"0A" * 2**16}"}}}}\n#-}}\n',
    "filecheck": lambda text: FILECHECK + text,
    "a dump": lambda text: f"{DUMP.format('CSE (cse)')}module {{\n}}\n\n\n{DUMP.format('Lower (lower)')}{text}\n",
}
ENCODINGS = [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le"), (codecs.BOM_UTF16_BE, "utf-16-be")]


def example(name):
    return (ROOT / f"examples/{name}.mlir").read_text()


def marked(text):
    """Each finding, with the text under it."""
    lines = re.split(r"\r\n|\r|\n", text)
    return [
        (found.code, found.message, lines[found.range.line - 1][found.range.column - 1 : found.range.end_column - 1])
        for found in dmalens.check(text)
    ]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", EXAMPLES)
def test_the_form_of_a_file_changes_neither_findings_nor_fixes(name, form):
    clean, change = example(name), FORMS[form]
    assert change(clean) != clean
    assert marked(change(clean)) == marked(clean) != []
    assert fixed(change(clean), unsafe=True, simulate=True) == change(fixed(clean, unsafe=True))


@pytest.mark.parametrize("ending", [" ", " // a note {"])
@pytest.mark.parametrize("name", [*EXAMPLES, "double_buffer"])
def test_what_ends_a_line_changes_no_finding(name, ending):
    clean = example(name)
    assert marked(clean.replace("\n", f"{ending}\n")) == marked(clean)


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_module_on_one_line(name):
    clean = example(name)
    line = re.sub(r"//.*|\n *", " ", clean)
    assert [found[:2] for found in marked(line)] == [found[:2] for found in marked(clean)]
    assert marked(fixed(line, unsafe=True)) == []


def test_each_part_of_a_dump_is_judged_alone():
    assert marked(DUMP.format("A (a)") + BAD + DUMP.format("B (b)") + GOOD + DUMP.format("C (c)") + BAD) == 2 * marked(
        BAD
    )


@pytest.mark.parametrize(("mark", "encoding"), ENCODINGS)
@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
def test_encodings_and_other_scripts_in_a_path(tmp_path, mark, encoding, locale):
    text = FORMS["crlf"](FORMS["scripts in a comment"](BAD))
    path = tmp_path / "мой проект" / "设计 😀.mlir"
    path.parent.mkdir()
    path.write_bytes(mark + text.encode(encoding))
    (found,) = json.loads(run("check", "--output-format", "json", cwd=tmp_path, env={"LC_ALL": locale}).stdout)
    assert (found["path"], found["range"]["line"], found["range"]["column"]) == ("мой проект/设计 😀.mlir", 22, 7)
    assert run("check", "--fix", cwd=tmp_path, env={"LC_ALL": locale}).returncode == 0
    assert path.read_bytes() == mark + fixed(text).encode(encoding)


@pytest.fixture
def design(tmp_path):
    path = tmp_path / "a.mlir"
    path.write_text(BAD)
    return path


def test_a_read_only_file_is_not_fixed(design):
    design.chmod(0o444)
    done = run("check", "--fix", design)
    assert (done.returncode, design.read_text()) == (2, BAD)
    assert "a.mlir: not fixed: it is not a writable file" in done.stderr
    assert "await-without-token" in done.stdout


def test_a_disk_that_fills_leaves_the_old_text(design):
    def leave_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    done = subprocess.run([*COMMAND, "check", "--fix", design], preexec_fn=leave_little_room, capture_output=True)
    assert done.returncode == 2
    assert b"a.mlir: not fixed: File too large" in done.stderr
    assert [file.read_text() for file in design.parent.iterdir()] == [BAD]


KILLED_AT = """
import os, signal, sys
from dmalens.cli.main import main

steps = int(sys.argv[1])

def count(event, arguments):
    global steps
    if event in ("open", "os.chown", "os.chmod", "os.rename", "os.remove") and ".py" not in str(arguments[0]):
        steps -= 1
        if steps < 0:
            os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(count)
sys.exit(main(["check", "--fix", "--no-simulate", sys.argv[2]]))
"""


def test_a_kill_at_any_step_leaves_the_old_text_or_the_new(design):
    for steps in range(50):
        done = subprocess.run([sys.executable, "-c", KILLED_AT, str(steps), design], capture_output=True)
        if done.returncode != -signal.SIGKILL:
            break
        assert design.read_text() in (BAD, GOOD)
    assert steps > 3
    assert (done.returncode, design.read_text()) == (0, GOOD)
    assert run("check", design.parent).stderr.startswith("Checked 1 file: no findings.")  # leftovers are not read


def test_a_fix_that_would_copy_a_half_typed_op_waits_and_the_others_are_made():
    def design(attributes):
        long = task("%long", "{repeat_count = 300 : i32}", legacy=True).replace(", 64)", ", )")
        awaited = task("%t", attributes, channel="%side, MM2S, 0", legacy=True)
        starts = ["aiex.dma_start_task(%long)", awaited, "aiex.dma_start_task(%t)", "aiex.dma_await_task(%t)"]
        return sequence(long, *starts, legacy=True)

    assert [found.code for found in quick_check(design("")) if found.fixes] == ["long-repeat", "await-without-token"]
    assert fixed(design("")) == design("{issue_token = true}")
