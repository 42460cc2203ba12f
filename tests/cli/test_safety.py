"""The command stops when it is told to, writes only where it may, and keeps text from the IR as text."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import numpy
import pytest

from server.test_server import ENDLESS, NO_STEP_LIMIT
from support import COMMAND, ROOT, run
from support.editors import process_group, until

COPY = (ROOT / "examples/copy.mlir").read_text()
HANG = (ROOT / "examples/wait_before_fill.mlir").read_text()
TOKEN = (ROOT / "examples/missing_token.mlir").read_text()
NASTY = r'@"x\1B[31m\0A::error::injected\0D"'


def children(pid):
    return [int(one) for task in Path(f"/proc/{pid}/task").iterdir() for one in (task / "children").read_text().split()]


def is_running(pid):
    status = Path(f"/proc/{pid}/status")
    return status.exists() and "zombie" not in status.read_text()


@pytest.mark.skipif(
    not Path("/proc/self/task").exists() or len(os.sched_getaffinity(0)) < 2, reason="needs Linux and two cores"
)
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_a_parallel_check_and_its_workers(tmp_path, number):
    (tmp_path / "dmalens.toml").write_text(NO_STEP_LIMIT)
    for name in "ab":
        (tmp_path / f"{name}.mlir").write_text(ENDLESS + "// padding\n" * 30_000)
    with process_group([*COMMAND, "check"], cwd=tmp_path, stderr=subprocess.PIPE) as process:
        workers = until(lambda: len(found := children(process.pid)) >= 2 and found, "the workers")
        process.send_signal(number)
        until(lambda: process.poll() is not None and not any(map(is_running, workers)), "all to end")
        assert b"Traceback" not in process.stderr.read()


@pytest.mark.parametrize(
    "options",
    [
        ["--html", "a.mlir"],
        ["--trace", "./link.mlir"],
        ["--html", "x", "--trace", "x"],
        ["--html", "-", "--trace", "-"],
    ],
)
@pytest.mark.parametrize("command", ["sim", "tune"])
def test_no_output_replaces_an_input_or_another(tmp_path, command, options):
    (tmp_path / "a.mlir").write_text(COPY)
    (tmp_path / "link.mlir").symlink_to("a.mlir")
    done = run(command, "a.mlir", *options, cwd=tmp_path)
    assert (done.returncode, done.stdout, (tmp_path / "a.mlir").read_text()) == (2, "", COPY)
    assert "not written" in done.stderr and not (tmp_path / "x").exists()


def test_a_dash_is_standard_output(tmp_path):
    done = run("sim", "-", "--html", "-", stdin=COPY, cwd=tmp_path)
    assert done.stdout.lower().startswith("<!doctype html>") and done.stdout.rstrip().endswith("</html>")
    assert "completed" in done.stderr and list(tmp_path.iterdir()) == []
    assert json.loads(run("sim", "-", "--trace", "-", stdin=COPY).stdout)["traceEvents"]


def test_outputs_stay_in_their_folder_and_keep_apart(tmp_path):
    text = COPY.replace("runtime_sequence @run", "runtime_sequence").replace(
        "runtime_sequence", 'runtime_sequence @"../up"'
    )
    options = ("sim", "-", "--arg", "1", "--arg", "0", "--output-dir", "out/in")
    assert run(*options, stdin=f"{text}// -----\n{text}", cwd=tmp_path).returncode == 0
    saved = sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.npy"))
    assert saved == [f"out/in/_._up{count}_{index}.npy" for count in ("-2", "") for index in (0, 1)]
    numpy.save(tmp_path / saved[-1], numpy.arange(1024))
    assert "is an input" in run(*options[:3], saved[-1], *options[4:], stdin=text, cwd=tmp_path).stderr


@pytest.mark.parametrize(
    "command",
    [
        ["sim"],
        ["tune"],
        ["check"],
        *(["check", "--output-format", one] for one in ("concise", "github")),
        ["sim", "--entry", "none"],
    ],
)
@pytest.mark.parametrize("text", [HANG, COPY])
def test_a_name_cannot_drive_the_terminal_or_begin_a_line(command, text):
    text = re.sub("runtime_sequence( @run)?", lambda _: f"runtime_sequence {NASTY.replace('x', 'y', 1)}", text)
    done = run(*command, "-", stdin=text.replace("@in", NASTY))
    said = done.stdout + done.stderr
    assert "\x1b" not in said and not any(line.strip().startswith("::error::") for line in said.splitlines())
    assert "injected" in said or (command[0] == "check" and done.returncode == 0)


def test_an_assertion_cannot_either():
    done = run(
        "sim", "-", stdin='func.func @main() {\n%f = arith.constant false\ncf.assert %f, "\\1B[2Jboom"\nreturn\n}'
    )
    assert "\ufffd[2Jboom" in done.stdout


def test_a_location_quotes_only_what_is_near_and_readable(tmp_path):
    for folder in ("work", "elsewhere"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.py").write_text(f"text of {folder}\n")
    (tmp_path / "work/link.py").symlink_to("../elsewhere/a.py")
    (tmp_path / "work/bytes.py").write_bytes(b"\xff\xfe\x00\n")
    for path, quoted in (
        ("a.py", True),
        ("../elsewhere/a.py", False),
        ("link.py", False),
        ("bytes.py", False),
        ("a\\00.py", False),
    ):
        done = run(
            "check",
            "-",
            stdin=TOKEN.replace("await_task(%drain)", f'await_task(%drain) loc("{path}":1:0)'),
            cwd=tmp_path / "work",
        )
        assert (done.returncode, "text of" in done.stdout) == (1, quoted), path


@pytest.mark.parametrize(("redirection", "status"), [(">&-", 2), (">/dev/full", 2), ("2>&-", 1)])
def test_a_stream_that_cannot_be_written_gives_no_traceback(redirection, status):
    command = ["sh", "-c", f'"$@" {redirection}', "sh", *COMMAND, "check", ROOT / "examples/missing_token.mlir"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == status and "Traceback" not in done.stderr and "internal" not in done.stderr


@pytest.mark.parametrize("text", [TOKEN, HANG])
def test_bytes_that_are_not_utf8_are_carried_through_a_fix(tmp_path, text):
    def saved(source):
        source = source.replace("await_task(%drain)", 'await_task(%drain) {by = "J?rgen"} // ? caf??')
        return (
            source.replace("aiex.dma_await", '%k = arith.constant {a = "??"} 1 : i32\n      aiex.dma_await')
            .encode()
            .replace(b"?", b"\xe9")
        )

    for name, data in (("plain", saved(text).replace(b"\xe9", b"?")), ("latin", saved(text))):
        (tmp_path / f"{name}.mlir").write_bytes(data)
    found = json.loads(run("check", "--output-format", "json", cwd=tmp_path).stdout)
    assert len(found) == 2 and found[0]["range"] == found[1]["range"]
    assert run("sim", "latin.mlir", "--html", "page.html", cwd=tmp_path).returncode == 1
    assert run("check", "--fix", "--unsafe-fixes", cwd=tmp_path).returncode == run("fmt", cwd=tmp_path).returncode == 0
    assert (tmp_path / "latin.mlir").read_bytes() == (tmp_path / "plain.mlir").read_bytes().replace(b"?", b"\xe9")


def test_colour_codes_in_a_file_are_named_once():
    coloured = COPY.replace("aie.tile", "\x1b[1;32maie.tile\x1b[0m")
    (finding,) = json.loads(run("check", "-", "--output-format", "json", stdin=coloured).stdout)
    assert finding["message"] == "the file holds terminal colour codes, such as this `ESC[1;32m`"
    assert run("check", "-", stdin=f"// \x1b[1mbold\x1b[0m\n{COPY}").returncode == 0


@pytest.mark.parametrize(
    "command",
    [
        ["sim", "-", "--stdin-filename", "a.mlir", "--html", "a.mlir"],
        ["check", "a.mlir", "--write-baseline", "a.mlir"],
        ["check", "a.mlir", "--write-baseline", "-"],
    ],
)
def test_a_named_buffer_and_an_empty_file_are_inputs_too(tmp_path, command):
    (tmp_path / "a.mlir").touch()
    assert run(*command, stdin=COPY, cwd=tmp_path).returncode == 2
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.mlir", "")]


def test_names_that_differ_only_in_bytes_that_are_no_text_stay_apart():
    text = 'func.func private @"a\\E9"()\nfunc.func private @"a\\E8"()\n'
    assert run("check", "-", stdin=text).returncode == 0


def test_an_unknown_op_that_is_given_a_tag_is_an_assumption():
    lines = ["%c0 = arith.constant 0 : index", "%tag = memref.alloc() : memref<1xi32>", "other.op %tag"]
    lines += ["memref.dma_wait %tag[%c0], %c0 : memref<1xi32>", "return"]
    text = "\n".join(["func.func @main() {", *lines, "}"])
    assert "this assumes that `other.op` starts and awaits" in run("sim", "-", stdin=text).stdout
