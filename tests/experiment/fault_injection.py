"""A classifier that injects faults. Tests copy this file next to their config."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
from scipy.linalg import eigh
from sklearn.base import BaseEstimator, ClassifierMixin
from threadpoolctl import threadpool_info, threadpool_limits

from lssvm_bench.errors import TooLargeError

_fitted_models = []


class FaultyClassifier(ClassifierMixin, BaseEstimator):
    """Nearest class mean, with noise from the global generator so that scores depend on its seed.

    Every fit calls the method `_inject_FAULT`. With `directory`, it does so only while the flag
    file exists there and at least `min_stored` results are stored.
    """

    def __init__(self, fault="", directory="", min_stored=0, noise=1.0):
        self.fault, self.directory, self.min_stored = fault, directory, min_stored
        self.noise = noise

    def fit(self, X, y):
        if self.fault and (not self.directory or self._is_fault_enabled()):
            getattr(self, f"_inject_{self.fault}")()
        self.classes_ = np.unique(y)
        self.means_ = np.array([X[y == label].mean(axis=0) for label in self.classes_])
        # Restore the generator, so that a short fit that is repeated for timing gets equal noise.
        state = np.random.get_state()
        self.means_ += self.noise * np.random.normal(size=self.means_.shape)
        np.random.set_state(state)
        return self

    def predict(self, X):
        return self.classes_[((X[:, None] - self.means_) ** 2).sum(axis=2).argmin(axis=1)]

    def _is_fault_enabled(self):
        stored = list(Path(self.directory).glob("out/lssvm-store/records/*.result"))
        return Path(self.directory, "inject-fault").exists() and len(stored) >= self.min_stored

    def _inject_exception(self):
        print("text on standard output")
        raise ValueError("first [bold]line[/]\nsecond line")

    def _inject_segfault(self):
        os.kill(os.getpid(), signal.SIGSEGV)

    def _inject_exit(self):
        os._exit(3)

    def _inject_sigkill(self):
        os.kill(os.getpid(), signal.SIGKILL)

    def _inject_memory_error(self):
        np.empty(2**60, dtype=np.uint8)

    def _inject_too_large_error(self):
        raise TooLargeError("needs 9 TB")

    def _inject_large_allocation(self):
        array = np.ones(500_000_000, dtype=np.uint8)
        time.sleep(600)
        return array

    def _inject_lapack_hang(self):
        """Run far longer than any test, in calls that hold the GIL."""
        matrix = np.random.default_rng(0).normal(size=(3000, 3000))
        if self.directory:
            subprocess.Popen(["sleep", "600"])
            Path(self.directory, f"blocked-{os.getpid()}").touch()
        for _ in range(100):
            eigh(matrix, driver="ev")

    def _inject_block(self):
        Path(self.directory, f"blocked-{os.getpid()}").touch()
        while Path(self.directory, "inject-fault").exists():
            time.sleep(0.02)

    def _inject_delay(self):
        time.sleep(0.011)

    def _inject_slow_first_fit(self):
        if not _fitted_models:
            _fitted_models.append(self)
            time.sleep(1.0)

    def _inject_process_changes(self):
        """Log the state of the process, then change it."""
        thread_counts = sorted({library["num_threads"] for library in threadpool_info()})
        with Path(self.directory, "process-states").open("a") as log:
            state = [thread_counts, os.environ.get("MALLOC_TRIM_THRESHOLD_"), os.getcwd()]
            print(json.dumps(state), file=log)
        threadpool_limits(3)
        os.environ["MALLOC_TRIM_THRESHOLD_"] = "1"
        os.chdir(self.directory)
