"""Convert a `RawTable` to a `Dataset`: infer column roles, value types and row groups."""
