"""Decides whether a stored result is valid.

A task's cache key (`keys`) hashes its settings (`fingerprint`) and the modules
that it can import (`dependencies`). The result stored under that key is valid unless `--fresh` or
a change to a file that the task read (`file_tracker`) has superseded it (`run_state`). A cell with
no valid record shows its previous results as stale (`cells`, `manifest_builder`).
"""
