"""The language server, end to end: findings, fixes, commands and settings."""

import ast
import json
from pathlib import Path

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.uris import to_fs_path

import dmalens
from support import ROOT, memcpy, run, sequence, task
from support.lsp_editor import CODECS, LITERALS, MODERN, PUBLISH, Editor
from support.timed import pipeline

START = "aiex.dma_start_task(%t)"
AWAIT = '"vector.😀"() : () -> () aiex.dma_await_task(%t)'
BAD = sequence(task("%t"), START, AWAIT)
GOOD = sequence(task("%t", "{issue_token = true}"), START, AWAIT)
HANGING = (ROOT / "examples/wait_before_fill.mlir").read_text()
LONG_REPEAT = (ROOT / "examples/long_repeat.mlir").read_text()
ENDLESS = sequence("scf.for %i = %c0 to %huge step %c1 {", memcpy("@in", "issue_token = true, "), "}")
NO_STEP_LIMIT = "max-steps = 1_000_000_000_000"
CONFIGURE = types.WORKSPACE_DID_CHANGE_CONFIGURATION


@pytest.fixture(scope="module")
def editor(tmp_path_factory):
    with Editor(tmp_path_factory.mktemp("workspace")) as editor:
        yield editor


def codes(diagnostics):
    return [found.code for found in diagnostics]


def in_folder(editor, name, settings):
    (editor.folder / name).mkdir()
    (editor.folder / name / "dmalens.toml").write_text(settings)
    return f"{name}/a.mlir"


@pytest.mark.parametrize("encoding", CODECS)
def test_see_a_fault_apply_its_fix_and_edit_on(tmp_path, encoding):
    with Editor(tmp_path, encoding=encoding) as editor:
        (found,) = editor.open(BAD).diagnostics()
        assert (found.code, found.severity, found.source) == ("await-without-token", 1, "dmalens")
        assert found.range == editor.range_of("aiex.dma_await_task(%t)")
        assert editor.text_at(found.related_information[0].location.range) == "aiex.dma_configure_task(%shim, MM2S, 0)"
        page = Path(to_fs_path(found.code_description.href))
        assert page.read_text() == run("rule", found.code).stdout

        fix, _ = editor.actions(found.range, ["quickfix"])
        assert (fix.kind, fix.is_preferred) == (types.CodeActionKind.QuickFix, True)
        assert editor.apply(fix.edit).diagnostics() == []
        assert editor.text == GOOD

        (found,) = editor.edit(editor.range_of("%t", after="😀"), "%typo").diagnostics()
        assert (found.code, found.range) == ("undefined-value", editor.range_of("%typo"))
        assert editor.replace(GOOD).diagnostics() == []
    assert not page.exists()


def test_only_real_line_breaks_count(editor):
    editor.open(f"// a\fb\u2028c\n{GOOD}").diagnostics()
    (found,) = editor.edit(editor.range_of("issue_token = true"), "").diagnostics()
    assert found.range == editor.range_of("aiex.dma_await_task(%t)")


def test_closing_clears_the_findings(editor):
    assert len(editor.open(BAD).diagnostics()) == 1
    uri = editor.uri
    editor.close()
    assert editor.diagnostics(uri) == []
    assert editor.at_cursor("hover", textDocument={"uri": uri}) is None


def test_ignoring_a_finding_writes_one_comment_for_all_its_codes(editor):
    text = sequence(task("%t"), "aiex.dma_start_task(%t) {repeat_count = 600 : i32}", "aiex.dma_await_task(%t)")
    text = text.replace("}\n    aiex.dma_await", "} aiex.dma_await").replace("\n", "\r\n")
    found = editor.open(text).diagnostics()
    assert codes(found) == ["long-repeat", "await-without-token"]
    while found:
        (ignore,) = [one for one in editor.actions(found[0].range) if f"Ignore `{found[0].code}`" in one.title]
        found = editor.apply(ignore.edit).diagnostics()
    assert "}\r\n    // dmalens: ignore[long-repeat, await-without-token]\r\n    aiex.dma_start_task" in editor.text


def test_fix_all_makes_the_edits_of_the_command_and_no_larger(editor):
    editor.open(BAD.replace(START, f"{START} {{repeat_count = 300 : i32}}")).diagnostics()
    expected = run("check", "--fix", "-", stdin=editor.text).stdout
    (action,) = editor.actions(editor.everything(), ["source.fixAll"])
    edits = editor.resolve(action).edit.changes[editor.uri]
    assert sum(len(editor.text_at(edit.range)) for edit in edits) < 80
    assert editor.apply(edits).text == expected != BAD
    assert editor.actions(editor.everything(), ["source.fixAll"]) == []


def test_an_action_for_an_older_text_is_not_resolved(editor):
    (action,) = editor.open(BAD).actions(only=["source"])
    editor.replace("\n" + BAD)
    with pytest.raises(JsonRpcException, match="changed meanwhile"):
        editor.resolve(action)


def test_the_simulator_follows_the_quick_findings_and_its_fix_applies(editor):
    assert editor.open(HANGING).diagnostics() == []
    (found,) = editor.diagnostics()
    assert (found.code, found.range) == ("deadlock", editor.range_of("aiex.dma_await_task(%drain)"))
    assert found.related_information[0].location.range == editor.range_of("aiex.dma_start_task(%fill)")
    assert editor.verdict() == "deadlock"
    assert [lens.command.title for lens in editor.ask("textDocument/codeLens")] == ["deadlock · show pictures"]

    assert editor.apply(editor.actions(found.range)[0].edit).diagnostics() == []
    assert dmalens.check(editor.text) == []
    cycles = json.loads(run("sim", "-", "--output-format", "json", stdin=editor.text).stdout)["runs"][0]["cycles"]
    assert editor.verdict() == f"completes in about {cycles:,} cycles"
    (lens,) = editor.ask("textDocument/codeLens")
    assert editor.text_at(lens.range) == "aie.runtime_sequence"
    assert lens.command.command == "dmalens.showPictures"
    assert lens.command.title == f"completes in about {cycles:,} cycles · show pictures"
    assert list(lens.command.arguments) == [{"uri": editor.uri, "entry": "run"}]


def test_the_simulators_findings_move_with_the_text_until_it_has_run_again(editor):
    editor.open(HANGING).verdict()
    editor.diagnostics(), editor.diagnostics()
    (found,) = editor.replace(f"// A new line.\n{HANGING}").diagnostics()
    assert (found.code, found.range) == ("deadlock", editor.range_of("aiex.dma_await_task(%drain)"))
    assert editor.verdict() == "deadlock"

    # A half-typed op stops the simulator, and the finding stays, without the fix that was proven on other text.
    at = editor.range_of("%shim").start
    assert codes(editor.edit(types.Range(at, at), "%new = aie.tile(1,\n").diagnostics()) == ["syntax-error", "deadlock"]
    assert editor.verdict() == "2 errors"
    wait = editor.range_of("aiex.dma_await_task(%drain)")
    assert [action.title for action in editor.actions(wait, ["quickfix"])] == ["Ignore `deadlock` for this op"]
    assert "deadlock" not in codes(editor.edit(wait, "").diagnostics())


def test_an_endless_simulation_holds_up_nothing_and_the_next_edit_cancels_it(editor):
    editor.open(ENDLESS.replace("  }\n}", "  }\n}\n// -----\n" + BAD), in_folder(editor, "endless", NO_STEP_LIMIT))
    editor.diagnostics()
    command = editor.begin(
        "workspace/executeCommand", "endless", command="dmalens.simulate", arguments=[{"uri": editor.uri}]
    )
    token = editor.take(types.PROGRESS, lambda progress: progress.value["kind"] == "begin").token
    assert "A core tile" in editor.hover("%core", after="@feed")
    assert editor.resolve(editor.actions(only=["source.fixAll"])[0]).edit.changes[editor.uri]
    assert not command.done()

    editor.tell(types.CANCEL_REQUEST, id="endless")
    with pytest.raises(JsonRpcException, match="cancel"):
        editor.wait(command)
    editor.take(types.PROGRESS, lambda progress: (progress.token, progress.value["kind"]) == (token, "end"))

    command = editor.begin("workspace/executeCommand", command="dmalens.simulate", arguments=[{"uri": editor.uri}])
    token = editor.take(types.PROGRESS, lambda progress: progress.value["kind"] == "begin").token
    editor.tell(types.WINDOW_WORK_DONE_PROGRESS_CANCEL, token=token)
    with pytest.raises(JsonRpcException, match="cancel"):
        editor.wait(command)

    assert editor.replace(HANGING).diagnostics() == []
    assert codes(editor.diagnostics()) == ["deadlock"]
    assert editor.command("dmalens.simulate")["runs"][0]["status"] == "deadlock"


def test_the_simulate_command_gives_what_sim_prints(editor):
    answer = editor.open(HANGING, "hang.mlir").command("dmalens.simulate", entry="run")
    flags = ("sim", "-", "--stdin-filename", "hang.mlir")
    assert answer["text"] + "\n" == run(*flags, stdin=HANGING).stdout
    assert answer["runs"] == json.loads(run(*flags, "--output-format", "json", stdin=HANGING).stdout)["runs"]
    with pytest.raises(JsonRpcException, match="unknown entry `runs`; did you mean `run`"):
        editor.command("dmalens.simulate", entry="runs")
    with pytest.raises(JsonRpcException, match="nothing to simulate"):
        editor.open("").command("dmalens.simulate")


def test_the_picture_commands(editor):
    editor.open(HANGING).move_to("aie.dma_bd")
    position = {"line": editor.cursor.line, "character": 0}
    assert "deadlock" in editor.command("dmalens.pictures", entry="run", position=position)["html"]
    assert editor.command("dmalens.pattern", position=position)["line"] == editor.cursor.line + 1
    assert editor.command("dmalens.pattern", position={"line": 0, "character": 0}) is None


def test_the_settings_file_is_shared_with_the_command(editor):
    name = in_folder(editor, "quiet", 'ignore = ["await-without-token"]')
    assert editor.open(BAD, name).diagnostics() == []
    (editor.folder / "quiet/dmalens.toml").write_text("toolchain = 3")
    editor.tell(types.TEXT_DOCUMENT_DID_SAVE)
    assert len(editor.diagnostics()) == 1
    assert "`toolchain` must be a string" in editor.take(types.WINDOW_SHOW_MESSAGE).message


def test_the_editors_settings_apply_live_however_they_come(tmp_path):
    refreshes = {"refreshSupport": True}
    abilities = {"workspace": {"configuration": True, "inlayHint": refreshes, "codeLens": refreshes}}
    options = {"ignore": ["long-repeat"], "simulate": False}
    with Editor(
        tmp_path, abilities, options=options, configuration={"inlayHints": {"bdId": False}, "select": []}
    ) as editor:
        editor.take(types.WORKSPACE_INLAY_HINT_REFRESH)
        assert editor.open(LONG_REPEAT).diagnostics() == []
        assert editor.hints()["aie.dma_bd(%row : memref<256xi32> len = 256)"] == ["1 KiB"]
        assert len(editor.ask("textDocument/codeLens")) == 1

        editor.configuration = {"select": ["long-repeat"], "ignore": ["deadlock"], "codeLens": False, "path": "x"}
        editor.tell(CONFIGURE, settings=None)
        assert [(found.code, found.severity) for found in editor.diagnostics()] == [("long-repeat", 3)]
        assert editor.hints()["aie.dma_bd(%row : memref<256xi32> len = 256)"] == ["1 KiB", "BD 0"]
        assert not editor.ask("textDocument/codeLens")

        section = {"toolchain": "legacy", "ignore": ["deadlock"], "maxPushes": "many", "inlayHints": False}
        editor.tell(CONFIGURE, settings={"dmalens": section})
        assert editor.diagnostics()[0].severity == 1
        assert "`max-pushes` must be a whole number" in editor.take(types.WINDOW_SHOW_MESSAGE).message
        assert editor.hints() == {}


def test_a_client_that_pulls_is_told_when_the_simulator_has_more(tmp_path):
    abilities = {"textDocument": {"diagnostic": {}}, "workspace": {"diagnostics": {"refreshSupport": True}}}
    with Editor(tmp_path, abilities) as editor:
        assert editor.capabilities.diagnostic_provider
        assert codes(editor.open(BAD).ask("textDocument/diagnostic").items) == ["await-without-token"]
        editor.replace(HANGING).take(types.WORKSPACE_DIAGNOSTIC_REFRESH)
        assert codes(editor.ask("textDocument/diagnostic").items) == ["deadlock"]
        assert editor.heard[PUBLISH] == []


def test_a_plain_client_is_pushed_to_and_gets_whole_answers(tmp_path):
    with Editor(tmp_path, {"textDocument": {"diagnostic": {}, "codeAction": LITERALS}}) as editor:
        assert editor.capabilities.diagnostic_provider is None
        assert len(editor.open(BAD).diagnostics()) == 1
        assert editor.apply(editor.actions(only=["source.fixAll"])[0].edit).text == GOOD
        symbols = {symbol.name: symbol.container_name for symbol in editor.ask("textDocument/documentSymbol")}
        assert symbols["%t"] == "@sequence"
        items = editor.open(sequence("aiex.dma_fr‸")).at_cursor("completion").items
        assert "aiex.dma_free_task(%task)" in [item.text_edit.new_text for item in items]


GENERATED = (
    BAD.replace("aiex.dma_await_task(%t)", "aiex.dma_await_task(%t) loc(#loc2)")
    + '#loc = loc("design.py":2:4)\n#loc1 = loc("elsewhere.py":7:0)\n#loc2 = loc(callsite("drain"(#loc) at #loc1))\n'
)


def test_a_finding_and_a_location_lead_to_the_source_line(editor):
    (editor.folder / "design.py").write_text("def drain():\n    dma_await_task(t)\n")
    (found,) = editor.open(GENERATED, "build/aie.mlir").diagnostics()
    _, source, caller = found.related_information
    assert (source.message, source.location.uri) == (
        "generated from here (`drain`)",
        (editor.folder / "design.py").as_uri(),
    )
    assert source.location.range.start == types.Position(1, 4)
    assert (caller.message, caller.location.uri) == ("called from elsewhere.py:7", editor.uri)
    assert list(editor.move_to("loc(#loc2)").at_cursor("definition")) == [source.location]
    assert "Generated from `design.py:2` (`drain`)" in editor.hover("aiex.dma_await_task")


def test_a_watched_folder_is_checked_whenever_a_build_writes_it(tmp_path):
    (tmp_path / "dmalens.toml").write_text('watch = ["build"]\nexclude = ["build", "*.prj"]')
    (tmp_path / "design.py").write_text("def drain():\n    dma_await_task(t)\n")
    built, source = tmp_path / "build/aie.mlir", (tmp_path / "design.py").as_uri()
    with Editor(tmp_path, MODERN) as editor:
        (tmp_path / "build/aie.prj").mkdir(parents=True)
        (tmp_path / "build/aie.prj/a.mlir").write_text(BAD)
        built.write_text(GENERATED)
        assert codes(editor.diagnostics(built.as_uri())) == ["await-without-token"]
        (found,) = editor.diagnostics(source)
        assert (found.range.start.line, found.related_information[0].location.uri) == (1, built.as_uri())

        assert editor.open(GOOD, "build/aie.mlir").diagnostics() == []
        editor.close()
        assert editor.diagnostics(built.as_uri()) == []
        assert codes(editor.diagnostics(built.as_uri())) == ["await-without-token"]

        built.write_text(HANGING)
        assert editor.diagnostics(source) == editor.diagnostics(built.as_uri()) == []
        assert codes(editor.diagnostics(built.as_uri())) == ["deadlock"]
        built.unlink()
        assert editor.diagnostics(built.as_uri()) == []
        assert editor.heard[PUBLISH] == []


NEST = """\
func.func @f(%a: memref<64xf32>, %b: memref<64xf32>) {
  // Kept.
  affine.for %i = 0 to 64 {
    %x = affine.load %a[%i] : memref<64xf32>
    affine.store %x, %b[%i] : memref<64xf32>
  }
  return
}
"""
TWO_NESTS = NEST + NEST.replace("@f", "@g")


def refactoring(editor, words):
    (action,) = [one for one in editor.actions(only=["refactor"]) if words in one.title]
    return action


def test_a_pass_is_a_refactoring_of_the_op_at_the_cursor(editor):
    action = refactoring(editor.open(TWO_NESTS).move_to("affine.store"), "Generate transfers")
    assert (action.kind, action.edit) == (types.CodeActionKind.RefactorRewrite, None)
    edits = editor.resolve(action).edit.changes[editor.uri]
    assert all("Kept" not in editor.text_at(edit.range) for edit in edits)
    assert editor.apply(edits).text == run("opt", "-", "--pass", "generate-dma", stdin=NEST).stdout + NEST.replace(
        "@f", "@g"
    )


def test_tuning_is_a_refactoring_of_a_fifo_and_its_hover_says_what_one_more_object_brings(editor):
    costs = "// dmalens: kernel-cycles[400]\n"
    assert editor.open(costs + pipeline(1000, 1)).verdict() == "completes in about 683,434 cycles"
    while "being simulated" in (hover := editor.hover("@in")):
        pass
    assert "- On (0, 2): one more object would gain no time, and cost 1,024 bytes. Along with other fifos, it" in hover
    action = refactoring(editor.move_to("aie.objectfifo"), "Tune the depths")
    assert editor.apply(editor.resolve(action).edit.changes[editor.uri]).text == costs + pipeline(1000, 2)
    assert "cycles in place of 683,434 (-39.8%)" in editor.take(types.WINDOW_SHOW_MESSAGE).message


def test_a_pass_that_refuses_says_why(editor):
    action = refactoring(editor.open(NEST.replace("%x, %b", "%typo, %b")).move_to("affine.for"), "Generate transfers")
    assert editor.resolve(action).edit is None
    message = editor.take(types.WINDOW_SHOW_MESSAGE, lambda shown: "refused" in shown.message).message
    assert "`generate-dma` refused: line 5: " in message
    assert "`%typo` is not defined" in message


def test_a_client_that_cannot_resolve_gets_a_refactoring_through_a_command(tmp_path):
    with Editor(tmp_path, {"workspace": {"applyEdit": True}, "textDocument": {"codeAction": LITERALS}}) as editor:
        action = refactoring(editor.open(NEST).move_to("affine.for"), "Generate transfers")
        # lsprotocol takes an action that has a command for a command, and makes a string of the real one.
        editor.ask(types.WORKSPACE_EXECUTE_COMMAND, **ast.literal_eval(action.command))
        assert "affine.dma_start" in editor.apply(editor.take(types.WORKSPACE_APPLY_EDIT).edit).text


def test_each_function_and_circuit_has_its_own_verdict(editor):
    circuit = "handshake.func @c(%a: i32) -> i32 {\n  %b = buffer [1] seq %a : i32\n  return %b : i32\n}\n"
    editor.open(f"{NEST}{NEST.replace('@f', '@g').replace('%x, %b', '%typo, %b')}// -----\n{circuit}").verdict()
    titles = [lens.command.title.partition(" · ")[0] for lens in editor.ask("textDocument/codeLens")]
    assert (titles[:2], titles[2].split()[0]) == (["not checked: the file has an error", "1 error"], "completes")
    assert "Leads to `buffer` on line 19" in editor.hover("%a", after="@c")
