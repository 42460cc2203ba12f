"""The transfers family: functions that move buffers with tokens or tags."""
