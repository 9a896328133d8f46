"""Loads a user's class or function by import path.

Modules are imported normally, with the config's directory last on `sys.path`. A process that loads
several configs, such as a notebook, imports edited modules again.
"""

import importlib
import importlib.util
import inspect
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

import psutil
lazy from sklearn.base import ClassifierMixin

from lssvm_bench.errors import UserError, format_suggestion
from lssvm_bench.experiment.cache.dependencies import ImportGraph
from lssvm_bench.experiment.cache.modules import locate_module
from lssvm_bench.experiment.hashing import compute_file_digest


def load_object(import_path: str, base_dir: Path) -> Any:
    """Return the object, such as a function, that `import_path` names."""
    return _load_attribute(import_path, base_dir, "function", callable)


def load_classifier(import_path: str, base_dir: Path) -> type:
    """Return the classifier class that `import_path` names. No other object is ever called."""
    value = _load_attribute(import_path, base_dir, "classifier", is_classifier_class)
    if not is_classifier_class(value):
        raise UserError(
            f"{import_path} is not a scikit-learn classifier. Name a class that inherits from "
            "ClassifierMixin and BaseEstimator, and has fit and predict."
        )
    check_constructor_annotations(value)
    return value


def is_classifier_class(value: object) -> bool:
    """Return whether `value` is a class that a config can use as a model."""
    return (
        isinstance(value, type)
        and issubclass(value, ClassifierMixin)
        and all(hasattr(value, method) for method in ("fit", "predict", "get_params"))
    )


def check_constructor_annotations(estimator_class: type) -> None:
    """Raise `UserError` if scikit-learn's `get_params` would fail to evaluate an annotation."""
    try:
        inspect.signature(estimator_class)
    except (NameError, ImportError) as error:
        raise UserError(
            f"The parameter annotations of {estimator_class.__name__} cannot be evaluated: "
            f"{error}. scikit-learn evaluates them, so import the name outside "
            "`if TYPE_CHECKING:` or quote the annotation."
        ) from error


def _load_attribute(
    import_path: str, base_dir: Path, kind: str, is_candidate: Callable[[object], bool]
) -> Any:
    """Load `package.module.Name`, `module:Name` or `directory/module.py:Name`."""
    module_name, _, name = import_path.rpartition(":" if ":" in import_path else ".")
    module_name = module_name.removeprefix("./").removesuffix(".py").replace("/", ".")
    if not all(part.isidentifier() for part in [*module_name.split("."), name]):
        raise UserError(f"{import_path} is not an import path. Use the form module.Class.")
    try:
        module = _IMPORTER.import_module(module_name, base_dir.absolute())
        if hasattr(module, name):  # This resolves a lazy import, which can fail.
            return getattr(module, name)
    except UserError:
        raise
    except ModuleNotFoundError as error:
        raise UserError(
            f"{import_path} cannot be imported: there is no module {error.name}. Check the "
            "spelling, install its package, or put the file in the config's directory."
        ) from error
    except SyntaxError as error:
        filename = Path(error.filename or module_name).name
        raise UserError(f"{filename} is not valid Python: {error}") from error
    except (Exception, SystemExit) as error:
        raise UserError(f"importing {module_name} raised {error!r}.") from error
    names = [key for key, value in vars(module).items() if key[0] != "_" and is_candidate(value)]
    raise UserError(f"{module_name} has no {kind} named {name}. {format_suggestion(name, names)}")


class _ModuleImporter:
    """Imports user modules, and unloads them when one is edited or `base_dir` changes."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._base_dir: Path | None = None
        self._added_paths: list[str] = []
        self._module_names: set[str] = set()
        self._file_digests: dict[Path, str | None] = {}

    def import_module(self, name: str, base_dir: Path) -> ModuleType:
        with self._lock:
            edited = [
                file
                for file, digest in self._file_digests.items()
                if compute_file_digest(file) != digest
            ]
            if edited or base_dir != self._base_dir:
                self._unload_modules(edited)
                self._base_dir = base_dir
            self._unload_if_edited_since_start(name)
            return self._import_and_track(name, base_dir)

    def _unload_modules(self, edited: list[Path]) -> None:
        """Unload all modules, since an unchanged one can hold a class from an edited one."""
        for name in self._module_names:
            sys.modules.pop(name, None)
        self._module_names, self._file_digests = set(), {}
        # Python reuses the bytecode of a file of the same size that was saved in the same second.
        for file in edited:
            with suppress(OSError):
                os.unlink(importlib.util.cache_from_source(file))
        # Compare by identity: an equal entry that the user added stays, and an added entry that
        # returns with a restored copy of `sys.path` is removed again.
        added_ids = set(map(id, self._added_paths))
        sys.path[:] = [entry for entry in sys.path if id(entry) not in added_ids]

    def _unload_if_edited_since_start(self, name: str) -> None:
        """Unload a module that the user imported, if it may have been edited since."""
        if name in sys.modules and name not in self._module_names:
            location = locate_module(name)
            file = location.file if location and location.kind == "user" else None
            if file and file.is_file() and file.stat().st_mtime > psutil.Process().create_time():
                del sys.modules[name]

    def _import_and_track(self, name: str, base_dir: Path) -> ModuleType:
        old_modules, old_paths = set(sys.modules), set(sys.path)
        if str(base_dir) not in sys.path:
            sys.path.append(str(base_dir))
        importlib.invalidate_caches()
        dont_write_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        closure: set[str] = set()
        try:
            _check_not_shadowed(name.partition(".")[0], base_dir)
            module = importlib.import_module(name)
            # Lazy imports and imports inside functions happen later, such as during `refit`.
            closure = {each.location.name for each in ImportGraph().find_user_modules(name)}
            return module
        finally:
            sys.dont_write_bytecode = dont_write_bytecode
            self._added_paths += [entry for entry in sys.path if entry not in old_paths]
            for new_name in (sys.modules.keys() | closure) - old_modules:
                if (location := locate_module(new_name)) and location.kind == "user":
                    self._module_names.add(new_name)
                    if location.file:
                        self._file_digests[location.file] = compute_file_digest(location.file)


_IMPORTER = _ModuleImporter()


def _check_not_shadowed(name: str, base_dir: Path) -> None:
    """Raise `UserError` if another module has precedence over the module `name` in `base_dir`."""
    local, imported = PathFinder.find_spec(name, [str(base_dir)]), locate_module(name)
    if not (local and local.origin and imported) or imported.kind == "package":
        return
    if imported.file is None or not os.path.samefile(imported.file, local.origin):
        other = imported.file or "an installed module"
        raise UserError(f"{name}.py has the same name as {other}. Rename it.")
