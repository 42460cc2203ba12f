"""A stand-in for the ways from mlir-air's Python to its compiler."""
