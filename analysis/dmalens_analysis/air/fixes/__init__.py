"""Fixes for AIR."""
