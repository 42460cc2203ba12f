"""The dialects of Snitch's transfers and kernels."""
