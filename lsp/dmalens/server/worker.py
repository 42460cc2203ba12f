"""Long work, in a process of its own.

Compiled code never lets go of the interpreter, so in a thread it would hold up every request.
"""

import asyncio
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, Concatenate, ParamSpec, TypeVar

from dmalens.collector import collector_paused
from dmalens.settings import Settings, SettingsError
from dmalens.sources import SourceError
from dmalens_analysis.config import Config
from dmalens_analysis.remembered import Remembered
from dmalens_parser.document import Document
from dmalens_sim.engine.run import CancelledError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# A job that has not noticed its cancellation by then is ended with its process.
_GRACE_SECONDS = 3.0
# A process gives its memory back after this long without a job.
_IDLE_SECONDS = 300.0
# On a busy machine the server and the editor come first.
_NICENESS = 5


class JobError(Exception):
    """Says, for the user, why a job gave no result."""


class Bench:
    """What a job finds in the worker's process. The last text is kept, so that the next is only an edit."""

    def __init__(self, cancellations: Connection) -> None:
        self.job = 0
        self._cancellations = cancellations
        self._cancelled = 0
        self._document = Document(b"")
        self._settings = Settings()
        self._config = self._settings.config()
        self.remembered = Remembered()

    def load(self, data: bytes, settings: Settings) -> tuple[Document, Config]:
        if data != self._document.data:
            self._document.replace(data)
        if settings != self._settings:
            self._settings, self._config = settings, settings.config()
        self._config.wants_times = True
        return self._document, self._config

    def is_cancelled(self) -> bool:
        try:
            while self._cancellations.poll():
                self._cancelled = self._cancellations.recv()
        except (EOFError, OSError):
            return True  # the server has gone
        return self._cancelled == self.job


def _attempt(bench: Bench, job: Callable[[Bench], object]) -> object:
    try:
        with collector_paused():
            return JobError("cancelled") if bench.is_cancelled() else job(bench)
    except CancelledError:
        return JobError("cancelled")
    except (JobError, SettingsError, SourceError) as error:
        return JobError(str(error))
    except Exception as error:
        return JobError(f"internal error: {type(error).__name__}: {error}")


def _serve(jobs: Connection, cancellations: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(_NICENESS)
    bench = Bench(cancellations)
    try:
        while True:
            bench.job, job, arguments, keywords = jobs.recv()
            jobs.send(_attempt(bench, lambda bench: job(bench, *arguments, **keywords)))  # noqa: B023 (called at once)
    except (EOFError, OSError):
        return  # the server has gone


class Worker:
    """Does one job at a time. The process starts with the first."""

    def __init__(self) -> None:
        self._courier = ThreadPoolExecutor(1)
        self._context = multiprocessing.get_context("spawn")
        self._their_cancellations, self._cancellations = self._context.Pipe(duplex=False)
        self._process: tuple[BaseProcess, Connection] | None = None
        self._count = 0
        self._retirement: asyncio.Handle | None = None
        self._answers: list[Future[Any]] = []

    async def run(
        self, job: Callable[Concatenate[Bench, Arguments], Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """Raises JobError. Cancelling the task stops the job."""
        loop = asyncio.get_running_loop()
        self._count += 1
        number = self._count
        answer = self._courier.submit(self._ask, (number, job, args, kwargs))
        self._answers = [*[one for one in self._answers if not one.done()], answer]
        try:
            result: Result | JobError = await asyncio.wrap_future(answer)
        except asyncio.CancelledError:
            if not answer.cancel() and not answer.done():
                self._cancellations.send(number)
                loop.call_later(_GRACE_SECONDS, self._end_unless_done, answer)
            raise
        finally:
            if self._retirement is not None:
                self._retirement.cancel()
            self._retirement = loop.call_later(_IDLE_SECONDS, self._courier.submit, self._end)
        if isinstance(result, JobError):
            raise result
        return result

    def load(self) -> int:
        """Returns how many jobs it has, with those that have yet to notice that they were cancelled."""
        return sum(not answer.done() for answer in self._answers)

    def give_memory_back(self) -> None:
        """Ends the process once it has done its jobs. The next job starts another."""
        self._courier.submit(self._end)

    def close(self) -> None:
        self._courier.shutdown(wait=False, cancel_futures=True)
        self._kill()

    def _end_unless_done(self, answer: Future[Any]) -> None:
        if not answer.done():
            self._kill()

    def _kill(self) -> None:
        if (running := self._process) is not None:
            running[0].kill()

    def _end(self) -> None:
        """This runs only in the courier's thread, as `_ask` does."""
        if self._process is not None:
            (process, jobs), self._process = self._process, None
            jobs.close()
            process.kill()
            process.join()

    def _ask(self, job: object) -> Any:
        try:
            if self._process is None or not self._process[0].is_alive():
                self._end()
                jobs, theirs = self._context.Pipe()
                process = self._context.Process(target=_serve, args=(theirs, self._their_cancellations), daemon=True)
                process.start()
                theirs.close()
                self._process = process, jobs
            self._process[1].send(job)
            return self._process[1].recv()
        except (EOFError, OSError):
            self._end()
            return JobError("the worker process ended, perhaps for lack of memory")
