from aie.utils.compile.utils import compile_mlir_module as compile_mlir_module
