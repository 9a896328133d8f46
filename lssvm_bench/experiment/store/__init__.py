"""The result store: the files that hold a run's records, and the outputs written next to them."""

lazy from lssvm_bench.experiment.stored_run import open_run

__all__ = ["open_run"]
