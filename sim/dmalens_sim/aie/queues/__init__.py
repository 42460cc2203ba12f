"""What can be proved of a runtime sequence alone, without the design around it."""
