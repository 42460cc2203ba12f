"""Seeded IR for the benchmarks. Names, shapes and constants vary, so that few lines repeat."""

import random


def _dma_function(rng: random.Random, number: int) -> list[str]:
    rows, columns = rng.randrange(8, 512), rng.randrange(8, 512)
    element = rng.choice(["f32", "f64", "i32", "i16"])
    add = "arith.addf" if element.startswith("f") else "arith.addi"
    slow, fast, tags = f"memref<{rows}x{columns}x{element}>", f"memref<{columns}x{element}, 1>", "memref<2xi32>"
    src, dst, zero, one, count, height, near, tag, row = (
        f"%{stem}{rng.randrange(10_000)}" for stem in ("src", "dst", "z", "one", "n", "h", "buf", "tag", "r")
    )
    lines = [
        f"func.func @kernel_{number}({src}: {slow}, {dst}: {slow}) {{",
        f"  {zero} = arith.constant 0 : index",
        f"  {one} = arith.constant 1 : index",
        f"  {count} = arith.constant {columns} : index",
        f"  {height} = arith.constant {rows} : index",
        f"  {near} = memref.alloc() : {fast}",
        f"  {tag} = memref.alloc() : {tags}",
        f"  scf.for {row} = {zero} to {height} step {one} {{",
    ]
    for step in range(rng.randrange(1, 4)):
        index, old, new = (f"%{stem}{step}_{rng.randrange(1000)}" for stem in "ixy")
        lines += [
            f"    memref.dma_start {src}[{row}, {zero}], {near}[{zero}], {count}, {tag}[{zero}] : {slow}, {fast}, {tags}",
            f"    memref.dma_wait {tag}[{zero}], {count} : {tags}",
            f"    scf.for {index} = {zero} to {count} step {one} {{",
            f"      {old} = memref.load {near}[{index}] : {fast}",
            f"      {new} = {add} {old}, {old} : {element}",
            f"      memref.store {new}, {near}[{index}] : {fast}",
            "    }",
            f"    memref.dma_start {near}[{zero}], {dst}[{row}, {zero}], {count}, {tag}[{one}] : {fast}, {slow}, {tags}",
            f"    memref.dma_wait {tag}[{one}], {count} : {tags}",
        ]
    return [*lines, "  }", f"  memref.dealloc {tag} : {tags}", f"  memref.dealloc {near} : {fast}", "  return", "}"]


def dma_functions(line_count: int, seed: int = 1) -> str:
    """Many functions of `memref.dma_start` code, which MLIR's own tools read too."""
    rng = random.Random(seed)
    lines: list[str] = []
    number = 0
    while len(lines) < line_count - 2:
        lines += _dma_function(rng, number)
        number += 1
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
