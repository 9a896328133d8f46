"""The stored form of a task's records: one line of JSON, then a NumPy `.npz` archive.

Dataset and model labels are not stored, so relabeling reuses the results.
"""

import io
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from lssvm_bench.experiment.hashing import compute_digest
from lssvm_bench.experiment.record import Record, to_json_value
from lssvm_bench.experiment.store.run import FORMAT_VERSION

_HEADER_FIELDS = [f.name for f in fields(Record) if f.name not in ("dataset", "model", "arrays")]


def to_json(value: Any, **options: Any) -> str:
    return json.dumps(value, default=to_json_value, **options)


def pack_arrays(arrays: Mapping[str, Any]) -> bytes:
    """Return the content of a compressed `.npz` file without pickles."""
    if names := [name for name, array in arrays.items() if np.asarray(array).dtype.hasobject]:
        raise TypeError(f"arrays of dtype object cannot be stored: {', '.join(names)}")
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    return buffer.getvalue()


def pack_records(records: Sequence[Record], file_digests: Mapping[str, str] | None = None) -> bytes:
    """Serialize the records of one task, with the hashes of the files that the task read."""
    archive = pack_arrays(
        {
            f"{index}.{name}": array
            for index, record in enumerate(records)
            for name, array in record.arrays.items()
        }
    )
    header = {
        "format_version": FORMAT_VERSION,
        "archive_bytes": len(archive),
        "files": file_digests or {},
        "records": [{name: getattr(record, name) for name in _HEADER_FIELDS} for record in records],
    }
    return to_json(header).encode() + b"\n" + archive


def unpack_fields(packed: bytes) -> list[dict[str, Any]]:
    """Return the fields of each record in `packed`, except the labels and the arrays."""
    return json.loads(packed[: packed.index(b"\n")])["records"]


def unpack_arrays(
    packed: bytes, index: int, names: Iterable[str] | None = None
) -> dict[str, np.ndarray]:
    """Return the arrays of the record at `index`: all of them, or those among `names`."""
    prefix, archive = f"{index}.", packed.partition(b"\n")[2]
    with np.load(io.BytesIO(archive), allow_pickle=False) as arrays:
        stored = [name.removeprefix(prefix) for name in arrays.files if name.startswith(prefix)]
        return {name: arrays[prefix + name] for name in stored if names is None or name in names}


def replace_fields(packed: bytes, **changes: Any) -> bytes:
    """Return `packed` with `changes` applied to every record."""
    header_line, archive = packed.split(b"\n", 1)
    header = json.loads(header_line)
    header["records"] = [record | changes for record in header["records"]]
    return to_json(header).encode() + b"\n" + archive


def compute_content_key(records: Sequence[Record]) -> str:
    """Return the cache key of external predictions: a hash of all fields except the labels."""
    content = [
        [[getattr(record, name) for name in _HEADER_FIELDS], dict(record.arrays)]
        for record in records
    ]
    return compute_digest(to_json(content, sort_keys=True).encode())
