"""Hashes any value, with the same result in every process.

A class or function that a worker can import is hashed by its name, which becomes a root of the
import closure. One from a notebook or a main script is hashed as it is pickled: by its bytecode
and by every value that it uses.
"""

import dis
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields, is_dataclass
from inspect import CO_HAS_DOCSTRING
from types import CodeType, FunctionType, ModuleType
from typing import Any

from lssvm_bench.errors import UserError
from lssvm_bench.experiment.cache.modules import PACKAGE_NAME
from lssvm_bench.experiment.hashing import compute_digest
from lssvm_bench.experiment.pickling import (
    Pickler,
    is_pickled_by_value,
    list_instructions,
    reduce_special_value,
    resolve_globals,
)

_SCALAR_TYPES = (type(None), bool, int, float, complex, str, type(...), type(NotImplemented))
#: Documentation, source locations, annotations, and caches that Python fills in on use.
_IGNORED_CLASS_ATTRIBUTES = frozenset(
    {
        *("__doc__", "__module__", "__firstlineno__", "__static_attributes__"),
        *("__annotate_func__", "__annotations_cache__"),
        *("__dict__", "__weakref__", "__slotnames__", "_abc_impl"),
    }
)


class ValueFingerprint:
    """The hash of one value, and the code that the value refers to."""

    def __init__(self, value: Any) -> None:
        #: The dotted names of the importable classes, functions and modules.
        self.roots: set[str] = set()
        #: The hashes of the definitions that are pickled by value.
        self.definitions: set[str] = set()
        # By id. The value is stored too, so that its id cannot be reused.
        self._memo: dict[int, tuple[Any, str]] = {}
        self.digest = self._hash_setting(value)

    def _hash_setting(self, value: Any) -> str:
        """Ignore the key order of settings. Inside other objects it can affect the result."""
        if type(value) is dict:
            items = (
                f"{self._hash_value(key)}:{self._hash_setting(item)}" for key, item in value.items()
            )
            return str(sorted(items))
        if is_dataclass(type(value)) and type(value).__module__.startswith(f"{PACKAGE_NAME}."):
            settings = {field.name: getattr(value, field.name) for field in fields(value)}
            text = f"{self._hash_value(type(value))} {self._hash_setting(settings)}"
            return compute_digest(text.encode())
        return self._hash_value(value)

    def _hash_value(self, value: Any) -> str:
        if type(value) in _SCALAR_TYPES:
            return ascii(value)
        if type(value) in (bytes, bytearray):
            return compute_digest(value)
        if id(value) not in self._memo:
            self._memo[id(value)] = value, f"cycle {len(self._memo)}"
            text = f"{type(value).__name__} {list(self._iter_tokens(value))}"
            self._memo[id(value)] = value, (digest := compute_digest(text.encode()))
            if is_pickled_by_value(value):
                self.definitions.add(digest)
        return self._memo[id(value)][1]

    def _iter_tokens(self, value: Any) -> Iterator[str]:
        if type(value) in (list, tuple):
            yield from map(self._hash_value, value)
        elif type(value) in (set, frozenset):
            yield from sorted(map(self._hash_value, value))
        elif type(value) is dict:
            yield from (*map(self._hash_value, item) for item in value.items())
        elif type(value) is CodeType:
            yield from self._iter_code_tokens(value)
        elif isinstance(value, ModuleType):
            yield from self._iter_module_tokens(value, [])
        elif not isinstance(value, type | FunctionType):
            yield from self._iter_object_tokens(value)
        elif not is_pickled_by_value(value):
            yield self._add_root(value.__module__, value.__qualname__)
        elif isinstance(value, type):
            names = sorted(vars(value).keys() - _IGNORED_CLASS_ATTRIBUTES)
            members = {name: vars(value)[name] for name in names}
            yield from map(
                self._hash_value, (value.__name__, type(value), value.__bases__, members)
            )
        else:
            yield from self._iter_function_tokens(value)

    def _add_root(self, *parts: str) -> str:
        self.roots.add(root := ".".join(parts))
        return root

    def _iter_module_tokens(self, module: ModuleType, attributes: list[str]) -> Iterator[str]:
        yield module.__name__
        if module.__name__ in sys.modules:
            self._add_root(module.__name__, *(attributes or ["*"]))
        else:  # A module that was created at run time is pickled by value.
            members = {key: item for key, item in vars(module).items() if not key.startswith("__")}
            yield self._hash_value(members)

    def _iter_object_tokens(self, value: Any) -> Iterator[str]:
        reducer = Pickler.dispatch_table.get(type(value))
        try:
            reduced = reduce_special_value(value) or (
                reducer(value) if reducer else value.__reduce_ex__(4)
            )
        except (TypeError, NameError, ImportError, pickle.PicklingError) as error:
            raise UserError(
                f"A model uses a {type(value).__name__}, which cannot be sent to a worker process "
                f"({error}). Create it inside the function that needs it."
            ) from error
        if isinstance(reduced, str):
            module = getattr(value, "__module__", None) or type(value).__module__
            yield self._add_root(module, reduced)
        else:
            for part in reduced:
                yield self._hash_value(list(part) if isinstance(part, Iterator) else part)

    def _iter_function_tokens(self, function: FunctionType) -> Iterator[str]:
        yield from map(self._hash_value, (function.__code__, function.__defaults__))
        yield from map(self._hash_value, (function.__kwdefaults__, vars(function)))
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # The cell is empty.
                yield self._hash_value(cell.cell_contents)
        for name, attributes, value in resolve_globals(function):
            if isinstance(value, ModuleType):
                yield from self._iter_module_tokens(value, attributes)
            else:
                yield f"{name}={self._hash_value(value)}"

    def _iter_code_tokens(self, code: CodeType) -> Iterator[str]:
        yield str([code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount])
        yield str([code.co_flags & ~CO_HAS_DOCSTRING, code.co_varnames, code.co_exceptiontable])
        instructions = list_instructions(code)
        for index, instruction in enumerate(instructions):
            # A constant is hashed by value, since a docstring shifts its index.
            is_constant = instruction.opcode in dis.hasconst
            argument = code.co_consts[instruction.arg or 0] if is_constant else instruction.argval
            yield f"{instruction.opname} {self._hash_value(argument)}"
            if instruction.opname == "IMPORT_NAME":
                for name in instructions[index - 1].argval or ["*"]:
                    self._add_root(instruction.argval, name)
