"""Runs mlir-air: a function is unfolded into tasks, which then flow as their data allows."""
