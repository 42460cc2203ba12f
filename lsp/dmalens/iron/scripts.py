"""Runs a script in the user's interpreter, and checks each design that the capture hands over."""

import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Client, Connection, Listener
from queue import Empty, SimpleQueue
from threading import Event, Thread
from typing import IO, NamedTuple

from dmalens.iron import capture
from dmalens.iron.designs import Designs
from dmalens.iron.printed import modules_in
from dmalens.model import Finding, fails
from dmalens.sources import SourceError, shortened
from dmalens_sim.engine.run import CancelledError

_POLL_SECONDS = 0.02
_SECONDS_TO_END = 10.0
# What a child of the script still holds open is not waited for.
_LAST_OUTPUT_SECONDS = 2.0


class Script(NamedTuple):
    path: str  # or the name of a module
    arguments: tuple[str, ...] = ()
    is_module: bool = False
    python: str | None = None
    dry: bool = True
    device: str | None = None
    folder: str | None = None  # to run in


def _maker_of(hook: str) -> str:
    return "mlir-air" if hook.startswith("XRT") else "IRON"


def remark_on(message: capture.Message) -> str:
    """Returns what the user is told of a message that is not a design."""
    match message:
        case {"missing": name}:
            lacking = f"this {_maker_of(name)} has no `{name}`"
            return f"{lacking}, so its designs cannot be checked; dmalens may be older than it"
        case {"absent": name}:
            lacking = f"this {_maker_of(name)} has no `{name.partition('.')[0]}`"
            return f"warning: {lacking}; a design that takes its place is not checked"
        case {"ended": reason, "at": place}:
            return f"the script ended at {shortened(place)}, where {reason}; a later design would not have been checked"
        case {"skipped": _}:
            return "nothing was compiled or run, so the script's own results mean nothing"
    return message.get("remark", "")


class Session:
    """One run of a script. `on_findings` hears of each design's findings while the script waits."""

    def __init__(
        self, script: Script, designs: Designs, on_findings: Callable[[list[Finding]], None], strict: bool
    ) -> None:
        self.script, self.designs = script, designs
        self.remarks: dict[str, None] = {}
        self.failure: str | None = None
        self.failed_at: str | None = None  # the file and the line that raised
        self.was_stopped = False
        self.stops = True  # at a design that fails
        self._on_findings, self._strict = on_findings, strict
        self._must_end = False
        self._printed: list[bytes] = []
        self._seen: list[str] = []
        self._connections: list[Connection] = []

    def run(self, echo: Callable[[bytes], object], errors: IO[bytes] | None = None) -> None:
        """Raises SourceError. With `errors`, the script has no terminal, and its standard error goes there."""
        with _listening() as (address, connections), self._start(address, errors) as process:
            reader = Thread(target=self._read, args=(process.stdout, echo), daemon=True)
            reader.start()
            try:
                self._serve(connections, process)
            except KeyboardInterrupt:
                _let_it_end(process)  # It has had the same Ctrl-C, and may have a device to give back.
                raise
            except SystemExit:
                process.terminate()
                _let_it_end(process)
                raise
            finally:
                process.kill()
            reader.join(_LAST_OUTPUT_SECONDS)
            process.stdout = None  # Closing it would wait for the reader.
        if process.returncode and not self._must_end:
            how = f"exited with status {process.returncode}"
            self.failure = (
                self.failure
                or f"the script {how if process.returncode > 0 else f'was killed by signal {-process.returncode}'}"
            )
        if self.failure is None and not self.was_stopped:
            self._finish()

    def _start(self, address: str, errors: IO[bytes] | None) -> "subprocess.Popen[bytes]":
        script = self.script
        if not script.is_module and not os.path.exists(script.path):
            raise SourceError(f"{script.path}: No such file or directory")
        plan = json.dumps(
            {"address": address, "is_module": script.is_module, "dry": script.dry, "device": script.device}
        )
        python = script.python or _default_python()
        # A dry run follows an edit so soon that cached bytecode could pass for that of the new text.
        command = [python, *["-B"] * script.dry, capture.__file__, plan, script.path, *script.arguments]
        given = None if errors is None else subprocess.DEVNULL
        try:
            return subprocess.Popen(command, stdin=given, stdout=subprocess.PIPE, stderr=errors, cwd=script.folder)
        except OSError as error:
            raise SourceError(f"cannot run the interpreter `{python}`: {error.strerror}") from None

    def _read(self, stream: IO[bytes], echo: Callable[[bytes], object]) -> None:
        with stream:
            while piece := os.read(stream.fileno(), 1 << 16):
                self._printed.append(piece)
                echo(piece)

    def _serve(self, connections: "SimpleQueue[Connection]", process: "subprocess.Popen[bytes]") -> None:
        """A script that was told to stop may not, as when that was said to a worker of its pool."""
        deadline = math.inf
        while process.poll() is None and time.monotonic() < deadline:
            if self._must_end:
                deadline = min(deadline, time.monotonic() + _SECONDS_TO_END)
            if self.designs.cancelled is not None and self.designs.cancelled():
                raise CancelledError
            try:
                self._connections.append(connection := connections.get(timeout=_POLL_SECONDS))
                # An empty message gets no answer: the script listens on its connection for the end of this process.
                if message := json.loads(connection.recv_bytes()):
                    with self._connections.pop():
                        goes_on = self._take(message)
                        self._must_end = self._must_end or not goes_on or "ended" in message
                        connection.send_bytes(b"go on" if goes_on else b"stop")
            except (Empty, EOFError, ConnectionError):
                continue

    def _take(self, message: capture.Message) -> bool:
        """Returns whether the script may go on."""
        if "design" in message:
            if message["plain"] not in self._seen:
                self._seen.append(message["plain"])
                self._on_findings(self.designs.check(message))
            self.was_stopped = self.stops and fails(self.designs.findings, self._strict)
            return not self.was_stopped
        if "raised" in message:
            raised = f"the script raised {message['raised']} (at {shortened(message['at'])})"
            self.failure, self.failed_at = self.failure or raised, message["at"]
        elif "missing" in message:
            self.failure = remark_on(message)
            return not self.script.dry  # It could not be kept from the compiler.
        else:
            self.remarks[remark_on(message)] = None
        return True

    def _finish(self) -> None:
        printed = b"".join(self._printed).decode(errors="replace").replace("\r\n", "\n")
        for text in self._seen:
            printed = printed.replace(text.strip(), "")
        for text in modules_in(printed):
            self._on_findings(self.designs.check({"design": text}))
        if not self.designs.designs:
            self.failure = "the script made no design and printed no IR, so nothing was checked"
            return
        before = len(self.designs.findings)
        self.designs.judge_comments()
        self._on_findings(self.designs.findings[before:])


def _let_it_end(process: "subprocess.Popen[bytes]") -> None:
    with suppress(subprocess.TimeoutExpired):
        process.wait(_SECONDS_TO_END)


def _default_python() -> str:
    environment = os.environ.get("VIRTUAL_ENV")
    return (
        os.path.join(environment, "Scripts" if os.name == "nt" else "bin", "python") if environment else sys.executable
    )


@contextmanager
def _listening() -> Iterator[tuple[str, "SimpleQueue[Connection]"]]:
    """The address is a socket in a private folder, or a named pipe. Only JSON crosses it."""
    connections: SimpleQueue[Connection] = SimpleQueue()
    is_over = Event()

    def accept() -> None:
        while not is_over.is_set():
            connections.put(listener.accept())

    with Listener() as listener:
        acceptor = Thread(target=accept, daemon=True)
        acceptor.start()
        try:
            yield str(listener.address), connections
        finally:
            is_over.set()
            Client(listener.address).close()
            acceptor.join()
