"""Estimators, their registry and their resource estimates."""
