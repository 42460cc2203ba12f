"""The `aie` and `aiex` dialects of mlir-aie."""
