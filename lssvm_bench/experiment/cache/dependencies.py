"""Import closures: the modules that some code can import, hashed without comments or docstrings.

Lazy imports and imports inside functions count. Installed packages count by their versions.
"""

import ast
import importlib.util
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import accumulate

import lssvm_bench
from lssvm_bench.errors import UserError
from lssvm_bench.experiment.cache.modules import (
    PACKAGE_NAME,
    ModuleLocation,
    get_installed_version,
    locate_module,
)
from lssvm_bench.experiment.hashing import compute_digest

#: The dependencies of this package whose versions can change a score.
_NUMERICAL_LIBRARIES = ("numpy", "scipy", "sklearn")
#: Public names that no fit calls. Following them would put the report code into a model's key.
_ENTRY_POINTS = ("run", "open_run")
#: The `if` conditions that are always false in a worker.
_FALSE_CONDITIONS = ("__name__ == '__main__'", "TYPE_CHECKING", "typing.TYPE_CHECKING")


@dataclass(frozen=True)
class SourceModule:
    """A module of this package or of the user, as it was when read."""

    location: ModuleLocation
    source: bytes
    digest: str
    #: The dotted names that it imports. Each is a module, or an attribute of one.
    imports: frozenset[str]


@dataclass(frozen=True, eq=False)
class ImportClosure:
    """All modules that are imported, directly or not, from some root names."""

    modules: tuple[SourceModule, ...]
    #: The versions of the installed packages, by top-level module.
    versions: dict[str, str]
    #: The hash of `modules` and `versions`.
    digest: str
    #: The roots that are defined in user modules.
    user_roots: tuple[str, ...]


class ImportGraph:
    """A snapshot of the source code: each module is read once, on first use."""

    def __init__(self) -> None:
        get_installed_version.cache_clear()  # A notebook can install packages between runs.
        self._locate_module = cache(locate_module)
        self._read_module = cache(_read_module)

    def compute_closure(self, roots: Iterable[str]) -> ImportClosure:
        """Return the closure of the dotted names `roots`, such as `package.module.Class`."""
        roots = sorted(roots)
        modules, installed = self._collect_modules(roots, ("package", "user"))
        versions = {name: get_installed_version(name) for name in sorted(installed)}
        digests = [(module.location.name, module.digest) for module in modules]
        user_roots = tuple(
            root
            for root in roots
            if any(found.kind == "user" for found in self._resolve_name(root))
        )
        digest = compute_digest(f"{digests}{versions}".encode())
        return ImportClosure(modules, versions, digest, user_roots)

    def find_user_modules(self, root: str) -> tuple[SourceModule, ...]:
        """Return the user modules in the closure of `root`."""
        return self._collect_modules([root], ("user",))[0]

    def _collect_modules(
        self, roots: list[str], kinds: tuple[str, ...]
    ) -> tuple[tuple[SourceModule, ...], set[str]]:
        """Return the reachable modules of `kinds`, and the installed packages that count."""
        modules: dict[str, SourceModule] = {}
        installed = set(_NUMERICAL_LIBRARIES)
        pending = list(roots)
        while pending:
            for location in self._resolve_name(pending.pop()):
                if location.kind == "installed":
                    installed.add(location.name)
                elif location.kind in kinds and location.name not in modules:
                    module = modules[location.name] = self._read_module(location)
                    pending += [
                        name
                        for name in module.imports
                        if location.kind == "user" or name.startswith(f"{PACKAGE_NAME}.")
                    ]
        return tuple(modules[name] for name in sorted(modules)), installed

    def _resolve_name(self, name: str) -> Iterator[ModuleLocation]:
        """Yield the modules that are imported to evaluate the dotted `name`, parents first."""
        parts = name.split(".")
        prefixes = list(accumulate(parts, lambda parent, child: f"{parent}.{child}"))
        if parts[0] == PACKAGE_NAME:
            # The top-level `__init__` imports every public name lazily, so only the module that
            # defines the name in use counts.
            del prefixes[0]
            if prefixes and not self._locate_module(prefixes[0]):
                for module_name in _find_defining_modules(parts[1]):
                    yield from self._resolve_name(module_name)
        for prefix in prefixes:
            if (location := self._locate_module(prefix)) is None:
                return
            yield location


def _find_defining_modules(public_name: str) -> set[str]:
    """Return the module that defines a public name of this package, or all of them for `*`."""
    names = [name for name in lssvm_bench.__all__ if public_name in (name, "*")]
    return {getattr(lssvm_bench, name).__module__ for name in names if name not in _ENTRY_POINTS}


def _read_module(location: ModuleLocation) -> SourceModule:
    source = location.file.read_bytes() if location.file else b""
    if location.file and location.file.suffix != ".py":  # A compiled extension.
        return SourceModule(location, source, compute_digest(source), frozenset())
    is_package = location.search_path is not None
    package = location.name if is_package else location.name.rpartition(".")[0]
    try:
        return SourceModule(location, source, *analyze_source(source, package))
    except (SyntaxError, ValueError) as error:
        raise UserError(f"{location.file} is not valid Python: {error}") from error


@lru_cache(maxsize=512)
def analyze_source(source: bytes, package: str = "") -> tuple[str, frozenset[str]]:
    """Return the hash of the syntax tree of `source`, and the dotted names that it imports.

    `package` is the anchor of relative imports.
    """
    tree = ast.parse(source)
    _remove_inert_statements(tree)
    digest = compute_digest(ast.dump(tree).encode(errors="backslashreplace"))
    return digest, frozenset(_iter_imports(list(ast.walk(tree)), package))


def _remove_inert_statements(node: ast.AST) -> None:
    """Remove docstrings, `pass`, and the blocks that a worker never executes, in place."""
    if isinstance(node, ast.If) and ast.unparse(node.test) in _FALSE_CONDITIONS:
        node.body = []
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        if isinstance(children := getattr(node, field, None), list):
            for child in children:
                _remove_inert_statements(child)
            setattr(node, field, [child for child in children if not _is_inert(child)])


def _is_inert(node: ast.AST) -> bool:
    match node:
        case ast.Expr(value=ast.Constant()) | ast.Pass():
            return True
        case ast.If(body=[], orelse=[]):
            return ast.unparse(node.test) in _FALSE_CONDITIONS
    return False


def _iter_imports(nodes: list[ast.AST], package: str) -> Iterator[str]:
    package_aliases = set()
    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield alias.name
                bound_module = alias.name if alias.asname else alias.name.partition(".")[0]
                if bound_module == PACKAGE_NAME:
                    package_aliases.add(alias.asname or PACKAGE_NAME)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):  # A relative import beyond the top-level package.
                module = importlib.util.resolve_name(
                    "." * node.level + (node.module or ""), package
                )
                yield from (f"{module}.{alias.name}" for alias in node.names)
    if not package_aliases:
        return
    # After `import lssvm_bench`, `lssvm_bench.LSSVM` imports that name. Any other use of the
    # package, such as `getattr(lssvm_bench, name)`, can import every public name.
    attributes = {node.value: node for node in nodes if isinstance(node, ast.Attribute)}
    for node in nodes:
        if isinstance(node, ast.Name) and node.id in package_aliases:
            path: list[str] = []
            expression: ast.expr = node
            while attribute := attributes.get(expression):
                path.append(attribute.attr)
                expression = attribute
            yield ".".join([PACKAGE_NAME, *(path or ["*"])])
