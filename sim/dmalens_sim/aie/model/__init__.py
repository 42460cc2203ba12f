"""What the text of an AIE design declares: targets, tiles, fifos, descriptors, ids, budgets and routes."""
