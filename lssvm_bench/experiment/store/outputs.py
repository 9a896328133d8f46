"""Writes files to an output directory atomically, and never overwrites a user's file."""

import hashlib
import json
import os
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from lssvm_bench.errors import UserError

#: The subdirectory of an output directory that contains the result store.
STORE_DIRECTORY = "lssvm-store"


@contextmanager
def translate_write_errors(path: Path) -> Iterator[None]:
    """Raise `UserError` for an `OSError`, such as a full disk or a missing permission."""
    try:
        yield
    except OSError as error:
        raise UserError(
            f"Cannot write {path}: {error.strerror}. Finished folds are kept. Free disk space or "
            "check the directory and its permissions, then run the same command again."
        ) from error


def write_atomically(directory: Path, path: Path, data: bytes, *, sync: bool = True) -> None:
    """Replace `path`, which is in the output `directory`, either completely or not at all."""
    temporary_path = directory / STORE_DIRECTORY / f"{uuid.uuid4().hex}.partial"
    with translate_write_errors(path):
        try:
            with temporary_path.open("wb") as file:
                file.write(data)
                if sync:
                    file.flush()
                    os.fsync(file.fileno())
            temporary_path.replace(path)
        finally:
            temporary_path.unlink(missing_ok=True)


class OutputDirectory:
    """The tables, figures and page of a run.

    A log lists the name and hash of every file that was written. A file counts as generated only
    while its content is in the log, so one that the user has edited is preserved.
    """

    def __init__(self, directory: Path | str) -> None:
        self.directory = Path(directory)
        self._log_path = self.directory / STORE_DIRECTORY / "outputs.jsonl"

    def write(self, relative_name: str, data: bytes | str) -> None:
        """Write one output. A user's file at the same path is renamed first."""
        content = data.encode() if isinstance(data, str) else data
        path, entry = self.directory / relative_name, (relative_name, _compute_sha256(content))
        for parent in (self.directory / name for name in Path(relative_name).parents[:-1]):
            if os.path.lexists(parent) and not parent.is_dir():
                _back_up_file(parent)
        generated = {*self._read_log(), entry}
        if os.path.lexists(path) and not self._has_matching_file(relative_name, generated):
            _back_up_file(path)
        with translate_write_errors(path):
            self._log_path.parent.mkdir(parents=True, exist_ok=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            # Log first, so that a killed run leaves no generated file unlisted. The leading
            # newline terminates a line that a full disk truncated.
            with self._log_path.open("a") as log:
                log.write("\n" + json.dumps(entry))
        write_atomically(self.directory, path, content)

    def contains_files(self, digests: dict[str, str]) -> bool:
        """Return whether each file named in `digests` exists and has that hash."""
        entries = set(digests.items())
        return all(self._has_matching_file(name, entries) for name in digests)

    @contextmanager
    def replace_outputs(self) -> Iterator[dict[str, str]]:
        """On exit, delete the generated files that the block did not write again.

        Yields a dict that is filled on exit with the name and hash of each written file.
        """
        old_entries = self._read_log()
        written: dict[str, str] = {}
        yield written
        written.update(self._read_log()[len(old_entries) :])
        generated = set(old_entries)
        for name in {name for name, _ in generated} - written.keys():
            if self._has_matching_file(name, generated):
                with translate_write_errors(self.directory / name):
                    (self.directory / name).unlink()

    def _read_log(self) -> list[tuple[str, str]]:
        entries = []
        if self._log_path.is_file():
            for line in self._log_path.read_bytes().splitlines():
                with suppress(ValueError):
                    name, digest = json.loads(line)
                    entries.append((name, digest))
        return entries

    def _has_matching_file(self, name: str, entries: set[tuple[str, str]]) -> bool:
        """Return whether `name` is a regular file whose name and hash are in `entries`."""
        path = self.directory / name
        if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
            return False
        return (name, _compute_sha256(path.read_bytes())) in entries


def _back_up_file(path: Path) -> None:
    tags = ("yours" if number == 1 else f"yours-{number}" for number in count(1))
    candidates = (path.with_name(f"{path.stem}.{tag}{path.suffix}") for tag in tags)
    backup = next(candidate for candidate in candidates if not os.path.lexists(candidate))
    with translate_write_errors(path):
        path.rename(backup)
    message = f"{path} was modified or not written by lssvm-bench. It is kept as {backup.name}."
    print(message, file=sys.stderr)


def _compute_sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
