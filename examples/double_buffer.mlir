// Doubles a vector in tiles of four. The next tile arrives while this one is worked on.
func.func @main(%in: memref<12xi32>, %out: memref<12xi32>) {
  %count = arith.constant 4 : index
  %tiles = memref.alloc() : memref<2x4xi32, 1>
  %tags = memref.alloc() : memref<2xi32>
  affine.dma_start %in[0], %tiles[0, 0], %tags[0], %count : memref<12xi32>, memref<2x4xi32, 1>, memref<2xi32>
  affine.for %i = 0 to 3 {
    affine.if affine_set<(i) : (i <= 1)>(%i) {
      affine.dma_start %in[%i * 4 + 4], %tiles[(%i + 1) mod 2, 0], %tags[(%i + 1) mod 2], %count
          : memref<12xi32>, memref<2x4xi32, 1>, memref<2xi32>
    }
    affine.dma_wait %tags[%i mod 2], %count : memref<2xi32>
    affine.for %j = 0 to 4 {
      %x = affine.load %tiles[%i mod 2, %j] : memref<2x4xi32, 1>
      %y = arith.addi %x, %x : i32
      affine.store %y, %out[%i * 4 + %j] : memref<12xi32>
    }
  }
  memref.dealloc %tags : memref<2xi32>
  memref.dealloc %tiles : memref<2x4xi32, 1>
  return
}
