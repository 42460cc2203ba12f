"""What a repository that already has findings needs: baselines, statistics, and ways to say what is meant."""

import json
import re

import pytest

from support import ROOT, check_findings, run, sequence, task

AWAIT = "aiex.dma_await_task(%t)"
STARTED = (task("%t"), "aiex.dma_start_task(%t)")
BROKEN = sequence(*STARTED, AWAIT)
TILES = "aie.device(npu2) {{\n{}\n}}\n"


def codes(*arguments, cwd):
    return [one["code"] for one in json.loads(run("check", "--output-format", "json", *arguments, cwd=cwd).stdout)]


@pytest.fixture
def tree(tmp_path):
    for name in ("a.mlir", "test/b.mlir", "test/deep/c.mlir"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(BROKEN)
    return tmp_path


def test_statistics(tree):
    (tree / "d.mlir").write_text(TILES.format("%a = aie.tile(99, 0)"))
    done = run("check", "--statistics", cwd=tree)
    rows = [line.split() for line in done.stdout.splitlines()]
    assert rows[1:] == [["3", "await-without-token", "error", "3", "3"], ["1", "tile-out-of-range", "error", "1", "0"]]
    assert done.returncode == 1
    listed = json.loads(run("check", "--statistics", "--output-format", "json", cwd=tree).stdout)
    assert [list(map(str, row.values())) for row in listed] == rows[1:]


def test_a_baseline_survives_moved_lines_new_names_and_another_folder(tree):
    assert run("check", "--write-baseline", "known.json", cwd=tree).returncode == 0
    assert json.loads((tree / "known.json").read_text())["version"] == 1
    (tree / "a.mlir").write_text(
        "\n\n" + BROKEN.replace("%t)", "%17) loc(#loc3)").replace("%t ", "%17 ") + '#loc3 = loc("x.py":1:2)\n'
    )
    done = run("check", "..", "--baseline", "../known.json", cwd=tree / "test")
    assert (done.returncode, done.stdout) == (0, "") and "3 findings accepted" in done.stderr


def test_a_baseline_reports_the_new_one_of_two_alike_and_counts_what_is_mended(tree):
    run("check", "--write-baseline", "known.json", cwd=tree)
    twice = sequence(
        task("%u", channel="%side, MM2S, 0"), "aiex.dma_start_task(%u)", "aiex.dma_await_task(%u)", *STARTED, AWAIT
    )
    (tree / "a.mlir").write_text(twice)
    (tree / "test/b.mlir").write_text("module {}")
    done = run("check", "--baseline", "known.json", "--output-format", "concise", cwd=tree)
    assert done.returncode == 1 and re.fullmatch(r"a\.mlir.*`%u`.*\n", done.stdout)
    assert "1 entry of the baseline no longer needed" in done.stderr
    run("check", "--baseline", "known.json", "--fix", cwd=tree)
    assert [(tree / name).read_text().count("issue_token") for name in ("a.mlir", "test/deep/c.mlir")] == [1, 0]


def test_a_baseline_does_not_accept_what_has_got_worse(tree):
    run("check", "a.mlir", "--severity", "await-without-token=info", "--write-baseline", "known.json", cwd=tree)
    assert codes("a.mlir", "--baseline", "known.json", cwd=tree) == ["await-without-token"]


def test_writing_a_baseline_keeps_the_files_that_were_not_checked(tree):
    for path in ("a.mlir", "test"):
        run("check", path, "--write-baseline", "known.json", cwd=tree)
    (tree / "test/b.mlir").unlink()
    run("check", "--select", "double-free", "--write-baseline", "known.json", cwd=tree)
    assert codes("--baseline", "known.json", cwd=tree) == []
    assert list(json.loads((tree / "known.json").read_text())["files"]) == ["a.mlir", "test/deep/c.mlir"]


def test_the_first_version_of_a_baseline_is_read(tree):
    entry = {"code": "await-without-token", "severity": "error", "text": AWAIT, "message": "in other words"}
    (tree / "known.json").write_text(json.dumps({"version": 1, "files": {"test/b.mlir": [entry]}}))
    assert codes("test/b.mlir", "--baseline", "known.json", cwd=tree) == []


@pytest.mark.parametrize("flag", ["--baseline", "--write-baseline"])
@pytest.mark.parametrize(
    ("text", "words"),
    [
        (BROKEN, "not a baseline"),
        ("[]", "not a baseline"),
        ('{"version": 1, "files": {"a": [{}]}}', "not a baseline"),
        ('{"version": 2}', "newer dmalens"),
    ],
)
def test_what_is_no_baseline_is_neither_read_nor_replaced(tree, flag, text, words):
    (tree / "other").write_text(text)
    done = run("check", flag, "other", cwd=tree)
    assert (done.returncode, (tree / "other").read_text()) == (2, text) and words in done.stderr


@pytest.mark.parametrize(
    ("pattern", "left"), [("test/*", 1), ("b.mlir", 2), ("**/deep/*.mlir", 2), ("test/**/*.mlir", 1), ("!test/**", 2)]
)
def test_per_file_ignores(tree, pattern, left):
    flags = ("--no-simulate", "--per-file-ignores", f"{pattern}:await-without-token")
    assert len(codes(*flags, cwd=tree)) == left
    (tree / "pyproject.toml").write_text(
        f'[tool.dmalens]\nsimulate = false\n[tool.dmalens.per-file-ignores]\n"{pattern}" = ["await-without-token"]'
    )
    assert len(codes("..", cwd=tree / "test")) == left
    assert len(codes("--per-file-ignores", "x:deadlock", cwd=tree)) == 3
    assert len(codes("--extend-per-file-ignores", "x:deadlock", cwd=tree)) == left


def test_a_severity_for_each_rule(tree):
    (tree / "dmalens.toml").write_text('[severity]\nawait-without-token = "warning"')
    done = run("check", "a.mlir", cwd=tree)
    assert done.returncode == 0 and done.stdout.startswith("warning[await-without-token]")
    assert run("check", "a.mlir", "--severity", "await-without-token=error", cwd=tree).returncode == 1
    assert "did you mean `warning`" in run("check", "--severity", "deadlock=warn", cwd=tree).stderr
    assert "did you mean `deadlock`" in run("check", "--severity", "dedlock=info", cwd=tree).stderr


@pytest.mark.parametrize(
    "comment", ["noqa", "noqa: await-without-token", "file-ignore[await-without-token]", "file-ignore"]
)
def test_a_comment_for_the_whole_file(comment):
    check_findings(f"{BROKEN}// dmalens: {comment}\n", simulate=False)


def test_suppressions_that_do_nothing_are_reported():
    check_findings("""
        // dmalens: noqa: double-free => info: unused-suppression "in this file"
        aie.device(npu2) {
          %a = aie.tile(99, 0) // dmalens: ignore[tile-out-of-range, deadlock]
          //                                                         ^^^^^^^^ info: unused-suppression
          %b = aie.tile(1, 0) // dmalens: ignore[tile-out-of-rang] => warning: unknown-suppression
          %c = aie.tile(2, 0) // => info: unused-suppression; dmalens: ignore
          %d = aie.tile(3, 0) // dmalens: ignore[tile-out-of-range, unused-suppression]
          %e = aie.tile(4, 0) // dmalens: ignore[merge-race] => info: unused-suppression
        }
    """)


def test_a_suppression_is_not_called_unused_if_its_rule_could_not_speak(tmp_path):
    text = (
        (ROOT / "examples/wait_before_fill.mlir")
        .read_text()
        .replace("await_task(%drain)", "await_task(%drain) // dmalens: ignore[deadlock]")
    )
    (tmp_path / "a.mlir").write_text(text)
    for options in ([], ["--no-simulate"], ["--ignore", "deadlock"]):
        assert codes(*options, cwd=tmp_path) == []
    (tmp_path / "a.mlir").write_text(text.replace("aie.tile(0, 0)", "aie.tile(0, "))
    assert "unused-suppression" not in codes(cwd=tmp_path)


def test_expected_accepts_a_finding_only_on_the_op_that_the_comment_points_at(tmp_path):
    ops = """\
%a = aie.tile(90, 0) // expected-error {{column}}
// expected-error@+1 {{column}}
%b = aie.tile(91, 0)
// expected-warning @below {{column}}
// expected-note@below {{here}}
%c = aie.tile(92, 0)
%d = aie.tile(93, 0)
// expected-error-re@above {{col{{.*}}}}
%e = aie.tile(94, 0) // expected-note {{here}}
%f = aie.tile(95, 0) {a = "expected-error {{x}}"}"""
    (tmp_path / "a.mlir").write_text(TILES.format(ops))
    done = run("check", "--expected", "--output-format", "concise", cwd=tmp_path)
    assert re.findall(r"a\.mlir:(\d+)", done.stdout) == ["10", "11"] and "4 findings accepted" in done.stderr
    assert len(codes(cwd=tmp_path)) == 6


def test_annotations_stand_on_the_python_line(tmp_path):
    (tmp_path / "build").mkdir()
    (tmp_path / "design.py").write_text("\n" * 20)
    text = BROKEN.replace(AWAIT, f'{AWAIT} loc("{tmp_path}/design.py":12:4)')
    prints = []
    for saved in (text, "\n" + text.replace("%t", "%7")):
        (tmp_path / "build/a.mlir").write_text(saved)
        log = json.loads(run("check", "--output-format", "sarif", cwd=tmp_path).stdout)["runs"][0]
        prints.append(log["results"][0]["partialFingerprints"])
    assert prints[0] == prints[1] and all(rule["help"]["text"] for rule in log["tool"]["driver"]["rules"])
    place = log["results"][0]["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == ("design.py", 12)
    assert log["results"][0]["relatedLocations"][-1]["physicalLocation"]["artifactLocation"]["uri"] == "build/a.mlir"
    said = run("check", "--output-format", "github", cwd=tmp_path).stdout
    assert said.startswith("::error file=design.py,line=12,") and "build/a.mlir:22: in the generated IR" in said


def test_two_findings_alike_have_two_fingerprints():
    log = json.loads(run("check", "-", "--output-format", "sarif", stdin=f"{BROKEN}// -----\n{BROKEN}").stdout)
    assert len({str(one["partialFingerprints"]) for one in log["runs"][0]["results"]}) == 2


@pytest.mark.parametrize("text", ["", "\n \n"])
def test_empty_standard_input_fails_unless_it_is_a_buffer(text):
    done = run("check", "-", stdin=text)
    assert done.returncode == 2 and "standard input is empty" in done.stderr and "no findings" not in done.stderr
    assert run("check", "-", "--stdin-filename", "new.mlir", stdin=text).returncode == 0


def test_a_folder_with_nothing_to_check_gets_a_warning(tree):
    (tree / "empty").mkdir()
    (tree / "dmalens.toml").write_text('exclude = ["deep"]')
    said = run("check", "empty", "test/deep", "a.mlir", cwd=tree).stderr
    assert "warning: no .mlir files in empty" in said and "nothing to check in test/deep" in said


def test_python_is_sent_to_run():
    done = run("check", "examples/short_fill.py", cwd=ROOT)
    assert done.returncode == 2 and "dmalens run --dry examples/short_fill.py" in done.stderr


def test_each_hook_for_pre_commit_is_a_command_that_works(tmp_path):
    (tmp_path / "a.mlir").write_text((ROOT / "examples/copy.mlir").read_text())
    (tmp_path / "a.py").write_text("print(open('a.mlir').read())")
    entries = re.findall(r"entry: dmalens (.*)", (ROOT / ".pre-commit-hooks.yaml").read_text())
    done = [run(*entry.split(), "a.py" if "run" in entry else "a.mlir", cwd=tmp_path) for entry in entries]
    assert [one.returncode for one in done] == [0, 0, 0]
