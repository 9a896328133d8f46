"""Solvers for the linear systems of the full and the reduced LS-SVM."""
