"""Renderers of a `Table`, one per output format."""
