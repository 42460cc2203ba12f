"""The fixes that the AIE rules offer."""
