from aie.building import op


class Kernel:
    def __init__(self, length):
        self._type = f"(memref<{length}xi32>, memref<{length}xi32>, i32) -> ()"

    def resolve(self):
        op("func.func", regions=1, function_type=self._type, sym_name='"copy"', sym_visibility='"private"')

    def __call__(self, source, target, length):
        op(
            "func.call",
            source,
            target,
            op("arith.constant", gives="i32", value=f"{length} : i32").result,
            callee="@copy",
        )


def passthrough(tile_size, dtype):
    return Kernel(tile_size)
