"""Seeded IR for the benchmarks. Names, shapes and constants vary, so that few lines repeat."""

import random


def _double_buffer(rng: random.Random, number: int) -> list[str]:
    width, element = rng.randrange(8, 512), rng.choice(["f32", "f64", "i32", "i16"])
    add = "arith.addf" if element.startswith("f") else "arith.addi"
    slow, fast, tags = f"memref<?x{element}>", f"memref<2x{width}x{element}, 1>", "memref<2xi32>"
    src, dst, rows, count, near, tag, row, at, old, new = (
        f"%{stem}{rng.randrange(10_000)}" for stem in ("src", "dst", "h", "n", "buf", "tag", "r", "i", "x", "y")
    )
    following = f"({row} + 1) mod 2"
    types = f"{count} : {slow}, {fast}, {tags}"
    return [
        f"func.func @kernel_{number}({src}: {slow}, {dst}: {slow}, {rows}: index) {{",
        f"  {count} = arith.constant {width} : index",
        f"  {near} = memref.alloc() : {fast}",
        f"  {tag} = memref.alloc() : {tags}",
        f"  affine.dma_start {src}[0], {near}[0, 0], {tag}[0], {types}",
        f"  affine.for {row} = 0 to {rows} {{",
        f"    affine.dma_start {src}[({row} + 1) * {width}], {near}[{following}, 0], {tag}[{following}], {types}",
        f"    affine.dma_wait {tag}[{row} mod 2], {count} : {tags}",
        f"    affine.for {at} = 0 to {width} {{",
        f"      {old} = affine.load {near}[{row} mod 2, {at}] : {fast}",
        f"      {new} = {add} {old}, {old} : {element}",
        f"      affine.store {new}, {dst}[{row} * {width} + {at}] : {slow}",
        "    }",
        "  }",
        f"  affine.dma_wait {tag}[symbol({rows}) mod 2], {count} : {tags}",
        f"  memref.dealloc {tag} : {tags}",
        f"  memref.dealloc {near} : {fast}",
        "  return",
        "}",
    ]


def double_buffers(line_count: int, seed: int = 1) -> str:
    """Many functions that fetch one row while they work on another, in loops of run-time length."""
    rng = random.Random(seed)
    lines: list[str] = []
    while len(lines) < line_count - 2:
        lines += _double_buffer(rng, len(lines))
    return "module {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def aie_sequence(line_count: int, seed: int = 1) -> str:
    """One long runtime sequence."""
    rng = random.Random(seed)
    lines = ["aie.device(npu2) {", *(f"  %shim{column} = aie.tile({column}, 0)" for column in range(8))]
    lines.append("  aie.runtime_sequence(%data: memref<16777216xi32>) {")
    for number in range(line_count // 6):
        channel = f"%shim{rng.randrange(8)}, {rng.choice(['MM2S', 'S2MM'])}, {rng.randrange(2)}"
        offset, length = rng.randrange(1 << 20), rng.randrange(1, 4096)
        lines += [
            f"    %task{number} = aiex.dma_configure_task({channel}) {{",
            f"      aie.dma_bd(%data : memref<16777216xi32> offset = {offset} len = {length})",
            "      aie.end",
            f"    }} {{issue_token = true, repeat_count = {rng.randrange(256)} : i32}}",
            f"    aiex.dma_start_task(%task{number})",
            f"    aiex.dma_await_task(%task{number})",
        ]
    return "\n".join([*lines, "  }", "}", ""])


def aie_array(tile_count: int, seed: int = 1) -> str:
    """A design on the 38 by 8 cores of an `xcve2802`: chains of four cores, each fed and drained by its ends."""
    rng = random.Random(seed)
    lines = ["aie.device(xcve2802) {"]
    lines += [f"  %tile{number} = aie.tile({number // 8}, {3 + number % 8})" for number in range(tile_count)]
    objects = [f"memref<{4 * rng.randrange(8, 256)}xi32>" for _ in range(tile_count)]
    for number in range(tile_count - 1):
        if number % 4 < 3:
            ends = f"%tile{number}, {{%tile{number + 1}}}, {rng.randrange(2, 4)} : i32"
            lines.append(
                f"  aie.objectfifo @link{number}({ends}) {{via_DMA = true}} : !aie.objectfifo<{objects[number]}>"
            )
    for number in range(tile_count):
        held = [(number - 1, "Consume")] * (number % 4 > 0) + [(number, "Produce")] * (
            number % 4 < 3 and number + 1 < tile_count
        )
        lines += [
            f"  aie.core(%tile{number}) {{",
            "    %zero = arith.constant 0 : index",
            "    %one = arith.constant 1 : index",
            "    %rounds = arith.constant 4096 : index",
            "    scf.for %round = %zero to %rounds step %one {",
            *(
                f"      %{port} = aie.objectfifo.acquire @link{link}({port}, 1) : {objects[link]}"
                for link, port in held
            ),
            *(f"      aie.objectfifo.release @link{link}({port}, 1)" for link, port in held),
            "    }",
            "    aie.end",
            "  }",
        ]
    return "\n".join([*lines, "}", ""])


def transfers_in_flight(count: int, seed: int = 1) -> str:
    """One function that starts every transfer before it waits for any. Each has its own rows and its own tag."""
    rng = random.Random(seed)
    slow, fast, tags = f"memref<{count}x512xf32>", f"memref<{count}x512xf32, 1>", f"memref<{count}xi32>"
    lines = [
        f"func.func @gather(%from: {slow}, %to: {fast}) {{",
        "  %zero = arith.constant 0 : index",
        f"  %tags = memref.alloc() : {tags}",
    ]
    for row in range(count):
        lines += [
            f"  %row{row} = arith.constant {row} : index",
            f"  %count{row} = arith.constant {rng.randrange(1, 512)} : index",
            f"  memref.dma_start %from[%row{row}, %zero], %to[%row{row}, %zero], %count{row}, %tags[%row{row}] : {slow}, {fast}, {tags}",
        ]
    lines += [f"  memref.dma_wait %tags[%row{row}], %count{row} : {tags}" for row in rng.sample(range(count), count)]
    return "\n".join([*lines, f"  memref.dealloc %tags : {tags}", "  return", "}", ""])


def aie_stream(transfer_count: int, seed: int = 1) -> str:
    """A design whose sequence is unrolled and never repeats, so that the simulator must run all of it."""
    rng = random.Random(seed)
    buffer, fifo = "memref<16777216xi32>", "2 : i32) : !aie.objectfifo<memref<64xi32>>"
    lines = [
        "aie.device(npu2) {",
        "  %shim = aie.tile(0, 0)",
        "  %mem = aie.tile(0, 1)",
        f"  aie.objectfifo @in(%shim, {{%mem}}, {fifo}",
        f"  aie.objectfifo @out(%mem, {{%shim}}, {fifo}",
        "  aie.objectfifo.link [@in] -> [@out]([] [])",
        f"  aie.runtime_sequence(%from: {buffer}, %to: {buffer}) {{",
    ]
    end = 0
    for _ in range(transfer_count // 2):
        start, end = end, end + 64 * rng.randrange(1, 64)
        pattern = f"[0, 0, 0, {start}][1, 1, 1, {end - start}][0, 0, 0, 1]"
        lines += [
            f"    aiex.npu.dma_memcpy_nd(%from{pattern}) {{id = 0 : i64, metadata = @in}} : {buffer}",
            f"    aiex.npu.dma_memcpy_nd(%to{pattern}) {{id = 1 : i64, metadata = @out}} : {buffer}",
            "    aiex.npu.dma_wait {symbol = @out}",
        ]
    return "\n".join([*lines, "  }", "}", ""])
