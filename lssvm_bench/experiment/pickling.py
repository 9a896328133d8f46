"""Pickles the objects that a notebook or a main script defines, which a worker cannot import.

This extends cloudpickle to lazy imports, `type` aliases, sentinels and deferred annotations.
Saved models refer to the `restore_*` functions by name.
"""

import dis
import io
import sys
from annotationlib import Format, ForwardRef, get_annotations
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, reduce
from itertools import takewhile
from types import CodeType, FunctionType, LazyImportType, ModuleType
from typing import Any, TypeAliasType

import cloudpickle

from lssvm_bench.errors import UserError


def is_pickled_by_value(value: Any) -> bool:
    """Return whether `value` is a definition, such as a class, that a worker cannot import."""
    if not isinstance(value, type | FunctionType | TypeAliasType | sentinel):
        return False
    if value.__module__ == "builtins":
        return False
    with suppress(AttributeError, KeyError):
        module = sys.modules[str(value.__module__)]
        if value.__module__ != "__main__" and module.__spec__ is not None:
            name = getattr(value, "__qualname__", value.__name__)
            return reduce(getattr, name.split("."), module) is not value
    return True


def list_instructions(code: CodeType) -> list[dis.Instruction]:
    """Disassemble `code`, without the instructions that depend only on its layout."""
    return [
        each for each in dis.get_instructions(code) if each.opname not in ("EXTENDED_ARG", "NOP")
    ]


def resolve_globals(function: FunctionType) -> Iterator[tuple[str, list[str], Any]]:
    """Yield the name, the accessed attributes and the value of each global that `function` uses.

    Lazy imports among them are resolved in place, as their first use would do.
    """
    for name, *attributes in sorted(set(_iter_global_accesses(function.__code__))):
        if name not in function.__globals__:
            continue
        value = function.__globals__[name]
        try:
            if isinstance(value, LazyImportType):
                value = function.__globals__[name] = value.resolve()
            # After `lazy import a.b`, the submodule is imported only when `a.b` is accessed.
            module = value
            for attribute in attributes:
                module = (
                    getattr(module, attribute, None) if isinstance(module, ModuleType) else None
                )
        except ImportError as error:
            raise UserError(
                f"{function.__qualname__} uses {name}, whose lazy import failed: {error}. "
                "Install the package, or correct the import."
            ) from error
        yield name, attributes, value


def _iter_global_accesses(code: CodeType) -> Iterator[tuple[str, ...]]:
    """Yield `("np", "linalg", "solve")` for `np.linalg.solve`, also from nested functions."""
    instructions = list_instructions(code)
    for index, instruction in enumerate(instructions):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            loads = takewhile(lambda each: each.opname == "LOAD_ATTR", instructions[index + 1 :])
            yield instruction.argval, *(load.argval for load in loads)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iter_global_accesses(constant)


def reduce_special_value(value: Any) -> tuple[Any, ...] | None:
    """Return the `__reduce__` tuple of a value that cloudpickle cannot restore, or else None."""
    if isinstance(value, ForwardRef):  # It holds the globals of the whole notebook.
        return ForwardRef, (value.__forward_arg__,)
    if isinstance(value, sentinel) and is_pickled_by_value(value):
        return restore_sentinel, (value.__module__, value.__name__)
    if isinstance(value, TypeAliasType) and is_pickled_by_value(value):
        return restore_type_alias, (value.__name__, value.__value__, value.__type_params__)
    return None


@cache
def restore_sentinel(module: str, name: str) -> sentinel:
    """Return the same object for every pickle of one sentinel, so that `is` still holds."""
    existing = getattr(sys.modules.get(module), name, None)
    return existing if isinstance(existing, sentinel) else sentinel(name)


def restore_type_alias(name: str, value: Any, type_params: tuple[Any, ...]) -> Any:
    return TypeAliasType(name, value, type_params=type_params)


class Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, FunctionType) and is_pickled_by_value(value):
            value = _prepare_function(value)
        return reduce_special_value(value) or super().reducer_override(value)


def _prepare_function(function: FunctionType) -> FunctionType:
    """Resolve the lazy imports of `function`. Copy it if its annotations fail to evaluate."""
    list(resolve_globals(function))
    with suppress(NameError, ImportError):
        get_annotations(function)
        return function
    copy = FunctionType(
        function.__code__,
        function.__globals__,
        function.__name__,
        function.__defaults__,
        function.__closure__,
        function.__kwdefaults__,
    )
    copy.__qualname__ = function.__qualname__
    copy.__annotations__ = get_annotations(function, format=Format.STRING)
    vars(copy).update(vars(function))
    return copy


def dumps(value: Any) -> bytes:
    buffer = io.BytesIO()
    Pickler(buffer).dump(value)
    return buffer.getvalue()
