"""Benchmarks against other libraries. `docs/performance.md` has the method and the results."""
