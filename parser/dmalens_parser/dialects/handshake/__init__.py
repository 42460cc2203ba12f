"""CIRCT's Handshake dialect."""
