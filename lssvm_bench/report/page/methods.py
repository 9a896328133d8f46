"""The methods paragraph: a description of a run's procedure for use in a paper.

Each `_describe_*` function yields only sentences that the stored records and config support.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from lssvm_bench.experiment.protocols.base import ProtocolUsage
from lssvm_bench.experiment.protocols.registry import PROTOCOLS
from lssvm_bench.experiment.record import DatasetInfo
from lssvm_bench.formatting import format_count, format_list, format_range, lowercase_title
from lssvm_bench.metrics import METRICS
from lssvm_bench.report.search_scores import get_tuning_metric
from lssvm_bench.report.statistics.ranking import get_control_model
from lssvm_bench.report.statistics.significance import ALPHA
from lssvm_bench.report.statistics.tables import list_reported_tests
from lssvm_bench.report.summary import MIN_RELIABLE_SECONDS, CellSummary
from lssvm_bench.report.view import RunView

#: Longer lists of models or datasets end in "and N more".
_MAX_NAMES = 15

_SCALING_CLAUSES = {
    "standard": "Features were standardized using the training-set mean and standard deviation",
    "minmax": "Features were min-max scaled using their range in the training set",
    "none": "Features were not scaled",
}
_NOISE_CLAUSES = {
    "label_noise": "Training labels, but not test labels, were randomly corrupted at these rates:",
    "feature_noise": (
        "Gaussian noise was added to the numeric features of the training and test sets; its "
        "standard deviation, relative to that of each feature, was"
    ),
}


class _Experiment:
    """The successful records of `view`, and formatters for the names in a sentence."""

    def __init__(self, view: RunView) -> None:
        self.view, self.run, self.config = view, view.run, view.run.config
        self.records = [*cell.ok_records for cell in view.cells.values()]
        self.external_models = [model.label for model in view.models if model.external]
        #: Excludes external predictions, whose procedure is unknown.
        self.fitted_records = [r for r in self.records if r.model not in self.external_models]
        labels = {record.dataset for record in self.records}
        self.datasets = [dataset for dataset in view.run.datasets if dataset.label in labels]

    def format_models(self, labels: Iterable[str]) -> str:
        return self.view.join_model_titles(labels, _MAX_NAMES)

    def format_datasets(self, predicate: Callable[[DatasetInfo], object]) -> str:
        return _format_names(dataset.label for dataset in self.datasets if predicate(dataset))

    def format_metric(self, metric: str) -> str:
        classes = set(self.view.get_scored_classes(metric).values())
        if None in classes and len(classes) > 1:
            return f"{lowercase_title(METRICS[metric].title)} (positive-class or macro-averaged)"
        return lowercase_title(self.view.get_metric_title(metric))


def _format_names(names: Iterable[str]) -> str:
    return format_list(dict.fromkeys(names), _MAX_NAMES)


def build_methods_paragraph(view: RunView) -> str:
    """Describe the run. Merged runs are described one by one, since their settings may differ."""
    parts = [_Experiment(RunView(run.current())) for run in view.run.parts or [view.run]]
    parts = [part for part in parts if part.records]
    if not parts:
        return "No fold of this run has an up-to-date result, so there is no procedure to describe."
    whole = _Experiment(view)
    sentences = [*_describe_scope(whole)]
    for part in parts:
        if view.run.parts:
            models = part.format_models(record.model for record in part.records)
            datasets = _format_names(dataset.label for dataset in part.datasets)
            sentences.append(f"One experiment evaluated {models} on {datasets}, as follows.")
        sentences += [*_describe_splits(part), *_describe_preprocessing(part)]
        sentences += [*_describe_noise(part), *_describe_tuning(part), *_describe_models(part)]
        versions = format_list(f"{name} {number}" for name, number in part.run.versions.items())
        sentences.append(f"Experiments used {versions}, with random seed {part.config['seed']}.")
    sentences += [*_describe_scores(whole), *_describe_times(whole), *_describe_tests(view)]
    return " ".join(sentences)


def _describe_scope(experiment: _Experiment) -> Iterator[str]:
    view = experiment.view
    n_models, n_cells = len(view.models), len(view.cells)
    yield (
        f"We {'compared' if n_models > 1 else 'evaluated'} {format_count(n_models, 'model')} "
        f"({experiment.format_models(model.label for model in view.models)}) on "
        f"{format_count(len(view.base_datasets), 'dataset')} ({_format_names(view.base_datasets)}) "
        f"with {format_range(dataset.rows for dataset in view.run.datasets)} rows."
    )
    if n_cells < n_models * len(view.datasets) * len(view.run.protocols):
        yield "Not every model was evaluated on every dataset."
    if n_stale := sum(cell.is_stale for cell in view.cells.values()):
        yield (
            f"In {n_stale:,} of {format_count(n_cells, 'case')}, the result was obtained with "
            "earlier code, settings or data; such results are excluded from the description "
            "below and from all ranks and significance tests."
        )


def _describe_splits(experiment: _Experiment) -> Iterator[str]:
    view, format_datasets = experiment.view, experiment.format_datasets
    names = {record.protocol for record in experiment.records}
    protocols = [PROTOCOLS[name] for name in view.run.protocols if name in names]
    for protocol in protocols:
        subject = f"Under the {protocol.name} protocol, models" if len(protocols) > 1 else "Models"
        records = [record for record in experiment.records if record.protocol == protocol.name]
        usage = ProtocolUsage(experiment.config["evaluation"], records, view.datasets)
        yield f"{subject} were {protocol.describe_method(usage)}."
    uses_folds = not all(protocol.accepts_sizes for protocol in protocols)
    predefined = format_datasets(lambda d: d.n_given_splits)
    if uses_folds and predefined and not all(d.n_given_splits for d in experiment.datasets):
        yield f"Predefined splits were used for {predefined}."
    datasets = format_datasets(lambda d: d.n_own_test)
    if datasets and any(protocol.uses_predefined_test_set for protocol in protocols):
        yield f"For {datasets}, the held-out rows came from a predefined test set."
    datasets = format_datasets(lambda d: d.n_own_test and not d.n_given_splits)
    if datasets and uses_folds:
        yield f"For {datasets}, the predefined test set was excluded from cross-validation."
    if len({record.model for record in experiment.records}) > 1:
        yield "All models were evaluated on the same splits."
    groupings = (f"{d.grouping} on {d.base or d.label}" for d in experiment.datasets if d.grouping)
    if grouping := _format_names(groupings):
        yield (
            f"Rows were grouped {grouping}; in the splits that we generated, no group appears in "
            "both the training set and the test set."
        )
    if datasets := format_datasets(lambda d: d.grouping and (d.n_given_splits or d.n_own_test)):
        yield f"The predefined splits of {datasets} were used unchanged, regardless of the groups."
    if datasets := format_datasets(lambda d: d.rare_classes):
        yield (
            f"On {datasets}, some classes are too rare to appear in every training and test set; "
            "all their rows were retained."
        )


def _describe_preprocessing(experiment: _Experiment) -> Iterator[str]:
    config, datasets = experiment.config, experiment.view.datasets
    if not experiment.fitted_records:
        return
    unscaled_records = [record for record in experiment.fitted_records if record.plain_one_hot]
    phrases = {"onehot": "one-hot encoded", "codes": "encoded as integers"}
    if config["scale"] != "none":
        phrases["onehot"] += " without scaling" if unscaled_records else " and then scaled likewise"
    entries = [entry for entry in config["datasets"] if entry["label"] in datasets]
    encodings = {e.get("encoding") or config["encoding"] for e in entries} or {config["encoding"]}
    yield (
        f"{_SCALING_CLAUSES[config['scale']]}. Any categorical features were "
        f"{' or '.join(phrases[encoding] for encoding in sorted(encodings))}, and any missing "
        "values were imputed with the training-set mean or most frequent category."
    )
    expanded = (r for r in unscaled_records if (r.n_features or 0) > datasets[r.dataset].features)
    if any("gamma" in record.grid for record in expanded):
        yield (
            "Where a grid divides gamma by the number of features, each categorical feature was "
            "counted once rather than once per one-hot column."
        )


def _describe_noise(experiment: _Experiment) -> Iterator[str]:
    for noise, clause in _NOISE_CLAUSES.items():
        levels_by_name, names_by_levels = defaultdict(list), defaultdict(list)
        for dataset in experiment.datasets:
            level, is_swept = getattr(dataset, noise), dataset.swept == noise
            if level or is_swept:
                name = dataset.base if dataset.base and is_swept else dataset.label
                levels_by_name[name].append(f"{100 * level:g}%")
        for name, levels in levels_by_name.items():
            names_by_levels[format_list(levels)].append(name)
        if cases := [f"{key} on {_format_names(names)}" for key, names in names_by_levels.items()]:
            yield f"{clause} {'; '.join(cases)}."


def _describe_tuning(experiment: _Experiment) -> Iterator[str]:
    run, records = experiment.run, experiment.fitted_records
    if not (tuned := [record for record in records if record.grid]):
        if records:
            yield "No hyperparameters were tuned."
        return
    metric = experiment.config["metrics"][0]
    ties = ", with ties broken by ROC AUC" if any(record.ties_by_auc for record in tuned) else ""
    yield (
        f"Hyperparameters were selected by {experiment.format_metric(metric)} in a grid search "
        f"over {format_range(record.n_candidates for record in tuned)} candidates{ties}."
    )
    if fallbacks := [record for record in tuned if get_tuning_metric(run, record) != metric]:
        metrics = (get_tuning_metric(run, record) for record in fallbacks)
        names = _format_names(map(experiment.format_metric, metrics))
        datasets = _format_names(record.dataset for record in fallbacks)
        yield f"Where this metric was undefined (on {datasets}), {names} was used instead."
    protocols = [PROTOCOLS[name] for name in dict.fromkeys(record.protocol for record in tuned)]
    if any(protocol.has_inner_folds for protocol in protocols):
        others = format_list(p.name for p in protocols if not p.has_inner_folds)
        yield (
            f"{f'Except under {others}, each' if others else 'Each'} search used an inner "
            f"stratified {experiment.config['evaluation']['inner_folds']}-fold cross-validation on "
            "the training set only, and the best candidate was refitted on the full training set."
        )
    tuned_models = {record.model for record in tuned}
    if models := experiment.format_models(r.model for r in records if r.model not in tuned_models):
        yield f"The hyperparameters of {models} were fixed rather than tuned."


def _describe_models(experiment: _Experiment) -> Iterator[str]:
    view, records = experiment.view, experiment.fitted_records
    fitted_models, models_by_constraint = {record.model for record in records}, defaultdict(list)
    for model in view.models:
        if model.tied and model.label in fitted_models:
            constraint = format_list(f"{name} = {source}" for name, source in model.tied.items())
            models_by_constraint[constraint].append(model.label)
    for constraint, labels in models_by_constraint.items():
        yield f"For {experiment.format_models(labels)}, we set {constraint}."
    balanced_models = {model.label for model in view.models if model.balanced}
    if models := experiment.format_models(
        record.model
        for record in records
        if "class_weight" not in record.grid
        and (record.model in balanced_models or record.params.get("class_weight") == "balanced")
    ):
        yield f"For {models}, classes were weighted by their inverse training-set frequency."
    cells = [cell for cell in view.cells.values() if cell.is_subsampled]
    template = "On {datasets}, the search for {models} used a stratified subsample of {sizes} rows."
    yield from _describe_subsets(experiment, cells, "n_searched", template)
    cells = [cell for cell in view.cells.values() if cell.has_center_subset]
    template = (
        "On {datasets}, {models} used {sizes} kernel centers, fewer than the training set size."
    )
    yield from _describe_subsets(experiment, cells, "n_centers", template)
    if models := experiment.format_models(experiment.external_models):
        yield (
            f"The predictions of {models} were produced externally and only scored here; the "
            "statements on preprocessing, tuning and timing do not apply to them."
        )


def _describe_subsets(
    experiment: _Experiment, cells: list[CellSummary], size_field: str, template: str
) -> Iterator[str]:
    """Fill in `template` once for each group of models that have `cells` on the same datasets."""
    cells_by_model, cells_by_datasets = defaultdict(list), defaultdict(list)
    for cell in cells:
        cells_by_model[cell.model].append(cell)
    for group in cells_by_model.values():
        cells_by_datasets[frozenset(cell.dataset for cell in group)].extend(group)
    for group in cells_by_datasets.values():
        yield template.format(
            models=experiment.format_models(cell.model for cell in group),
            sizes=format_range(getattr(r, size_field) for cell in group for r in cell.ok_records),
            datasets=_format_names(cell.dataset for cell in group),
        )


def _describe_scores(experiment: _Experiment) -> Iterator[str]:
    view = experiment.view
    metrics, cells = view.run.metrics, view.cells.values()
    has_several_splits = any(cell.n_expected_folds > 1 for cell in cells)
    suffix = " as the mean and sample standard deviation over splits" if has_several_splits else ""
    yield f"We report {format_list(map(experiment.format_metric, metrics))}{suffix}."
    # Accuracy and macro averages treat all classes alike, so they have no positive class.
    scored_classes = [view.get_scored_classes(metric) for metric in metrics]
    if positive_classes := _format_names(
        f"{dataset.positive_class} on {name}"
        for name, dataset in view.base_datasets.items()
        if any(classes.get(dataset.label) is not None for classes in scored_classes)
    ):
        yield f"The positive class is {positive_classes}."
    if any(cell.count_undefined(metric) for cell in cells for metric in metrics):
        yield "Splits on which a score is undefined are excluded from its mean."
    if n_incomplete := sum(cell.has_missing_folds for cell in cells):
        yield (
            f"In {n_incomplete:,} of {format_count(len(cells), 'case')}, results are missing for "
            "some or all splits; such cases are excluded from all ranks and significance tests."
        )
    if models := experiment.format_models(cell.model for cell in cells if not cell.converged):
        yield f"For {models}, the solver failed to converge on at least one split."


def _describe_times(experiment: _Experiment) -> Iterator[str]:
    if not experiment.fitted_records:
        return
    cells = experiment.view.cells.values()
    yield "Training time refers to one fit with the selected hyperparameters, excluding the search."
    yield from experiment.view.machine_notes
    if any(cell.has_cpu_contention for cell in cells):
        yield "Times measured under CPU contention are marked and are not compared."
    if any(0 < (cell.mean("fit_seconds") or 0) < MIN_RELIABLE_SECONDS for cell in cells):
        yield "Times below one millisecond are dominated by overhead and are not compared."


def _describe_tests(view: RunView) -> Iterator[str]:
    tests = list_reported_tests(view)
    if "friedman" in tests:
        yield (
            "Differences in rank across datasets were assessed with the Friedman test "
            "(Iman–Davenport statistic), followed when significant by the Nemenyi post hoc test."
        )
    pairwise_tests = {
        "wilcoxon": "across datasets using the Wilcoxon signed-rank test",
        "t-test": "within each dataset using the corrected resampled t-test of Nadeau and Bengio",
    }
    if phrases := [phrase for test, phrase in pairwise_tests.items() if test in tests]:
        yield (
            f"Models were compared with {view.get_model_title(get_control_model(view))} "
            f"{format_list(phrases)}; p-values are two-sided and adjusted with the Holm correction."
        )
    if view.sweeps and tests & {"friedman", "wilcoxon"}:
        yield "In tests across datasets, a dataset's noise levels were averaged and counted once."
    if tests:
        yield f"The significance level was {ALPHA:g}."
