"""`dmalens run`, on the stand-in for IRON."""

import json
import re
import shutil
import sys
import venv

import pytest

from support import ROOT, run
from support.iron import CORRECT, FILL, SHALLOW, SHORT, UNAWAITED, events, line_of, with_stand_in

UNJITTED = SHORT.replace("@iron.jit\n", "").replace("    copy(image, result)", "    module = copy(image, result)")


@pytest.fixture
def dmalens_run(tmp_path):
    def start(text, *options, arguments=()):
        if text is not None:
            with_stand_in(tmp_path, text)
        return run("run", *options, "design.py", *arguments, cwd=tmp_path)

    return start


def findings(done):
    return json.loads(done.stdout)


JSON = ("--dry", "--output-format", "json")


def test_the_readme_shows_real_output(tmp_path):
    with_stand_in(tmp_path)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    done = run("run", "--dry", "examples/short_fill.py", cwd=tmp_path, env={"PYTHONPATH": str(tmp_path)})
    assert "short_fill.py:24:9" in done.stdout
    assert done.stdout.rstrip() in (ROOT / "README.md").read_text()


def test_a_correct_design_goes_on_to_the_compiler_and_the_device(dmalens_run, tmp_path):
    text = CORRECT + "    import sys; print(__name__, sys.argv[1:])\n"
    done = dmalens_run(text, arguments=["--dry", "-m", "4"])
    assert (done.returncode, done.stdout) == (0, "__main__ ['--dry', '-m', '4']\n")
    assert done.stderr == "Checked 1 design: no findings. 1 design proved to complete.\n"
    assert events(tmp_path) == ["probed", "compiled", "ran"]


@pytest.mark.parametrize("is_cached", [False, True])
def test_an_error_stops_the_script_before_the_compiler(dmalens_run, tmp_path, is_cached):
    if is_cached:
        (tmp_path / "cached.xclbin").touch()
    caught = "    try:\n        copy(image, result)\n    except Exception:\n        pass\n    print('went on')"
    done = dmalens_run(SHORT.replace("    copy(image, result)", caught))
    assert (done.returncode, done.stdout, events(tmp_path)) == (1, "", ["probed"])
    assert "--> design.py:24:9" in done.stderr and "stopped before the compiler" in done.stderr


def test_a_warning_stops_it_only_if_strict(dmalens_run, tmp_path):
    assert (dmalens_run(UNAWAITED, "--strict").returncode, events(tmp_path)) == (1, ["probed"])
    assert (dmalens_run(UNAWAITED).returncode, events(tmp_path)[-1]) == (0, "ran")


def test_a_dry_run_compiles_nothing_and_takes_the_device_that_it_is_given(dmalens_run, tmp_path):
    done = dmalens_run(CORRECT, "--dry", "--device", "npu2_1col", "--save-ir", "saved.mlir")
    assert (done.returncode, events(tmp_path)) == (0, [])
    assert "device = 9" in (tmp_path / "saved.mlir").read_text() and "taken to be" not in done.stderr
    assert "taken to be npu2" in dmalens_run(CORRECT, "--dry").stderr


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("assert result.any()", "a check of its own failed"),
        ("raise SystemExit(3)", "a check of its own failed"),
        ("import subprocess; subprocess.run(['aiecc.py', 'a.mlir'])", "it starts the compiler"),
        ("import aie.utils; aie.utils._get_default_npu_runtime().run()", "it uses the device"),
    ],
)
def test_a_dry_run_ends_where_it_would_need_a_real_one(dmalens_run, tmp_path, statement, reason):
    text = f"{CORRECT}    {statement}\n"
    done = dmalens_run(text, "--dry")
    assert (done.returncode, events(tmp_path)) == (0, [])
    assert f"ended at design.py:{line_of(text, statement)}, where {reason}" in done.stderr


@pytest.mark.parametrize(
    ("text", "code", "marked", "words"),
    [
        (SHORT, "deadlock", FILL, "`feed.fill(image, ...)` sends 768 of the 1,024 words"),
        (
            CORRECT.replace("        target.release(1)\n", ""),
            "deadlock",
            "target.acquire(1)",
            "acquires `lines_out` and never",
        ),
        (SHALLOW, "deadlock", "ObjectFifo(LINE)", "`lines_in`"),
        (UNAWAITED, "unfinished-transfer", "collect.drain(result)", "while `collect.drain(result)` is still writing"),
        (
            CORRECT.replace("(256,)", "(65536,)"),
            "memory-exhausted",
            "ObjectFifo(LINE)",
            "`worker`",
        ),
    ],
)
def test_a_finding_stands_on_the_call_to_change_in_the_names_of_the_python(dmalens_run, text, code, marked, words):
    text = text.replace("        feed.fill", "        é = 'é'; feed.fill")
    finding = next(one for one in findings(dmalens_run(text, *JSON)) if one["code"] == code)
    at = finding["range"]
    assert (finding["path"], at["line"]) == ("design.py", line_of(text, marked))
    assert text.split("\n")[at["line"] - 1][at["column"] - 1 : at["end_column"] - 1] == marked
    assert words in finding["message"]
    assert not re.search("[%@]", " ".join(one["message"] for one in [finding, *finding["related"]]))


@pytest.mark.parametrize(
    ("before", "old", "new"),
    [
        (
            SHORT,
            "3, 256], strides=[0, 0, 256, 1], transfer_len=768",
            "4, 256], strides=[0, 0, 256, 1], transfer_len=1024",
        ),
        (UNAWAITED, "drain(result)", "drain(result, wait=True)"),
        (CORRECT.replace("wait=True", "wait=False"), "wait=False", "wait=True"),
        (
            UNAWAITED.replace("drain(result)", "drain(\n            result,  # all\n        )"),
            "# all\n",
            "# all\n            wait=True,\n",
        ),
        (SHALLOW, "depth=1", "depth=4"),
    ],
)
def test_a_fix_edits_the_literal_and_keeps_the_rest_of_the_file(dmalens_run, tmp_path, before, old, new):
    script = with_stand_in(tmp_path)
    saved, expected = (
        b"\xef\xbb\xbf" + one.replace("\n", "\r\n").encode() for one in (before, before.replace(old, new))
    )
    script.write_bytes(saved)
    assert new.split("\n")[-1].strip() in dmalens_run(None, "--diff", "--unsafe-fixes").stdout
    assert script.read_bytes() == saved
    done = dmalens_run(None, "--fix", "--unsafe-fixes")
    assert script.read_bytes() == expected
    assert (done.returncode, events(tmp_path)) == (0, []) and "Applied 1 fix." in done.stderr


def test_a_number_that_is_computed_is_left_to_the_user(dmalens_run):
    (finding,) = findings(dmalens_run(SHORT.replace("=768", "=3 * 256"), *JSON))
    assert finding["fixes"] == [] and finding["help"].endswith("by hand: make this transfer 1,024 elements long")


def test_a_fix_that_does_not_help_is_taken_back(dmalens_run, tmp_path):
    text = SHORT.replace("LINE =", "if 'len=' + '1024' in open(__file__).read():\n    raise SystemExit(1)\nLINE =", 1)
    done = dmalens_run(text, "--fix", "--unsafe-fixes")
    assert (done.returncode, (tmp_path / "design.py").read_text()) == (1, text)
    assert "taken back" in done.stderr


@pytest.mark.parametrize(
    "use", ["pass", "print(module)", "import aie.utils.compile as c; c.compile_mlir_module(module)"]
)
def test_a_design_without_the_jit_is_checked_once(dmalens_run, tmp_path, use):
    done = dmalens_run(f"{UNJITTED}    {use}\n", *JSON)
    assert [(one["code"], one["range"]["line"]) for one in findings(done)] == [("deadlock", line_of(UNJITTED, FILL))]
    done = dmalens_run(f"{UNJITTED}    {use}\n".replace(FILL, "feed.fill(image)"))
    assert "Checked 1 design: no findings" in done.stderr
    assert done.stdout.startswith("module {") == ("print" in use)


def test_text_that_is_handed_to_the_compiler_or_named_as_a_file_is_checked(dmalens_run, tmp_path):
    shutil.copy(ROOT / "examples/missing_token.mlir", tmp_path)
    head = "from pathlib import Path\nimport aie.iron, aie.utils.compile as c\nir = Path('missing_token.mlir')\n"
    assert findings(dmalens_run(head + "c.compile_mlir_module(ir.read_text())", *JSON))[0]["path"] == "<IR of design 1>"
    done = dmalens_run(head + "aie.iron.CompilableDesign(ir).compile()", *JSON)
    assert (findings(done)[0]["path"], events(tmp_path)) == ("missing_token.mlir", [])


def test_a_script_that_prints_its_ir_needs_no_iron_and_no_dmalens_in_its_interpreter(tmp_path):
    venv.create(tmp_path / "bare", symlinks=sys.platform != "win32")
    ir = (ROOT / "examples/missing_token.mlir").read_text()
    (tmp_path / "generate.py").write_text(
        f"print('hello')\nfor line in {ir!r}.splitlines(): print(line)\nprint('done')"
    )
    for script in (["generate.py"], ["-m", "generate"]):
        done = run("run", "--python", "bare/bin/python", "--output-format", "json", *script, cwd=tmp_path)
        assert (done.returncode, [one["code"] for one in findings(done)]) == (1, ["await-without-token"])


def test_a_module_that_is_printed_has_its_lines_unless_it_is_half_built(dmalens_run):
    text = """\
from aie.building import inside, new_module, op
with new_module() as module:
    with inside(op("aie.device", regions=1, device="8 : i32"), end="aie.end"):
        print(len(str(module)))
        op("aie.tile", gives="index", col="99 : i32", row="0 : i32")
    print(module)
"""
    assert [(one["code"], one["range"]["line"]) for one in findings(dmalens_run(text, *JSON))] == [
        ("tile-out-of-range", 5)
    ]


@pytest.mark.parametrize("after", ["        source.release(1)\n", "    copy(image, result)\n"])
def test_a_script_that_raises_shows_its_own_traceback_and_fails(tmp_path, after):
    import subprocess

    script = with_stand_in(tmp_path, CORRECT.replace(after, after + after.replace(after.strip(), "1 / 0")))
    own = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True).stderr
    command = [sys.executable, "-m", "dmalens", "run", "--dry", "design.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    frames = [re.findall(r'File "(?!.*/aie/)(.*)", line (\d+), in (.*)', text) for text in (own, done.stderr)]
    assert done.returncode == 2 and frames[0] == frames[1] != []
    assert "dmalens: design.py: the script raised ZeroDivisionError" in done.stderr


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("print('nothing')", [], "made no design and printed no IR"),
        ("raise SystemExit(7)", [], "exited with status 7"),
        ("import os; os.kill(os.getpid(), 9)", [], "killed by signal 9"),
        (None, [], "design.py: No such file"),
        (CORRECT, ["--python", "no/such/python"], "cannot run the interpreter"),
        (CORRECT, ["--save-ir", "design.py"], "must not replace Python"),
    ],
)
def test_what_keeps_it_from_checking_is_said(dmalens_run, text, options, words):
    done = dmalens_run(text, *options)
    assert done.returncode == 2 and words in done.stderr and "no findings" not in done.stderr


@pytest.mark.parametrize("hook", ["_generate_uncached", "resolve_program"])
def test_a_missing_hook_is_never_passed_in_silence(dmalens_run, tmp_path, hook):
    with_stand_in(tmp_path, CORRECT)
    for path in tmp_path.rglob("*.py"):
        path.write_text(path.read_text().replace(hook, "renamed"))
    done = dmalens_run(None, "--dry")
    assert (done.returncode, events(tmp_path)) == (2, []) and f".{hook}`, so its designs cannot" in done.stderr
    done = dmalens_run(None)
    assert done.returncode == 2 and hook in done.stderr


def test_a_hook_that_has_gone_with_its_module_is_named(dmalens_run, tmp_path):
    with_stand_in(tmp_path, CORRECT)
    for path in tmp_path.rglob("*.py"):
        path.write_text(path.read_text().replace("compile_mlir_module", "renamed"))
    assert "this IRON has no `compile_mlir_module`" in dmalens_run(None).stderr


def test_the_locations_and_names_that_late_iron_writes_are_used(dmalens_run):
    ir = """\
module {
  aie.device(npu2) {
    %0 = aie.tile(0, 0)
    %1 = aie.tile(0, 2)
    aie.objectfifo @of7(%0, {%1}, 2 : i32) : !aie.objectfifo<memref<4xi32>> loc("iron:weights"("design.py":1:11))
    aie.core(%1) {
      aie.objectfifo.release @of7(Produce, 1) loc("py:core"("design.py":2:4))
      aie.end
    }
  }
}"""
    (finding, *_) = findings(dmalens_run(f"fifos = [1, dict(a=1)]\nx = len('')\nprint({ir!r})", *JSON))
    assert finding["range"] == {"line": 2, "column": 5, "end_line": 2, "end_column": 12}
    assert "of `weights`" in finding["message"]


def test_comments_in_the_python_silence_and_are_judged(dmalens_run):
    assert findings(dmalens_run(SHORT.replace(FILL, f"{FILL}  # dmalens: ignore[deadlock]"), *JSON)) == []
    assert findings(dmalens_run(f"# dmalens: noqa: deadlock\n{SHORT}", *JSON)) == []
    assert findings(dmalens_run(SHORT, *JSON, "--per-file-ignores", "des*.py:deadlock")) == []
    text = CORRECT.replace("    worker =", "    # dmalens: ignore[deadlock, dedlock]\n    worker =")
    assert [one["code"] for one in findings(dmalens_run(text, *JSON))] == ["unused-suppression", "unknown-suppression"]


def test_a_baseline_lets_the_script_go_on(dmalens_run, tmp_path):
    assert (dmalens_run(SHORT, "--write-baseline", "known.json").returncode, events(tmp_path)) == (0, [])
    done = dmalens_run(f"\n\n{SHORT}", "--baseline", "known.json")
    assert (done.returncode, events(tmp_path)[-1]) == (0, "ran") and "1 finding accepted" in done.stderr


def test_designs_of_a_loop_share_a_finding_and_are_all_saved(dmalens_run, tmp_path):
    text = UNAWAITED + "    copy(image, result)\n"
    done = dmalens_run(text, *JSON, "--save-ir", "saved.mlir")
    assert len(findings(done)) == 1
    again = findings(run("check", "saved.mlir", "--output-format", "json", cwd=tmp_path))
    assert [one["origins"][0]["line"] for one in again] == [line_of(text, "collect.drain")] * 2
    assert findings(done)[0]["related"][-1]["range"] == again[0]["range"]


def test_the_report_and_the_pictures_speak_of_the_python(dmalens_run, tmp_path):
    done = dmalens_run(CORRECT, "--dry", "--sim", "--html", "run.html", "--kernel-cycles", "5000")
    assert "copy, @sequence: completed" in done.stdout and "The bottleneck is the core on `worker`" in done.stdout
    data = json.loads(re.search(r'id="data">(.*?)</script>', (tmp_path / "run.html").read_text())[1])
    assert data["source"] == CORRECT.rstrip("\n")
    assert {one["line"] for one in data["patterns"]} >= {
        line_of(CORRECT, "feed.fill"),
        line_of(CORRECT, "collect.drain"),
    }
    assert "lines_out" in json.dumps(data["subjects"]) and "@of1" not in json.dumps(data)


def test_the_settings_give_a_script_its_arguments(dmalens_run, tmp_path):
    (tmp_path / "dmalens.toml").write_text('script-args = { "design.py" = ["-n", "4"] }')
    assert dmalens_run(f"import sys; print(sys.argv[1:])\n{CORRECT}").stdout == "['-n', '4']\n"


def test_per_file_ignores_go_by_the_file_that_a_finding_is_in(dmalens_run, tmp_path):
    (tmp_path / "helper.py").write_text(SHORT)
    text = "import helper\nhelper.copy([1], [0])\n"
    assert [one["path"] for one in findings(dmalens_run(text, *JSON, "--per-file-ignores", "!helper.py:deadlock"))] == [
        "helper.py"
    ]
    assert findings(dmalens_run(text, *JSON, "--per-file-ignores", "helper.py:deadlock")) == []


def test_a_design_of_a_thread_that_outlives_the_script_is_checked(dmalens_run):
    late = "    import threading\n    threading.Thread(target=lambda: (threading.main_thread().join(), copy(image, result))).start()"
    assert [one["code"] for one in findings(dmalens_run(SHORT.replace("    copy(image, result)", late), *JSON))] == [
        "deadlock"
    ]


def test_a_script_that_will_not_stop_is_ended(dmalens_run):
    stubborn = "    try:\n        copy(image, result)\n    finally:\n        __import__('time').sleep(999)"
    assert dmalens_run(SHORT.replace("    copy(image, result)", stubborn), "--dry").returncode == 1


def test_other_output_around_printed_ir_is_no_error(dmalens_run):
    ir = (ROOT / "examples/copy.mlir").read_text()
    done = dmalens_run(
        f"import json\nprint({ir!r}); print('and now'); print({ir!r} * 2); print(json.dumps({{'a': 1}}, indent=1))",
        "--dry",
    )
    assert done.returncode == 0 and "Checked 3 designs: no findings" in done.stderr


def test_ctrl_c_leaves_the_script_time_to_clean_up(tmp_path):
    import os
    import signal

    from support import COMMAND
    from support.editors import process_group, until

    text = "import time\ntry:\n    open('began', 'w')\n    time.sleep(999)\nfinally:\n    time.sleep(0.5)\n    open('cleaned', 'w')\n"
    (tmp_path / "design.py").write_text(text)
    with process_group([*COMMAND, "run", "--python", sys.executable, "design.py"], cwd=tmp_path) as process:
        until((tmp_path / "began").exists, "the script")
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait() == 130 and (tmp_path / "cleaned").exists()


def test_watch_follows_the_modules_of_a_design_that_is_clean(tmp_path):
    import subprocess

    from support import COMMAND
    from support.editors import process_group

    with_stand_in(tmp_path, "import helper\nhelper.copy([1], [0])\n")
    (tmp_path / "helper.py").write_text(CORRECT)
    options = {"cwd": tmp_path, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with process_group([*COMMAND, "run", "--dry", "--watch", "design.py"], **options) as process:
        assert any("Watching" in line for line in process.stdout)
        (tmp_path / "helper.py").write_text(SHORT)
        assert any("helper.py:24:9" in line for line in process.stdout)
