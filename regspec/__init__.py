"""A small language and runner for regression analyses that can be trusted and reviewed."""
