"""Passes over the AIE dialects."""
