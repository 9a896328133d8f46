"""Recovers the config and the data of a stored run, for `refit` and `fold_data`."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from lssvm_bench.data.dataset import Dataset
from lssvm_bench.data.spec import FILE_OPTIONS, SOURCES
from lssvm_bench.errors import UserError
from lssvm_bench.experiment.config.loading import Config, load_config
from lssvm_bench.experiment.config.schema import EvaluationOptions
from lssvm_bench.experiment.planning.plan import load_dataset_entry
from lssvm_bench.experiment.record import DatasetInfo
from lssvm_bench.experiment.store.result_store import ResultStore
from lssvm_bench.experiment.store.run import Run

_RERUN_HINT = (
    "Or call `lssvm_bench.run` on the config again: it reuses the stored results, and returns a "
    "run that holds its data and models in memory."
)


@dataclass(frozen=True)
class RunOrigin:
    """Where the data and the models of a run are. `config` is None unless this process ran it."""

    base_dir: Path
    data_dir: Path | None
    config: Config | None = None

    def save(self, store: ResultStore) -> None:
        """Store relative paths, which stay valid if the results and the data move together."""
        directories = {"base_dir": self.base_dir, "data_dir": self.data_dir}
        start = store.directory.resolve()
        paths = {key: os.path.relpath(d.resolve(), start) for key, d in directories.items() if d}
        store.write_json("origin", paths)

    @classmethod
    def load(cls, store: ResultStore) -> Self:
        stored = store.read_json("origin") or {}
        paths = {key: (store.directory / path).resolve() for key, path in stored.items()}
        directories = {key: path for key, path in paths.items() if path.is_dir()}
        return cls(directories.get("base_dir", Path.cwd()), directories.get("data_dir"))

    def load_cell(
        self, run: Run, info: DatasetInfo, model_label: str | None, data: Any = None
    ) -> tuple[Config, Dataset]:
        """Return a config that includes the dataset `info` and the model, and the loaded dataset.

        `data`, a DataFrame or a path, replaces the source of the dataset.
        """
        stored_entry = next(each for each in run.config["datasets"] if each["label"] == info.label)
        if data is None and self.config is None and "data" in stored_entry:
            raise UserError(
                f"{info.label} was a DataFrame, which is not stored. Pass it as `data=`. "
                + _RERUN_HINT
            )
        entry = _restore_dataset_entry(stored_entry, data)
        try:
            config = self.config or self._rebuild_config(run, entry, model_label)
            if self.config and data is not None:
                datasets = self._rebuild_config(run, entry, None).datasets
                config = config.model_copy(update={"datasets": datasets, "dataset_cache": {}})
            dataset_entry = config.get_dataset_entry(info.label)
            dataset = load_dataset_entry(config, dataset_entry, self.data_dir)
        except UserError as error:
            if data is not None and self.config:
                raise
            hint = "If the data has moved, pass it as `data=`. " if data is None else ""
            raise UserError(f"{error} {hint}{_RERUN_HINT}") from None
        if data is None and not _is_same_data(dataset, info):
            raise UserError(
                f"The data of {info.label} has changed since the run, so the run's scores do not "
                "apply to it. Run the config again, or pass the rows to use as `data=`."
            )
        return config, dataset

    def _rebuild_config(self, run: Run, dataset: dict[str, Any], model_label: str | None) -> Config:
        """Load a config with only this dataset and model, since others may be unavailable."""
        models = [
            _restore_model_entry(entry)
            for entry in run.config["models"]
            if entry["label"] == model_label
        ]
        settings = {key: run.config[key] for key in ("seed", "scale", "encoding", "metrics")}
        # Omit defaults: a small dataset can lower the default `folds`, but not an explicit value.
        defaults = EvaluationOptions().model_dump()
        evaluation = {key: v for key, v in run.config["evaluation"].items() if v != defaults[key]}
        settings |= {
            "datasets": [dataset],
            "models": models or [{"model": "lssvm"}],  # A config requires at least one model.
            "evaluation": evaluation | {"protocol": run.protocols},
        }
        return load_config(settings, self.base_dir)


def _is_same_data(dataset: Dataset, info: DatasetInfo) -> bool:
    """Compare file hashes too, since another release can parse a file into another digest."""
    current, stored = (
        [provenance.get(key) for key in ("sha256", "test_sha256")]
        for provenance in (dataset.provenance, info.provenance)
    )
    return dataset.digest == info.digest or (any(current) and current == stored)


def _restore_dataset_entry(entry: dict[str, Any], data: Any) -> dict[str, Any]:
    """Convert a stored dataset entry to config syntax, with `data` as its source if given."""
    omitted = {"base", "swept"}
    source: dict[str, Any] = {}
    if data is not None:
        is_path = isinstance(data, str | os.PathLike)
        omitted |= {*SOURCES, "version", "rows", "test_rows", *(() if is_path else FILE_OPTIONS)}
        source = {"path": str(Path(data).expanduser().absolute())} if is_path else {"data": data}
    return {
        key: value
        for key, value in entry.items()
        if key not in omitted and (value != [] or key == "missing")
    } | source


def _restore_model_entry(entry: dict[str, Any]) -> dict[str, Any]:
    """Convert a stored model entry to config syntax."""
    restored = {key: entry[key] for key in ("model", "label", "params", "search_rows")}
    if entry["grid"] is not None:
        restored["grid"] = {
            name: {"values": values, "per_feature": name in entry.get("per_feature", ())}
            for name, values in entry["grid"].items()
        }
    return restored
