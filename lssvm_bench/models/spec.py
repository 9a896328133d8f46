"""A model's specification: how to build it, its default grid, its size limits and its cost."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from sklearn.base import BaseEstimator

from lssvm_bench.models import resources
from lssvm_bench.models.base import KernelClassifier
from lssvm_bench.models.resources import Cost
from lssvm_bench.search.candidates import Grid, build_estimator
from lssvm_bench.search.estimator_protocol import has_path
from lssvm_bench.training_set import DataSize

type Params = Mapping[str, Any]

#: Kernel models are tuned on a stratified subsample of at most this many rows.
MAX_KERNEL_SEARCH_ROWS = 2000
# A fit whose estimated single-core time exceeds this is skipped.
_MAX_FIT_SECONDS = 3600


def list_powers_of_two(first: int, last: int, step: int = 2) -> list[float]:
    return [2.0**exponent for exponent in range(first, last + 1, step)]


#: The default values of gamma for every kernel model, as multiples of 1 / n_features.
DEFAULT_GAMMA_FACTORS = list_powers_of_two(-6, 4)


@dataclass(frozen=True)
class ModelSpec:
    """A built-in or user-defined model. In the methods, `params` are those of a config entry."""

    estimator: type
    #: The model's name in the literature.
    title: str
    summary: str = ""
    grid: Grid = frozendict()
    #: Overrides entries of `grid` for a kernel model, which also searches gamma.
    kernel_grid: Grid = frozendict()
    #: The gamma parameter of an auxiliary kernel, which is searched when the model is linear.
    linear_gamma: str | None = None
    presets: Params = frozendict()
    #: A kernel model uses every row as a center, up to this many.
    max_centers: int | None = None
    #: A linear model is tuned on at most this many rows.
    max_linear_search_rows: int | None = None
    #: Estimates the cost of one fit of an estimator instance.
    fit_cost: Callable[[Any, DataSize], Cost] = resources.estimate_fit_cost
    #: False for a class that is not derived from a built-in model. Its `kernel` and `gamma` are
    #: not interpreted, and its fits are never skipped, because their cost is unknown.
    is_builtin: bool = True

    @property
    def parameter_names(self) -> frozenset[str] | None:
        """The constructor's parameters, or None if it accepts `**kwargs`."""
        arguments = inspect.signature(self.estimator).parameters
        if any(argument.kind is argument.VAR_KEYWORD for argument in arguments.values()):
            return None
        return frozenset(arguments)

    def _has_parameter(self, name: str) -> bool:
        return (names := self.parameter_names) is None or name in names

    def build_estimator(self, params: Params) -> BaseEstimator:
        """Return an unfitted estimator. `params` override the presets."""
        return build_estimator(self.estimator, {**self.presets, **params})

    def _has_kernel(self, params: Params) -> bool:
        if not self.is_builtin:
            return False
        model = self.build_estimator(params)
        return getattr(model, "uses_centers", getattr(model, "kernel", "linear") != "linear")

    def get_default_grid(self, params: Params, n_features: int) -> dict[str, list[Any]]:
        """Return the default grid, without the hyperparameters that `params` fixes."""
        grid, gammas = dict(self.grid), [factor / n_features for factor in DEFAULT_GAMMA_FACTORS]
        if self._has_kernel(params):
            grid |= self.kernel_grid
            if self.build_estimator(params).kernel in ("rbf", "poly", "sigmoid"):
                grid["gamma"] = gammas
        elif self.linear_gamma and "gamma" not in params:
            grid[self.linear_gamma] = gammas
        names = [name for name in grid if name not in params and self._has_parameter(name)]
        return {name: list(grid[name]) for name in names}

    def get_size_params(self, params: Params, n_train: int) -> dict[str, Any]:
        """Return the parameters that bound the cost of a fit on `n_train` rows."""
        is_large = self.max_centers and n_train > self.max_centers
        if is_large and self._has_parameter("n_centers") and self._has_kernel(params):
            return {"n_centers": self.max_centers}
        return {}

    def get_max_search_rows(self, params: Params) -> int | None:
        return MAX_KERNEL_SEARCH_ROWS if self._has_kernel(params) else self.max_linear_search_rows

    def estimate_fit_cost(self, params: Params, size: DataSize) -> Cost:
        return self.fit_cost(self.build_estimator(params), size)

    def estimate_search_cost(
        self, params: Params, grid: Grid, size: DataSize, n_splits: int
    ) -> Cost:
        """Estimate the cost of scoring `grid` on `n_splits` splits of data of `size`.

        A hyperparameter that affects the cost of a fit is represented by its first grid value.
        """
        model = self.build_estimator({**params, **{name: grid[name][0] for name in grid}})
        fold = size._replace(n_rows=max(size.n_rows - size.n_rows // max(n_splits, 5), 1))
        if self.is_builtin and has_path(model):
            return resources.estimate_search_cost(model, fold, grid, n_splits)
        fit = self.fit_cost(model, fold)
        return Cost(fit.bytes, fit.seconds * resources.count_candidates(grid) * n_splits)

    def get_skip_reason(
        self, params: Params, size: DataSize, memory_limit: int | None = None
    ) -> str | None:
        """Return a message if one fit is too slow or needs more than `memory_limit` bytes."""
        if not self.is_builtin:
            return None
        model = self.build_estimator(params)
        if isinstance(model, KernelClassifier) and (
            message := resources.get_memory_error(model, size, memory_limit)
        ):
            return message
        if (seconds := self.fit_cost(model, size).seconds) <= _MAX_FIT_SECONDS:
            return None
        return (
            f"One fit of {self.estimator.__name__} on {size.n_rows:,} rows would take about "
            f"{seconds / 3600:,.0f} h. Use fewer rows or centers, or reduced-lssvm."
        )
