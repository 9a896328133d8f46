"""Builders of the result tables, each a function from a `RunView` to a list of `Table`."""
