"""MLIR text to IR: documents and edits, types, attributes, and one op table per dialect."""
