"""Locates modules and reads the versions of installed packages, without importing them."""

import importlib.metadata
import importlib.util
import sys
import sysconfig
from dataclasses import dataclass
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Literal

from lssvm_bench.experiment.hashing import compute_digest

PACKAGE_DIRECTORY = Path(__file__).parents[2]
PACKAGE_NAME = PACKAGE_DIRECTORY.name

_STDLIB_DIRECTORY = Path(sysconfig.get_path("stdlib"))
_SITE_DIRECTORY_NAMES = {"site-packages", "dist-packages"}


@dataclass(frozen=True)
class ModuleLocation:
    """Where a module is. An installed or standard module stands for its top-level package."""

    name: str
    kind: Literal["package", "user", "installed", "stdlib"]
    #: None for a namespace package, and for installed and standard modules.
    file: Path | None = None
    #: The `__path__` of a package; None for a plain module.
    search_path: tuple[str, ...] | None = None


def locate_module(name: str) -> ModuleLocation | None:
    """Find the module that `import name` loads, or return None if there is none."""
    parent_name, _, child_name = name.rpartition(".")
    parent = locate_module(parent_name) if parent_name else None
    if parent and parent.kind in ("installed", "stdlib"):
        return parent
    if name in sys.stdlib_module_names:
        return ModuleLocation(name, "stdlib")
    spec = getattr(sys.modules.get(name), "__spec__", None)
    if spec is None and parent and parent.search_path:
        # `importlib.util.find_spec` would import the parent.
        spec = PathFinder.find_spec(child_name, list(parent.search_path))
    elif spec is None and not parent_name and name not in sys.modules:
        spec = importlib.util.find_spec(name)
    if spec is None or name == "__main__":
        return None
    file = Path(spec.origin).absolute() if spec.has_location and spec.origin else None
    directories = spec.submodule_search_locations
    search_path = None if directories is None else tuple(directories)
    top_level = name.partition(".")[0]
    if top_level == PACKAGE_NAME:
        return ModuleLocation(name, "package", file, search_path)
    # A namespace package can mix installed and user modules, so each is classified by its file.
    if file and is_installed(file) and get_installed_version(top_level):
        return ModuleLocation(top_level, "installed")
    return ModuleLocation(name, "user", file, search_path)


def is_installed(path: Path) -> bool:
    """Return whether `path` is in site-packages or in the standard library."""
    in_site_packages = not _SITE_DIRECTORY_NAMES.isdisjoint(path.parts)
    return in_site_packages or path.is_relative_to(_STDLIB_DIRECTORY)


@cache
def get_installed_version(top_level: str) -> str:
    """Return the versions of the distributions that provide `top_level`; empty if none does."""
    try:
        name = "scikit-learn" if top_level == "sklearn" else top_level
        distributions = [importlib.metadata.distribution(name)]
    except importlib.metadata.PackageNotFoundError:
        names = _map_modules_to_distributions().get(top_level, ())
        distributions = [importlib.metadata.distribution(name) for name in names]
    return ", ".join(sorted(map(_read_version, distributions)))


@cache
def _map_modules_to_distributions() -> dict[str, list[str]]:
    # Slow: it reads the file list of every distribution.
    return dict(importlib.metadata.packages_distributions())


def _read_version(distribution: importlib.metadata.Distribution) -> str:
    origin = distribution.read_text("direct_url.json") or ""
    if '"dir_info"' not in origin and '"vcs_info"' not in origin:
        return distribution.version
    # An install from a directory or a repository can change without a new version number.
    lines = (distribution.read_text("RECORD") or "").splitlines()
    files = sorted(line for line in lines if line.partition(",")[0].endswith((".py", ".so")))
    return f"{distribution.version}+{compute_digest(''.join(files).encode())[:12]}"
