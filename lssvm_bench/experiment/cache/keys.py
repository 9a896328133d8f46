"""Cache keys: two tasks have the same key only if they give the same result."""

import inspect
from annotationlib import Format
from collections import defaultdict
from collections.abc import Mapping
from copy import replace
from functools import cache
from numbers import Integral, Real
from typing import Any

from lssvm_bench.experiment.cache.dependencies import ImportClosure, ImportGraph
from lssvm_bench.experiment.cache.fingerprint import ValueFingerprint
from lssvm_bench.experiment.evaluation.evaluate import evaluate_task
from lssvm_bench.experiment.evaluation.task import DataConfig, EstimatorConfig, Task
from lssvm_bench.experiment.hashing import compute_digest
from lssvm_bench.sklearn_compat import Interval, get_parameter_constraints


class KeyBuilder:
    """Computes the cache keys of one run from a snapshot of the source code."""

    def __init__(self) -> None:
        self._compute_closure = cache(ImportGraph().compute_closure)
        # By id, since the tasks of a cell share their settings.
        self._fingerprints: dict[int, tuple[object, ValueFingerprint]] = {}
        #: The worker group of each key. User code can change the state of its process, so each
        #: user-defined model has a separate group. All other tasks are in the group "".
        self.worker_groups: dict[str, str] = {}
        #: The code that the tasks of each worker group can import.
        self.closures: dict[str, set[ImportClosure]] = defaultdict(set)

    def compute_key(self, task: Task) -> str:
        """Hash the data, settings and code of `task`. Its labels do not count."""
        parts = [self._get_fingerprint(each) for each in (task.data_config, task.estimator_config)]
        roots = frozenset({evaluate_task.__module__}).union(*(part.roots for part in parts))
        closure = self._compute_closure(roots)
        digests = [part.digest for part in parts]
        key = compute_digest(f"{digests} {task.repeat} {task.folds} {closure.digest}".encode())
        definitions = sorted([*part.definitions for part in parts])
        group = self.worker_groups[key] = " ".join([*closure.user_roots, *definitions])
        self.closures[group].add(closure)
        return key

    def compute_source_hash(self) -> str:
        """Hash the code of all keys computed so far."""
        digests = {closure.digest for group in self.closures.values() for closure in group}
        return compute_digest(str(sorted(digests)).encode())

    def _get_fingerprint(self, config: DataConfig | EstimatorConfig) -> ValueFingerprint:
        if id(config) not in self._fingerprints:
            value = config
            if isinstance(config, EstimatorConfig):
                value = normalize_estimator_config(config)
            self._fingerprints[id(config)] = config, ValueFingerprint(value)
        return self._fingerprints[id(config)][1]


def normalize_estimator_config(config: EstimatorConfig) -> EstimatorConfig:
    """Drop parameters that have their default, and give equivalent numbers the same type."""
    estimator = config.build_first_candidate()
    fixed, search = config.presets | config.params, config.search
    if search is not None:
        fixed |= {name: values[0] for name, values in search.grid.items() if len(values) == 1}
        grid = {
            name: [_normalize_value(estimator, name, value) for value in values]
            for name, values in sorted(search.grid.items())
            if len(values) > 1
        }
        search = replace(search, grid=grid)
        fixed = {name: value for name, value in fixed.items() if name not in grid}
    values = {name: _normalize_value(estimator, name, fixed[name]) for name in sorted(fixed)}
    params = {name: each for name, each in values.items() if not _is_default(estimator, name, each)}
    return replace(config, presets={}, params=params, search=search)


def _normalize_value(estimator: Any, name: str, value: Any) -> Any:
    """Convert an integer to a float if they are equivalent, and drop class weights of 1."""
    component_name, _, parameter_name = name.rpartition("__")
    if parameter_name == "class_weight" and isinstance(value, dict):
        return {label: float(weight) for label, weight in sorted(value.items()) if weight != 1}
    if not isinstance(value, Integral) or isinstance(value, bool) or float(value) != value:
        return value
    component = estimator.get_params().get(component_name) if component_name else estimator
    # For a parameter such as `max_features`, 1 is a count and 1.0 is a fraction.
    return float(value) if value != 1 or _is_real_parameter(component, parameter_name) else value


def _is_real_parameter(estimator: Any, name: str) -> bool:
    constraints = get_parameter_constraints(estimator).get(name)
    if isinstance(constraints, list):
        return {each.type for each in constraints if isinstance(each, Interval)} == {Real}
    parameter = _get_parameters(estimator).get(name)
    return parameter is not None and parameter.annotation in (float, "float")


def _is_default(estimator: Any, name: str, value: Any) -> bool:
    parameter = _get_parameters(estimator).get(name)
    # An omitted `random_state` is derived from the config's seed, so an explicit one always counts.
    if parameter is None or name == "random_state":
        return False
    default = _normalize_value(estimator, name, parameter.default)
    is_scalar = isinstance(value, str | int | float)
    return value is default or (is_scalar and type(value) is type(default) and value == default)


def _get_parameters(estimator: Any) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(type(estimator), annotation_format=Format.FORWARDREF).parameters
