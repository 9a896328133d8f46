"""The files of a result store: one per task, named by its cache key, and the metadata."""

import hashlib
import io
import json
import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal
from zipfile import BadZipFile

import numpy as np
from pydantic import TypeAdapter

from lssvm_bench.errors import UserError
from lssvm_bench.experiment.hashing import compute_digest
from lssvm_bench.experiment.store.lock import lock_store
from lssvm_bench.experiment.store.migration import upgrade_manifest
from lssvm_bench.experiment.store.outputs import (
    STORE_DIRECTORY,
    translate_write_errors,
    write_atomically,
)
from lssvm_bench.experiment.store.packing import pack_arrays, to_json, unpack_arrays, unpack_fields
from lssvm_bench.experiment.store.run import FORMAT_VERSION, FoldRows, Manifest

type _Suffix = Literal["result", "failure"]


@dataclass(frozen=True)
class TaskAttempt:
    """The stored outcome of one execution of a task."""

    key: str
    #: The fields of its records, except the labels and the arrays.
    records: list[dict[str, Any]]
    #: A hash that distinguishes it from other attempts at the same task.
    stamp: str
    #: The hashes of the files that it read, by path relative to the config's directory.
    file_digests: dict[str, str]

    @property
    def status(self) -> str:
        return self.records[0]["status"]


def require_posix() -> None:
    """Raise `UserError` on Windows. Locks and workers need POSIX; reading a store does not."""
    if sys.platform == "win32":
        raise UserError("This command needs Linux or macOS. On Windows, run lssvm-bench in WSL.")


class ResultStore:
    """The store in one output directory. Writing to it requires `lock`."""

    def __init__(self, directory: Path | str) -> None:
        self.directory = Path(directory)
        self._root = self.directory / STORE_DIRECTORY
        # By path. It is set only under the lock, when no other process can change the files.
        self._attempt_cache: dict[str, TaskAttempt | None] | None = None

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Create the store if it is missing, and hold its lock."""
        require_posix()
        self.read_manifest()  # Reject a newer format before anything is written.
        with translate_write_errors(self.directory):
            (self._root / "records").mkdir(parents=True, exist_ok=True)
        with lock_store(self.directory):
            with translate_write_errors(self.directory):
                for path in self._root.glob("*.partial"):
                    path.unlink(missing_ok=True)
            self._attempt_cache = {}
            try:
                yield
            finally:
                self._attempt_cache = None

    def read_manifest(self) -> Manifest | None:
        """Return the manifest in the current format, or None if it is missing or corrupt."""
        if (values := self.read_json("manifest")) is None:
            return None
        self._check_format(values["format_version"])

        def count_test_rows(key: str) -> int:
            return result.records[0]["n_test"] if (result := self.read_result(key)) else 0

        return TypeAdapter(Manifest).validate_python(upgrade_manifest(values, count_test_rows))

    def write_manifest(self, manifest: Manifest) -> None:
        self.write_json("manifest", asdict(manifest))

    def read_json(self, name: str) -> Any:
        """Read a metadata file. Return None if it is missing or corrupt; a run rewrites it."""
        try:
            return json.loads((self._root / f"{name}.json").read_bytes())
        except FileNotFoundError, NotADirectoryError, ValueError:
            return None

    def write_json(self, name: str, value: Any) -> None:
        write_atomically(self.directory, self._root / f"{name}.json", to_json(value).encode())

    def write_attempt(self, key: str, packed: bytes) -> None:
        """Store the packed records of a task. A failure never replaces a result."""
        is_ok = all(record["status"] == "ok" for record in unpack_fields(packed))
        path = self._get_path(key, "result" if is_ok else "failure")
        # `fsync` can take longer than the task. A file that a power failure truncates is
        # detected by its length and computed again.
        write_atomically(self.directory, Path(path), packed, sync=False)
        self._evict_attempt(path)
        if is_ok:
            self.delete_failure(key)

    def delete_failure(self, key: str) -> None:
        path = self._get_path(key, "failure")
        with translate_write_errors(self.directory):
            Path(path).unlink(missing_ok=True)
        self._evict_attempt(path)

    def read_result(self, key: str) -> TaskAttempt | None:
        """Return the last successful attempt at a task."""
        return self._get_attempt(key, "result")

    def read_last_attempt(self, key: str) -> TaskAttempt | None:
        return self._get_attempt(key, "failure") or self.read_result(key)

    def compute_fingerprint(self) -> str:
        """Return a hash that changes whenever the result of `open_run` can change."""
        digest = hashlib.sha256((self._root / "manifest.json").read_bytes())
        for entry in sorted(os.scandir(self._root / "records"), key=lambda entry: entry.name):
            stat = entry.stat()
            digest.update(f"{entry.name} {stat.st_size} {stat.st_mtime_ns}".encode())
        return digest.hexdigest()

    def read_arrays(
        self, key: str, index: int, names: Iterable[str] | None = None
    ) -> dict[str, np.ndarray]:
        """Return the arrays of the record at `index` of a result: all, or those among `names`."""
        path = self._get_path(key, "result")
        with _translate_load_errors(path), open(path, "rb") as file:
            return unpack_arrays(file.read(), index, names)

    def has_splits(self, digest: str) -> bool:
        return self._get_splits_path(digest).is_file()

    def write_splits(self, digest: str, splits: Iterable[FoldRows]) -> None:
        path = self._get_splits_path(digest)
        with translate_write_errors(path):
            path.parent.mkdir(exist_ok=True)
        arrays = {f"{repeat}.{fold}": rows.astype(np.int32) for repeat, fold, rows in splits}
        write_atomically(self.directory, path, pack_arrays(arrays))

    def read_splits(self, digest: str) -> list[FoldRows]:
        path = self._get_splits_path(digest)
        with _translate_load_errors(path), path.open("rb") as file, np.load(file) as arrays:
            splits = ((*name.split("."), rows) for name, rows in arrays.items())
            return [(int(repeat), int(fold), rows) for repeat, fold, rows in splits]

    def _get_splits_path(self, digest: str) -> Path:
        return self._root / "splits" / f"{digest}.npz"

    def _get_path(self, key: str, suffix: _Suffix) -> str:
        # A string, since creating a `Path` takes as long as reading the record.
        return f"{self._root}/records/{key}.{suffix}"

    def _evict_attempt(self, path: str) -> None:
        if self._attempt_cache:
            self._attempt_cache.pop(path, None)

    def _get_attempt(self, key: str, suffix: _Suffix) -> TaskAttempt | None:
        path = self._get_path(key, suffix)
        cache = {} if self._attempt_cache is None else self._attempt_cache
        if path not in cache:
            cache[path] = self._read_attempt(key, path)
        return cache[path]

    def _read_attempt(self, key: str, path: str) -> TaskAttempt | None:
        try:
            with open(path, "rb") as file:
                header_line = file.readline()
                file_size = file.seek(0, io.SEEK_END)
            header = json.loads(header_line)
        except FileNotFoundError, NotADirectoryError, ValueError:
            return None
        self._check_format(header["format_version"])
        if file_size != len(header_line) + header["archive_bytes"]:
            return None
        stamp = compute_digest(header_line)
        return TaskAttempt(key, header["records"], stamp, header.get("files", {}))

    def _check_format(self, version: int) -> None:
        if version > FORMAT_VERSION:
            raise UserError(
                f"{self.directory} contains results in format {version}, but this lssvm-bench "
                f"reads formats up to {FORMAT_VERSION}. Upgrade it, or use another directory."
            )


@contextmanager
def _translate_load_errors(path: Path | str) -> Iterator[None]:
    try:
        yield
    except (BadZipFile, EOFError, ValueError, zlib.error) as error:
        raise UserError(
            f"{path} is corrupt. Delete it, and `lssvm-bench run` will compute it again."
        ) from error
