"""The fixes that the rules for circuits offer."""
