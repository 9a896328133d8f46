"""Numerical kernels and solvers: functions from arrays to arrays."""
