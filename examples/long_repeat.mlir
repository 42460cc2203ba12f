// Tiles the output with 601 copies of one row: more runs than one push can ask for.
module {
  aie.device(npu2) {
    %shim = aie.tile(0, 0)
    %mem = aie.tile(0, 1)
    aie.objectfifo @in(%shim, {%mem}, 2 : i32) : !aie.objectfifo<memref<256xi32>>
    aie.objectfifo @out(%mem, {%shim}, 2 : i32) : !aie.objectfifo<memref<256xi32>>
    aie.objectfifo.link [@in] -> [@out]([] [])

    aie.runtime_sequence(%row: memref<256xi32>, %dst: memref<153856xi32>) {
      %fill = aiex.dma_configure_task_for @in {
        aie.dma_bd(%row : memref<256xi32> len = 256)
        aie.end
      } {repeat_count = 600 : i32}
      %drain = aiex.dma_configure_task_for @out {
        aie.dma_bd(%dst : memref<153856xi32> len = 153856)
        aie.end
      } {issue_token = true}
      aiex.dma_start_task(%drain)
      aiex.dma_start_task(%fill)
      aiex.dma_await_task(%drain)
      aiex.dma_free_task(%fill)
    }
  }
}
