"""The command, as a user runs it."""

import codecs
import json
import os
import pty
import select
import signal
import stat
import subprocess
import sys

import pytest

import dmalens
from dmalens.sources import SourceError, read_source, replace_source
from dmalens_analysis.families import all_passes
from support import COMMAND, memcpy, run, sequence, task
from support.editors import process_group

START, AWAIT = "aiex.dma_start_task(%t)", "aiex.dma_await_task(%t)"
BAD = sequence(task("%t"), START, AWAIT)
GOOD = sequence(task("%t", "{issue_token = true}"), START, AWAIT)
WARNED = sequence(task("%t"))
LONG = sequence(task("%t", "{repeat_count = 600 : i32}"), START)
LEFT = sequence(task("%t", "{issue_token = true}"), START)


def codes(*arguments, **options):
    return [
        finding["code"] for finding in json.loads(run("check", "--output-format", "json", *arguments, **options).stdout)
    ]


@pytest.mark.parametrize(
    ("text", "flags", "status"),
    [(GOOD, [], 0), (BAD, [], 1), (WARNED, [], 0), (WARNED, ["--strict"], 1), (LONG, ["--strict"], 0), ("", [], 2)],
)
def test_exit_status(text, flags, status):
    assert run("check", "-", *flags, stdin=text).returncode == status


def test_the_full_format():
    done = run("check", "-", stdin=BAD)
    assert done.stdout == (
        "error[await-without-token]: `%t` issues no token, so this await would never return\n"
        "  --> <stdin>:21:5\n"
        "   |\n"
        "16 |     %t = aiex.dma_configure_task(%shim, MM2S, 0) {\n"
        "   |          --------------------------------------- configured without `issue_token = true`\n"
        "...\n"
        "21 |     aiex.dma_await_task(%t)\n"
        "   |     ^^^^^^^^^^^^^^^^^^^^^^^\n"
        "   |\n"
        "   = fix: Add `issue_token = true` (`--fix`)\n\n"
    )
    assert done.stderr == "Checked 1 file: 1 error. 0 designs proved to complete, 1 not. 1 fixable with `--fix`.\n"


def test_excerpts_of_awkward_lines():
    done = run("check", "-", stdin=f'\t"a.b"() {{a = "\x1b{"x" * 5000}"}} : () -> () "a.漢"(%x) : (i1) -> ()')
    source, marks = done.stdout.split("\n")[3:5]
    assert "\x1b" not in done.stdout
    assert len(source) < 140
    assert marks.index("^^") == source.index("%x") + 1  # one character is two columns wide


def test_colour_on_a_terminal_only(tmp_path):
    (tmp_path / "a.mlir").write_text(BAD)
    reader, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    subprocess.run([*COMMAND, "check"], cwd=tmp_path, stdout=terminal, stderr=terminal, env=environment, check=False)
    assert b"\x1b[1;31merror" in os.read(reader, 65536)
    os.close(reader)
    os.close(terminal)
    assert "\x1b" not in run("check", cwd=tmp_path).stdout


def test_the_json_format_counts_characters_from_one():
    (finding,) = json.loads(run("check", "-", "--output-format", "json", stdin='"a.😀"(%x) : (i1) -> ()').stdout)
    assert finding == {
        "path": "<stdin>",
        "code": "undefined-value",
        "severity": "error",
        "message": "`%x` is not defined",
        "range": {"line": 1, "column": 7, "end_line": 1, "end_column": 9},
        "related": [],
        "fixes": [],
        "help": None,
        "origins": [],
    }


def test_the_edits_in_json_make_the_fix():
    (finding,) = json.loads(run("check", "-", "--output-format", "json", stdin=BAD).stdout)
    ((edit,),) = [fix["edits"] for fix in finding["fixes"] if fix["safety"] == "safe"]
    lines, at = BAD.split("\n"), edit["range"]
    line = lines[at["line"] - 1]
    lines[at["line"] - 1] = line[: at["column"] - 1] + edit["text"] + line[at["end_column"] - 1 :]
    assert "\n".join(lines) == GOOD


def test_the_other_formats():
    def output(name):
        return run("check", "-", "--stdin-filename", "a, b.mlir", "--output-format", name, stdin=BAD).stdout

    assert (
        output("concise")
        == "a, b.mlir:21:5: error[await-without-token]: `%t` issues no token, so this await would never return\n"
    )
    assert output("github").startswith(
        "::error file=a%2C b.mlir,line=21,endLine=21,col=5,endColumn=28,title=dmalens (await-without-token)::`%25t` issues"
    )
    log = json.loads(output("sarif"))
    (result,) = log["runs"][0]["results"]
    assert (log["version"], result["level"]) == ("2.1.0", "error")
    assert result["ruleId"] in [rule["id"] for rule in log["runs"][0]["tool"]["driver"]["rules"]]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%2C%20b.mlir"},
        "region": {"startLine": 21, "startColumn": 5, "endLine": 21, "endColumn": 28},
    }


def test_a_folder_of_many_files_is_reported_in_order(tmp_path):
    padding = "// padding, so that there is enough work for several processes\n" * 300
    names = [f"{folder}/{number:02}.mlir" for folder in ("a", "b/c") for number in range(20)]
    for name in [*names, ".hidden/x.mlir", "notes.txt"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(BAD + padding)
    assert [
        finding["path"] for finding in json.loads(run("check", "--output-format", "json", cwd=tmp_path).stdout)
    ] == names


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"\x7fELF\0\0", "binary file"),
        (b"ML\xefR\x01", "mlir-opt"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_and_the_others_are_checked(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "odd.mlir").write_bytes(content)
    (tmp_path / "z.mlir").write_text(BAD)
    done = run("check", "odd.mlir", "z.mlir", cwd=tmp_path)
    assert done.returncode == 2
    assert "odd.mlir: " in done.stderr
    assert cause in done.stderr
    assert "z.mlir:21:5" in done.stdout


@pytest.mark.parametrize(("name", "table"), [("dmalens.toml", ""), ("pyproject.toml", "[tool.dmalens]\n")])
def test_the_nearest_settings_file_applies_and_flags_beat_it(tmp_path, name, table):
    (tmp_path / "deep/er").mkdir(parents=True)
    (tmp_path / "deep/er/a.mlir").write_text(LONG)
    (tmp_path / "deep/er/pyproject.toml").write_text("[tool.other]\n")
    (tmp_path / "deep" / name).write_text(f'{table}toolchain = "legacy"\n')
    (tmp_path / "dmalens.toml").write_text('ignore = ["long-repeat"]\n')
    assert run("check", cwd=tmp_path).returncode == 1
    assert run("check", "--toolchain", "current", cwd=tmp_path).returncode == 0
    assert codes("-", stdin=LONG, cwd=tmp_path) == []
    assert codes("-", "--select", "long-repeat", stdin=LONG, cwd=tmp_path) == ["long-repeat"]


def test_exclude_applies_to_folders_and_not_to_named_files(tmp_path):
    (tmp_path / "build").mkdir()
    (tmp_path / "build/a.mlir").write_text(BAD)
    (tmp_path / "dmalens.toml").write_text('exclude = ["build"]\n')
    assert codes(cwd=tmp_path) == []
    assert codes("build/a.mlir", cwd=tmp_path) == ["await-without-token"]


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("max_pushes = 4", "did you mean `max-pushes`"),
        ("max-pushes = true", "whole number"),
        ('toolchain = "old"', "auto, current, legacy"),
        ('device = "npu22"', "did you mean `npu2`"),
        ('ignore = ["no-such-rule"]', "unknown rule `no-such-rule`"),
        ('select = "double-free"', "list of strings"),
        ("toolchain = ", "not valid TOML"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, setting, words):
    (tmp_path / "sub").mkdir()
    for name in ("a.mlir", "sub/b.mlir"):
        (tmp_path / name).write_text(BAD)
    (tmp_path / "sub/dmalens.toml").write_text(setting)
    done = run("check", cwd=tmp_path)
    assert done.returncode == 2
    assert "dmalens.toml: " in done.stderr
    assert words in done.stderr
    assert "a.mlir:21:5" in done.stdout


@pytest.mark.parametrize(
    "arguments", [["check", "--select", "x"], ["check", "--device", "x"], ["rule", "x"], ["opt", "-", "--pass", "x"]]
)
def test_a_bad_flag_is_named(arguments):
    done = run(*arguments)
    assert done.returncode == 2
    assert "`x`" in done.stderr


@pytest.mark.parametrize(
    ("mark", "encoding", "newline"),
    [(b"", "utf-8", "\n"), (codecs.BOM_UTF8, "utf-8", "\r\n"), (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n")],
)
def test_fix_keeps_mode_link_encoding_and_line_ends(tmp_path, mark, encoding, newline):
    def encoded(text):
        return mark + f"// größe\n{text}".replace("\n", newline).encode(encoding)

    real, link = tmp_path / "real.txt", tmp_path / "a.mlir"
    real.write_bytes(encoded(BAD))
    real.chmod(0o640)
    link.symlink_to(real)
    inode = real.stat().st_ino
    done = run("check", "--fix", link)
    assert (done.returncode, done.stderr) == (
        0,
        "Checked 1 file: no findings. 1 design proved to complete. Applied 1 fix.\n",
    )
    assert real.read_bytes() == encoded(GOOD)
    assert (stat.S_IMODE(real.stat().st_mode), link.is_symlink()) == (0o640, True)
    assert real.stat().st_ino != inode  # replaced whole, not written in place
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.mlir", "real.txt"]


def test_a_file_that_changed_meanwhile_is_left_alone(tmp_path):
    path = tmp_path / "a.mlir"
    path.write_text(BAD)
    source = read_source(str(path), "a.mlir")
    path.write_text("// newer")
    with pytest.raises(SourceError, match="changed while"):
        replace_source(source, GOOD.encode())
    assert [file.read_text() for file in tmp_path.iterdir()] == ["// newer"]


def test_unsafe_fixes_must_be_asked_for():
    assert run("check", "--fix", "-", stdin=LEFT).stdout == LEFT
    assert run("check", "--fix", "--unsafe-fixes", "-", stdin=LEFT).stdout == GOOD


def test_diff_changes_nothing(tmp_path):
    (tmp_path / "a.mlir").write_text(BAD)
    done = run("check", "--diff", cwd=tmp_path)
    assert [line for line in done.stdout.split("\n") if line[:1] in "+-" and line] == [
        "--- a.mlir",
        "+++ a.mlir",
        "-    }",
        "+    } {issue_token = true}",
    ]
    assert (tmp_path / "a.mlir").read_text() == BAD


def test_opt_splits_long_repeats():
    done = run("opt", "-", "--pass", "split-long-repeats", stdin=LONG)
    assert (done.returncode, done.stdout.count("no_token"), dmalens.check(done.stdout)) == (0, 2, [])
    assert run("opt", "-", "--pass", "split-long-repeats", stdin=BAD).stdout == BAD


@pytest.mark.parametrize(
    ("text", "name", "reason"),
    [
        (LONG, "split-long-repeats=max-pushes=2", "needs 3 pushes"),
        (LONG + "aie.tile(", "split-long-repeats", "syntax-error"),
        (LONG.replace("npu2", "xcvc1902"), "split-long-repeats", "no repeat field"),
        (LONG.replace(START, f"{START} {{repeat_parameter = @in}}"), "split-long-repeats", "may be up to 600"),
        (LONG.replace("npu2", "DEVICE"), "split-long-repeats", "--device"),
    ],
)
def test_opt_refuses_with_the_reason(text, name, reason):
    done = run("opt", "-", "--pass", name, stdin=text)
    assert (done.returncode, done.stdout) == (1, "")
    assert reason in done.stderr


def test_watch_checks_again_after_a_change(tmp_path):
    (tmp_path / "a.mlir").write_text(GOOD)
    command = [*COMMAND, "check", "--watch", "--output-format", "concise"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with process_group(command, cwd=tmp_path, **pipes) as process:
        assert "no findings" in process.stderr.readline()
        (tmp_path / "new").write_text(BAD)
        (tmp_path / "new").replace(tmp_path / "a.mlir")
        assert "await-without-token" in process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0


def test_rule_targets_and_version():
    assert "double-free" in run("rule").stdout
    assert "aiex.dma_free_task" in run("rule", "double-free").stdout
    assert ["npu2", "AIE2P", "8", "x", "6", "1", "255", "4", "16/48/16", "all"] in [
        line.split() for line in run("targets").stdout.split("\n")
    ]
    kind = "pure" if os.environ.get("DMALENS_PURE") == "1" else "compiled"
    assert run("--version").stdout == f"dmalens {dmalens.__version__} ({kind})\n"


def test_check_does_not_import_the_server():
    imports = run("check", "-", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "dmalens.cli.check" in imports
    assert "pygls" not in imports
    assert "lsprotocol" not in imports


def test_the_help_of_opt_lists_every_pass_and_check_imports_none():
    text = run("opt", "--help").stdout
    assert [one.name for one in all_passes() if f"\n  {one.name}\n" not in text] == []
    assert [option.name for one in all_passes() for option in one.options if f"{option.name}=" not in text] == []
    check = [sys.executable, "-X", "importtime", "-m", "dmalens", "check", "-"]
    imported = subprocess.run(check, input=GOOD, capture_output=True, text=True, check=True).stderr
    assert "dmalens.cli.check" in imported
    assert [name for name in ("aie.passes", "dmalens_analysis.ide", "pygls") if name in imported] == []


@pytest.mark.skipif(sys.platform == "win32", reason="needs a terminal")
def test_a_long_check_says_on_a_terminal_what_it_is_working_on(tmp_path):
    (tmp_path / "long.mlir").write_text(
        sequence("scf.for %i = %c0 to %huge step %c1 {", memcpy("@in", "issue_token = true, "), "}")
    )
    (tmp_path / "dmalens.toml").write_text("max-steps = 1_000_000_000_000")
    ours, theirs = os.openpty()
    environment, shown = os.environ | {"TERM": "xterm"}, b""
    with subprocess.Popen([*COMMAND, "check", "long.mlir"], cwd=tmp_path, stderr=theirs, env=environment) as process:
        while b"long.mlir" not in shown and select.select([ours], [], [], 60)[0]:
            shown += os.read(ours, 200)
        process.kill()
    os.close(ours)
    os.close(theirs)
    assert b"Simulating @sequence in long.mlir" in shown
