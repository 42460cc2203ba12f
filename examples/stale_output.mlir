// Both halves of the output issue a token, but only the second is awaited.
// The await takes the first token, so the host reads the second half too early.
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
      %low = aiex.dma_configure_task_for @out {
        aie.dma_bd(%dst : memref<1024xi32> offset = 0 len = 512)
        aie.end
      } {issue_token = true}
      %high = aiex.dma_configure_task_for @out {
        aie.dma_bd(%dst : memref<1024xi32> offset = 512 len = 512)
        aie.end
      } {issue_token = true}
      aiex.dma_start_task(%fill)
      aiex.dma_start_task(%low)
      aiex.dma_start_task(%high)
      aiex.dma_await_task(%high)
      aiex.dma_free_task(%fill)
    }
  }
}
