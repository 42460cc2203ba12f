"""A finding also points at the source line that its op's `loc(...)` names."""

import json

import pytest

import dmalens
from support import run

FAULT = "other.op %absent"
ALIASES = """
#here = loc("design.py":12:8)
#named = loc("drain"(#here))
#library = loc("/env/lib/python3.12/site-packages/aie/ops.py":90:4)
#cycle = loc(callsite(#cycle at #here))
"""


def origins(location):
    (finding,) = dmalens.check(f"{FAULT} {location}{ALIASES}")
    return [tuple(origin) for origin in finding.origins]


@pytest.mark.parametrize(
    ("location", "expected"),
    [
        ('loc("a.py":3:4)', [("a.py", 3, 4, None, False)]),
        ('loc("a.py":3:4 to 5:1)', [("a.py", 3, 4, None, False)]),
        ('loc("C:\\\\é\\22.py":3)', [('C:\\é".py', 3, 0, None, False)]),
        ("loc(#named)", [("design.py", 12, 8, "drain", False)]),
        (
            'loc(callsite(#named at "main"("a.py":1:0)))',
            [("design.py", 12, 8, "drain", False), ("a.py", 1, 0, "main", True)],
        ),
        (
            'loc(fused<"pass">["n"(unknown), #here, #here, "b.py":2:2])',
            [("design.py", 12, 8, None, False), ("b.py", 2, 2, None, False)],
        ),
        ("loc(callsite(#library at #named))", [("design.py", 12, 8, "drain", False)]),
        ("loc(#library)", [("/env/lib/python3.12/site-packages/aie/ops.py", 90, 4, None, False)]),
        ("loc(#cycle)", [("design.py", 12, 8, None, False)]),
        *[(none, []) for none in ("", "loc(unknown)", 'loc("name")', 'loc("<stdin>":1:1)', 'loc("a.py":0:0)')],
    ],
)
def test_every_kind_of_location(location, expected):
    assert origins(location) == expected


def test_each_format_shows_it(tmp_path):
    (tmp_path / "build").mkdir()
    (tmp_path / "design.py").write_text("\n" * 11 + "        dma_wait(out)\n")
    (tmp_path / "notes.txt").write_text("not for a log\n")
    (tmp_path / "build/a.mlir").write_text(f'{FAULT} loc(callsite(#named at "notes.txt":1:1)){ALIASES}')

    def output(name):
        return run("check", "a.mlir", "--output-format", name, cwd=tmp_path / "build").stdout

    assert "dma_wait" not in output("full")
    assert run("check", "build/a.mlir", cwd=tmp_path).stdout.endswith(
        "  ::: design.py:12: generated from here (`drain`)\n12 |         dma_wait(out)\n   |\n"
        "  ::: notes.txt:1: called from here\n\n"
    )
    assert output("concise").endswith("is not defined (from ../design.py:12)\n")
    assert "design.py,line=12,title=" in output("github")
    origin = {"path": "design.py", "line": 12, "column": 8, "name": "drain", "is_caller": False}
    assert json.loads(output("json"))[0]["origins"][0] == origin
    sarif = run("check", "build/a.mlir", "--output-format", "sarif", cwd=tmp_path).stdout
    anchor = json.loads(sarif)["runs"][0]["results"][0]["locations"][0]
    assert anchor["physicalLocation"] == {"artifactLocation": {"uri": "design.py"}, "region": {"startLine": 12}}
