"""Ways to put an interval on a quantity."""
