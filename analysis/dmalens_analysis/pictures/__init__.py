"""The plain data that the pictures of every family are made of."""
