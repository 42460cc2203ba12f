"""mlir-air's `air` dialect."""
