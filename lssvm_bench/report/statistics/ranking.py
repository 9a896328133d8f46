"""Selection of the scores that enter ranks and tests: comparable cells on independent datasets."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from lssvm_bench.metrics import METRICS
from lssvm_bench.report.statistics import significance
from lssvm_bench.report.view import RunView

#: Below these sizes, the approximations in the Friedman and Nemenyi tests are too inaccurate.
MIN_FRIEDMAN_DATASETS, MIN_FRIEDMAN_MODELS = 4, 3
#: With five datasets, the smallest two-sided p-value is 0.0625.
MIN_WILCOXON_DATASETS = 6


@dataclass(frozen=True)
class ScoreMatrix:
    """The mean scores of some models on the independent datasets where all have a score.

    Datasets with the same data, such as the levels of a noise sweep, are averaged into one row.
    """

    #: For each row of `scores`, the labels of the datasets averaged into it.
    label_groups: list[list[str]]
    models: list[str]
    #: Shape (n_datasets, n_models).
    scores: np.ndarray
    greater_is_better: bool

    @property
    def n_datasets(self) -> int:
        return len(self.label_groups)

    @property
    def datasets(self) -> list[str]:
        """The first label of each row."""
        return [labels[0] for labels in self.label_groups]

    @property
    def labels(self) -> list[str]:
        """All labels of all rows."""
        return [*labels for labels in self.label_groups]

    @property
    def is_pooled(self) -> bool:
        return len(self.labels) > self.n_datasets

    @property
    def average_ranks(self) -> np.ndarray:
        return significance.rank_models(self.scores, self.greater_is_better).mean(axis=0)

    @property
    def critical_difference(self) -> float:
        return significance.compute_critical_difference(*self.scores.shape)

    @property
    def friedman(self) -> significance.FriedmanResult | None:
        """The Friedman test; None with too few datasets or models, or if all scores tie."""
        if self.n_datasets < MIN_FRIEDMAN_DATASETS or len(self.models) < MIN_FRIEDMAN_MODELS:
            return None
        return significance.run_friedman_test(self.scores)


def collect_scores(
    view: RunView,
    metric: str,
    protocol: str,
    models: Sequence[str],
    datasets: Collection[str] | None = None,
) -> ScoreMatrix:
    """Collect the scores on those of `datasets` (default: all) where all `models` have one."""
    means = view.get_mean_scores(metric, protocol)
    labels_by_digest: dict[str, list[str]] = {}
    for label in datasets or view.datasets:
        if all(label in means[model] for model in models):
            labels_by_digest.setdefault(view.datasets[label].digest, []).append(label)
    label_groups = list(labels_by_digest.values())
    rows = [
        [sum(means[model][label] for label in labels) / len(labels) for model in models]
        for labels in label_groups
    ]
    scores = np.reshape(rows, (len(label_groups), len(models)))
    return ScoreMatrix(label_groups, list(models), scores, METRICS[metric].greater_is_better)


def select_ranking_scores(
    view: RunView, metric: str, protocol: str, datasets: Collection[str] | None = None
) -> ScoreMatrix | None:
    """Select a score matrix of at least 2 x 2 without missing values; None if there is none.

    Models are dropped in order of most missing scores and the largest matrix is returned, so a
    failed fold excludes a dataset or a model, whichever loses fewer cells, whatever the scores.
    """
    means = view.get_mean_scores(metric, protocol)
    requested = set(datasets or view.datasets)
    by_coverage = sorted(means, key=lambda model: -len(requested & means[model].keys()))
    subsets = ([m for m in means if m in by_coverage[:n]] for n in range(len(means), 1, -1))
    matrices = (collect_scores(view, metric, protocol, models, datasets) for models in subsets)
    usable = (matrix for matrix in matrices if matrix.n_datasets > 1)
    return max(usable, key=lambda matrix: matrix.scores.size, default=None)


def get_control_model(view: RunView) -> str:
    """Return the label in `report.control` if this report has that model, else the first label.

    Choosing the control by its scores would bias the tests.
    """
    labels = [model.label for model in view.models]
    requested = view.options.get("control")
    return requested if requested in labels else labels[0]
