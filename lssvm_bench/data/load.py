"""Load the dataset that a config entry specifies, from any source."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from lssvm_bench.data.dataset import Dataset
from lssvm_bench.data.inference.assemble import assemble_dataset
from lssvm_bench.data.inference.labels import apply_positive_labels, rename_classes
from lssvm_bench.data.inference.roles import TARGET_NAMES
from lssvm_bench.data.raw_table import RawTable, format_values
from lssvm_bench.data.readers import read_and_hash, read_bytes, read_table
from lssvm_bench.data.readers.dataframes import read_frame, resolve_frame_keys
from lssvm_bench.data.sources import uci121
from lssvm_bench.data.sources.catalog import CATALOG, check_dataset_name, get_canonical_name
from lssvm_bench.data.sources.directories import read_directory
from lssvm_bench.data.sources.generators import GENERATORS, generate_dataset
from lssvm_bench.data.sources.openml_cache import read_openml
from lssvm_bench.data.spec import DatasetSpec, hash_frame
from lssvm_bench.errors import UserError
from lssvm_bench.paths import DATASET_DIRECTORY


def load_dataset(
    spec: DatasetSpec, *, base_dir: Path = Path(), data_dir: Path | None = None, seed: int = 0
) -> Dataset:
    """Load the dataset that `spec` specifies, or raise UserError.

    Paths are relative to `base_dir`. `data_dir` must contain the `uci121` datasets, and is searched
    before a catalog dataset is downloaded. Only generators use `seed`.
    """
    check_dataset_name(spec)
    try:
        dataset = _load_source(spec, base_dir, data_dir, seed)
    except MemoryError:
        message = f"{spec.display_label} does not fit in memory. Use fewer rows or columns."
        raise UserError(message) from None
    return apply_positive_labels(dataset, spec) if spec.positive else dataset


def _load_source(spec: DatasetSpec, base_dir: Path, data_dir: Path | None, seed: int) -> Dataset:
    if spec.path is not None:
        path = base_dir / Path(spec.path).expanduser()
        return read_directory(path, spec) if path.is_dir() else _load_files(spec, path, base_dir)
    if spec.data is not None:
        table = read_frame(spec.display_label, spec.data)
        provenance = {"source": "DataFrame", "sha256": hash_frame(spec.data)}
        return assemble_dataset(table, None, resolve_frame_keys(spec), provenance)
    if spec.openml is not None:
        table, provenance = read_openml(spec.openml, spec.version, spec.target)
        return assemble_dataset(table, None, spec, provenance)
    name = str(spec.generator or spec.name)
    if uci121.is_collection_name(name):
        dataset = read_directory(uci121.find_verified_directory(name, data_dir), spec)
        source = {"source": "data-dir", "path": name, "name": name, "credit": uci121.CREDIT}
        return replace(dataset, provenance=dataset.provenance | source)
    if name not in GENERATORS:
        return _load_catalog_dataset(spec, data_dir)
    column_options = {"target", "drop", "categorical", "groups", "fold_column"}
    if options := spec.model_dump(include=column_options, exclude_unset=True):
        raise UserError(f"{name} is a generator and does not support {format_values(options)}.")
    return generate_dataset(name, spec.rows, spec.test_rows or 0, seed)


def _load_files(spec: DatasetSpec, path: Path, base_dir: Path) -> Dataset:
    train, checksum = read_and_hash(path, spec)
    provenance = {"source": "file", "path": spec.path, "sha256": checksum}
    test = None
    if spec.test_path is not None:
        test, test_checksum = read_and_hash(base_dir / Path(spec.test_path).expanduser(), spec)
        if test_checksum == checksum:
            raise test.make_error("the test file is identical to the training file.")
        provenance |= {"test_path": spec.test_path, "test_sha256": test_checksum}
    return assemble_dataset(train, test, spec, provenance)


def _load_catalog_dataset(spec: DatasetSpec, data_dir: Path | None) -> Dataset:
    name = get_canonical_name(str(spec.name))
    entry = CATALOG[name]
    if entry.openml_id is None:
        table, provenance = _read_bundled_table(f"{entry.file or name}.csv.gz")
    else:
        table, provenance = _read_unbundled_table(name, entry.openml_id, data_dir)

    width = len(table.columns)
    if width != entry.features + 1:
        raise table.make_error(
            f"{name} has {entry.features} features and a target, but the file has {width} columns. "
            "Use `path` to load another version of the dataset."
        )
    named_targets = [j for j in range(width) if table.get_header(j).lower() in TARGET_NAMES]
    target = table.target if table.target is not None else (named_targets or [width - 1])[-1]
    features = [j for j in range(width) if j != target]
    notes = [entry.caveat] if entry.caveat else []
    if len(table) != entry.rows:
        notes.append(f"The file has {len(table):,} rows; the published {name} has {entry.rows:,}.")
    categorical = frozenset(features[k] for k in entry.categorical)
    table = replace(table, target=target, categorical=categorical, notes=(*table.notes, *notes))

    provenance |= {"name": name, "credit": entry.credit}
    dataset = assemble_dataset(table, None, spec.model_copy(update={"keep": features}), provenance)
    if not entry.relabel or dataset.provenance["target"] != table.get_column_name(target):
        return dataset
    new_labels = [entry.relabel[label] for label in dataset.classes]
    return rename_classes(dataset, new_labels, sorted(set(new_labels)))


def _read_bundled_table(file_name: str) -> tuple[RawTable, dict[str, Any]]:
    path = DATASET_DIRECTORY / file_name
    content = read_bytes(path)
    checksum = hashlib.sha256(content).hexdigest()
    if f"{checksum}  {file_name}" not in path.with_name("SHA256SUMS").read_text().splitlines():
        raise UserError(f"{path} does not match its checksum. Reinstall lssvm-bench.")
    spec = DatasetSpec(path=file_name, separator=",", decimal=".", header=True)
    return read_table(path, content, spec), {"source": "bundled", "sha256": checksum}


def _read_unbundled_table(
    name: str, openml_id: int, data_dir: Path | None
) -> tuple[RawTable, dict[str, Any]]:
    """Read a catalog dataset from `data_dir` if it is there, otherwise from OpenML."""
    if data_dir is not None:
        if not data_dir.is_dir():
            raise UserError(f"--data-dir {data_dir} is not a directory.")
        paths = sorted(path for path in data_dir.iterdir() if path.suffix != ".names")
        files = [path.name for path in paths if path.name.lower().split(".")[0] == name]
        if len(files) > 1:
            found = format_values(files)
            raise UserError(f"{data_dir} must have one file for {name}; got {found}.")
        if files:
            table, checksum = read_and_hash(data_dir / files[0], DatasetSpec(name=name))
            return table, {"source": "data-dir", "path": files[0], "sha256": checksum}
    try:
        return read_openml(openml_id, None, None)
    except UserError as error:
        raise UserError(f"{error} Or put {name}.csv in a directory and pass --data-dir.") from error
