"""The family of mlir-air."""
