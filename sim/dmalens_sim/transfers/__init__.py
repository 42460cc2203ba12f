"""Functions that move data between buffers, with tokens or tags: running them, and what can go wrong."""
