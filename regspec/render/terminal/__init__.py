"""What appears in the terminal. It needs no numerics, so that an unchanged run answers at once."""
