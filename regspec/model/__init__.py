"""What to estimate from which rows: a regression, and what an estimator must supply to solve it."""
