"""Compares a plan with a result store: the key of each task, and the tasks that have to run."""

from functools import cache

from lssvm_bench.experiment.cache.cells import read_valid_attempt
from lssvm_bench.experiment.cache.keys import KeyBuilder
from lssvm_bench.experiment.evaluation.task import Task
from lssvm_bench.experiment.hashing import compute_file_digest
from lssvm_bench.experiment.planning.plan import Plan
from lssvm_bench.experiment.store.result_store import ResultStore, TaskAttempt


class RunState:
    """The state of the tasks of `plan` in `store`, which this class only reads.

    With `fresh=True`, every stored result of those tasks is superseded.
    """

    def __init__(self, plan: Plan, store: ResultStore, *, fresh: bool = False) -> None:
        self.plan, self.store, self.fresh = plan, store, fresh
        self.previous_manifest = store.read_manifest()
        #: As `Manifest.superseded`.
        self.superseded = dict(self.previous_manifest.superseded if self.previous_manifest else {})
        self.key_builder = KeyBuilder()
        self._hash_file = cache(lambda name: compute_file_digest(plan.config.base_dir / name))
        #: The cache key of each of `plan.tasks`.
        self.keys = self.check_tasks(plan.tasks, fresh=fresh)
        self.source_hash = self.key_builder.compute_source_hash()
        #: The first task with each key. Its result serves the others too.
        self.tasks: dict[str, Task] = {}
        for key, task in zip(self.keys, plan.tasks, strict=True):
            self.tasks.setdefault(key, task)

    def check_tasks(self, tasks: list[Task], *, fresh: bool = False) -> list[str]:
        """Return the keys of `tasks`, and supersede the results whose input files have changed."""
        keys = [self.key_builder.compute_key(task) for task in tasks]
        for key in keys:
            result = self.store.read_result(key)
            if result and (fresh or self._has_edited_files(result)):
                self.superseded[key] = result.stamp
        return keys

    def read_valid_attempt(self, key: str) -> TaskAttempt | None:
        return read_valid_attempt(self.store, key, self.superseded)

    def find_missing_tasks(self, memory_bytes: int | None) -> dict[str, Task]:
        """Return the tasks that have to run on a machine with `memory_bytes`, by key."""
        return {
            key: task for key, task in self.tasks.items() if not self._is_done(key, memory_bytes)
        }

    def find_contended_tasks(self) -> dict[str, Task]:
        """Return the tasks whose stored times were measured under CPU contention, by key."""
        return {
            key: task
            for key, task in self.tasks.items()
            if (attempt := self.read_valid_attempt(key)) and attempt.records[0].get("crowded")
        }

    def _has_edited_files(self, result: TaskAttempt) -> bool:
        return any(self._hash_file(name) != digest for name, digest in result.file_digests.items())

    def _is_done(self, key: str, memory_bytes: int | None) -> bool:
        if self.fresh or (attempt := self.read_valid_attempt(key)) is None:
            return False
        if attempt.status != "skipped":
            return attempt.status == "ok"
        # A task that was too large for another machine may fit on this one.
        record = attempt.records[0]
        if skip_reason := self.tasks[key].skip_reason:
            return record["error"] == skip_reason
        return bool(record["machine"]) and record["machine"]["memory_bytes"] == memory_bytes
