"""Rules for Handshake circuits."""
