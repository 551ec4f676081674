"""Everything a spec can declare: one typed record for each statement, with its options described.

Validation, the resolved spec and the reference tables in the docs all come from these records.
"""
