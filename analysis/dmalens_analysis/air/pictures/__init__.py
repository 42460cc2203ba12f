"""The pictures of AIR."""
