"""Tracks the files that user code reads at run time, which its import closure does not show.

These are data files, compiled libraries and dynamically imported modules. Their hashes are stored
with the result, which is valid only while they match.
"""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from lssvm_bench.experiment.cache.modules import PACKAGE_DIRECTORY, is_installed
from lssvm_bench.experiment.hashing import compute_file_digest

_SYSTEM_DIRECTORIES = (Path("/proc"), Path("/sys"), Path("/dev"), Path(sys.base_prefix, "lib"))


class FileAccessTracker:
    """Hashes each file that this process reads from now on, except in `ignored_paths`."""

    def __init__(self, ignored_paths: Iterable[Path]) -> None:
        self._ignored_paths = [*ignored_paths, PACKAGE_DIRECTORY, *_SYSTEM_DIRECTORIES]
        self._visited: set[str] = set()
        self._digests: dict[str, str] = {}
        sys.addaudithook(self._handle_audit_event)

    def get_digests(self, base_dir: str) -> dict[str, str]:
        """Return hashes by path relative to `base_dir`, so that a project can be moved."""
        return {os.path.relpath(path, base_dir): digest for path, digest in self._digests.items()}

    def _handle_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            self._track_file(arguments[0], is_write=bool(arguments[2] & (os.O_WRONLY | os.O_RDWR)))
        elif event == "exec":
            self._track_file(getattr(arguments[0], "co_filename", None))
        elif event == "import":
            self._track_file(arguments[1])  # The file name is set only for a compiled module.
        elif event == "ctypes.dlopen":
            self._track_file(arguments[0])

    def _track_file(self, name: Any, *, is_write: bool = False) -> None:
        if not isinstance(name, str | bytes | os.PathLike):
            return
        filename = os.path.abspath(os.fsdecode(name))
        if is_write:  # A file that the model writes, such as a log or a cache, is not an input.
            self._digests.pop(filename, None)
        if filename in self._visited:
            return
        self._visited.add(filename)
        path = Path(filename)
        if is_write or "__pycache__" in path.parts or is_installed(path):
            return
        if any(map(path.is_relative_to, self._ignored_paths)) or not os.path.isfile(path):
            return
        if digest := compute_file_digest(path):
            self._digests[filename] = digest
