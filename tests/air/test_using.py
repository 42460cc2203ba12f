"""Real data, the editor, the pictures and Python scripts."""

import json

import pytest

import dmalens
from support import ROOT, run
from support.air import L1, alloc, call, copy, design, get, herd, put, times
from support.iron import events, line_of, with_stand_in
from support.lsp_editor import Editor
from support.pictures import data_of, pattern_of

TILES = (ROOT / "examples/air_tiles.mlir").read_text()
SHORT = TILES.replace("(%in[%row, %column] [4, 4]", "(%in[%row, %column] [3, 4]")


def outputs(text, count):
    arguments = ["--arg", ",".join(map(str, range(count))), "--arg", "0"]
    (found,) = json.loads(run("sim", "-", *arguments, "--output-format", "json", stdin=text).stdout)["runs"]
    return found["outputs"][1].split(",")


def test_the_example_transposes():
    assert outputs(TILES, 64) == [str(8 * column + row) for row in range(8) for column in range(8)]


def test_a_core_computes_on_what_arrives_and_a_kernel_leaves_it_unknown():
    double = times(
        64, f"%v = memref.load %a[%kh] : {L1}", "%w = arith.addi %v, %v : i32", f"memref.store %w, %b[%kh] : {L1}"
    )
    steps = [get("@in", "%a"), double, put("@out", "%b"), get("@in", "%a"), call("%a", "%b"), put("@out", "%b")]
    host = [get("@out", "%y[0] [128] [1]"), put("@in", "%x[8] [128] [1]")]
    found = outputs(design(["@in", "@out"], host, herd(alloc("%a"), alloc("%b"), *steps)), 1024)
    assert found[:129] == [str(2 * at) for at in range(8, 72)] + ["?"] * 64 + ["0"]


def test_a_staging_buffer_is_read_before_it_is_filled_again():
    steps = [copy("%s", "%xs[%ks, 0] [1, 256] [256, 1]"), copy("%ys[%ks, 0] [1, 256] [256, 1]", "%s")]
    assert outputs(design([], [], alloc("%s"), times(4, *steps, at="s")), 1024) == list(map(str, range(1024)))


def test_the_editor_leads_from_a_put_to_its_gets_and_tells_the_balance(tmp_path):
    with Editor(tmp_path) as editor:
        editor.open(SHORT).verdict()
        assert "In all, 192 bytes are put, but 256 are got" in editor.hover("air.channel.put")
        (target,) = editor.move_to("air.channel.put").at_cursor("definition")
        assert target.range.start.line + 1 == line_of(SHORT, "air.channel.get @tiles")
        assert editor.ask("textDocument/codeLens")[0].command.title.startswith("deadlock")
        assert editor.ask("textDocument/documentSymbol")[1].detail == "192 B put, 256 B got"
        items = (
            editor.open(TILES.replace("air.channel.get @tiles", "air.channel.get @‸tiles"))
            .at_cursor("completion")
            .items
        )
        assert {item.label for item in items} == {"@tiles", "@turned"}


def test_the_pictures_have_the_timeline_the_channels_and_the_patterns():
    (subject,) = data_of(SHORT)["subjects"]
    nodes = {node["label"]: bool(node["steps"]) for node in subject["dataflow"]["nodes"]}
    assert nodes == {
        "host inputs": False,
        "@tiles": True,
        "L1 of @cores": False,
        "@turned": True,
        "host outputs": False,
    }
    assert "@tiles[0, 0] from the host" in [track["name"] for track in subject["run"]["timeline"]["tracks"]]
    (side,) = pattern_of(TILES.replace("s0 * 4", "s0 * 5"), "air.channel.put")["sides"]
    assert side["overrun"] and "`%i` is 1" in side["facts"][1]


SCRIPT = """\
from air import ir
from air.backend.xrt import XRTRunner

with ir.Context() as context, ir.Location.unknown():
    context.allow_unregistered_dialects = True
    module = ir.Module.create()
    with ir.InsertionPoint(module.body):
        attributes = {"sym_name": '"c"', "size": "[2]", "broadcast_shape": "[%d]"}
        ir.Operation.create("air.channel", attributes={key: ir.Attribute.parse(one) for key, one in attributes.items()})
    raise SystemExit(XRTRunner().run_test(mlir_module=module, inputs=[]))
"""


@pytest.mark.parametrize("options", [[], ["--dry"]])
def test_a_module_is_checked_on_its_way_to_the_backend(tmp_path, options):
    with_stand_in(tmp_path, SCRIPT % 3)
    done = run("run", *options, "design.py", cwd=tmp_path)
    assert (done.returncode, events(tmp_path), "design.py:9:" in done.stdout + done.stderr) == (1, [], True)
    with_stand_in(tmp_path, SCRIPT % 2)
    assert (run("run", *options, "design.py", cwd=tmp_path).returncode, events(tmp_path)) == (
        0,
        ["loaded"] * (not options),
    )


def test_skipped_points_take_the_time_that_they_would_if_they_were_run():
    host = [put("@in", "%x[0] [64] [1]"), get("@out", "%y[0] [64] [1]")]
    text = design(["@in", "@out"], host, herd(alloc("%a"), get("@in", "%a"), put("@out", "%a")), points=50)
    # A size that is worked out from the id makes every point run.
    size = "%words = affine.apply affine_map<(p) -> (p * 0 + 64)>(%p)\n"
    steered = text.replace(host[0], size + host[0].replace("[64]", "[%words]"))
    assert dmalens.simulate(text)[0].cycles == dmalens.simulate(steered)[0].cycles == 51 * 80
