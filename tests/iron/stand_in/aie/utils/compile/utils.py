from aie import record


def compile_mlir_module(mlir_module):
    record("compiled")
