"""The data behind the access patterns of transfers with a token or a tag."""
