"""Fixes for token and tag DMA."""
