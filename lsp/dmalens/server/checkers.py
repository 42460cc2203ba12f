"""The workers that simulate open files. A file whose turn has come never waits for another's long run."""

from collections.abc import Callable

from dmalens.server.worker import Worker

# Each is a process that holds a copy of one file. Only while so many are busy does a further file wait.
_MOST_WORKERS = 4


class Checkers:
    def __init__(self, new_worker: Callable[[], Worker]) -> None:
        self._new_worker = new_worker
        self._files: dict[Worker, str] = {}  # the file that each saw last, the longest ago first

    def for_file(self, uri: str) -> Worker:
        """Returns the worker that has the file already, as it then needs to read only the edits, or else a free one."""
        own = [worker for worker, last in self._files.items() if last == uri]
        free = [worker for worker in self._files if not worker.load()]
        if own or free or len(self._files) >= _MOST_WORKERS:
            worker = (own or free or [min(self._files, key=Worker.load)])[0]
            del self._files[worker]
        else:
            worker = self._new_worker()
        self._files[worker] = uri
        return worker

    def forget(self, uri: str) -> None:
        for worker, last in self._files.items():
            if last == uri:
                worker.give_memory_back()
