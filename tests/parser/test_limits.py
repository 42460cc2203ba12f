"""Extreme input is refused with its limit, or read, within a cap on time and memory. Nothing crashes."""

import json
import resource
import subprocess

import pytest

from dmalens.sources import MAX_BYTES
from support import COMMAND, ROOT, run, sequence, task

DEEP = 100_000
LONG = 5_000
HUGE = "9" * 900
COPY = (ROOT / "examples/copy.mlir").read_text()
TRANSFER = f"{task('%t', '{issue_token = true}')}\naiex.dma_start_task(%t)\naiex.dma_await_task(%t)\n"


def nested(opener, core, closer, depth=DEEP):
    return opener * depth + core + closer * depth


def chain(link, length=LONG):
    return "".join(link.format(this=number, next=number + 1) + "\n" for number in range(length))


def function(body, name="main"):
    return f"func.func @{name}(%i: index, %c: i1) {{\n{body}\nreturn\n}}\n"


def calls(count, length):
    call = "func.call @f{next}(%i, %c) : (index, i1) -> ()\n"
    link = "func.func @f{this}(%i: index, %c: i1) {{\n" + call * count + "return\n}}"
    return function(call.format(next=0)) + chain(link, length) + function("", f"f{length}")


def load(memref, index):
    return f"%loaded = memref.load {memref}[{index}] : memref<4xi32>"


REFUSED = {
    "regions": (nested("module {\n", "", "}\n"), "at most 200 levels of regions"),
    "regions on one line": (nested("module {", "", "}"), "at most 200 levels of regions"),
    "generic regions": (nested('"a.b"() ({\n', "", "}) : () -> ()\n"), "at most 200 levels of regions"),
    "unclosed regions": ("module {\n" * DEEP, "at most 200 levels of regions"),
    "arrays": (f'"a.b"() {{a = {nested("[", "", "]")}}} : () -> ()', "at most 100 levels of brackets"),
    "dictionaries": (f'"a.b"() {nested("{a = ", "1", "}")} : () -> ()', "at most 100 levels of brackets"),
    "function types": (f'"a.b"() : {nested("() -> (", "", ")")}', "at most 100 levels of brackets"),
    "memrefs": (f"%m = memref.alloc() : {nested('memref<1x', 'i1', '>', 1000)}", "at most 100 levels of brackets"),
    "affine brackets": (f"#m = affine_map<(d0) -> ({nested('(', 'd0', ')')})>", "at most 100 levels of brackets"),
    "affine sums": (f"#m = affine_map<(d0) -> ({'d0 + ' * DEEP}1)>", "at most 200 operators"),
    "dimensions": (f"%m = memref.alloc() : memref<{'9x' * DEEP}i32>", "at most 100 dimensions"),
    "digits": (f"%a = arith.constant {'9' * DEEP} : i32", "at most 1000 digits"),
    "results": (f'%a:{HUGE} = "a.b"() : () -> i1', "from 1 to 65536"),
}
SURVIVED = {
    "regions at the limit": function(nested("scf.if %c {\n", "", "}\n", 198)),
    "a sequence at the limit": sequence(nested("scf.if %flag {\n", TRANSFER, "}\n", 195)),
    "brackets of an unknown op": f"a.b {nested('(', '', ')')}",
    "tuples": f'%a = "a.b"() : () -> {nested("tuple<", "i1", ">")}',
    "a constant": f"%a = arith.constant dense<{nested('[', '1', ']')}> : tensor<1xi32>",
    "call sites": '"a.b"(%undefined) : (i1) -> () loc(' + nested('callsite("a" at ', '"b.py":1:1', ")") + ")",
    "ops on one line": '"a.b"() : () -> () ' * 20_000,
    "a length": COPY.replace("len = 1024", f"len = {HUGE}"),
    "a depth": COPY.replace("2 : i32", f"{HUGE} : i32"),
    "a tile": COPY.replace("(0, 1)", f"({HUGE}, 1)"),
    "a repeat": sequence(task("%t", f"{{repeat_count = {HUGE} : i32}}"), "aiex.dma_start_task(%t)"),
    "a shift": function("%a = arith.constant 99999999999999 : index\n%b = arith.shli %a, %a : index"),
    "squares": function(
        "%m = memref.alloc() : memref<4xi32>\n%v0 = arith.constant 3 : index\n"
        + chain("%v{next} = arith.muli %v{this}, %v{this} : index", 200)
        + load("%m", "%v200")
    ),
    "cyclic aliases": "#a = #b\n#b = #a\n!t = !u\n!u = memref<4x!t>\n#l = loc(callsite(#l at #l))\n"
    + function("%m = memref.alloc() : !t\n%n = memref.alloc() : memref<4xi32, #a>\n%y = affine.apply #a(%q) loc(#l)"),
    "doubling aliases": '#l0 = loc("a.py":1:1)\n!t0 = i32\n'
    + chain("#l{next} = loc(fused[#l{this}, #l{this}])\n!t{next} = tuple<!t{this}, !t{this}>", 80)
    + function("%m = memref.alloc(%undefined) : memref<?x!t80> loc(#l80)"),
    "chained aliases": "!t0 = memref<4xi32>\n"
    + chain("!t{next} = !t{this}")
    + function(f"%m = memref.alloc() : !t{LONG}"),
    "chained values": function(
        "%m = memref.alloc() : memref<4xi32>\n%v0 = arith.constant 0 : index\n"
        + chain("%v{next} = arith.addi %v{this}, %i : index")
        + load("%m", f"%v{LONG}")
    ),
    "chained views": function(
        "%v0 = memref.alloc() : memref<4xi32>\n"
        + chain("%v{next} = memref.cast %v{this} : memref<4xi32> to memref<4xi32>")
        + load(f"%v{LONG}", "%i")
    ),
    "chained blocks": function("cf.br ^b0\n" + chain("^b{this}:\ncf.br ^b{next}") + f"^b{LONG}:"),
    "chained calls": calls(1, 2000),
    "doubling calls": calls(2, 60),
    "a recursive call": function("func.call @main(%i, %c) : (index, i1) -> ()"),
    "doubling instances": chain(
        "handshake.func @f{this}(%a: i32) -> i32 {{\n%b = instance @f{next}(%a) : (i32) -> i32\n"
        "%c = instance @f{next}(%b) : (i32) -> i32\nreturn %c : i32\n}}",
        60,
    )
    + "handshake.func @f60(%a: i32) -> i32 {\nreturn %a : i32\n}",
    "a value made of itself": "%a = arith.addi %a, %a : i32\n%m = memref.cast %m : memref<4xi32> to memref<4xi32>",
    "an endless loop": "func.func @main() {\ncf.br ^again\n^again:\ncf.br ^again\n}",
}


def cap():
    """Processor time, which a busy machine does not use up. Each case needs a few seconds of it at most."""
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))


def capped(*arguments, text):
    done = subprocess.run([*COMMAND, *arguments], input=text, text=True, capture_output=True, preexec_fn=cap)
    assert done.returncode >= 0, "killed"
    assert "Traceback" not in done.stderr
    assert "internal" not in done.stdout + done.stderr
    return done


@pytest.mark.parametrize("name", REFUSED)
def test_what_passes_a_limit_is_told_the_limit(name):
    text, limit = REFUSED[name]
    found = json.loads(capped("check", "-", "--output-format", "json", text=text).stdout)
    assert [finding["code"] for finding in found if limit in finding["message"]] == ["syntax-error"]


@pytest.mark.parametrize("name", SURVIVED)
def test_what_passes_no_limit_is_read(name):
    done = capped("check", "-", "--output-format", "concise", text=SURVIVED[name])
    assert done.returncode in (0, 1)
    assert "syntax-error" not in done.stdout


def test_a_file_beyond_the_size_limit_is_not_read(tmp_path):
    with (tmp_path / "a.mlir").open("wb") as file:
        file.truncate(MAX_BYTES + 1)  # sparse
    done = run("check", tmp_path)
    assert done.returncode == 2
    assert "a.mlir: larger than 1 GiB" in done.stderr
