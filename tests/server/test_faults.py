"""The server under bad input: it answers every request, shows nothing of old text, and ends with its client."""

import json
import os
import queue
import random
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from server.test_server import BAD, ENDLESS, GOOD, HANGING, NO_STEP_LIMIT
from support import COMMAND, FIXTURES, memcpy, sequence, shared, task
from support.lsp_editor import PUBLISH, Editor

HOVER = "textDocument/hover"
TOP = {"line": 0, "character": 0}


def framed(message):
    body = message if isinstance(message, bytes) else json.dumps({"jsonrpc": "2.0", **message}).encode()
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


class Wire:
    """A server's raw streams, for what no client library would send."""

    def __init__(self, folder):
        self.log = folder / "stderr"
        self.uri = (folder / "a.mlir").as_uri()
        with self.log.open("wb") as log:
            pipe = subprocess.PIPE
            self.process = subprocess.Popen([*COMMAND, "server"], stdin=pipe, stdout=pipe, stderr=log, cwd=folder)
        self.seen, self._messages = [], queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        while header := self.process.stdout.readline():
            while self.process.stdout.readline().strip():
                pass
            self._messages.put(json.loads(self.process.stdout.read(int(header.split(b":")[1]))))

    def write(self, *pieces):
        self.process.stdin.write(b"".join(pieces))
        self.process.stdin.flush()

    def send(self, *messages):
        self.write(*map(framed, messages))

    def until(self, wanted):
        while not wanted(message := self._messages.get(timeout=90)):
            self.seen.append(message)
        return message

    def answer(self, *messages):
        self.send(*messages)
        return self.until(lambda message: "method" not in message)

    def error(self, *messages):
        answer = self.answer(*messages)
        return answer["id"], answer["error"]["code"]

    def initialize(self, process=None):
        params = {"processId": process, "capabilities": {}}
        assert "result" in self.answer({"id": "first", "method": "initialize", "params": params})
        self.send({"method": "initialized", "params": {}})

    def opening(self, text):
        item = {"uri": self.uri, "languageId": "mlir", "version": 5, "text": text}
        return {"method": "textDocument/didOpen", "params": {"textDocument": item}}

    def change(self, version, **change):
        params = {"textDocument": {"uri": self.uri, "version": version}, "contentChanges": [change]}
        return {"method": "textDocument/didChange", "params": params}

    def hover(self, id, position=TOP):
        return {"id": id, "method": HOVER, "params": {"textDocument": {"uri": self.uri}, "position": position}}

    def published(self):
        params = self.until(lambda message: message.get("method") == PUBLISH)["params"]
        return params.get("version"), [found["code"] for found in params["diagnostics"]]

    def workers(self):
        children = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        found = [int(child) for path in children for child in path.read_text().split()]
        return [child for child in found if b"spawn_main" in Path(f"/proc/{child}/cmdline").read_bytes()]


@pytest.fixture
def wire(tmp_path):
    wire = Wire(tmp_path)
    yield wire
    wire.process.stdin.close()
    try:
        wire.process.wait(30)
    finally:
        wire.process.kill()
    assert "Traceback" not in wire.log.read_text()


def eventually(find):
    deadline = time.monotonic() + 90
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def has_ended(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0] == "Z"
    except OSError:
        return True


def test_malformed_and_out_of_order_messages_get_an_error_and_change_nothing(wire):
    assert wire.error(wire.opening(BAD), wire.hover(1)) == (1, -32002)
    assert wire.error({"id": 2, "method": "initialize", "params": {"capabilities": 3}}) == (2, -32602)
    wire.initialize()
    assert wire.error({"id": 3, "method": "initialize", "params": {"capabilities": {}}}) == (3, -32600)
    for body in (b"{", b"\xff\xfe{", b"", b"[" * 100_000):
        assert wire.error(body) == (None, -32700)
    for body in (b"[]", b"7", b'{"jsonrpc": "2.0", "id": {}, "method": "shutdown"}'):
        assert wire.error(body) == (None, -32600)
    assert wire.error(b'{"id": 4, "method": "shutdown"}') == (4, -32600)
    assert wire.error({"id": 5, "method": 5}) == (5, -32600)
    assert wire.error({"id": 6, "method": "no/such"}) == (6, -32601)
    assert wire.error({"id": 7, "method": "textDocument/moniker", "params": wire.hover(7)["params"]}) == (7, -32601)
    assert wire.error({"id": 8, "method": HOVER}) == (8, -32602)
    assert wire.error(wire.hover(9, {"line": -1, "character": "x"})) == (9, -32602)
    for arguments in (None, [], [3], [{"uri": 3}]):
        params = {"command": "dmalens.simulate", "arguments": arguments}
        assert wire.error({"id": 10, "method": "workspace/executeCommand", "params": params}) == (10, -32602)
    assert wire.error({"id": 11, "method": "codeAction/resolve", "params": {"title": "", "data": [1]}}) == (11, -32803)

    wire.write(b"stray text\r\n\r\nContent-Length: many\r\n\r\n")
    ignored = [
        {"id": 99, "result": 1},
        {"method": "$/cancelRequest", "params": {"id": 98}},
        {"method": "$/cancelRequest"},
    ]
    ignored += [{"method": "textDocument/didOpen", "params": {}}, {"method": "no/such"}, wire.change(1, text="")]
    ignored.append({"method": "workspace/didChangeConfiguration", "params": {"settings": [{"jsonrpc": 1}]}})
    assert wire.answer(*ignored, wire.hover(12)) == {"jsonrpc": "2.0", "id": 12, "result": None}
    assert wire.seen == []

    wire.write(framed(wire.opening(BAD + "// \ud800")).replace(b"Content-Length: ", b"content-length:"))
    assert wire.published() == (5, ["await-without-token"])
    assert wire.answer({"id": 13, "method": "shutdown"})["result"] is None
    assert wire.error(wire.hover(14)) == (14, -32600)
    wire.send({"method": "exit"})
    assert wire.process.wait(30) == 0


def test_stale_versions_wild_ranges_and_cancelled_requests(wire):
    wire.initialize()
    wire.send(wire.opening(GOOD))
    assert wire.published() == (5, [])
    far, further = {"line": 10_000, "character": 7}, {"line": 2**31 - 1, "character": 2**31 - 1}
    wire.send(wire.change(5, text=BAD), wire.change(4, text=BAD))
    wire.send(wire.change(6, text="other.op %absent", range={"start": further, "end": far}))
    assert wire.published() == (6, ["undefined-value"])
    assert wire.answer(wire.hover(1, further))["result"] is None

    # The long text keeps the server busy while the rest arrives.
    cancel = {"method": "$/cancelRequest", "params": {"id": 2}}
    assert wire.error(wire.opening("// -----\n".join([GOOD] * 200)), wire.hover(2), cancel) == (2, -32800)


def test_findings_are_never_of_older_text_or_of_a_closed_file(wire):
    wire.initialize()
    wire.send(wire.opening(HANGING))
    chance, texts = random.Random(1), {5: HANGING}
    for version in range(6, 26):
        texts[version] = chance.choice([HANGING, "", "other.op %absent"])
        time.sleep(chance.choice([0, 0, 0.14, 0.2]))
        wire.send(wire.change(version, text=texts[version]))
    closing = {"method": "textDocument/didClose", "params": {"textDocument": {"uri": wire.uri}}}
    texts[26] = HANGING
    wire.send(wire.change(26, text=HANGING))
    time.sleep(0.16)
    wire.send(closing)
    published = [wire.published()]
    while published[-1] != (None, []):
        published.append(wire.published())
    possible = {HANGING: ([], ["deadlock"]), "": ([],), "other.op %absent": (["undefined-value"],)}
    assert [version for version, _ in published[:-1]] == sorted(version for version, _ in published[:-1])
    assert [(version, found) for version, found in published[:-1] if found not in possible[texts[version]]] == []

    # The worker does one job at a time, so the closed file's is over before this one's findings come.
    wire.uri += "2"
    wire.send(wire.opening(HANGING))
    assert [wire.published(), wire.published()] == [(5, []), (5, ["deadlock"])]


@pytest.mark.skipif(sys.platform != "linux", reason="looks for processes in /proc")
@pytest.mark.parametrize("ending", ["exit", "closed stream", "client process", "killed"])
def test_the_server_and_its_simulation_end_with_the_client(wire, tmp_path, ending):
    (tmp_path / "dmalens.toml").write_text(NO_STEP_LIMIT)
    with subprocess.Popen([sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE) as client:
        wire.initialize(client.pid)
        wire.send(wire.opening(ENDLESS))
        (worker,) = eventually(wire.workers)
        if ending == "exit":
            wire.send({"method": "exit"})
        elif ending == "closed stream":
            wire.write(b"Content-Length: 50\r\n\r\n{")
            wire.process.stdin.close()
        elif ending == "killed":
            time.sleep(1)
            wire.process.kill()
        else:
            client.stdin.close()
            client.wait()
        assert wire.process.wait(30) == (-9 if ending == "killed" else 1)
    eventually(lambda: has_ended(worker))


@pytest.mark.skipif(sys.platform != "linux", reason="looks for processes in /proc")
def test_a_worker_that_dies_is_reported_and_replaced(wire, tmp_path):
    (tmp_path / "dmalens.toml").write_text(NO_STEP_LIMIT)
    wire.initialize()
    wire.send(wire.opening(ENDLESS))
    wire.published()
    os.kill(eventually(wire.workers)[0], 9)
    assert (
        "worker process ended" in wire.until(lambda one: one.get("method") == "window/showMessage")["params"]["message"]
    )
    assert wire.published() == (5, ["queue-overflow", "token-left-over"])  # No run can withdraw the first now.
    wire.send(wire.change(6, text=HANGING))
    assert [wire.published(), wire.published()] == [(6, []), (6, ["deadlock"])]


AT_A_POSITION = ("hover", "definition", "implementation", "documentHighlight", "completion", "signatureHelp")
OF_A_FILE = ("documentSymbol", "foldingRange", "codeLens", "semanticTokens/full", "diagnostic")


def ask_everything(editor, chance, positions):
    everything = editor.everything()
    for request in OF_A_FILE:
        editor.ask(f"textDocument/{request}")
    editor.ask("textDocument/inlayHint", range=everything)
    editor.ask("textDocument/formatting", options={"tabSize": 2, "insertSpaces": True})
    for index in [len(editor.text), *(chance.randint(0, len(editor.text)) for _ in range(positions))]:
        cursor = editor.cursor = editor.position(index)
        for request in AT_A_POSITION:
            editor.at_cursor(request)
        editor.actions()
        editor.ask("textDocument/selectionRange", positions=[cursor])
        editor.command("dmalens.pattern", position={"line": cursor.line, "character": cursor.character})
        try:
            editor.at_cursor("rename", newName="renamed")
        except JsonRpcException as error:
            assert error.code == types.LSPErrorCodes.RequestFailed


@pytest.mark.parametrize("source", ["fixtures", "corpus"])
def test_every_request_is_answered_anywhere_in_whole_and_truncated_files(tmp_path, source):
    paths = sorted((FIXTURES if source == "fixtures" else shared("corpus")).rglob("*.mlir"))
    paths = [path for path in paths if path.stat().st_size < 20_000]
    chance = random.Random(7)
    with Editor(tmp_path, options={"simulate": False}) as editor:
        for path in chance.choices(paths, k=int(os.environ.get("DMALENS_EXAMPLES", 100)) // 12):
            text = path.read_text()
            ask_everything(editor.open(text), chance, 4)
            ask_everything(editor.replace(text[: chance.randint(0, len(text))]), chance, 1)


EXTREMES = {
    "deep regions": "module {\n" * 250 + "}\n" * 250,
    "deep brackets": "other.op " + "(" * 5000 + "%a" + ")" * 5000,
    "one long line": "func.func @f(%é: i32, %a: i32) { " + 'other.op "é" %a ' * 1500 + "}",
    "huge numbers": sequence(
        task("%t", f"{{repeat_count = {'9' * 900} : i32}}").replace("len = 64", f"len = {'9' * 900}"),
        "aiex.dma_start_task(%t)",
        memcpy("@in").replace("1, 1, 1, 64", ", ".join(["9" * 999] * 4)),
    ),
    "cyclic aliases": "#a = loc(#b)\n#b = loc(#a)\n!t = !t\nfunc.func @f(%x: !t) {\n other.op %y loc(#a)\n}",
    "nothing": "",
}


def test_every_request_is_answered_in_text_at_the_limits(tmp_path):
    with Editor(tmp_path, options={"simulate": False}) as editor:
        for text in EXTREMES.values():
            ask_everything(editor.open(text), random.Random(1), 2)
        for name in ("aiex.dma_start_task", "aie.dma_bd", "aiex.npu.dma_memcpy_nd"):
            assert "Moves" in editor.open(EXTREMES["huge numbers"]).hover(name)
