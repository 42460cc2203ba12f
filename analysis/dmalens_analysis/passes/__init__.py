"""Passes: text edits made all over a file, or inside one op of it."""
