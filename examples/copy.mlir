// Copies 1024 words through a mem tile. Nothing is wrong with it.
module {
  aie.device(npu2) {
    %shim = aie.tile(0, 0)
    %mem = aie.tile(0, 1)
    aie.objectfifo @in(%shim, {%mem}, 2 : i32) : !aie.objectfifo<memref<256xi32>>
    aie.objectfifo @out(%mem, {%shim}, 2 : i32) : !aie.objectfifo<memref<256xi32>>
    aie.objectfifo.link [@in] -> [@out]([] [])

    aie.runtime_sequence(%src: memref<1024xi32>, %dst: memref<1024xi32>) {
      %fill = aiex.dma_configure_task_for @in {
        aie.dma_bd(%src : memref<1024xi32> len = 1024)
        aie.end
      }
      %drain = aiex.dma_configure_task_for @out {
        aie.dma_bd(%dst : memref<1024xi32> len = 1024)
        aie.end
      } {issue_token = true}
      aiex.dma_start_task(%fill)
      aiex.dma_start_task(%drain)
      aiex.dma_await_task(%drain)
      aiex.dma_free_task(%fill)
    }
  }
}
