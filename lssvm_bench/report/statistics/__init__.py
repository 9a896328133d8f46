"""Ranks, effect sizes and significance tests, and their tables."""
