"""A verdict is true or says why there is none, and an answer is in a form that its client can show."""

import os
import signal
from pathlib import Path

import pytest
from lsprotocol import types

from server.test_server import ENDLESS, NO_STEP_LIMIT
from support import ROOT
from support.designs import acquire, copier, core, design, fifo, release, times, transfer, wait
from support.editors import until
from support.lsp_editor import CURSOR, Editor
from support.pictures import LATE_OVERRUN

COPY = (ROOT / "examples/copy.mlir").read_text()
HANG = (ROOT / "examples/wait_before_fill.mlir").read_text()
TOKEN = (ROOT / "examples/missing_token.mlir").read_text()
# The first core gives nothing until it has seen four objects, which the second has no room to keep.
_TAKE, _GIVE = (
    [acquire("in", "Consume"), release("in", "Consume")],
    [acquire("on", "Produce"), release("on", "Produce")],
)
_BOTH = [
    acquire("on", "Consume"),
    *_TAKE,
    acquire("out", "Produce"),
    release("out", "Produce"),
    release("on", "Consume"),
]
_FIFOS = [fifo("in", "shim", "a", "far", depth="[2, 2, 1]"), fifo("on", "a", "far"), fifo("out", "far", "shim")]
_CORES = [core("a", times(4, *_TAKE), times(4, *_GIVE).replace("%n", "%m")), core("far", *_BOTH)]
SKIP = design([*_FIFOS, *_CORES], transfer("fill", "in", 1024), transfer("drain", "out", 1024), wait())


@pytest.fixture
def editor(tmp_path):
    with Editor(tmp_path) as editor:
        yield editor


def status(editor):
    said = editor.take("dmalens/status", lambda status: (status.uri, status.state) == (editor.uri, "idle"))
    return said.verdict, said.level


def lenses(editor):
    return [lens.command.title.partition(" · ")[0] for lens in editor.ask("textDocument/codeLens")]


def test_only_a_design_that_was_run_to_its_end_is_clear(editor, tmp_path):
    assert status(editor.open(COPY))[1] == "clear"
    ignored = HANG.replace("await_task(%drain)", "await_task(%drain) // dmalens: ignore[deadlock]")
    assert status(editor.open(ignored)) == ("deadlock, not reported", "warning")
    status(editor.open(HANG.rstrip().removesuffix("}")))
    assert lenses(editor) == ["not checked: the file has an error"]
    (tmp_path / "dmalens.toml").write_text("simulate = false")
    assert status(editor.open(HANG)) == ("not simulated: `simulate` is off", "unknown")
    assert lenses(editor) == ["not simulated: `simulate` is off"]
    assert status(editor.open("func.func @f() {\nreturn\n}")) == ("no problems", "clear")


def test_a_lens_does_not_keep_the_verdict_of_an_earlier_text(editor, tmp_path):
    (tmp_path / "dmalens.toml").write_text(NO_STEP_LIMIT)
    status(editor.open(COPY))
    editor.replace(ENDLESS)
    assert lenses(editor) == ["simulating"]


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="needs Linux")
def test_a_killed_worker_is_no_all_clear(editor, tmp_path):
    from cli.test_safety import children

    (tmp_path / "dmalens.toml").write_text(NO_STEP_LIMIT)
    editor.open(ENDLESS).take("dmalens/status", lambda status: status.state == "simulating")

    def workers():
        return [
            pid
            for pid in children(editor.client._server.pid)
            if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()
        ]

    os.kill(until(workers, "the worker")[0], signal.SIGKILL)
    assert status(editor) == ("not simulated: the simulator failed", "unknown")
    assert lenses(editor) == ["not simulated: the simulator failed"]


def test_fixing_all_waits_for_the_fix_that_only_a_run_finds(editor):
    editor.open(SKIP)
    assert [action.kind for action in editor.actions(only=["source.fixAll"])] == ["source.fixAll.dmalens"]


def test_format_says_why_it_does_nothing(editor):
    editor.open(COPY.rstrip().removesuffix("}"))
    assert not editor.ask("textDocument/formatting", options={"tabSize": 2, "insertSpaces": True})
    assert editor.take(types.WINDOW_SHOW_MESSAGE).message.endswith("so the file is not formatted")


@pytest.mark.parametrize("is_in_file", [False, True])
def test_one_wrong_code_leaves_the_rest_of_its_list_in_force(tmp_path, is_in_file):
    wanted = ["no-such-rule", "await-without-token", "deadlock"]
    (tmp_path / "dmalens.toml").write_text(f"ignore = {wanted}" * is_in_file)
    with Editor(tmp_path, options=None if is_in_file else {"ignore": wanted}) as editor:
        assert editor.open(TOKEN).diagnostics() == []
        assert "no-such-rule" in editor.take(types.WINDOW_SHOW_MESSAGE).message


def test_a_hover_has_the_finding_first_and_keeps_a_name_as_text(editor):
    said = editor.open(TOKEN).hover("aiex.dma_await_task")
    assert said.index("**await-without-token**") < said.index("**`aiex.dma_await_task`**")
    said = editor.open(COPY.replace("@in", '@"a` ![i](x.png) <img> \\0A# b"')).hover("aie.objectfifo")
    assert r"!\[i\](x.png) \<img\>" in said and "\n#" not in said


def test_the_outline_the_hover_and_the_tiles_have_the_same_numbers(editor):
    editor.open(
        design(
            [fifo("in", "shim", "a", depth="7 : i32"), fifo("out", "a", "shim"), copier("a", "in", "out")],
            transfer("fill", "in", 256),
            transfer("drain", "out", 256),
            wait(),
        )
    )
    pending, details = list(editor.ask("textDocument/documentSymbol")), {}
    for symbol in pending:
        details[symbol.name] = symbol.detail
        pending += symbol.children
    assert details["@in"] == "objects of 1 KiB, depth 2" and ": 2 (2 KiB), not the declared 7" in editor.hover("@in")
    used = "2 of 16 buffer descriptors (14 free)"
    assert f"{used}: the sequence" in editor.hover("%shim") and used in editor.command("dmalens.pictures")["html"]


def test_one_cycle_is_not_plural(editor):
    assert (
        status(editor.open("handshake.func @f(%a: i32) -> i32 {\nreturn %a : i32\n}"))[0]
        == "completes in about 1 cycle"
    )


def test_completion_puts_the_own_fifos_of_a_core_first_and_help_gives_units(editor):
    fifos = [fifo("far", "shim", "b"), fifo("in", "shim", "a"), fifo("out", "a", "shim")]
    editor.open(design([*fifos, copier("a", "in", "out")]).replace("release @in", f"release @{CURSOR}"))
    assert [item.label for item in editor.at_cursor("completion").items] == ["@in", "@out", "@far"]
    editor.open(COPY.replace("len = ", f"len = {CURSOR}", 1))
    helped = editor.at_cursor("signatureHelp")
    assert (
        helped.signatures[helped.active_signature]
        .parameters[helped.active_parameter]
        .documentation.endswith("in elements")
    )


def test_a_client_with_no_capabilities_gets_what_it_can_show(tmp_path):
    with Editor(tmp_path, {"workspace": {"applyEdit": True}}) as editor:
        editor.open(TOKEN.replace("len = ", f"len = {CURSOR}", 1))
        helped = editor.at_cursor("signatureHelp").signatures[0]
        assert helped.parameters and all(
            isinstance(one.label, str) and one.label in helped.label for one in helped.parameters
        )
        hover = editor.ask("textDocument/hover", position=editor.range_of("aiex.dma_await_task").start).contents
        assert hover.kind == "plaintext" and "**" not in hover.value and "await-without-token: " in hover.value
        assert max(symbol.kind for symbol in editor.ask("textDocument/documentSymbol")) <= 18
        offered = editor.actions(editor.range_of("aiex.dma_await_task"))
        assert all(isinstance(one, types.Command) for one in offered)
        editor.ask(types.WORKSPACE_EXECUTE_COMMAND, command=offered[0].command, arguments=offered[0].arguments)
        editor.apply(editor.take(types.WORKSPACE_APPLY_EDIT).edit.changes[editor.uri])
        assert "issue_token = true" in editor.text


LONE_WAIT = """\
func.func @main() {
  %c0 = arith.constant 0 : index
  %tags = memref.alloc() : memref<2xi32>
  memref.dma_wait %tags[%c0], %c0 : memref<2xi32>
  return
}
"""


@pytest.mark.parametrize("text", [LONE_WAIT, LATE_OVERRUN])
def test_a_function_whose_error_is_silenced_is_not_clear(editor, text):
    assert status(editor.open(f"// dmalens: noqa\n{text}")) == ("an error, not reported", "warning")
    assert lenses(editor) == ["an error, not reported"]


def test_a_design_inside_an_unknown_op_is_not_clear(editor):
    said = "not checked: it is inside an unknown op"
    assert status(editor.open(HANG.replace("aie.device", "other.device"))) == (said, "unknown")
    assert lenses(editor) == [said]


def test_the_beginning_of_a_name_is_half_typed(editor):
    wait = "aiex.dma_await_task"
    editor.open(COPY.replace(wait, f"aiex.dma_sta\n{wait}", 1))
    assert editor.command("dmalens.pictures")["isHalfTyped"]


def test_one_wrong_code_leaves_the_rest_for_its_files_in_force(tmp_path):
    with Editor(tmp_path, options={"perFileIgnores": {"*.mlir": ["nope", "deadlock"]}}) as editor:
        assert status(editor.open(HANG))[0].endswith("not reported")
