"""What the editor features work out, in byte offsets and with no knowledge of the protocol."""
