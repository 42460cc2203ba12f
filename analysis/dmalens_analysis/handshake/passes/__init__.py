"""Passes to and over Handshake."""
