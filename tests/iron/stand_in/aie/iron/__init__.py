from aie.iron import kernels
from aie.iron.dataflow import ObjectFifo, Runtime, Worker
from aie.iron.program import Program
from aie.utils import NPUKernel, get_current_device, zeros
from aie.utils.compile.jit.compilabledesign import CompilableDesign

__all__ = ["In", "ObjectFifo", "Out", "Program", "Runtime", "Worker", "get_current_device", "jit", "kernels", "zeros"]

In = Out = object


def jit(generator):
    def call(*tensors, **given):
        CompilableDesign(generator, **given).compile()
        NPUKernel()(*tensors)

    return call
