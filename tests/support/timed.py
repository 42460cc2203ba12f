"""Designs whose times are easy to work out."""

from support.designs import acquire, core, design, fifo, link, release, transfer, wait

KERNEL = "func.func private @work(memref<256xi32>)"
# With these, only streams and kernels take time.
FREE = {"host_cycles": 0, "descriptor_cycles": 0} | {
    f"{which}_{verb}_cycles": 0 for which in ("first", "later") for verb in ("read", "write")
}


def call(buffer, kernel="work"):
    return f"func.call @{kernel}(%{buffer}) : (memref<256xi32>) -> ()"


def worker(tile, source, sink, kernels=("work",)):
    calls = [call(f"{sink}0", kernel) for kernel in kernels]
    ends = [release(source, "Consume"), release(sink, "Produce")]
    return core(tile, acquire(source, "Consume"), acquire(sink, "Produce"), *calls, *ends)


def _written(depth):
    return f"{depth} : i32" if isinstance(depth, int) else depth


def pipeline(objects, depth=2, through_mem=False, kernels=("work",)):
    """One core makes an object of 256 words from each that it gets."""
    depth, last = _written(depth), "on" if through_mem else "in"
    ends = [fifo("in", "shim", "mem" if through_mem else "a", depth=depth), fifo("out", "a", "shim", depth=depth)]
    ends += [fifo("on", "mem", "a", depth=depth), link("@in", "@on")] if through_mem else []
    declarations = [*[KERNEL.replace("work", kernel) for kernel in kernels], *ends, worker("a", last, "out", kernels)]
    return design(declarations, transfer("fill", "in", 256 * objects), transfer("drain", "out", 256 * objects), wait())


def columns(count, objects, depth=2, in_turn=False):
    """So many copies of that pipeline, side by side."""
    declarations, starts, waits = [KERNEL], [], []
    for at in range(count):
        shim, tile = ("shim", "a") if at == 0 else (f"shim{at}", f"core{at}")
        declarations += [f"%{shim} = aie.tile({at}, 0)", f"%{tile} = aie.tile({at}, 2)"] if at else []
        declarations += [fifo(f"in{at}", shim, tile, depth=_written(depth))]
        declarations += [fifo(f"out{at}", tile, shim, depth=_written(depth)), worker(tile, f"in{at}", f"out{at}")]
        for name, channel in ((f"fill{at}", f"in{at}"), (f"drain{at}", f"out{at}")):
            starts.append(
                transfer(name, channel, 256 * objects).replace("len =", f"offset = {256 * objects * at} len =")
            )
        (starts if in_turn else waits).append(wait(f"drain{at}"))
    return design(declarations, *starts, *waits)
