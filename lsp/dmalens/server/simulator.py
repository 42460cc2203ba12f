"""Whole-design simulation, in a process of its own.

Compiled code never lets go of the interpreter, so in a thread it would hold up every request.
"""

import asyncio
import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection

from dmalens.collector import collector_paused
from dmalens.server.snapshots import Snapshot, snapshot
from dmalens.settings import Settings
from dmalens_analysis.analyze import analyze
from dmalens_parser.document import Document
from dmalens_sim.engine.run import CancelledError


def _serve(jobs: Connection, cancellations: Connection) -> None:
    document = Document(b"")
    try:
        while True:
            number, data, settings = jobs.recv()
            cancelled = 0

            def is_cancelled(number: int = number) -> bool:
                nonlocal cancelled
                while cancellations.poll():
                    cancelled = cancellations.recv()
                return cancelled >= number

            try:
                with collector_paused():
                    document.replace(data)
                    found = None if is_cancelled() else analyze(document, settings.config(), cancelled=is_cancelled)
                jobs.send(None if found is None else [snapshot(finding) for finding in found])
            except CancelledError:
                jobs.send(None)
    except (EOFError, OSError, KeyboardInterrupt):
        return  # the server has gone


class Simulator:
    """Does one job at a time. The process starts with the first."""

    def __init__(self) -> None:
        self._courier = ThreadPoolExecutor(1)
        self._pipes: tuple[Connection, Connection] | None = None
        self._count = 0
        self._running = 0

    async def analyze(self, data: bytes, settings: Settings) -> list[Snapshot] | None:
        """All the findings of the text, or None if the process died. Cancelling the task stops the simulation."""
        self._count += 1
        number = self._count
        try:
            return await asyncio.get_running_loop().run_in_executor(self._courier, self._ask, number, data, settings)
        except asyncio.CancelledError:
            pipes = self._pipes
            if pipes is not None and self._running == number:
                pipes[1].send(number)
            raise

    def _ask(self, number: int, data: bytes, settings: Settings) -> list[Snapshot] | None:
        try:
            if self._pipes is None:
                context = multiprocessing.get_context("spawn")
                (jobs, their_jobs), (their_cancellations, cancellations) = context.Pipe(), context.Pipe(duplex=False)
                context.Process(target=_serve, args=(their_jobs, their_cancellations), daemon=True).start()
                their_jobs.close()
                self._pipes = jobs, cancellations
            self._running = number
            self._pipes[0].send((number, data, settings))
            found: list[Snapshot] | None = self._pipes[0].recv()
        except (EOFError, OSError):
            self._pipes = None
            return None
        return found
