// With one object in each fifo, the core and its two channels take turns. `dmalens tune` lets them overlap.
// dmalens: kernel-cycles[scale=900]
aie.device(npu2) {
  %shim = aie.tile(0, 0)
  %core = aie.tile(0, 2)
  func.func private @scale(memref<1024xi32>, memref<1024xi32>)
  aie.objectfifo @in(%shim, {%core}, 1 : i32) : !aie.objectfifo<memref<1024xi32>>
  aie.objectfifo @out(%core, {%shim}, 1 : i32) : !aie.objectfifo<memref<1024xi32>>
  aie.core(%core) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %ever = arith.constant 4294967295 : index
    scf.for %i = %c0 to %ever step %c1 {
      %from = aie.objectfifo.acquire @in(Consume, 1) : memref<1024xi32>
      %to = aie.objectfifo.acquire @out(Produce, 1) : memref<1024xi32>
      func.call @scale(%from, %to) : (memref<1024xi32>, memref<1024xi32>) -> ()
      aie.objectfifo.release @in(Consume, 1)
      aie.objectfifo.release @out(Produce, 1)
    }
    aie.end
  }
  aie.runtime_sequence @run(%src: memref<262144xi32>, %dst: memref<262144xi32>) {
    %fill = aiex.dma_configure_task_for @in {
      aie.dma_bd(%src : memref<262144xi32> len = 262144)
      aie.end
    }
    aiex.dma_start_task(%fill)
    %drain = aiex.dma_configure_task_for @out {
      aie.dma_bd(%dst : memref<262144xi32> len = 262144)
      aie.end
    } {issue_token = true}
    aiex.dma_start_task(%drain)
    aiex.dma_await_task(%drain)
    aiex.dma_free_task(%fill)
  }
}
