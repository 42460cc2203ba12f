"""Whole AIE designs of the kinds that people build, for the simulator's benchmarks."""

_TILE = "memref<32x32xi16>"
_COLUMNS, _ROWS = 8, 4
_DEPTH = 16  # tiles along the inner dimension of the product


def _fifo(name: str, producer: str, consumers: list[str], element: str) -> str:
    return f"aie.objectfifo @{name}({producer}, {{{', '.join(consumers)}}}, 2 : i32) : !aie.objectfifo<{element}>"


def _core(tile: str, body: list[str]) -> list[str]:
    numbers = {"zero": 0, "one": 1, "depth": _DEPTH, "ever": 2**32 - 1}
    constants = [f"%{name} = arith.constant {number} : index" for name, number in numbers.items()]
    loop = ["scf.for %round = %zero to %ever step %one {", *body, "}"]
    return [f"aie.core({tile}) {{", *constants, *loop, "aie.end", "}"]


def _task(name: str, fifo: str, descriptor: str, has_token: bool) -> list[str]:
    end = "} {issue_token = true}" if has_token else "}"
    configure = [f"%{name} = aiex.dma_configure_task_for @{fifo} {{", f"aie.dma_bd({descriptor})", "aie.end", end]
    return [*configure, f"aiex.dma_start_task(%{name})"]


def _matmul_array() -> list[str]:
    lines = [f"func.func private @multiply({_TILE}, {_TILE}, {_TILE})"]
    lines += [f"%t{x}_{y} = aie.tile({x}, {y})" for x in range(_COLUMNS) for y in range(2 + _ROWS)]
    feeds = [(f"left{y}", y, [f"%t{x}_{2 + y}" for x in range(_COLUMNS)]) for y in range(_ROWS)]
    feeds += [(f"right{x}", x, [f"%t{x}_{2 + y}" for y in range(_ROWS)]) for x in range(_COLUMNS)]
    for name, x, cores in feeds:
        lines += [_fifo(f"{name}_in", f"%t{x}_0", [f"%t{x}_1"], _TILE), _fifo(name, f"%t{x}_1", cores, _TILE)]
        lines.append(f"aie.objectfifo.link [@{name}_in] -> [@{name}]([] [])")
    for x in range(_COLUMNS):
        lines += [_fifo(f"part{x}_{y}", f"%t{x}_{2 + y}", [f"%t{x}_1"], _TILE) for y in range(_ROWS)]
        lines.append(_fifo(f"result{x}", f"%t{x}_1", [f"%t{x}_0"], f"memref<{32 * _ROWS}x32xi16>"))
        parts, offsets = [f"@part{x}_{y}" for y in range(_ROWS)], [1024 * y for y in range(_ROWS)]
        lines.append(f"aie.objectfifo.link [{', '.join(parts)}] -> [@result{x}]({offsets} [])")
        for y in range(_ROWS):
            body = [
                f"%sum = aie.objectfifo.acquire @part{x}_{y}(Produce, 1) : {_TILE}",
                "scf.for %k = %zero to %depth step %one {",
                f"%left = aie.objectfifo.acquire @left{y}(Consume, 1) : {_TILE}",
                f"%right = aie.objectfifo.acquire @right{x}(Consume, 1) : {_TILE}",
                f"func.call @multiply(%left, %right, %sum) : ({_TILE}, {_TILE}, {_TILE}) -> ()",
                f"aie.objectfifo.release @left{y}(Consume, 1)",
                f"aie.objectfifo.release @right{x}(Consume, 1)",
                "}",
                f"aie.objectfifo.release @part{x}_{y}(Produce, 1)",
            ]
            lines += _core(f"%t{x}_{2 + y}", body)
    return lines


def matmul(transfer_count: int, lacks_fill: bool = False) -> str:
    """A product on 32 cores, with a sequence that is unrolled over blocks of rows. Without one fill, it hangs."""
    blocks, strip = transfer_count // (2 * _COLUMNS + _ROWS), 1024 * _DEPTH
    left, right = f"%a : memref<{blocks * _ROWS * strip}xi16>", f"%b : memref<{_COLUMNS * strip}xi16>"
    result = f"%c : memref<{blocks * _ROWS * _COLUMNS * 1024}xi16>"
    lines = ["aie.device(npu2) {", *_matmul_array(), f"aie.runtime_sequence({left}, {right}, {result}) {{"]
    for block in range(blocks):
        fills = [(f"left{y}", left, (block * _ROWS + y) * strip) for y in range(_ROWS)]
        fills += [(f"right{x}", right, x * strip) for x in range(_COLUMNS)]
        fills = fills[:-1] if lacks_fill and block == blocks - 2 else fills
        for x in range(_COLUMNS):
            rows = f"len = {1024 * _ROWS} sizes = [{32 * _ROWS}, 32] strides = [{32 * _COLUMNS}, 1]"
            offset = block * _ROWS * _COLUMNS * 1024 + 32 * x
            lines += _task(f"result{x}_{block}", f"result{x}", f"{result} offset = {offset} {rows}", True)
        for name, buffer, offset in fills:
            lines += _task(f"{name}_{block}", f"{name}_in", f"{buffer} offset = {offset} len = {strip}", False)
        lines += [f"aiex.dma_await_task(%result{x}_{block})" for x in range(_COLUMNS)]
        lines += [f"aiex.dma_free_task(%{name}_{block})" for name, _, _ in fills]
    return "\n".join([*lines, "}", "}", ""])


def _layer(number: int, words: int, buffer: str) -> list[str]:
    element = f"memref<{words}xi32>"
    lines, sequence = [f"aie.device(npu2) @layer{number} {{"], []
    for x in range(_COLUMNS):
        lines += [f"%shim{x} = aie.tile({x}, 0)", f"%core{x} = aie.tile({x}, 2)"]
        lines += [
            _fifo(f"in{x}", f"%shim{x}", [f"%core{x}"], element),
            _fifo(f"out{x}", f"%core{x}", [f"%shim{x}"], element),
        ]
        ends = [f"@in{x}(Consume, 1)", f"@out{x}(Produce, 1)"]
        acquires = [f"%object{at} = aie.objectfifo.acquire {end} : {element}" for at, end in enumerate(ends)]
        lines += _core(f"%core{x}", acquires + [f"aie.objectfifo.release {end}" for end in ends])
        for name, source in (("in", "%from"), ("out", "%to")):
            part = f"{source} : {buffer} offset = {x * 16 * words} len = {16 * words}"
            sequence += _task(f"{name}{x}", f"{name}{x}", part, name == "out")
    sequence += [f"aiex.dma_await_task(%out{x})\naiex.dma_free_task(%in{x})" for x in range(_COLUMNS)]
    return [*lines, f"aie.runtime_sequence @run{number}(%from: {buffer}, %to: {buffer}) {{", *sequence, "}", "}"]


def layers(count: int, kinds: int) -> str:
    """Devices that one sequence loads and runs in turn. They are of so many `kinds`, which differ in their sizes."""
    buffer = f"memref<{_COLUMNS * 16 * (256 + kinds)}xi32>"
    lines = [line for number in range(count) for line in _layer(number, 256 + number % kinds, buffer)]
    lines += ["aie.device(npu2) @main {", f"aie.runtime_sequence @model(%x0: {buffer}, %x1: {buffer}) {{"]
    for number in range(count):
        run = f"aiex.run @run{number}(%x{number % 2}, %x{1 - number % 2}) : ({buffer}, {buffer})"
        lines += [f"aiex.configure @layer{number} {{", run, "}"]
    return "\n".join(["module {", *lines, "}", "}", "}", ""])


def lowered(op_count: int) -> str:
    """A sequence of register writes, as the compiler lowers one. It copies through each column's memory tile."""
    rounds = op_count // (9 * _COLUMNS)
    buffer, words = f"memref<{rounds * _COLUMNS * 256}xi32>", "memref<8xi32>"
    lines = [
        "aie.device(npu2) {",
        f'memref.global "private" constant @row : {words} = dense<{[256, *[0] * 6, 1 << 25]}>',
    ]
    for x in range(_COLUMNS):
        lines += [f"%shim{x} = aie.tile({x}, 0)", f"%mem{x} = aie.tile({x}, 1)"]
        lines += [f"%row{x} = aie.buffer(%mem{x}) : memref<256xi32>"]
        lines += [f"%lock{x}_{at} = aie.lock(%mem{x}, {at}) {{init = {1 - at} : i32}}" for at in (0, 1)]
        lines += [f"aie.flow(%shim{x}, DMA : 0, %mem{x}, DMA : 0)", f"aie.flow(%mem{x}, DMA : 0, %shim{x}, DMA : 0)"]
        lines.append(f"aie.memtile_dma(%mem{x}) {{")
        for at, direction in enumerate(("S2MM", "MM2S")):
            lines += [f"aie.dma_start({direction}, 0, ^ring{at}, ^after{at})", f"^ring{at}:"]
            lines += [
                f"aie.use_lock(%lock{x}_{at}, AcquireGreaterEqual, 1)",
                f"aie.dma_bd(%row{x} : memref<256xi32>, 0, 256)",
            ]
            lines += [f"aie.use_lock(%lock{x}_{1 - at}, Release, 1)", f"aie.next_bd ^ring{at}", f"^after{at}:"]
        lines += ["aie.end", "}"]
    lines.append(f"aiex.runtime_sequence(%from: {buffer}, %to: {buffer}) {{")
    for number in range(rounds * _COLUMNS):
        x = number % _COLUMNS
        for slot, queue in enumerate((0x1D214, 0x1D204)):
            address = (x << 25) + 0x1D000 + 32 * slot
            patch = f"addr = {address + 4} : ui32, arg_idx = {slot} : i32, arg_plus = {1024 * number} : i32"
            lines += [
                f"%row{number}_{slot} = memref.get_global @row : {words}",
                f"aiex.npu.blockwrite(%row{number}_{slot}) {{address = {address} : ui32}} : {words}",
                f"aiex.npu.address_patch {{{patch}}}",
                f"aiex.npu.write32 {{address = {(x << 25) + queue} : ui32, value = {slot | slot << 31} : ui32}}",
            ]
        fields = {"channel": 0, "column": x, "column_num": 1, "direction": 0, "row": 0, "row_num": 1}
        lines.append(f"aiex.npu.sync {{{', '.join(f'{name} = {value} : i32' for name, value in fields.items())}}}")
    return "\n".join([*lines, "}", "}", ""])


def pipeline(objects: int) -> str:
    """A shim, four cores in a row, and the shim again."""
    element, buffer = "memref<256xi32>", f"memref<{256 * objects}xi32>"
    tiles = ["%shim", *(f"%core{stage}" for stage in range(4)), "%shim"]
    lines = ["aie.device(npu2) {", "%shim = aie.tile(0, 0)", *(f"%core{x} = aie.tile({2 * x}, 2)" for x in range(4))]
    lines += [_fifo(f"hop{stage}", tiles[stage], [tiles[stage + 1]], element) for stage in range(5)]
    for stage in range(4):
        ends = [f"@hop{stage}(Consume, 1)", f"@hop{stage + 1}(Produce, 1)"]
        acquires = [f"%object{at} = aie.objectfifo.acquire {end} : {element}" for at, end in enumerate(ends)]
        lines += _core(f"%core{stage}", acquires + [f"aie.objectfifo.release {end}" for end in ends])
    lines.append(f"aie.runtime_sequence(%from: {buffer}, %to: {buffer}) {{")
    lines += _task("fill", "hop0", f"%from : {buffer} offset = 0 len = {256 * objects}", False)
    lines += _task("drain", "hop4", f"%to : {buffer} offset = 0 len = {256 * objects}", True)
    return "\n".join([*lines, "aiex.dma_await_task(%drain)", "aiex.dma_free_task(%fill)", "}", "}", ""])
