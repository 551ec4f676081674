"""The steps that bring in another file, or change what a row is."""
