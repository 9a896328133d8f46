"""The result of `lssvm_bench.run`: DataFrames, notebook output and refitted models."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from lssvm_bench.api.labels import LabelledClassifier, get_original_labels
from lssvm_bench.data.row_encoder import RowEncoder, to_raw_frame
from lssvm_bench.errors import UserError, format_suggestion
from lssvm_bench.experiment.evaluation.evaluate import isolate_global_state
from lssvm_bench.experiment.evaluation.folds import make_fold
from lssvm_bench.experiment.origin import RunOrigin
from lssvm_bench.experiment.planning.splits import plan_splits
from lssvm_bench.experiment.planning.tasks import make_tuned_estimator
from lssvm_bench.experiment.protocols.splitting import derive_seed
from lssvm_bench.experiment.record import DatasetInfo, ModelInfo, Record
from lssvm_bench.experiment.store.run import CellKey, Run
from lssvm_bench.formatting import sanitize_text
from lssvm_bench.report.page.diagnostics import summarize_findings
from lssvm_bench.report.page.html import render_notebook_html
from lssvm_bench.report.render.terminal import render_terminal
from lssvm_bench.report.result_files import build_folds_file, build_summary_file
from lssvm_bench.report.tables.registry import build_headline_tables


@dataclass(frozen=True, kw_only=True, repr=False)
class Results(Run):
    """A run, as `lssvm_bench.run` and `lssvm_bench.open_run` return it.

    Jupyter and `print` show its main tables. The methods take the labels of datasets and models,
    as in `folds`. `lssvm_bench.run` has an example.

    Attributes
    ----------
    folder : Path
        The output directory.
    records : list of Record
        One record per fold. `arrays(record)` reads its predictions and other arrays.
    """

    folder: Path
    origin: RunOrigin

    @cached_property
    def folds(self) -> pd.DataFrame:
        """The content of folds.csv: one row per fold, with any failure message in `error`."""
        return build_folds_file(self).to_frame()

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The content of summary.csv: one row per dataset, model and protocol."""
        return build_summary_file(self).to_frame()

    def predictions(self, dataset: str, model: str, protocol: str | None = None) -> pd.DataFrame:
        """Return the stored predictions of one model on one dataset.

        Parameters
        ----------
        dataset, model : str
        protocol : str, optional
            The default is the first protocol of the config.

        Returns
        -------
        DataFrame
            One row per test row, with the columns `repeat`, `fold`, `row`, `label`, `prediction`
            and `decision`. With two classes, `decision` is high for the second of the dataset's
            `classes`. With more, it is the decision value of the predicted class, and each class
            has a column `decision_LABEL`.

        Raises
        ------
        UserError
            If the cell is incomplete or out of date.
        """
        info = _find_by_label("dataset", dataset, self.datasets)
        model_label = _find_by_label("model", model, self.models).label
        cell = info.label, model_label, self._resolve_protocol(protocol)
        records = [r for r in self.records if r.cell == cell]
        if problem := self._find_cell_problem(cell, records):
            raise UserError(f"{model_label} on {info.label} {problem}")
        config = self.origin.config
        labels = get_original_labels(info, config and config.get_dataset_entry(info.label).data)
        records.sort(key=lambda record: (record.repeat, record.fold))
        frames = [_make_prediction_frame(record, self.arrays(record), labels) for record in records]
        return pd.concat(frames, ignore_index=True)

    def refit(self, dataset: str, model: str, *, data: Any = None) -> Pipeline:
        """Tune and fit a model on all rows of a dataset.

        The search uses the config's grid and inner folds, without added noise.

        Parameters
        ----------
        dataset, model : str
        data : DataFrame or path, optional
            The rows to use. By default the run's data is loaded, and must not have changed.

        Returns
        -------
        Pipeline
            The fitted steps `encode` and `model`. It takes raw rows and predicts their labels.
        """
        info = _find_by_label("dataset", dataset, self.datasets)
        model_info = _find_by_label("model", model, self.models)
        if model_info.external:
            raise UserError(f"{model_info.label} has external predictions and no model to train.")
        config, loaded = self.origin.load_cell(self, info, model_info.label, data)
        entry = config.get_dataset_entry(info.label)
        model_entry = config.get_model_entry(model_info.label)
        estimator = make_tuned_estimator(config, entry, model_entry, loaded)
        labels = get_original_labels(loaded, entry.data)
        encoder = RowEncoder.from_dataset(loaded, config.scale, config.get_encoding(entry))
        pipeline = Pipeline([("encode", encoder), ("model", LabelledClassifier(estimator, labels))])
        with isolate_global_state(derive_seed(config.seed, "global")):
            return pipeline.fit(to_raw_frame(loaded), labels[loaded.y])

    def fold_data(
        self, dataset: str, protocol: str | None = None, *, data: Any = None
    ) -> Iterator[dict[str, Any]]:
        """Yield the data of each fold as the run's models received it, encoded and with any noise.

        Parameters
        ----------
        dataset : str
        protocol : str, optional
            The default is the first protocol of the config.
        data : DataFrame or path, optional
            As in `refit`.

        Yields
        ------
        dict
            `repeat`, `fold`, `X_train` of shape (n_train, n_features), `y_train` (n_train,),
            `X_test` (n_test, n_features), and `row` (n_test,) as in splits.csv.
        """
        info = _find_by_label("dataset", dataset, self.datasets)
        protocol = self._resolve_protocol(protocol)
        config, loaded = self.origin.load_cell(self, info, None, data)
        entry = config.get_dataset_entry(info.label)
        split_plan = plan_splits(config, entry, loaded, protocol)
        stored_rows = [rows.tolist() for _, _, rows in self.splits(info.label, protocol)]
        if stored_rows != [loaded.file_rows[test].tolist() for _, _, (_, test) in split_plan]:
            raise UserError(
                f"The splits of {info.label} differ from those of the run. Run the config again."
            )
        labels = get_original_labels(loaded, entry.data)
        for repeat, fold_index, split in split_plan:
            fold = make_fold(loaded, split_plan.data_config, split, repeat, fold_index)
            yield {
                "repeat": repeat,
                "fold": fold_index,
                "X_train": fold.X_train.copy(),
                "y_train": labels[fold.y_train],
                "X_test": fold.X_test.copy(),
                "row": loaded.file_rows[fold.test_rows],
            }

    def __repr__(self) -> str:
        ok_count = sum(record.status == "ok" for record in self.current().records)
        return f"<Run {self.name}: {ok_count:,} of {sum(self.expected.values()):,} folds>"

    def __str__(self) -> str:
        tables = [render_terminal(table).plain for table in build_headline_tables(self)]
        notes = [f"Note: {sanitize_text(line)}" for line in summarize_findings(self)]
        return "\n\n".join(tables + notes)

    def _repr_html_(self) -> str:
        return render_notebook_html(self)

    def _resolve_protocol(self, name: str | None) -> str:
        if name is not None and name not in self.protocols:
            suggestion = format_suggestion(name, self.protocols)
            raise UserError(f"The run has no protocol {name!r}. {suggestion}")
        return name or self.protocols[0]

    def _find_cell_problem(self, cell: CellKey, records: list[Record]) -> str | None:
        """Return why `records` are not the complete, valid results of `cell`, or else None."""
        if cell not in self.expected:
            return f"was not run under the protocol {cell[2]}."
        if cell in self.out_of_date:
            return "is out of date, since the code, the settings or the data changed. Run it again."
        for record in records:
            if record.status != "ok":
                return f"has no predictions for fold {record.fold}, {record.status}: {record.error}"
        if len(records) < self.expected[cell]:
            return f"has {len(records)} of its {self.expected[cell]} folds. Run the config again."
        return None


def _find_by_label[T: (DatasetInfo, ModelInfo)](kind: str, name: str, infos: Sequence[T]) -> T:
    """Return the entry whose label is `name`, or else the only one with that name or title."""
    matches = [info for info in infos if info.label == name] or [
        info for info in infos if name in (info.name, getattr(info, "title", None))
    ]
    if len(matches) != 1:
        suggestion = format_suggestion(name, [info.label for info in matches or infos])
        raise UserError(f"The run has no {kind} with the label {name!r}. {suggestion}")
    return matches[0]


def _make_prediction_frame(
    record: Record, arrays: Mapping[str, np.ndarray], labels: np.ndarray
) -> pd.DataFrame:
    predictions = arrays["predictions"]
    values = arrays.get("decision_values", np.full(len(predictions), np.nan))
    columns = {
        "repeat": record.repeat,
        "fold": record.fold,
        "row": arrays["file_rows"].astype(np.int64) if "file_rows" in arrays else np.nan,
        "label": labels[arrays["labels"]],
        "prediction": labels[predictions],
        "decision": values if values.ndim == 1 else np.nan,
    }
    if values.shape[1:] == labels.shape:
        columns["decision"] = values[np.arange(len(values)), predictions]
        columns |= {f"decision_{label}": values[:, code] for code, label in enumerate(labels)}
    return pd.DataFrame(columns)
