"""Text descriptions of a plan: the `--dry-run` output, and the estimates shown before training."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from lssvm_bench.experiment.config.fields import count_search_candidates
from lssvm_bench.experiment.evaluation.task import Task
from lssvm_bench.experiment.planning.plan import Plan
from lssvm_bench.experiment.protocols.registry import PROTOCOLS
from lssvm_bench.experiment.record import DatasetInfo
from lssvm_bench.formatting import format_count, format_list, format_range

#: The time to start the workers and to write the report.
_RUN_OVERHEAD_SECONDS = 5.0


def _describe_protocol(plan: Plan, name: str) -> str:
    protocol = PROTOCOLS[name]
    split_plans = [plan.splits[label, name] for label in plan.datasets]
    repeats = format_range(splits.repeats for splits in split_plans)
    folds = format_range(splits.n_folds for splits in split_plans)
    count = f"{repeats} × {folds} {protocol.unit}s"
    if folds == "1":
        count = f"{repeats} {protocol.unit}{'' if repeats == '1' else 's'}"
    tuning_data = protocol.shared_tuning_data or f"{plan.config.evaluation.inner_folds} inner folds"
    marker = " (optimistic)" if protocol.optimistic else ""
    return f"{name}{marker}: {count}, tuned for {plan.config.metrics[0]} on {tuning_data}"


def _describe_task(task: Task, n_train: int) -> str:
    if task.skip_reason:
        return f"skipped: {task.skip_reason}"
    text, params = "no search", task.estimator_config.params
    if search := task.estimator_config.search:
        text = format_count(count_search_candidates(search.grid), "candidate")
        if search.max_rows and search.max_rows < n_train:
            text += f" on {search.max_rows:,} rows"
    if "n_centers" in params:
        text += f", n_centers {params['n_centers']}"
    return f"{text}, about {max(1, task.memory_bytes / 1e6):,.0f} MB"


def _describe_dataset(
    plan: Plan, info: DatasetInfo, task_by_cell: dict[tuple[str, str, str], Task]
) -> Iterator[str]:
    features = format_count(info.features, "feature")
    grouping = f", grouped {info.grouping}" if info.grouping else ""
    yield f"{info.label}: {info.rows:,} rows, {features}, {len(info.classes)} classes{grouping}"
    yield from (f"  {note}" for note in (*info.notes, *info.rare_notes))
    width = max(cell_len(model.label) for model in plan.model_infos)
    for protocol in plan.config.protocols:
        splits = plan.splits[info.label, protocol]
        yield f"  {protocol}: {splits.n_train:,} training rows, {splits.n_test:,} test rows"
        for model in plan.model_infos:
            if task := task_by_cell.get((info.label, model.label, protocol)):
                padding = " " * (width - cell_len(model.label))
                yield f"    {model.label}{padding}  {_describe_task(task, splits.n_train)}"


def _count_scores(plan: Plan, task: Task) -> int:
    """Count the (candidate, split) pairs of the task's search, or its folds if it has none."""
    if (search := task.estimator_config.search) is None:
        return len(task.folds)
    n_splits = search.inner_folds or plan.splits[task.dataset, task.protocol].n_tuning_splits
    return count_search_candidates(search.grid) * n_splits


def describe_plan(plan: Plan) -> str:
    """Describe the protocols, each dataset with its models, and the total amount of work."""
    task_by_cell = {task.cell: task for task in plan.tasks}
    lines = [f"{plan.config.name}, seed {plan.config.seed}"]
    lines += [_describe_protocol(plan, protocol) for protocol in plan.config.protocols]
    for info in plan.dataset_infos:
        lines += ["", *_describe_dataset(plan, info, task_by_cell)]
    n_scores = sum(_count_scores(plan, task) for task in plan.tasks if not task.skip_reason)
    total = f"{format_count(len(plan.tasks), 'task')} in {format_count(len(task_by_cell), 'cell')}"
    return "\n".join([*lines, "", f"{total}; {format_count(n_scores, 'score')} to compute."])


def _format_duration(seconds: float) -> str:
    """Round to two significant digits, in the largest unit that gives a value of at least 2."""
    for unit, unit_seconds in (("days", 86_400), ("hours", 3_600), ("minutes", 60)):
        if seconds >= 1.5 * unit_seconds:
            return f"{float(f'{round(seconds / unit_seconds):.2g}'):,.0f} {unit}"
    return f"{max(5, round(seconds / 5) * 5)} seconds"


def describe_estimates(plan: Plan, tasks: Sequence[Task], n_workers: int) -> list[str]:
    """Return one line per skipped model and dataset, and one with the run time of `tasks`."""
    skipped = {(t.model, t.dataset, t.skip_reason): None for t in plan.tasks if t.skip_reason}
    lines = [f"{model} on {data} will be skipped: {reason}" for model, data, reason in skipped]
    if durations := [task.estimated_seconds for task in tasks if not task.skip_reason]:
        n_workers = max(1, min(n_workers, len(durations)))
        seconds = _RUN_OVERHEAD_SECONDS + max(sum(durations) / n_workers, *durations)
        lines.append(
            f"{format_count(len(durations), 'task')} will take about {_format_duration(seconds)} "
            f"on {format_count(n_workers, 'worker')}."
        )
        specs = plan.config.model_specs
        if user_defined := dict.fromkeys(t.model for t in tasks if not specs[t.model].is_builtin):
            lines[-1] += f" The estimate is unreliable for {format_list(user_defined)}."
    return lines
