"""Everything that a person reads: the terminal summary, tables, figures, the report and the write-up."""
