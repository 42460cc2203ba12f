"""Index expressions, loop bounds, and what follows from them."""
