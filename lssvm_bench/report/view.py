"""A run indexed for tables and figures: its cells, rows, noise sweeps and display titles."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lssvm_bench.experiment.protocols.registry import PROTOCOLS
from lssvm_bench.experiment.record import ModelInfo
from lssvm_bench.experiment.store.run import Run
from lssvm_bench.formatting import MAX_LISTED_NAMES, format_list, lowercase_title
from lssvm_bench.metrics import METRICS
from lssvm_bench.report.cells import describe_machine, get_quantity_title, get_unit_suffix
from lssvm_bench.report.summary import CellSummary, get_comparable_means, summarize_cells
from lssvm_bench.report.table import OPTIMISTIC, Cell, Mark

#: Mean score by model label, then by dataset label.
type MeanScores = dict[str, dict[str, float]]


@dataclass(frozen=True)
class ResultRow:
    """One dataset under one protocol: a row of a table with one column per model."""

    dataset: str
    protocol: str
    #: The leading cells of the row, one for each of `RunView.key_titles`.
    key_cells: list[Cell]
    summaries: list[CellSummary | None]


@dataclass(frozen=True)
class NoiseSweep:
    """One dataset at several levels of one type of noise."""

    base: str
    #: `label_noise` or `feature_noise`.
    noise: str
    #: Dataset label by noise level, in ascending order.
    levels: dict[float, str]

    @property
    def title(self) -> str:
        return self.noise.replace("_", " ").capitalize()


def get_protocol_marks(protocol: str) -> tuple[Mark, ...]:
    return (OPTIMISTIC,) if PROTOCOLS[protocol].optimistic else ()


class RunView:
    """The cell summaries of `run`, with the lookups that tables and figures share."""

    def __init__(self, run: Run) -> None:
        self.run = run
        #: The `report` section of the config.
        self.options: dict[str, Any] = run.config.get("report") or {}
        self.cells = summarize_cells(run)
        self.datasets = {dataset.label: dataset for dataset in run.datasets}
        #: Like `datasets`, with one entry per noise sweep, whose levels share rows and splits.
        self.base_datasets = {dataset.base or dataset.label: dataset for dataset in run.datasets}
        labels = {model for _, model, _ in self.cells}
        #: The models that have at least one cell.
        self.models = [model for model in run.models if model.label in labels]
        self._mean_scores: dict[tuple[str, str], MeanScores] = {}

    @cached_property
    def sweeps(self) -> list[NoiseSweep]:
        sweeps: dict[tuple[str, str], dict[float, str]] = {}
        for dataset in self.run.datasets:
            if dataset.base and dataset.swept:
                level = getattr(dataset, dataset.swept)
                sweeps.setdefault((dataset.base, dataset.swept), {})[level] = dataset.label
        return [NoiseSweep(*key, dict(sorted(levels.items()))) for key, levels in sweeps.items()]

    @cached_property
    def _model_titles(self) -> dict[str, str]:
        titles = {model.label: model.title or model.label for model in self.run.models}
        counts = Counter(titles.values())
        return {
            label: label if counts[title] > 1 or title in titles else title
            for label, title in titles.items()
        }

    def get_model_title(self, label: str) -> str:
        """Return the model's published name, or its label if one was set or the name collides."""
        return self._model_titles[label]

    def get_model_titles(self, models: Iterable[ModelInfo]) -> list[str]:
        return [self.get_model_title(model.label) for model in models]

    def join_model_titles(self, labels: Iterable[str], limit: int = MAX_LISTED_NAMES) -> str:
        """Format the titles of the distinct `labels` as a list within a sentence."""
        return format_list(map(self.get_model_title, dict.fromkeys(labels)), limit)

    def get_metric_title(self, metric: str, datasets: Iterable[str] | None = None) -> str:
        """Return a title such as `F1 for class died` or `Macro F1`; `datasets` defaults to all."""
        title = METRICS[metric].title
        classes = set(self.get_scored_classes(metric, datasets).values())
        if classes == {None}:
            return f"Macro {lowercase_title(title)}"
        if len(classes) == 1:
            return f"{title} for class {classes.pop()}"
        if None in classes:
            return f"{title}, for the positive class or macro"
        return f"{title} for the positive class" if classes else title

    def get_heading(self, quantity: str, datasets: Iterable[str] | None = None) -> str:
        """Return the title of a score, size or time, with its unit. CSV headers include it."""
        if quantity not in METRICS:
            return get_quantity_title(quantity)
        return self.get_metric_title(quantity, datasets) + get_unit_suffix(quantity)

    def get_positive_class_notes(self, metric: str) -> list[str]:
        """Return notes that name the scored class of each dataset, if the heading cannot."""
        names = {dataset.label: name for name, dataset in self.base_datasets.items()}
        names_by_class: dict[str | None, list[str]] = {}
        for label, scored_class in self.get_scored_classes(metric, names).items():
            names_by_class.setdefault(scored_class, []).append(names[label])
        if len(names_by_class) < 2:
            return []
        macro = format_list(names_by_class.pop(None, []), MAX_LISTED_NAMES)
        notes = [f"Scores on {macro} are macro-averaged over classes."] if macro else []
        cases = [f"{cls} on {name}" for cls, group in names_by_class.items() for name in group]
        if len(cases) > MAX_LISTED_NAMES:
            return [*notes, "The table of datasets lists the positive classes."]
        return [*notes, f"The positive class is {format_list(cases)}."]

    def get_scored_classes(
        self, metric: str, datasets: Iterable[str] | None = None
    ) -> dict[str, str | None]:
        """Map dataset labels to the class that `metric` scores, or to None for a macro average.

        The result is empty for a metric that is not class-specific, such as accuracy.
        """
        if (get_class := METRICS[metric].get_scored_class) is None:
            return {}
        infos = (self.datasets[label] for label in datasets or self.datasets)
        return {
            d.label: None if get_class(d.class_info) is None else d.positive_class for d in infos
        }

    @property
    def key_titles(self) -> list[str]:
        """The titles of the columns that identify a row."""
        first, *others = self.run.protocols
        needs_protocol = others or PROTOCOLS[first].scores_training_rows
        return ["Dataset", "Protocol"] if needs_protocol else ["Dataset"]

    def make_key_cells(self, dataset: str, protocol: str) -> list[Cell]:
        key_cells = [Cell(dataset), Cell(protocol, marks=get_protocol_marks(protocol))]
        return key_cells[: len(self.key_titles)]

    def get_summaries(
        self, dataset: str, protocol: str, models: Sequence[ModelInfo]
    ) -> list[CellSummary | None]:
        return [self.cells.get((dataset, model.label, protocol)) for model in models]

    def iter_rows(self, models: Sequence[ModelInfo]) -> Iterator[ResultRow]:
        """Yield a row for each dataset and protocol on which any of `models` has a cell."""
        for label in self.datasets:
            for protocol in self.run.protocols:
                if any(cells := self.get_summaries(label, protocol, models)):
                    yield ResultRow(label, protocol, self.make_key_cells(label, protocol), cells)

    def iter_cells(self) -> Iterator[tuple[list[Cell], CellSummary]]:
        """Yield each summary with its key cells and model title, for one table row per cell."""
        for row in self.iter_rows(self.models):
            for summary in filter(None, row.summaries):
                yield [*row.key_cells, Cell(self.get_model_title(summary.model))], summary

    def get_mean_scores(self, metric: str, protocol: str) -> MeanScores:
        """Return the mean scores that are eligible for ranks and significance tests."""
        if (metric, protocol) not in self._mean_scores:
            means: MeanScores = {model.label: {} for model in self.models}
            for dataset in self.datasets:
                row = self.get_summaries(dataset, protocol, self.models)
                for model, mean in get_comparable_means(row, metric).items():
                    means[model][dataset] = mean
            self._mean_scores[metric, protocol] = means
        return self._mean_scores[metric, protocol]

    @cached_property
    def machine_notes(self) -> list[str]:
        """A note that names the hardware of the timed fits, and warns if it varies."""
        timed = (r for r in self.run.records if r.machine and r.fit_seconds is not None)
        machines = sorted(set(map(describe_machine, timed)))
        if len(machines) > 1:
            warning = "Times from different machines or thread counts are not comparable"
            return [f"{warning}: {'; '.join(machines)}."]
        return [f"Times were measured on {machine}." for machine in machines]
