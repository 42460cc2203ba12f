"""The frames of these rules' examples."""

from dmalens_analysis.rules._common import in_sequence


def device(*ops: str, name: str = "npu2") -> str:
    body = "\n".join(ops).replace("\n", "\n  ")
    return f"aie.device({name}) {{\n  {body}\n}}"


def program(*block: str, tile: str = "0, 2", start: str = "aie.dma_start(MM2S, 0, ^bd, ^end)", also: str = "") -> str:
    """One descriptor block in a tile's DMA program. `%buffer` holds 4096 words."""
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
    return in_sequence(op, *waits, declarations=declarations).replace("memref<64xi32>", buffer)


def started(clauses: str, attributes: str = "", buffer: str = "memref<4096xi32>") -> str:
    """One task on a shim."""
    head = "%t = aiex.dma_configure_task(%shim, MM2S, 0) {"
    ops = [head, f"  aie.dma_bd(%data : {buffer} {clauses}", "  aie.end", f"}} {attributes}".rstrip()]
    return in_sequence(*ops, "aiex.dma_start_task(%t)").replace("memref<64xi32>", buffer)


def fifo(name: str, ends: str, depth: str = "2 : i32", attributes: str = "", elements: int = 256) -> str:
    producer, _, consumers = ends.partition(" -> ")
    head = f"aie.objectfifo @{name}({producer}, {{{consumers}}}, {depth}) {attributes}".rstrip()
    return f"{head} : !aie.objectfifo<memref<{elements}xi32>>"


def core(tile: str, *ops: str) -> str:
    body = "\n".join([*ops, "aie.end"]).replace("\n", "\n  ")
    return f"aie.core({tile}) {{\n  {body}\n}}"
