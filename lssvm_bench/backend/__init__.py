"""LAPACK wrappers and the thread pool. Nothing here depends on a solver or a model."""
