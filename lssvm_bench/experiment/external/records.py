"""Conversion of the `predictions:` entries of a plan to records."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lssvm_bench.data.raw_table import RawTable
from lssvm_bench.experiment.config.models import ModelEntry
from lssvm_bench.experiment.evaluation.fitted import downcast_codes
from lssvm_bench.experiment.external.file import (
    check_codes,
    encode_column,
    has_column,
    match_lines,
    read_decisions,
    read_predictions,
)
from lssvm_bench.experiment.planning.plan import Plan
from lssvm_bench.experiment.protocols.splitting import compute_split_digest
from lssvm_bench.experiment.record import Record
from lssvm_bench.formatting import format_list


def _resolve_path(plan: Plan, entry: ModelEntry) -> Path:
    return plan.config.base_dir / Path(str(entry.predictions)).expanduser()


def find_missing_prediction_files(plan: Plan) -> list[ModelEntry]:
    """Return the entries whose file does not exist, which is expected before the first run."""
    return [entry for entry, _ in plan.external if not _resolve_path(plan, entry).exists()]


def read_external_records(plan: Plan) -> list[list[Record]]:
    """Return the records of each external cell of `plan`."""
    return [
        _make_records(plan, entry, dataset, protocol, table)
        for entry, labels in plan.external
        if (path := _resolve_path(plan, entry)).exists()
        for dataset, protocol, table in _iter_cells(plan, entry, labels, read_predictions(path))
    ]


def _encode_protocols(table: RawTable, protocols: list[str]) -> np.ndarray:
    if has_column(table, "protocol"):
        codes = encode_column(table, "protocol", protocols)
        check_codes(table, "protocol", codes, protocols, "in the config")
        return codes
    if len(protocols) > 1:
        raise table.make_error(
            f"the column protocol is required, because the config has {format_list(protocols)}. "
            "Copy it from splits.csv."
        )
    return np.zeros(len(table), dtype=np.intp)


def _iter_cells(
    plan: Plan, entry: ModelEntry, datasets: list[str], table: RawTable
) -> Iterator[tuple[str, str, RawTable]]:
    """Yield (dataset, protocol, lines). A file may omit a protocol for all datasets."""
    labels, protocols = [d.display_label for d in plan.config.datasets], plan.config.protocols
    dataset_codes = encode_column(table, "dataset", labels)
    protocol_codes = _encode_protocols(table, protocols)
    if entry.datasets is None:
        check_codes(table, "dataset", dataset_codes, labels, "in the config")
    for dataset in datasets:
        dataset_mask = dataset_codes == labels.index(dataset)
        for code in np.unique(protocol_codes):
            if not (mask := dataset_mask & (protocol_codes == code)).any():
                raise table.make_error(
                    f"there are no predictions for the dataset {dataset} under {protocols[code]}. "
                    "Add them, or list the datasets that the file covers under `datasets:` in "
                    f"the entry of {entry.display_label}."
                )
            yield dataset, protocols[code], table.select_rows(mask)


def _make_records(
    plan: Plan, entry: ModelEntry, label: str, protocol: str, table: RawTable
) -> list[Record]:
    dataset, splits = plan.datasets[label], list(plan.splits[label, protocol])
    fold_keys = [
        np.column_stack(np.broadcast_arrays(repeat, fold, dataset.file_rows[test]))
        for repeat, fold, (_, test) in splits
    ]
    title = label if len(plan.config.protocols) == 1 else f"{label} under {protocol}"
    stops = np.cumsum([len(keys) for keys in fold_keys])
    fold_lines = np.split(match_lines(table, np.vstack(fold_keys), title), stops[:-1])
    predictions = encode_column(table, "prediction", dataset.classes)
    check_codes(table, "prediction", predictions, dataset.classes, f"a class of {label}")
    decisions = read_decisions(table, dataset.classes, predictions, fold_lines)
    return [
        Record(
            label,
            entry.display_label,
            protocol,
            repeat,
            fold,
            status="ok",
            n_train=len(train),
            n_test=len(test),
            n_predicted_classes=len(np.unique(predictions[lines])),
            split_digest=compute_split_digest(train, test),
            arrays={
                "labels": downcast_codes(dataset.y[test], dataset),
                "predictions": downcast_codes(predictions[lines], dataset),
                "test_rows": test.astype(np.int32),
                "file_rows": dataset.file_rows[test].astype(np.int32),
                **({} if decisions is None else {"decision_values": decisions[lines]}),
            },
        )
        for (repeat, fold, (train, test)), lines in zip(splits, fold_lines, strict=True)
    ]
