"""What the editor and the pictures say about the ops of a design."""
