"""Whatever takes long happens in a worker, and neither holds up nor flickers in the editor."""

import sys
from pathlib import Path

import pytest
from lsprotocol import types

import dmalens
from server.test_faults import wire  # noqa: F401
from server.test_server import ENDLESS, HANGING, NO_STEP_LIMIT, codes
from support import OF_SKETCHES, check, quick_check
from support.designs import copier, design, fifo, transfer, wait
from support.lsp_editor import PUBLISH, Editor
from support.transfer_programs import function

COPY = [fifo("in", "shim", "a"), fifo("out", "a", "shim"), copier("a", "in", "out")]
# Only a run shows that each fill has left its queue by the time that its result is there.
ROUNDS = [
    op
    for at in range(8)
    for op in (transfer(f"fill{at}", "in", 256), transfer(f"drain{at}", "out", 256), wait(f"drain{at}"))
]
CORRECT = design(COPY, *ROUNDS)


@pytest.fixture
def editor(tmp_path):
    (tmp_path / "dmalens.toml").write_text(NO_STEP_LIMIT)
    with Editor(tmp_path) as editor:
        yield editor


def test_an_endless_design_does_not_hold_up_the_verdict_of_another_file(editor):
    editor.open(ENDLESS).take("dmalens/status", lambda status: status.state == "simulating")
    endless, editor.uri = editor.uri, None
    assert editor.open(HANGING).verdict() == "deadlock"
    assert not [status for status in editor.heard["dmalens/status"] if (status.uri, status.state) == (endless, "idle")]


def test_a_correct_design_never_shows_the_overflow_that_its_run_disproves(editor):
    assert "queue-overflow" in [one.code for one in quick_check(CORRECT)] and check(CORRECT) == []
    assert editor.open(CORRECT).verdict().startswith("completes")
    at = editor.range_of("%shim").start
    assert editor.edit(types.Range(at, at), "%new = aie.tile(1,\n").verdict() == "1 error"
    assert editor.replace(CORRECT).verdict().startswith("completes")
    assert {code for published in editor.heard[PUBLISH] for code in codes(published.diagnostics)} - {*OF_SKETCHES} == {
        "syntax-error"
    }


def test_an_overflow_that_the_run_lets_stand_is_shown_after_it_and_stays(editor):
    text = design(
        COPY, *[transfer(f"fill{at}", "in", 256) for at in range(7)], transfer("drain", "out", 7 * 256), wait()
    )
    expected = [one.code for one in dmalens.check(text)]
    assert "queue-overflow" in expected
    assert editor.open(text).diagnostics() == []
    assert codes(editor.diagnostics()) == expected
    assert codes(editor.replace(f"// A remark.\n{text}").diagnostics()) == expected


def test_a_function_that_needs_a_run_gets_its_finding_from_the_worker(editor):
    assert editor.open(function("%t = start %a, %own\n%x = load %own[%c0]\nwait %t")).diagnostics() == []
    (found,) = editor.diagnostics()
    assert found.code == "use-before-wait"
    assert check(editor.apply(editor.actions(found.range)[0].edit).text) == []


def test_a_fix_that_is_too_costly_to_search_for_unasked_is_searched_for_on_demand(editor):
    text = HANGING + "// Reading the file again for each candidate is what the budget pays for.\n" * 25_000
    (finding,) = check(text)
    assert not finding.fixes and "`--fix`" in finding.help
    editor.open(text).diagnostics()
    (found,) = editor.diagnostics()
    (search,) = [action for action in editor.actions(found.range) if action.title == "Search for a fix"]
    assert check(editor.apply(editor.resolve(search).edit).text) == []


@pytest.mark.skipif(sys.platform != "linux", reason="looks for the memory in /proc")
def test_the_memory_of_a_closed_file_is_given_back(wire):  # noqa: F811
    def megabytes():
        wire.answer(wire.hover("settled"))
        return int(Path(f"/proc/{wire.process.pid}/status").read_text().partition("VmRSS:")[2].split()[0]) / 1024

    wire.initialize()
    wire.send(wire.opening("%first = arith.constant 0 : index"))
    before = megabytes()
    wire.send(wire.opening("".join(f"%value{number} = arith.constant {number} : index\n" for number in range(40_000))))
    grown = megabytes() - before
    wire.send({"method": "textDocument/didClose", "params": {"textDocument": {"uri": wire.uri}}})
    assert grown > 20 and megabytes() - before < grown / 3
