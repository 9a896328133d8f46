"""The subset of a run that figures show: its first metric under one protocol."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from lssvm_bench.experiment.config.report_options import ReportOptions
from lssvm_bench.experiment.protocols.registry import PROTOCOLS
from lssvm_bench.experiment.record import ModelInfo
from lssvm_bench.metrics import METRICS
from lssvm_bench.report.figures.style import format_label, get_line_style
from lssvm_bench.report.summary import MIN_RELIABLE_SECONDS, CellSummary
from lssvm_bench.report.view import RunView


class FigureContext:
    """The data, labels and caption notes that the figures of a run share."""

    def __init__(self, view: RunView) -> None:
        self.view = view
        self.options = ReportOptions.model_validate(view.options)
        self.models = {model.label: model for model in view.models}
        #: The first protocol that is not optimistic, or the first one if all are.
        self.protocol = min(view.run.protocols, key=lambda name: PROTOCOLS[name].optimistic)
        #: Drawn inside every figure, because a figure may be reused without its caption.
        self.warning = (
            f"Optimistic protocol: {self.protocol}" if PROTOCOLS[self.protocol].optimistic else ""
        )
        self.metric = view.run.metrics[0]
        self.metric_title = view.get_metric_title(self.metric)
        self.metric_label = view.get_heading(self.metric)
        #: The factor that converts a score to the unit of `metric_label`.
        self.score_scale = 100 if METRICS[self.metric].percent else 1
        self._cells = [cell for cell in view.cells.values() if cell.protocol == self.protocol]

    def iter_dataset_cells(
        self, models: Sequence[ModelInfo] | None = None, require_score: bool = True
    ) -> Iterator[tuple[str, list[CellSummary]]]:
        """Yield each dataset label with the complete cells of `models` (default: all), if any.

        `require_score=True` also excludes the cells whose mean score is undefined.
        """
        for row in self.view.iter_rows(self.view.models if models is None else models):
            cells = [cell for cell in row.summaries if cell and cell.is_complete]
            if require_score:
                cells = [cell for cell in cells if cell.mean(self.metric) is not None]
            if cells and row.protocol == self.protocol:
                yield row.dataset, cells

    def format_model_label(self, model: str, width: int = 26) -> str:
        """Return the title of `model`, wrapped to `width` characters."""
        return format_label(self.view.get_model_title(model), width)

    def get_model_style(self, model: str, **overrides: Any) -> dict[str, Any]:
        """Return the `Axes.plot` arguments that identify `model` in every figure."""
        index = list(self.models).index(model)
        return get_line_style(index, label=self.format_model_label(model)) | overrides

    def build_caption(self, *sentences: str) -> str:
        """Join `sentences` and the notes that apply to every figure of the run."""
        notes = [f"Evaluation protocol: {self.protocol}."]
        if any(cell.has_missing_folds for cell in self._cells):
            notes.append("Incomplete results are omitted.")
        if any(cell.is_stale for cell in self._cells):
            notes.append("Out-of-date results are omitted.")
        if untuned := self.view.join_model_titles(c.model for c in self._cells if c.is_untuned):
            notes.append(f"Fixed hyperparameters (not tuned): {untuned}.")
        if external := self.view.join_model_titles(m.label for m in self.view.models if m.external):
            notes.append(f"Scored from external predictions: {external}.")
        return " ".join(filter(None, [*sentences, *notes, self.options.note]))

    @cached_property
    def score_notes(self) -> list[str]:
        """The caption notes of a figure that shows the metric."""
        notes = self.view.get_positive_class_notes(self.metric)
        if any(cell.count_undefined(self.metric) for cell in self._cells):
            notes.append("Folds on which the score is undefined are omitted.")
        return notes

    def get_time_notes(self, *quantities: str) -> list[str]:
        """Return the caption notes of a figure that shows the times `quantities`."""
        times = (cell.mean(quantity) for cell in self._cells for quantity in quantities)
        if any(time and time < MIN_RELIABLE_SECONDS for time in times):
            band_note = "The gray band marks times below 1 ms, which are dominated by overhead."
            return [band_note, *self.view.machine_notes]
        return self.view.machine_notes

    @property
    def time_warning(self) -> str:
        """The warning drawn inside a figure that shows times, or an empty string."""
        if any(cell.has_cpu_contention for _, cells in self.iter_dataset_cells() for cell in cells):
            return "CPU contention: times are overestimated"
        return ""
