"""The least that is needed to time a language server over its standard streams."""

import json
import subprocess
from pathlib import Path
from typing import Any


class Client:
    def __init__(self, command: list[str], path: Path) -> None:
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd=path.parent
        )
        self._uri = path.as_uri()
        self._version = 0
        self._send("initialize", {"processId": None, "rootUri": None, "capabilities": {}}, id=1)
        self._receive()
        self._send("initialized", {})

    def open(self, text: str) -> list[Any]:
        item = {"uri": self._uri, "languageId": "mlir", "version": self._version, "text": text}
        self._send("textDocument/didOpen", {"textDocument": item})
        return self._diagnostics()

    def edit(self, line: int, start: int, end: int, text: str) -> list[Any]:
        self._version += 1
        at = {"start": {"line": line, "character": start}, "end": {"line": line, "character": end}}
        document = {"uri": self._uri, "version": self._version}
        self._send(
            "textDocument/didChange", {"textDocument": document, "contentChanges": [{"range": at, "text": text}]}
        )
        return self._diagnostics()

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()

    def _diagnostics(self) -> list[Any]:
        while True:
            message = self._receive()
            if message.get("method") == "textDocument/publishDiagnostics":
                return list(message["params"]["diagnostics"])

    def _send(self, method: str, params: object, **more: object) -> None:
        assert self._process.stdin is not None
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._process.stdin.flush()

    def _receive(self) -> Any:
        assert self._process.stdout is not None
        length = 0
        while header := self._process.stdout.readline().strip():
            if header.lower().startswith(b"content-length:"):
                length = int(header.partition(b":")[2])
        if not length:
            raise RuntimeError(f"{self._process.args!r} stopped answering")
        return json.loads(self._process.stdout.read(length))
