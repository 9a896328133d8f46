"""Cross-validation protocols. They use the same folds and differ in how they tune."""

from collections.abc import Iterable

import numpy as np

from lssvm_bench.data.dataset import Dataset
from lssvm_bench.experiment.protocols.base import (
    EvaluationProtocol,
    ProtocolUsage,
    SplitConfig,
    SplitError,
    SplitRequest,
)
from lssvm_bench.experiment.protocols.splitting import (
    assign_folds,
    derive_seed,
    split_by_fold,
    take_groups,
)
from lssvm_bench.formatting import format_range
from lssvm_bench.splits import Split

SINGLE_GROUP_MESSAGE = "all rows are in one group, so none can be held out. Check `groups`."


class Nested(EvaluationProtocol):
    """Score on the dataset's predefined splits, or else on stratified folds.

    The folds exclude a predefined test set.
    """

    name = "nested"
    summary = "cross-validation, with any hyperparameter search confined to the training folds"
    _tuning_clause = ""

    def configure_splits(self, request: SplitRequest) -> SplitConfig:
        dataset = request.dataset
        if dataset.given_splits:
            return SplitConfig(len(dataset.given_splits), is_predefined=True)
        if dataset.n_test and not any(other.accepts_sizes for other in request.protocols.values()):
            raise SplitError(
                f"{self.name} would not use the predefined test set. Add holdout to "
                "evaluation.protocol, or remove the test set."
            )
        n_rows = len(dataset.y) - dataset.n_test
        groups = take_groups(dataset.groups, slice(n_rows))
        count, noun = (n_rows, "rows") if groups is None else (len(np.unique(groups)), "groups")
        if count < 2:
            raise SplitError(SINGLE_GROUP_MESSAGE)
        if count < request.n_folds and request.is_n_folds_explicit:
            raise SplitError(
                f"there are {count} {noun}, fewer than the {request.n_folds} folds. "
                f"Set evaluation.folds to at most {count}."
            )
        return SplitConfig(min(request.n_folds, count))

    def _assign_folds(self, dataset: Dataset, n_folds: int, seed: int, repeat: int) -> np.ndarray:
        rows = slice(len(dataset.y) - dataset.n_test)
        y, groups = dataset.y[rows], take_groups(dataset.groups, rows)
        return assign_folds(y, groups, n_folds, derive_seed(seed, "folds", repeat))

    def make_split(
        self, dataset: Dataset, config: SplitConfig, seed: int, repeat: int, fold: int
    ) -> Split:
        if config.is_predefined:
            return dataset.given_splits[fold]
        return split_by_fold(self._assign_folds(dataset, config.n_splits, seed, repeat), fold)

    def iter_splits(
        self, dataset: Dataset, config: SplitConfig, seed: int, repeat: int
    ) -> Iterable[Split]:
        if config.is_predefined:
            return dataset.given_splits
        row_folds = self._assign_folds(dataset, config.n_splits, seed, repeat)
        return (split_by_fold(row_folds, fold) for fold in range(config.n_splits))

    def describe_method(self, usage: ProtocolUsage) -> str:
        return self._describe_splits(usage) + (self._tuning_clause if usage.is_tuned else "")

    def _describe_splits(self, usage: ProtocolUsage) -> str:
        infos = [usage.datasets[label] for label in {record.dataset for record in usage.records}]
        n_predefined = [info.n_given_splits for info in infos if info.n_given_splits]
        if len(n_predefined) == len(infos):
            splits = "predefined split"
            if max(n_predefined) > 1:
                splits = f"{format_range(n_predefined)} predefined splits"
            return f"evaluated on the {splits} of {'each' if len(infos) > 1 else 'the'} dataset"
        n_folds, n_repeats = usage.evaluation["folds"], usage.evaluation["repeats"]
        folds = format_range(info.n_folds or n_folds for info in infos if not info.n_given_splits)
        nested = "nested, " if usage.is_tuned and self.has_inner_folds else ""
        text = f"evaluated by {nested}stratified {folds}-fold cross-validation"
        if n_repeats > 1:
            text += f", repeated {n_repeats} times"
        return f"{text}, or on a dataset's predefined splits if available" if n_predefined else text


class BestOfGrid(Nested):
    """Select the candidate on the test folds, as many papers do."""

    name = "best-of-grid"
    summary = "the best mean test-fold score of any candidate in the grid"
    optimistic = True
    unbiased_counterpart = "nested"
    shared_tuning_data = "the test folds"
    _tuning_clause = (
        "; the candidate with the best mean test-fold score in each grid is reported, "
        "which is optimistically biased"
    )


class FixedTuning(Nested):
    """Select the candidate once, on a predefined split, as in Fernández-Delgado et al. (2014)."""

    name = "fixed-tuning"
    summary = (
        "the dataset's predefined splits, with hyperparameters selected once on its predefined "
        "tuning split"
    )
    optimistic = True
    unbiased_counterpart = "nested"
    shared_tuning_data = "the predefined tuning split"
    _tuning_clause = (
        "; hyperparameters were selected once, on the dataset's predefined tuning split, "
        "which is optimistically biased if that split includes test rows"
    )

    def configure_splits(self, request: SplitRequest) -> SplitConfig:
        if request.dataset.tuning_split is None:
            raise SplitError(
                f"there is no predefined tuning split, which {self.name} requires. The datasets of "
                "Fernández-Delgado's collection define one in conxuntos.dat. Use nested or "
                "holdout for other datasets."
            )
        return super().configure_splits(request)

    def iter_tuning_splits(
        self, dataset: Dataset, config: SplitConfig, seed: int, repeat: int
    ) -> Iterable[Split]:
        assert dataset.tuning_split is not None
        return [dataset.tuning_split]
