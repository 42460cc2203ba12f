"""CIRCT Handshake circuits: their graph, their verifier, and running them on the engine."""
