"""How long a design takes, why, and which depths of its fifos would serve it best."""
