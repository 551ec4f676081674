"""What every layer uses: errors, limits, the expression tree, phrases and array types."""
