"""Rules for token and tag DMA."""
