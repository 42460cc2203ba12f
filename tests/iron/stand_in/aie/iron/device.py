from aie.building import op

CORE, SHIM = 0, 2


class Tile:
    def __init__(self, kind):
        self.kind = kind


class Device:
    def __init__(self):
        self.number = {"NPU1": 4, "NPU2": 8, "NPU2Col1": 9}[type(self).__name__]

    def resolve_tile(self, tile):
        tile.op = op("aie.logical_tile", gives="index", tile_type=f"{tile.kind} : i32").result


NPU1, NPU2, NPU2Col1 = (type(name, (Device,), {}) for name in ("NPU1", "NPU2", "NPU2Col1"))
