"""The dataset and model metadata that a run stores for its reports."""

from collections.abc import Iterator, Sequence

import numpy as np

from lssvm_bench.data.sources.catalog import get_canonical_name
from lssvm_bench.experiment.config.datasets import DatasetEntry
from lssvm_bench.experiment.config.loading import Config
from lssvm_bench.experiment.config.models import ModelEntry
from lssvm_bench.experiment.planning.splits import SplitPlan
from lssvm_bench.experiment.record import DatasetInfo, ModelInfo, to_json_value
from lssvm_bench.formatting import MAX_LISTED_NAMES, format_count, format_list

#: The twin models' constants that, if None, take the value of another.
_TIED_PARAMETERS = {"c2": "c1", "c4": "c3"}


def _format_protocols(plans: Sequence[SplitPlan]) -> str:
    return format_list(plan.data_config.protocol.name for plan in plans)


def _filter_k_fold_plans(plans: Sequence[SplitPlan]) -> list[SplitPlan]:
    """Keep the plans that generate cross-validation folds."""
    generated = (plan for plan in plans if not plan.data_config.split_config.is_predefined)
    return [plan for plan in generated if not plan.data_config.protocol.accepts_sizes]


def _iter_notes(config: Config, entry: DatasetEntry, plans: Sequence[SplitPlan]) -> Iterator[str]:
    dataset, k_fold_plans = plans[0].dataset, _filter_k_fold_plans(plans)
    yield from dataset.notes
    if entry.label_noise:
        yield f"{100 * entry.label_noise:g}% of the training labels are changed at random."
    if entry.feature_noise:
        yield (
            f"Gaussian noise of {100 * entry.feature_noise:g}% of each numeric feature's standard "
            "deviation is added to the training and the test rows."
        )
    if dataset.n_test and k_fold_plans:
        yield f"The folds of {_format_protocols(k_fold_plans)} exclude the predefined test set."
    if k_fold_plans and (n_folds := k_fold_plans[0].n_folds) < config.evaluation.folds:
        noun = "row" if dataset.groups is None else "group"
        yield f"The dataset has only {n_folds} {noun}s, so each {noun} is one fold."
    if any(plan.repeats < config.evaluation.repeats for plan in plans):
        yield "The predefined splits are evaluated once, because repeats would be identical."
    generated = [plan for plan in plans if not plan.data_config.split_config.is_predefined]
    if dataset.given_splits and generated and not dataset.n_test:
        yield f"Under {_format_protocols(generated)}, random splits replace the predefined splits."


def _iter_rare_class_notes(plan: SplitPlan) -> Iterator[str]:
    classes = plan.dataset.classes
    class_counts = np.bincount(plan.dataset.y, minlength=len(classes)).tolist()
    test_effect = "Macro averages on those splits cover only the classes present."
    if len(classes) == 2:
        test_effect = (
            "Metrics that require both classes are undefined on those splits and are excluded "
            "from the means."
        )
    train_effect = "Models cannot predict a class that is absent in training."
    for counts, subset, effect in [
        (plan.test_counts, "test", test_effect),
        (plan.train_counts, "training", train_effect),
    ]:
        is_absent = counts == 0
        if n_affected := int(is_absent.any(axis=1).sum()):
            codes = np.flatnonzero(is_absent.any(axis=0))
            names = (f"{classes[k]} ({format_count(class_counts[k], 'row')})" for k in codes)
            absent = format_list(names, MAX_LISTED_NAMES, conjunction="or")
            sets = f"{n_affected} of {len(counts)} {subset} sets"
            if len(counts) == 1:
                sets = f"the {subset} set"
            yield f"There is no row of class {absent} in {sets}. {effect}"


def _merge_rare_class_notes(plans: Sequence[SplitPlan]) -> Iterator[str]:
    """Yield each distinct note, prefixed with its protocols unless it applies to all."""
    plans_by_note: dict[str, list[SplitPlan]] = {}
    for plan in plans:
        for note in _iter_rare_class_notes(plan):
            plans_by_note.setdefault(note, []).append(plan)
    for note, affected in plans_by_note.items():
        prefixed = f"Under {_format_protocols(affected)}, {note[0].lower()}{note[1:]}"
        yield note if len(affected) == len(plans) else prefixed


def make_dataset_info(
    config: Config, entry: DatasetEntry, plans: Sequence[SplitPlan]
) -> DatasetInfo:
    dataset, positive = plans[0].dataset, plans[0].dataset.positive_class
    counts = np.bincount(dataset.y, minlength=len(dataset.classes)).tolist()
    min_counts = np.vstack([*(plan.train_counts, plan.test_counts) for plan in plans]).min(axis=0)
    fold_counts = (plan.n_folds for plan in _filter_k_fold_plans(plans))
    return DatasetInfo(
        label=entry.display_label,
        name=get_canonical_name(entry.name) if entry.name else entry.generator,
        rows=dataset.X.shape[0],
        features=dataset.X.shape[1],
        classes=dict(zip(dataset.classes, counts, strict=True)),
        digest=dataset.digest,
        notes=list(_iter_notes(config, entry, plans)),
        provenance=dataset.provenance,
        grouping=dataset.grouping,
        positive_class=None if positive is None else dataset.classes[positive],
        positive_named=dataset.positive is not None,
        rare_classes={dataset.classes[k]: counts[k] for k in np.flatnonzero(min_counts == 0)},
        rare_notes=list(_merge_rare_class_notes(plans)),
        n_given_splits=len(dataset.given_splits),
        n_own_test=dataset.n_test,
        n_folds=next((count for count in fold_counts if count < config.evaluation.folds), None),
        label_noise=entry.label_noise,
        feature_noise=entry.feature_noise,
        base=entry.base,
        swept=entry.swept,
    )


def make_model_info(config: Config, entry: ModelEntry) -> ModelInfo:
    if entry.predictions is not None:
        return ModelInfo(entry.display_label, entry.model, series=entry.series, external=True)
    spec = config.model_specs[entry.display_label]
    estimator = spec.build_estimator(entry.list_param_variants()[0])
    grid = entry.resolve_grid(spec, n_features=1)
    searched = {name for name, values in grid.items() if len(values) > 1}
    fixed = {k: value for k, value in estimator.get_params(deep=False).items() if k not in searched}
    # LSPTSVM's `kernel` is an attribute but not a parameter.
    kernel = None if "kernel" in searched else getattr(estimator, "kernel", None)
    implied = {"kernel": kernel} if isinstance(kernel, str) else {}
    tied = {name: other for name, other in _TIED_PARAMETERS.items() if fixed.get(name, 0) is None}
    return ModelInfo(
        label=entry.display_label,
        name=entry.model,
        params=to_json_value(implied | entry.params),
        series=entry.series,
        title=spec.title if spec.is_builtin and entry.label is None else None,
        tuned=bool(searched),
        balanced=fixed.get("class_weight") == "balanced",
        tied=tied if spec.is_builtin else {},
    )
