from aie.building import inside, new_module, op
from aie.iron.kernels import Kernel


class Program:
    def __init__(self, device, runtime, workers):
        self._device, self._runtime, self._workers = device, runtime, workers

    def resolve_program(self):
        ends = [end for holder in [*self._workers, self._runtime] for end in holder.ends]
        kernels = [one for worker in self._workers for one in worker.arguments if isinstance(one, Kernel)]
        with new_module() as module:
            device = op("aie.device", regions=1, device=f"{self._device.number} : i32", sym_name='"main"')
            with inside(device, end="aie.end"):
                for tile in dict.fromkeys(end.tile for end in ends):
                    self._device.resolve_tile(tile)
                for part in dict.fromkeys([*(end.fifo for end in ends), *kernels, *self._workers, self._runtime]):
                    part.resolve()
        return module
