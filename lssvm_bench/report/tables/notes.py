"""Notes shared by several tables. Their length is bounded for any number of datasets."""

from collections.abc import Callable, Iterable, Iterator

from lssvm_bench.experiment.protocols.registry import PROTOCOLS
from lssvm_bench.experiment.record import DatasetInfo
from lssvm_bench.formatting import MAX_LISTED_NAMES, format_list, format_range, lowercase_title
from lssvm_bench.metrics import METRICS
from lssvm_bench.report.cells import make_size_cell
from lssvm_bench.report.summary import MIN_RELIABLE_SECONDS, ONE_SIDED_METRICS
from lssvm_bench.report.view import RunView


def format_list_note(template: str, names: Iterable[str]) -> Iterator[str]:
    """Yield `template` with the distinct `names` in place of `{}`, unless there are none."""
    if text := format_list(dict.fromkeys(names), MAX_LISTED_NAMES):
        yield template.format(text)


def iter_score_notes(view: RunView, metric: str) -> Iterator[str]:
    """Describe how the scores were obtained and what limits their comparison."""
    summaries = view.cells.values()
    for name in view.run.protocols:
        protocol = PROTOCOLS[name]
        if fold_counts := {s.n_expected_folds for s in summaries if s.protocol == name}:
            spread = f"mean ± standard deviation over {format_range(fold_counts)} {protocol.unit}s"
            aggregation = "one split" if fold_counts == {1} else spread
            yield f"{name.capitalize()}: {protocol.summary}; {aggregation}."
    yield from view.get_positive_class_notes(metric)
    yield from _iter_predefined_split_notes(view)
    yield from _iter_split_notes(view)
    yield from format_list_note(
        "Balanced class weights, inversely proportional to class size, were used for {}.",
        view.get_model_titles(model for model in view.models if model.balanced),
    )
    yield from format_list_note(
        "The predictions of {} were computed externally on the same splits.",
        view.get_model_titles(model for model in view.models if model.external),
    )
    yield from _iter_setting_notes(view, metric)
    yield from iter_subsample_notes(view)
    if any(s.ok_records and not s.get_values(metric) for s in summaries):
        yield "Scores that are undefined in every fold are excluded from means, ranks and tests."
    if metric in ONE_SIDED_METRICS and any(s.is_no_better_than_baseline(metric) for s in summaries):
        yield (
            "This metric counts only one type of error, so the comparison with the majority-class "
            "baseline uses balanced accuracy."
        )


def iter_time_notes(view: RunView) -> Iterator[str]:
    """Name the machines, and explain why some rows have no time in bold."""
    yield from view.machine_notes
    times = (summary.mean("fit_seconds") for summary in view.cells.values())
    if any(seconds is not None and seconds < MIN_RELIABLE_SECONDS for seconds in times):
        yield "Times below 1 ms are dominated by overhead; their rows have no bold entry."


def iter_subsample_notes(view: RunView) -> Iterator[str]:
    sizes = (
        f"{make_size_cell([summary], 'n_searched').text} of "
        f"{make_size_cell([summary], 'n_train').text} on {summary.dataset}"
        for summary in view.cells.values()
        if summary.is_subsampled
    )
    return format_list_note("Training rows used in the subsampled search: {}.", sizes)


def merge_dataset_notes(view: RunView, get_notes: Callable[[DatasetInfo], list[str]]) -> list[str]:
    """Return each distinct note once, prefixed with the datasets to which it applies."""
    names_by_note: dict[str, list[str]] = {}
    for name, dataset in view.base_datasets.items():
        for note in get_notes(dataset):
            names_by_note.setdefault(note, []).append(name)
    n_datasets = len(view.base_datasets)
    return [
        f"{'All datasets' if len(names) == n_datasets > 1 else format_list(names)}: {note}"
        for note, names in names_by_note.items()
    ]


def _iter_split_notes(view: RunView) -> Iterator[str]:
    datasets = view.base_datasets.items()
    groupings = {name: f"{name} {d.grouping}" for name, d in datasets if d.grouping}
    predefined = {name for name, d in datasets if d.n_given_splits or d.n_own_test}
    yield from format_list_note(
        "Rows of the same group were kept on the same side of every split: {}.",
        (text for name, text in groupings.items() if name not in predefined),
    )
    yield from format_list_note(
        "Generated splits keep groups intact, but predefined splits may divide a group: {}.",
        (text for name, text in groupings.items() if name in predefined),
    )
    yield from format_list_note(
        "The number of folds was reduced where there were too few rows or groups: {}.",
        (f"{dataset.n_folds} on {name}" for name, dataset in datasets if dataset.n_folds),
    )
    rare_class_notes = merge_dataset_notes(view, lambda dataset: dataset.rare_notes)
    if len(rare_class_notes) <= MAX_LISTED_NAMES:
        yield from rare_class_notes
    else:
        yield from format_list_note(
            "A rare class is absent from some training or test sets on {}. "
            "See the table of datasets for details.",
            (name for name, dataset in datasets if dataset.rare_notes),
        )


def _iter_predefined_split_notes(view: RunView) -> Iterator[str]:
    """A protocol that samples rows ignores predefined splits but may use a predefined test set."""
    protocols_by_datasets: dict[tuple[str, ...], list[str]] = {}
    for name in view.run.protocols:
        protocol = PROTOCOLS[name]
        datasets = tuple(
            label
            for label, dataset in view.base_datasets.items()
            if (dataset.n_given_splits and not protocol.accepts_sizes)
            or (dataset.n_own_test and protocol.uses_predefined_test_set)
        )
        protocols_by_datasets.setdefault(datasets, []).append(name)
    for datasets, protocols in protocols_by_datasets.items():
        scope = f" under {format_list(protocols)}" if len(protocols_by_datasets) > 1 else ""
        yield from format_list_note(f"Predefined splits were used{scope} on {{}}.", datasets)


def _iter_setting_notes(view: RunView, metric: str) -> Iterator[str]:
    """Report differences between merged runs, and any tuning metric other than `metric`."""
    runs = view.run.parts or [view.run]
    for key, setting in (("scale", "feature scaling"), ("encoding", "categorical encoding")):
        if len({run.config.get(key) for run in runs}) > 1:
            values = format_list(f"{run.config.get(key)} in {run.name}" for run in runs)
            yield f"The runs differ in {setting}: {values}."
    models_by_metric: dict[str, list[str]] = {}
    for run in runs:
        default_metric = run.config.get("metrics", run.metrics)[0]
        for record in run.records:
            if record.grid:
                tuning_metric = record.tuned_by or default_metric
                models_by_metric.setdefault(tuning_metric, []).append(record.model)
    for tuning_metric, models in models_by_metric.items():
        note = f"Hyperparameters were selected by {lowercase_title(METRICS[tuning_metric].title)}"
        if len(models_by_metric) > 1:
            yield from format_list_note(f"{note} for {{}}.", map(view.get_model_title, models))
        elif tuning_metric != metric:
            yield f"{note}."
