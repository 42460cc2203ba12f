"""The AIE family: designs in the `aie` and `aiex` dialects."""
