"""Rules for what the AIE hardware and its compiler accept."""
