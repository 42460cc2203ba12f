"""An IRON design that compiles, and then hangs the device. With IRON installed: dmalens run --dry short_fill.py"""

import aie.iron as iron
import numpy as np
from aie.iron import In, ObjectFifo, Out, Program, Runtime, Worker, kernels

LINE = np.ndarray[(256,), np.dtype[np.int32]]
IMAGE = np.ndarray[(1024,), np.dtype[np.int32]]


@iron.jit
def copy(image: In, result: Out):
    lines_in = ObjectFifo(LINE)
    lines_out = ObjectFifo(LINE)
    kernel = kernels.passthrough(tile_size=256, dtype=np.int32)

    def core(source, target, kernel):
        line = source.acquire(1)
        kernel(line, target.acquire(1), 256)
        source.release(1)
        target.release(1)

    def sequence(image, result, feed, collect):
        feed.fill(image, sizes=[1, 1, 3, 256], strides=[0, 0, 256, 1], transfer_len=768)
        collect.drain(result, wait=True)

    worker = Worker(core, [lines_in.cons(), lines_out.prod(), kernel])
    runtime = Runtime(sequence, [IMAGE, IMAGE, lines_in.prod(), lines_out.cons()])
    return Program(iron.get_current_device(), runtime, [worker]).resolve_program()


if __name__ == "__main__":
    image, result = (iron.zeros(1024, dtype=np.int32, device="npu") for _ in range(2))
    copy(image, result)
