"""Factorizations and linear solvers that are independent of any model."""
