"""The simulator: agents that block on semaphores, with vector clocks. It knows no dialect."""
