"""The data behind the tile grid and the access patterns of AIE designs."""
