"""Tries tile sizes and depths, and keeps the designs that fit their tile and complete. It needs only dmalens.

With IRON, `design(...)` would be `my_design.specialize(tile=tile).as_mlir()`, or a module from `resolve_program()`.
"""

import dmalens

WORDS = 1 << 18


def design(tile: int, depth: int) -> str:
    fifo, view = f"!aie.objectfifo<memref<{tile}xi32>>", f"memref<{tile}xi32>"
    return f"""
aie.device(npu2) {{
  %shim = aie.tile(0, 0)
  %core = aie.tile(0, 2)
  aie.objectfifo @in(%shim, {{%core}}, [{depth} : i32, {depth} : i32]) : {fifo}
  aie.objectfifo @out(%core, {{%shim}}, [{depth} : i32, {depth} : i32]) : {fifo}
  func.func private @scale({view}, {view})
  aie.core(%core) {{
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %forever = arith.constant 9223372036854775807 : index
    scf.for %i = %c0 to %forever step %c1 {{
      %from = aie.objectfifo.acquire @in(Consume, 1) : {view}
      %to = aie.objectfifo.acquire @out(Produce, 1) : {view}
      func.call @scale(%from, %to) : ({view}, {view}) -> ()
      aie.objectfifo.release @in(Consume, 1)
      aie.objectfifo.release @out(Produce, 1)
    }}
    aie.end
  }}
  aie.runtime_sequence(%x: memref<{WORDS}xi32>, %y: memref<{WORDS}xi32>) {{
    %fill = aiex.dma_configure_task_for @in {{
      aie.dma_bd(%x : memref<{WORDS}xi32> len = {WORDS})
      aie.end
    }}
    %drain = aiex.dma_configure_task_for @out {{
      aie.dma_bd(%y : memref<{WORDS}xi32> len = {WORDS})
      aie.end
    }} {{issue_token = true}}
    aiex.dma_start_task(%fill)
    aiex.dma_start_task(%drain)
    aiex.dma_await_task(%drain)
    aiex.dma_free_task(%fill)
  }}
}}
"""


def main() -> None:
    kept = []
    for tile in (256, 1024, 3000, 4096, 8192):
        for depth in (1, 2):
            text = design(tile, depth)
            errors = [finding for finding in dmalens.check(text) if finding.severity == "error"]
            if errors:
                print(f"tile {tile}, depth {depth}: {errors[0].code}")
                continue
            # Say that a call takes 200 cycles, and one more for each word.
            (run,) = dmalens.simulate(text, kernel_cycles=200 + tile)
            if run.status == "completed":
                kept.append((run.cycles, tile, depth))
    for cycles, tile, depth in sorted(kept):
        print(f"tile {tile}, depth {depth}: {cycles:,} cycles")


if __name__ == "__main__":
    main()
