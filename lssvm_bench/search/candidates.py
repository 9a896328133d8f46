"""The candidates of a search, represented as shallow copies of the estimator."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, is_dataclass
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from lssvm_bench.sklearn_compat import validate_params
from lssvm_bench.solvers.kernels import Features
from lssvm_bench.solvers.readout import Readout

#: The hyperparameters of each candidate.
type Candidates = Sequence[Mapping[str, Any]]
#: The values of each hyperparameter.
type Grid = Mapping[str, Sequence[Any]]

_SCALAR_TYPES = (float, int, str, type(None), np.number, np.bool_)


def make_equality_key(value: object) -> object:
    """Return a hashable key that is equal only for interchangeable values.

    Objects of unknown types compare by identity, so the caller must keep them alive.
    """
    if isinstance(value, _SCALAR_TYPES):
        return type(value), value  # 1 is a count and 1.0 a fraction
    if isinstance(value, tuple):
        return type(value), *map(make_equality_key, value)
    if isinstance(value, partial):
        return make_equality_key((value.func, value.args, tuple(value.keywords.items())))
    if is_dataclass(value) and not isinstance(value, type):
        return type(value), *map(make_equality_key, vars(value).values())
    return id(value)


def build_estimator(cls: type, params: Mapping[str, Any]) -> BaseEstimator:
    """Instantiate `cls` with copies of `params`, which may be nested (`estimator__C`)."""
    arguments = deepcopy(dict(params))
    nested = {name: arguments.pop(name) for name in params if "__" in name}
    estimator = cls(**arguments)
    return estimator.set_params(**nested) if nested else estimator


def copy_with_params[Model](model: Model, params: Mapping[str, Any]) -> Model:
    """Return a shallow copy with `params` set. Much faster than `clone` and `set_params`."""
    copy = object.__new__(type(model))
    vars(copy).update(vars(model), **params)
    return copy


class CandidateGroup[Model](list[Model]):
    """Candidates that are solved together. `indices` are their positions in the whole search.

    A search passes the same group for every fold, so results derived from it are cached.
    """

    def __init__(self, models: Iterable[Model], indices: np.ndarray | None = None) -> None:
        super().__init__(models)
        self.indices = np.arange(len(self)) if indices is None else indices
        self._cache: dict[Hashable, Any] = {}

    def select(self, positions: Sequence[int]) -> CandidateGroup[Model]:
        """Return the subgroup at `positions`, which are relative to this group."""
        return CandidateGroup([self[i] for i in positions], self.indices.take(positions))

    def get_values(self, name: str) -> np.ndarray:
        """Return each candidate's value of the numeric hyperparameter `name`."""
        return np.array(list(map(attrgetter(name), self)), dtype=float)

    def get_cached[Result](self, function: Callable[[CandidateGroup[Model]], Result]) -> Result:
        """Return `function(self)`, computed on the first call only."""
        if function not in self._cache:
            self._cache[function] = function(self)
        return self._cache[function]

    def group_by_all_except(self, *names: str) -> list[CandidateGroup[Model]]:
        """Partition into subgroups whose candidates differ only in the hyperparameters `names`."""
        if self and names not in self._cache:
            columns = [
                list(map(make_equality_key, map(attrgetter(name), self)))
                for name in vars(self[0]).keys() - names
                if len(self._list_distinct_objects(name)) > 1
            ]
            positions = defaultdict(list)
            for position, *key in zip(range(len(self)), *columns, strict=True):
                positions[tuple(key)].append(position)
            self._cache[names] = list(map(self.select, positions.values()))
        return self._cache.get(names, [])

    def to_grid(self, names: Iterable[str]) -> Grid:
        """Return the distinct values that the candidates have for each of `names`."""
        return {name: self._list_distinct_objects(name) for name in vars(self[0]).keys() & names}

    def _list_distinct_objects(self, name: str) -> list[Any]:
        # A grid reuses the same objects for all candidates, and identity is the cheapest test.
        column = list(map(attrgetter(name), self))
        return list(dict(zip(map(id, column), column, strict=True)).values())


@dataclass(frozen=True)
class Solution:
    """The decision functions of `candidates`. The readout is NaN where a solve failed."""

    candidates: CandidateGroup[Any]
    features: Features
    readout: Readout


def build_valid_candidates(model: BaseEstimator, candidates: Candidates) -> CandidateGroup[Any]:
    """Copy `model` for each candidate, omitting those with unknown or invalid hyperparameters."""
    names = model.get_params(deep=False).keys()
    models = {}
    validated: set[Hashable] = set()
    for index, params in enumerate(candidates):
        copy = copy_with_params(model, params)
        # Validation is slow, so skip it if each of these objects has already passed.
        keys = (tuple(params), *zip(params, map(id, params.values()), strict=True))
        if not validated.issuperset(keys):
            if not params.keys() <= names:
                continue
            try:
                validate_params(copy)
            except ValueError:
                continue
            validated.update(keys)
        models[index] = copy
    return CandidateGroup(models.values(), np.fromiter(models, np.intp))
