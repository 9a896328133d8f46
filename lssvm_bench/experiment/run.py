"""The run loop: plan the tasks, run those without a valid result, and store their records.

It works in any thread. Progress goes to standard error, and nothing to standard output.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from copy import replace
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from lssvm_bench.errors import UserError
from lssvm_bench.experiment.cache.manifest_builder import ManifestBuilder
from lssvm_bench.experiment.cache.run_state import RunState
from lssvm_bench.experiment.config.loading import Config
from lssvm_bench.experiment.evaluation.task import Task
from lssvm_bench.experiment.execution.executors import Executor, LocalExecutor
from lssvm_bench.experiment.execution.serialization import (
    CodeBundle,
    SerializedTask,
    TaskPickler,
    WorkerContext,
)
from lssvm_bench.experiment.external.records import (
    find_missing_prediction_files,
    read_external_records,
)
from lssvm_bench.experiment.origin import RunOrigin
from lssvm_bench.experiment.planning.dry_run import describe_estimates, describe_plan
from lssvm_bench.experiment.planning.plan import Plan, make_plan
from lssvm_bench.experiment.progress import log_status, show_progress
from lssvm_bench.experiment.store.packing import pack_records, unpack_fields
from lssvm_bench.experiment.store.result_store import ResultStore
from lssvm_bench.experiment.store.run import Run
from lssvm_bench.experiment.stored_run import load_run
from lssvm_bench.formatting import format_count, format_list
lazy from lssvm_bench.experiment.execution.cluster import DaskExecutor

_MAX_LISTED_CELLS = 20


@dataclass(frozen=True)
class RunOptions:
    """The options of `lssvm-bench run`."""

    out: Path | None = None
    jobs: int | None = None
    #: The labels to train, possibly comma-separated; by default, all.
    datasets: Sequence[str] = ()
    models: Sequence[str] = ()
    data_dir: Path | None = None
    scheduler: str | None = None
    fresh: bool = False
    #: Whether workers print the traceback of a failed task.
    debug: bool = False


@dataclass(frozen=True)
class RunResult:
    """A run whose tasks have all been attempted, and whose outputs are written."""

    run: Run
    output_directory: Path
    origin: RunOrigin
    #: The number of folds that failed or timed out, in the selected cells.
    n_failed: int


class ExperimentRunner:
    """Runs a config. Creating it loads the data and plans the tasks, but writes nothing."""

    def __init__(self, config: Config, options: RunOptions) -> None:
        self._config, self._options = config, options
        self._executor = _make_executor(options, config.threads)
        self._plan = self._make_plan(options.datasets, options.models)
        self._store = ResultStore(options.out or Path("results", config.name))
        for info in self._plan.dataset_infos:
            for note in info.notes:
                log_status(f"{info.label}: {note}")

    def preview_run(self) -> str:
        """Return a description of the plan, and log how much of it has to run."""
        state = RunState(self._plan, self._store, fresh=self._options.fresh)
        read_external_records(self._plan)  # Raises for an invalid file.
        self._log_missing_prediction_files()
        tasks, _ = self._select_tasks(state)
        counts = f"{len(tasks):,} of {len(self._plan.tasks):,}"
        log_status(f"{counts} tasks to run, into {self._store.directory}.")
        return describe_plan(self._plan)

    def run(self, write_outputs: Callable[[Run, ResultStore], None]) -> RunResult:
        """Run the missing tasks, then call `write_outputs` while the store is still locked."""
        plan, store, options = self._plan, self._store, self._options
        origin = RunOrigin(plan.config.base_dir, options.data_dir, plan.config)
        with store.lock():
            state = RunState(plan, store, fresh=options.fresh)
            builder = ManifestBuilder(state, lambda label: self._make_plan([label]))
            try:
                builder.begin_run()
                origin.save(store)
                self._run_tasks(state)
                builder.finish_run()
                run = load_run(store, save_metrics=True)
                write_outputs(run, store)
            except KeyboardInterrupt:
                command = "it without --fresh" if options.fresh else "the same command again"
                log_status(f"Interrupted. Finished folds are kept in {store.directory}.")
                log_status(f"To resume, run {command}.")
                raise
        _log_stale_cells(run)
        self._log_missing_prediction_files()
        selected = {(task.dataset, task.model) for task in plan.tasks}
        failed_count = sum(
            record.status in ("failed", "timeout") and (record.dataset, record.model) in selected
            for record in run.records
        )
        return RunResult(run, store.directory, origin, failed_count)

    def _make_plan(self, datasets: Sequence[str], models: Sequence[str] = ()) -> Plan:
        # If a cluster has no worker yet, nothing is skipped and each fit checks its size.
        return make_plan(
            self._config,
            data_dir=self._options.data_dir,
            datasets=datasets,
            models=models,
            memory_bytes=self._executor.memory_bytes or sys.maxsize,
        )

    def _select_tasks(self, state: RunState) -> tuple[dict[str, Task], Collection[str]]:
        """Return the tasks to run by key, and the keys of those that run only to be timed again."""
        missing = state.find_missing_tasks(self._executor.memory_bytes)
        contended = state.find_contended_tasks()
        context = _make_context(state, missing | contended)
        if contended:
            message = f"Times of {format_count(len(contended), 'task')} had CPU contention."
            if self._executor.has_idle_cores(context):
                log_status(f"{message} Measuring them again.")
            else:
                log_status(f"{message} There are too few idle cores to measure them again.")
                contended = {}
        if tasks := missing | contended:
            worker_count = self._executor.count_workers(context)
            for line in describe_estimates(self._plan, list(tasks.values()), worker_count):
                log_status(line)
        return tasks, contended.keys()

    def _run_tasks(self, state: RunState) -> None:
        tasks, retimed_keys = self._select_tasks(state)
        stored_count = len(state.tasks) - len(tasks)
        if not tasks:
            log_status(f"All {stored_count:,} tasks are already stored.")
        for key, task in tasks.items():
            if task.skip_reason and key not in retimed_keys:
                records = task.make_failure_records("skipped", task.skip_reason)
                self._store.write_attempt(key, pack_records(records))
        if not (tasks := {key: task for key, task in tasks.items() if not task.skip_reason}):
            return
        serialized, context = serialize_tasks(state, tasks, debug=self._options.debug)
        outcomes, location = self._executor.run_tasks(serialized, context)
        log_status(f"Running {len(tasks):,} tasks {location}; {stored_count:,} are already stored.")
        logged_failures = set()
        with show_progress(len(tasks)) as update_progress, closing(outcomes):
            for finished_count, (finished, packed) in enumerate(outcomes, start=1):
                (dataset, model, _), record = finished.cell, unpack_fields(packed)[0]
                status = record["status"]
                # If timing a task again fails, its stored result is kept.
                if status == "ok" or finished.key not in retimed_keys:
                    self._store.write_attempt(finished.key, packed)
                update_progress(finished_count)
                if status != "ok" and (dataset, model, status) not in logged_failures:
                    logged_failures.add((dataset, model, status))
                    log_status(f"{model} on {dataset}, {status}: {record['error']}")

    def _log_missing_prediction_files(self) -> None:
        for entry in find_missing_prediction_files(self._plan):
            log_status(
                f"{entry.display_label} has no predictions yet: there is no file "
                f"{entry.predictions}. Create it for the rows in "
                f"{self._store.directory / 'splits.csv'}, and run again."
            )


def _make_executor(options: RunOptions, threads: int) -> Executor:
    if options.scheduler is None:
        return LocalExecutor(options.jobs)
    if options.jobs:
        raise UserError("--jobs is for local runs. On a cluster, set `dask worker --nthreads`.")
    if find_spec("distributed") is None:
        raise UserError(
            "--scheduler needs Dask. In a clone of lssvm-bench, run: pip install '.[cluster]'"
        )
    return DaskExecutor(options.scheduler, threads)


def _make_context(state: RunState, tasks: dict[str, Task]) -> WorkerContext:
    config, keys = state.plan.config, state.key_builder
    datasets = (state.plan.datasets[task.dataset] for task in tasks.values())
    return WorkerContext(
        datasets={dataset.digest: dataset for dataset in datasets},
        bundles={
            group: CodeBundle.from_closures(keys.closures[group], has_user_code=bool(group))
            for group in {keys.worker_groups[key] for key in tasks}
        },
        threads=config.threads,
        timeout_seconds=config.timeout_seconds,
        base_dir=str(config.base_dir.resolve()),
    )


def serialize_tasks(
    state: RunState, tasks: dict[str, Task], *, debug: bool = False
) -> tuple[list[SerializedTask], WorkerContext]:
    """Return `tasks` in the order in which they should start, and their context.

    The longest come first. A worker group stays together, since changing it starts a new process.
    """
    pickler = TaskPickler()
    groups: dict[str, list[SerializedTask]] = defaultdict(list)
    for key, task in sorted(tasks.items(), key=lambda item: -item[1].estimated_seconds):
        serialized = SerializedTask(
            key=key,
            cell=task.cell,
            repeat=task.repeat,
            folds=task.folds,
            dataset_digest=state.plan.datasets[task.dataset].digest,
            worker_group=state.key_builder.worker_groups[key],
            memory_bytes=task.memory_bytes,
            payload=pickler.pickle_task(task),
        )
        groups[serialized.worker_group].append(serialized)
    context = replace(_make_context(state, tasks), debug=debug, definitions=pickler.definitions)
    return [*group for group in groups.values()], context


def _log_stale_cells(run: Run) -> None:
    cells = [cell for cell in run.expected if cell in run.out_of_date]
    if names := dict.fromkeys(f"{model} on {dataset}" for dataset, model, _ in cells):
        log_status(
            "Out of date, since the code, the settings or the data changed: "
            f"{format_list(names, _MAX_LISTED_CELLS)}. The tables mark these results. "
            "Run without --models and --datasets to replace them."
        )
