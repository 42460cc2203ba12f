import itertools
import sys

from aie.building import inside, memref, op
from aie.iron.controlflow import range_
from aie.iron.device import CORE, SHIM, Tile

_numbers = itertools.count()


class ObjectFifo:
    def __init__(self, array, *, depth=2, name=None):
        self.type, self.depth, self.name, self.ends = memref(array), depth, name or f"of{next(_numbers)}", {}

    def prod(self, depth=None):
        return self.ends.setdefault(0, End(self, 0, depth))

    def cons(self, depth=None):
        return self.ends.setdefault(len(self.ends.keys() | {0}), End(self, 1, depth))

    def resolve(self):
        ends = [end for _, end in sorted(self.ends.items())]
        depths = [f"{end.depth or self.depth} : i32" for end in ends]
        op(
            "aie.objectfifo",
            *(end.tile.op for end in ends),
            sym_name=f'"{self.name}"',
            elemNumber=depths[0] if len(set(depths)) == 1 else f"[{', '.join(depths)}]",
            elemType=f"!aie.objectfifo<{self.type}>",
        )


class End:
    def __init__(self, fifo, port, depth):
        self.fifo, self.depth = fifo, depth
        self._names = {"objFifo_name": f"@{fifo.name}", "port": f"{port} : i32"}

    def acquire(self, count):
        view = op(
            "aie.objectfifo.acquire",
            gives=f"!aie.objectfifosubview<{self.fifo.type}>",
            size=f"{count} : i32",
            **self._names,
        )
        return op("aie.objectfifo.subview.access", view.result, gives=self.fifo.type, index="0 : i32").result

    def release(self, count):
        op("aie.objectfifo.release", size=f"{count} : i32", **self._names)

    def fill(self, buffer, tap=None, wait=False, sizes=None, strides=None, transfer_len=None):
        length = transfer_len or buffer.type.shape[0]
        task = op(
            "aiex.dma_configure_task_for",
            gives="index",
            regions=1,
            alloc=f"@{self.fifo.name}",
            issue_token="true" if wait else None,
        )
        with inside(task, end="aie.end"):
            op(
                "aie.dma_bd",
                buffer,
                operandSegmentSizes="array<i32: 1, 0, 0, 0, 0>",
                static_len=f"{length} : i32",
                static_offset="0 : i32",
                static_sizes=f"array<i64: {str(sizes or [1, 1, 1, length])[1:-1]}>",
                static_strides=f"array<i64: {str(strides or [0, 0, 0, 1])[1:-1]}>",
            )
        op("aiex.dma_start_task", task.result)
        self.runtime.started.append((task.result, wait))

    drain = fill


class Worker:
    def __init__(self, function, arguments):
        self._function, self.arguments, self.tile = function, arguments, Tile(CORE)
        self.ends = [one for one in arguments if isinstance(one, End)]
        for end in self.ends:
            end.tile = self.tile

    def resolve(self):
        with inside(op("aie.core", self.tile.op, gives="index", regions=1), end="aie.end"):
            for _ in range_(sys.maxsize):
                self._function(*self.arguments)


class Runtime:
    def __init__(self, function, arguments):
        self._function, self.started = function, []
        self._arrays = [one for one in arguments if not isinstance(one, End)]
        self.ends = arguments[len(self._arrays) :]
        for end in self.ends:
            end.tile, end.runtime = Tile(SHIM), self

    def resolve(self):
        with inside(
            op("aie.runtime_sequence", regions=1, sym_name='"sequence"'), *map(memref, self._arrays)
        ) as buffers:
            self._function(*buffers, *self.ends)
            for task in [task for task, waits in self.started if waits]:
                op("aiex.dma_await_task", task)
            for task, _ in self.started:
                op("aiex.dma_free_task", task)
