"""Run ids, run folders and lock files. Nothing else writes a run."""
