"""A whole AIE design on the engine."""
