"""One rule in each file."""
