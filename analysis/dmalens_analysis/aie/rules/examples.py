"""The frames of these rules' examples."""

from typing import Final


def _configure(head: str, descriptor: str, attributes: str) -> str:
    return f"{head} {{\n  aie.dma_bd(%data : {descriptor}\n  aie.end\n}} {attributes}".rstrip()


def task(name: str, attributes: str = "") -> str:
    """Returns a task that sends the example's buffer."""
    return _configure(f"{name} = aiex.dma_configure_task(%shim, MM2S, 0)", "memref<64xi32> len = 64)", attributes)


def in_sequence(*ops: str, declarations: str = "%shim = aie.tile(0, 0)", data: str = "memref<64xi32>") -> str:
    """Returns a device whose sequence has these ops. `data` is the type of its first argument, and any others."""
    body = "\n".join(ops).replace("\n", "\n  ")
    return device(declarations, f"aie.runtime_sequence(%data: {data}) {{\n  {body}\n}}")


def transfer(name: str, fifo: str, clauses: str, token: bool = False) -> str:
    """Configures and starts a task."""
    head, attributes = f"%{name} = aiex.dma_configure_task_for @{fifo}", "{issue_token = true}" if token else ""
    return f"{_configure(head, f'memref<65536xi32> {clauses})', attributes)}\naiex.dma_start_task(%{name})"


def loopback(*ops: str, arguments: str = "", pairs: tuple[str, ...] = ("",)) -> str:
    """Returns a design where `@in` leads to `@out`, in objects of 256 words. `pairs` are the endings of such names."""
    lines = ["%shim = aie.tile(0, 0)", "%mem = aie.tile(0, 1)"]
    for pair in pairs:
        lines += [fifo(f"in{pair}", "%shim -> %mem"), fifo(f"out{pair}", "%mem -> %shim")]
        lines.append(f"aie.objectfifo.link [@in{pair}] -> [@out{pair}]([] [])")
    return in_sequence(*ops, declarations="\n".join(lines), data=f"memref<65536xi32>{arguments}")


def device(*ops: str, name: str = "npu2") -> str:
    body = "\n".join(ops).replace("\n", "\n  ")
    return f"aie.device({name}) {{\n  {body}\n}}"


def program(*block: str, tile: str = "0, 2", start: str = "aie.dma_start(MM2S, 0, ^bd, ^end)", also: str = "") -> str:
    """Returns a tile's DMA program of one descriptor block. `%buffer` holds 4096 words."""
    op = "aie.memtile_dma" if tile.endswith("1") else "aie.mem"
    lines = [f"%tile = aie.tile({tile})", "%buffer = aie.buffer(%tile) : memref<4096xi32>", *([also] if also else [])]
    inner = [f"  {start}", "^bd:", *[f"  {line}" for line in block], "  aie.next_bd ^end", "^end:", "  aie.end"]
    return device(*lines, f"{op}(%tile) {{", *inner, "}")


def descriptor(clauses: str, attributes: str = "") -> str:
    return f"aie.dma_bd(%buffer : memref<4096xi32> {clauses}) {attributes}".rstrip()


def memcpy(pattern: str, buffer: str = "memref<4194304xi32>", attributes: str = "", direction: str = "MM2S") -> str:
    op = f"aiex.npu.dma_memcpy_nd(%data{pattern}) {{{attributes}id = 0 : i64, metadata = @port}} : {buffer}"
    declarations = f"%shim = aie.tile(0, 0)\naie.shim_dma_allocation @port(%shim, {direction}, 0)"
    waits = ["aiex.npu.dma_wait {symbol = @port}"] if direction == "S2MM" else []
    return in_sequence(op, *waits, declarations=declarations, data=buffer)


def started(clauses: str, attributes: str = "", buffer: str = "memref<4096xi32>") -> str:
    """Returns a design that starts one task on a shim."""
    configure = _configure("%t = aiex.dma_configure_task(%shim, MM2S, 0)", f"{buffer} {clauses}", attributes)
    return in_sequence(configure, "aiex.dma_start_task(%t)", data=buffer)


def fifo(name: str, ends: str, depth: str = "2 : i32", attributes: str = "", elements: int = 256) -> str:
    producer, _, consumers = ends.partition(" -> ")
    head = f"aie.objectfifo @{name}({producer}, {{{consumers}}}, {depth}) {attributes}".rstrip()
    return f"{head} : !aie.objectfifo<memref<{elements}xi32>>"


def core(tile: str, *ops: str) -> str:
    body = "\n".join([*ops, "aie.end"]).replace("\n", "\n  ")
    return f"aie.core({tile}) {{\n  {body}\n}}"


FILL: Final = transfer("fill", "in", "len = 1024")
DRAIN: Final = transfer("drain", "out", "offset = 32768 len = 1024", token=True)
AWAIT: Final = "aiex.dma_await_task(%drain)"


ACQUIRE: Final = "%object = aie.objectfifo.acquire @in(Consume, 1) : memref<256xi32>"
RELEASE: Final = "aie.objectfifo.release @in(Consume, 1)"


def consumer(*body: str) -> str:
    """Returns a core that is fed by `@in`, and runs the body eight times."""
    tiles = ["%shim = aie.tile(0, 0)", "%core = aie.tile(0, 2)"]
    bounds = [f"%c{number} = arith.constant {number} : index" for number in (0, 1, 8)]
    loop = ["scf.for %i = %c0 to %c8 step %c1 {", *[f"  {line}" for line in body], "}"]
    return device(*tiles, fifo("in", "%shim -> %core"), core("%core", *bounds, *loop))


def relay(*body: str, rounds: int = 2**32 - 1, declarations: str = "") -> str:
    """Returns a design whose core makes an object of `@out` from each of `@in`. A dispatch has four."""
    lines = ["%shim = aie.tile(0, 0)", "%core = aie.tile(0, 2)", *([declarations] if declarations else [])]
    lines += [fifo("in", "%shim -> %core"), fifo("out", "%core -> %shim")]
    bounds = [f"%c{name} = arith.constant {number} : index" for name, number in ((0, 0), (1, 1), ("n", rounds))]
    bounds += ["%one = arith.constant 1 : i32"] if body else []
    steps = [ACQUIRE, "%result = aie.objectfifo.acquire @out(Produce, 1) : memref<256xi32>", *body]
    steps += ["memref.copy %object, %result : memref<256xi32> to memref<256xi32>", RELEASE]
    steps.append("aie.objectfifo.release @out(Produce, 1)")
    lines.append(core("%core", *bounds, "scf.for %i = %c0 to %cn step %c1 {", *[f"  {one}" for one in steps], "}"))
    return in_sequence(FILL, DRAIN, AWAIT, declarations="\n".join(lines), data="memref<65536xi32>")


def packet_flow(number: int, source: str, dest: str) -> str:
    return f"aie.packet_flow({number}) {{\n  aie.packet_source<{source}>\n  aie.packet_dest<{dest}>\n}}"
