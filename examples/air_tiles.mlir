// Four cores each transpose one 4 x 4 tile of an 8 x 8 matrix, so that the whole is transposed. To see the data move:
//
//   dmalens sim examples/air_tiles.mlir --arg "$(seq -s, 0 63)" --arg 0
//
// Change a size of the first put to see what a short stream does.

#corner = affine_map<()[s0] -> (s0 * 4)>
air.channel @tiles [2, 2]
air.channel @turned [2, 2]

func.func @transpose(%matrix: memref<8x8xi32>, %result: memref<8x8xi32>) {
  air.launch () in () args(%in=%matrix, %out=%result) : memref<8x8xi32>, memref<8x8xi32> {
    scf.forall (%i, %j) in (2, 2) {
      %row = affine.apply #corner()[%i]
      %column = affine.apply #corner()[%j]
      air.channel.put @tiles[%i, %j] (%in[%row, %column] [4, 4] [8, 1]) : (memref<8x8xi32>)
      air.channel.get @turned[%i, %j] (%out[%column, %row] [4, 4] [8, 1]) : (memref<8x8xi32>)
    }
    air.segment @array {
      %two = arith.constant 2 : index
      air.herd @cores tile (%x, %y) in (%width=%two, %height=%two) {
        %tile = memref.alloc() : memref<4x4xi32, 2>
        air.channel.get @tiles[%x, %y] (%tile[] [] []) : (memref<4x4xi32, 2>)
        air.channel.put @turned[%x, %y] (%tile[0, 0] [4, 4] [1, 4]) : (memref<4x4xi32, 2>)
        memref.dealloc %tile : memref<4x4xi32, 2>
      }
    }
  }
  return
}
