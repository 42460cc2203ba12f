import numpy as np

from aie import record


class _Runtime:
    def device(self):
        from aie.iron.device import NPU1

        record("probed")
        return NPU1()

    def run(self):
        record("ran")


def _get_default_npu_runtime():
    return _Runtime()


def get_current_device(*, probe_runtime=True):
    return _get_default_npu_runtime().device() if probe_runtime else None


def zeros(length, dtype, device):
    return np.zeros(length, dtype)


class NPUKernel:
    def __call__(self, *tensors):
        _get_default_npu_runtime().run()
        tensors[-1][:] = tensors[0]
