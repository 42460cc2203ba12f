// Transposes a 4 x 4 matrix on its way through a mem tile, and doubles it on a core. To see it:
//   dmalens sim examples/transpose.mlir --arg 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16 --arg '?'
module {
  aie.device(npu2_1col) {
    %shim = aie.tile(0, 0)
    %mem = aie.tile(0, 1)
    %pe = aie.tile(0, 2)
    aie.objectfifo @rows(%shim, {%mem}, 2 : i32) : !aie.objectfifo<memref<16xi32>>
    aie.objectfifo @columns(%mem dimensionsToStream [<size = 4, stride = 1>, <size = 4, stride = 4>], {%pe}, 2 : i32) : !aie.objectfifo<memref<16xi32>>
    aie.objectfifo.link [@rows] -> [@columns]([] [])
    aie.objectfifo @out(%pe, {%shim}, 2 : i32) : !aie.objectfifo<memref<16xi32>>

    aie.core(%pe) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c16 = arith.constant 16 : index
      %from = aie.objectfifo.acquire @columns(Consume, 1) : memref<16xi32>
      %to = aie.objectfifo.acquire @out(Produce, 1) : memref<16xi32>
      scf.for %i = %c0 to %c16 step %c1 {
        %x = memref.load %from[%i] : memref<16xi32>
        %twice = arith.addi %x, %x : i32
        memref.store %twice, %to[%i] : memref<16xi32>
      }
      aie.objectfifo.release @columns(Consume, 1)
      aie.objectfifo.release @out(Produce, 1)
      aie.end
    }

    aie.runtime_sequence @run(%src: memref<16xi32>, %dst: memref<16xi32>) {
      aiex.npu.dma_memcpy_nd(%src[0, 0, 0, 0][1, 1, 1, 16][0, 0, 0, 1]) {id = 0 : i64, metadata = @rows} : memref<16xi32>
      aiex.npu.dma_memcpy_nd(%dst[0, 0, 0, 0][1, 1, 1, 16][0, 0, 0, 1]) {id = 1 : i64, metadata = @out} : memref<16xi32>
      aiex.npu.dma_wait {symbol = @out}
    }
  }
}
