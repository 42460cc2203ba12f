"""The `dmalens` command."""
