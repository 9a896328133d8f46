"""Expansion of a config to its tasks."""
