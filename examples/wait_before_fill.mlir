// The sequence waits for the output before it has started the input. This compiles, and then hangs.
module {
  aie.device(npu2_1col) {
    %shim = aie.tile(0, 0)
    %mem = aie.tile(0, 1)
    aie.objectfifo @in(%shim, {%mem}, 2 : i32) : !aie.objectfifo<memref<256xi32>>
    aie.objectfifo @out(%mem, {%shim}, 2 : i32) : !aie.objectfifo<memref<256xi32>>
    aie.objectfifo.link [@in] -> [@out]([] [])

    aie.runtime_sequence @run(%src: memref<1024xi32>, %dst: memref<1024xi32>) {
      %drain = aiex.dma_configure_task_for @out {
        aie.dma_bd(%dst : memref<1024xi32> len = 1024)
        aie.end
      } {issue_token = true}
      aiex.dma_start_task(%drain)
      aiex.dma_await_task(%drain)
      %fill = aiex.dma_configure_task_for @in {
        aie.dma_bd(%src : memref<1024xi32> len = 1024)
        aie.end
      }
      aiex.dma_start_task(%fill)
    }
  }
}
