"""The data behind the picture of a circuit."""
