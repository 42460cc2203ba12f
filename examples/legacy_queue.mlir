// In the syntax of 2025, whose compiler does not guard the task queue. Eight inputs
// are pushed before the output that would let them drain.
module {
  aie.device(npu1_1col) {
    %shim = aie.tile(0, 0)
    %mem = aie.tile(0, 1)
    aie.objectfifo @in(%shim, {%mem}, 2 : i32) : !aie.objectfifo<memref<256xi32>>
    aie.objectfifo @out(%mem, {%shim}, 2 : i32) : !aie.objectfifo<memref<256xi32>>
    aie.objectfifo.link [@in] -> [@out]([] [])

    aiex.runtime_sequence(%src: memref<32768xi32>, %dst: memref<32768xi32>) {
      aiex.npu.dma_memcpy_nd(%src[0, 0, 0, 0][1, 1, 1, 4096][0, 0, 0, 1]) {id = 0 : i64, metadata = @in} : memref<32768xi32>
      aiex.npu.dma_memcpy_nd(%src[0, 0, 0, 4096][1, 1, 1, 4096][0, 0, 0, 1]) {id = 1 : i64, metadata = @in} : memref<32768xi32>
      aiex.npu.dma_memcpy_nd(%src[0, 0, 0, 8192][1, 1, 1, 4096][0, 0, 0, 1]) {id = 2 : i64, metadata = @in} : memref<32768xi32>
      aiex.npu.dma_memcpy_nd(%src[0, 0, 0, 12288][1, 1, 1, 4096][0, 0, 0, 1]) {id = 3 : i64, metadata = @in} : memref<32768xi32>
      aiex.npu.dma_memcpy_nd(%src[0, 0, 0, 16384][1, 1, 1, 4096][0, 0, 0, 1]) {id = 4 : i64, metadata = @in} : memref<32768xi32>
      aiex.npu.dma_memcpy_nd(%src[0, 0, 0, 20480][1, 1, 1, 4096][0, 0, 0, 1]) {id = 5 : i64, metadata = @in} : memref<32768xi32>
      aiex.npu.dma_memcpy_nd(%src[0, 0, 0, 24576][1, 1, 1, 4096][0, 0, 0, 1]) {id = 6 : i64, metadata = @in} : memref<32768xi32>
      aiex.npu.dma_memcpy_nd(%src[0, 0, 0, 28672][1, 1, 1, 4096][0, 0, 0, 1]) {id = 7 : i64, metadata = @in} : memref<32768xi32>
      aiex.npu.dma_memcpy_nd(%dst[0, 0, 0, 0][1, 1, 1, 32768][0, 0, 0, 1]) {id = 8 : i64, metadata = @out} : memref<32768xi32>
      aiex.npu.dma_wait {symbol = @out}
    }
  }
}
