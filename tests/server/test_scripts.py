"""The server runs a Python design only when a client tells it to."""

import asyncio
import os

import pytest
from lsprotocol import types

from support.editors import until
from support.iron import CORRECT, FILL, SHORT, events, line_of, with_stand_in
from support.lsp_editor import Editor


@pytest.fixture
def editor(tmp_path):
    script = with_stand_in(tmp_path)
    with Editor(tmp_path) as editor:
        editor.uri, editor.version = script.as_uri(), None
        yield editor


def test_findings_fixes_and_the_verdict_come_to_the_python(editor, tmp_path):
    editor.text = SHORT.replace(FILL, f"'😀'; {FILL}")
    (tmp_path / "design.py").write_text(editor.text)
    result = editor.command("dmalens.runScript", show="pictures")
    (found,) = editor.diagnostics()
    assert (found.code, editor.text_at(found.range), editor.verdict()) == ("deadlock", FILL, "deadlock")
    assert "lines_in" in result["html"] and events(tmp_path) == []
    (action,) = result["actions"]
    assert [edit["newText"] for edit in action["edit"]["changes"][editor.uri]] == ["4", "1024"]

    (tmp_path / "design.py").write_text(CORRECT)
    assert "completed" in editor.command("dmalens.runScript", show="report")["text"]
    assert editor.diagnostics() == [] and editor.verdict().startswith("completes")


def test_a_script_that_raises_is_not_called_clean(editor, tmp_path):
    text = CORRECT.replace("source.release(1)", "source.relese(1)")
    (tmp_path / "design.py").write_text(text)
    assert "Traceback" in editor.command("dmalens.runScript")["output"]
    (found,) = editor.diagnostics()
    assert (found.range.start.line + 1, editor.verdict()) == (line_of(text, "relese"), "not checked")
    assert "AttributeError" in found.message


def test_a_second_run_ends_a_script_that_does_not(editor, tmp_path):
    (tmp_path / "design.py").write_text("import os, time\nopen('pid', 'w').write(str(os.getpid()))\ntime.sleep(999)")
    first = editor.begin(types.WORKSPACE_EXECUTE_COMMAND, command="dmalens.runScript", arguments=[{"uri": editor.uri}])
    editor.take("dmalens/status")
    pid = int(
        until(
            lambda: (
                editor.wait(asyncio.sleep(0.01)) or ((tmp_path / "pid").exists() and (tmp_path / "pid").read_text())
            ),
            "the script",
        )
    )
    (tmp_path / "design.py").write_text(CORRECT)
    assert editor.command("dmalens.runScript")["verdict"].startswith("completes")
    assert first.exception() is not None
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


def test_per_file_ignores_severities_and_unused_comments_hold_in_the_editor(tmp_path):
    settings = '[severity]\ntile-out-of-range = "info"\n[per-file-ignores]\n"bad*" = ["tile-out-of-range"]'
    (tmp_path / "dmalens.toml").write_text(settings)
    text = "aie.device(npu2) {\n%a = aie.tile(99, 0)\n%b = aie.tile(0, 0) // dmalens: ignore[double-free]\n}"
    with Editor(tmp_path) as editor:
        found = [(one.code, one.severity) for one in editor.open(text).diagnostics()]
        assert found == [
            (code, types.DiagnosticSeverity.Information) for code in ("tile-out-of-range", "unused-suppression")
        ]
        assert [one.code for one in editor.open(text, "bad.mlir").diagnostics()] == ["unused-suppression"]
