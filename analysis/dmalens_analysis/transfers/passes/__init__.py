"""Passes over token and tag DMA."""
