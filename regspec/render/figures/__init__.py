"""Figures. `catalogue` reduces an analysis to small, plain charts, which `painter` draws in any process."""
