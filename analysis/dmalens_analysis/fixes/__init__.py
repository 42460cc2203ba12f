"""Fixes are text edits. They keep comments, names, indentation, line ends and the syntax generation."""
