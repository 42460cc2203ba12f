"""The rules of AIR."""
