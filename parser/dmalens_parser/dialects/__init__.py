"""One table of op declarations for each dialect."""
