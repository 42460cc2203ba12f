"""The front end for `aie` and `aiex`."""
