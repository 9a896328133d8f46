"""Solvers for the planes and projection axes of the twin SVMs."""
