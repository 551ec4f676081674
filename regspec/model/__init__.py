"""Where data meets numerics: what to estimate from which rows, and how to put an interval on it."""
