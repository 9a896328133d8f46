"""OpenML datasets: a checksummed cache that works offline, and a download with a timeout.

The `openml` package has no timeouts, deletes its cache when a request fails, and cannot resolve a
name offline. It therefore runs in a subprocess, with a temporary directory as its cache.
"""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pyarrow as pa

from lssvm_bench.data.raw_table import RawTable, format_values
from lssvm_bench.data.readers.arff import read_arff
from lssvm_bench.data.readers.dataframes import read_parquet
from lssvm_bench.errors import UserError

#: The content of an index file: the output of `openml_download.py`, with "sha256" for "file".
type Metadata = dict[str, Any]

DEFAULT_TIMEOUT_SECONDS = 120.0
_DOWNLOAD_SCRIPT = Path(__file__).with_name("openml_download.py")


def get_cache_directory() -> Path:
    """Return the cache directory of the configured server; dataset IDs differ between servers."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    root = Path(os.environ.get("LSSVM_BENCH_CACHE") or user_cache / "lssvm-bench")
    server = os.environ.get("LSSVM_BENCH_OPENML_SERVER") or "default"
    return root / "openml" / quote(server, safe="")


def read_openml(
    key: int | str, version: int | None, requested_target: str | int | None
) -> tuple[RawTable, dict[str, Any]]:
    """Return the table and provenance of the dataset with the ID or name `key`.

    If OpenML declares several targets, `requested_target` is required and none is a feature.
    """
    metadata, table = _fetch_table(str(key), version)
    if version is not None and version != metadata["version"]:
        raise UserError(f"{table.source} is not version {version}. Omit `version` with an ID.")
    names, declared = table.names or [], metadata["target"] or ""
    declared_names = [declared] if declared in names else declared.split(",")
    targets = [name for name in map(str.strip, declared_names) if name in names]
    if len(targets) > 1 and requested_target is None:
        raise table.make_error(f"it has several targets: {format_values(targets)}. Set `target`.")
    ignored_names = [*metadata["ignore"], *(targets if len(targets) > 1 else [])]
    ignored = table.ignored | {names.index(name) for name in ignored_names if name in names}
    target = names.index(targets[0]) if len(targets) == 1 else None
    notes = [*table.notes, f"Loaded {table.source}."]
    if metadata.get("status") == "deactivated":
        notes.append(
            f"Warning: OpenML has deactivated dataset {metadata['id']}, which usually means that "
            "it has errors. Look for an active version."
        )
    provenance = {
        "source": "openml",
        **{f"openml_{field}": metadata[field] for field in ("id", "name", "version")},
        **{field: metadata[field] for field in ("md5", "sha256")},
    }
    return replace(table, target=target, ignored=ignored, notes=tuple(notes)), provenance


def _get_index_path(key: str, version: int | None) -> Path:
    name = key if key.isdecimal() or version is None else f"{key}@{version}"
    return get_cache_directory() / f"{quote(name.lower(), safe='')}.json"


def _get_data_path(metadata: Metadata) -> Path:
    return get_cache_directory() / f"{metadata['id']}{metadata.get('suffix', '.arff')}"


def _parse_table(metadata: Metadata, content: bytes) -> RawTable:
    source = f"OpenML {metadata['id']} ({metadata['name']}, version {metadata['version']})"
    if _get_data_path(metadata).suffix == ".arff":
        return read_arff(source, content)
    try:
        table = read_parquet(source, content)
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{source}: the Parquet file is corrupt. Try again later.") from error
    # OpenML converts its Parquet files from ARFF, so categorical columns are nominal attributes.
    last = len(table.columns) - 1
    default_target = last if last in table.categorical else None
    return replace(table, nominal=table.categorical, default_target=default_target)


def _fetch_table(key: str, version: int | None) -> tuple[Metadata, RawTable]:
    """Read the dataset from the cache; download it if the cached file is absent or corrupt."""
    download_key, reason = key, f"OpenML dataset {key} is not in the cache"
    with suppress(OSError, ValueError, KeyError, TypeError):  # a download repairs any cache error
        metadata = json.loads(_get_index_path(key, version).read_bytes())
        download_key = str(metadata["id"])  # a name stays pinned to its first resolved version
        path = _get_data_path(metadata)
        reason = f"The cached file {path} is corrupt"
        if hashlib.sha256(content := path.read_bytes()).hexdigest() == metadata["sha256"]:
            return metadata, _parse_table(metadata, content)
        path.unlink()

    cache_directory = get_cache_directory()
    try:
        cache_directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache_directory) as temporary:
            metadata = _run_download(download_key, version, temporary, reason)
            content = (path := Path(metadata.pop("file"))).read_bytes()
            # Parse before caching, because OpenML has no checksum for Parquet files.
            table = _parse_table(metadata, content)
            path.replace(_get_data_path(metadata))
            metadata["sha256"] = hashlib.sha256(content).hexdigest()
            by_id, by_name = (str(metadata["id"]), None), (metadata["name"], metadata["version"])
            for alias in ((key, version), by_id, by_name):
                (index_path := Path(temporary, "index")).write_text(json.dumps(metadata))
                index_path.replace(_get_index_path(*alias))
    except OSError as error:
        raise UserError(
            f"Cannot write to the cache {cache_directory}: {error.strerror}. "
            "Set LSSVM_BENCH_CACHE to another directory."
        ) from error
    return metadata, table


def _run_download(key: str, version: int | None, directory: str, reason: str) -> Metadata:
    """Download into `directory`. Error messages start with `reason`, the cause of the download."""
    value = os.environ.get("LSSVM_BENCH_OPENML_TIMEOUT") or DEFAULT_TIMEOUT_SECONDS
    try:
        timeout = float(value)
    except ValueError:
        raise UserError(f"LSSVM_BENCH_OPENML_TIMEOUT must be in seconds; got {value!r}.") from None
    try:
        process = subprocess.run(
            [sys.executable, "-P", str(_DOWNLOAD_SCRIPT)],
            input=json.dumps({"key": key, "version": version}),
            capture_output=True,
            text=True,
            timeout=timeout,
            env=os.environ | {"OPENML_CACHE_DIR": directory},
        )
    except subprocess.TimeoutExpired:
        raise UserError(
            f"{reason}, and the download timed out after {timeout:g} s. "
            "Try again, or increase LSSVM_BENCH_OPENML_TIMEOUT."
        ) from None
    if process.returncode:
        last_line = process.stderr.strip().rpartition("\n")[2]
        raise UserError(f"{reason}, and the download failed: {last_line}")
    return dict(json.loads(process.stdout))
