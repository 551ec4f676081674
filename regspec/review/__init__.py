"""Review an analysis like code: diff, lock, verify and history."""
