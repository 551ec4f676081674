"""Read a file, evaluate expressions on it, choose rows and code the design matrix."""
