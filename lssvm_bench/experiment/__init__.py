"""Configs, plans, protocols, executors and the store."""
