"""What every family speaks: hazards, outcomes, requests, patterns, folding and linear forms."""
