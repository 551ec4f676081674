"""What the numbers amount to: comparisons, answers to problems, claims and advice."""
