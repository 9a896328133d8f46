"""The built-in models by config name: titles, presets, default grids and size limits."""

from dataclasses import replace
from typing import Any

from sklearn.svm import SVC, LinearSVC

from lssvm_bench.models import resources
from lssvm_bench.models.base import KernelClassifier
from lssvm_bench.models.lssvm.full import LSSVM
from lssvm_bench.models.lssvm.reduced import ReducedLSSVM
from lssvm_bench.models.lssvm.sparse import SparseLSSVM
from lssvm_bench.models.spec import MAX_KERNEL_SEARCH_ROWS, ModelSpec, list_powers_of_two
from lssvm_bench.models.twin.gepsvm import GEPSVM
from lssvm_bench.models.twin.iftsvm import IFLSTSVM, IFTSVM
from lssvm_bench.models.twin.lsptsvm import LSPTSVM, NLSPTSVM
from lssvm_bench.models.twin.mvsvm import MVSVM
from lssvm_bench.models.twin.parts.twin import PlaneTwin
from lssvm_bench.models.twin.pin_gtsvm import PinGTSVM
from lssvm_bench.models.twin.psvm import PSVM
from lssvm_bench.models.twin.ptsvm import PTSVM
from lssvm_bench.models.twin.rflstsvm_cil import RFLSTSVMCIL
from lssvm_bench.models.twin.tbsvm import ILSTSVM, RELSTSVM, TBSVM
from lssvm_bench.models.twin.twsvm import LSTSVM, TWSVM
from lssvm_bench.models.twin.wltsvm import WLTSVM

#: A kernel twin model uses every row as a center, up to this many.
MAX_CENTERS = 1000
# The search subsample of linear models whose solver keeps all rows in memory.
_MAX_IN_MEMORY_ROWS = 20_000

type _Grid = dict[str, list[Any]]
#: A twin model's grid, and the entries that override it with a kernel.
type _Grids = tuple[_Grid, _Grid]

_C: _Grid = {"C": list_powers_of_two(-4, 12)}
_AXES: _Grid = {"n_axes": [1, 2, 3], "normalize": [True, False]}
_C1: _Grids = {"c1": list_powers_of_two(-8, 8)}, {"c1": list_powers_of_two(-8, 8, 4)}
_SQUARES = _C1[0] | {"c3": list_powers_of_two(-8, 10)}, _C1[1] | {"c3": list_powers_of_two(-16, 6)}
# With the hinge loss each ridge needs a separate solve, so the same range has larger steps.
_LINEAR_RIDGES, _KERNEL_RIDGES = list_powers_of_two(-8, 10, 6), list_powers_of_two(-16, 8, 6)
_HINGE = _C1[0] | {"c3": _LINEAR_RIDGES}, _C1[1] | {"c3": _KERNEL_RIDGES}
_PTSVM = _C1[0] | {"epsilon": _LINEAR_RIDGES}, _C1[1] | {"epsilon": _KERNEL_RIDGES}
_GEPSVM = {"epsilon": list_powers_of_two(-12, 10)}, {"epsilon": list_powers_of_two(-16, 8, 4)}
_MVSVM: _Grids = {"beta": list_powers_of_two(-14, 4)}, {}
_PSVM: _Grids = {"C": list_powers_of_two(-10, 12)}, {}


def _make_twin_spec(
    cls: type,
    title: str,
    summary: str,
    grids: _Grids,
    max_linear_search_rows: int | None = None,
    **extra_grid: list[Any],
) -> ModelSpec:
    return ModelSpec(
        cls,
        title,
        summary,
        grids[0] | extra_grid,
        grids[1],
        max_centers=MAX_CENTERS,
        max_linear_search_rows=max_linear_search_rows,
    )


def _make_fuzzy_spec(cls: type, title: str, summary: str, grids: _Grids) -> ModelSpec:
    """The memberships use an RBF kernel and O(n^2) time, even in a linear model."""
    spec = _make_twin_spec(cls, title, summary, grids, MAX_KERNEL_SEARCH_ROWS)
    return replace(spec, linear_gamma="score_gamma")


def _make_sparse_spec(cls: type, title: str, summary: str, **presets: str) -> ModelSpec:
    return ModelSpec(
        cls, title, summary, _C, presets=presets, max_linear_search_rows=MAX_KERNEL_SEARCH_ROWS
    )


MODELS: dict[str, ModelSpec] = {
    "lssvm": ModelSpec(LSSVM, "LS-SVM", "Least-squares SVM on all rows", _C),
    "kmeans-lssvm": _make_sparse_spec(
        SparseLSSVM, "K-means LS-SVM", "LS-SVM on near and far K-means clusters", selector="kmeans"
    ),
    "meanshift-lssvm": _make_sparse_spec(
        SparseLSSVM,
        "Mean-shift LS-SVM",
        "LS-SVM on near and far mean-shift clusters",
        selector="meanshift",
    ),
    "random-lssvm": _make_sparse_spec(
        SparseLSSVM, "Random LS-SVM", "LS-SVM on a random subset, as a control", selector="random"
    ),
    "pruned-lssvm": _make_sparse_spec(
        SparseLSSVM, "Pruned LS-SVM", "LS-SVM pruned by its support values", selector="prune"
    ),
    "reduced-lssvm": _make_sparse_spec(
        ReducedLSSVM, "Reduced LS-SVM", "LS-SVM on few centers, with every row in the loss"
    ),
    "lsptsvm": _make_twin_spec(
        LSPTSVM, "LSPTSVM", "Least-squares projection twin SVM", _SQUARES, None, **_AXES
    ),
    "nlsptsvm": _make_twin_spec(
        NLSPTSVM,
        "NLSPTSVM",
        "Least-squares projection twin SVM with a kernel",
        _SQUARES,
        None,
        **_AXES,
    ),
    "ptsvm": _make_twin_spec(
        PTSVM, "PTSVM", "Projection twin SVM", _PTSVM, _MAX_IN_MEMORY_ROWS, **_AXES
    ),
    "mvsvm": _make_twin_spec(
        MVSVM, "MVSVM", "Multi-weight vector projection SVM", _MVSVM, n_axes=[1, 2, 3]
    ),
    "twsvm": _make_twin_spec(TWSVM, "TWSVM", "Twin SVM", _C1, _MAX_IN_MEMORY_ROWS),
    "lstsvm": _make_twin_spec(LSTSVM, "LSTSVM", "Least-squares twin SVM", _C1),
    "tbsvm": _make_twin_spec(TBSVM, "TBSVM", "Twin bounded SVM", _HINGE, _MAX_IN_MEMORY_ROWS),
    "ilstsvm": _make_twin_spec(ILSTSVM, "ILSTSVM", "Improved least-squares twin SVM", _SQUARES),
    "rels-tsvm": _make_twin_spec(
        RELSTSVM,
        "RELS-TSVM",
        "Energy-based least-squares twin SVM",
        _SQUARES,
        e1=[1.0, 0.7, 1.4, 0.5, 2.0],
    ),
    "pin-gtsvm": _make_twin_spec(
        PinGTSVM,
        "Pin-GTSVM",
        "Twin SVM with the pinball loss",
        _HINGE,
        _MAX_IN_MEMORY_ROWS,
        tau=[0.5, 0.8, 1.0],
    ),
    "iftsvm": _make_fuzzy_spec(IFTSVM, "IFTSVM", "Intuitionistic fuzzy twin SVM", _HINGE),
    "iflstsvm": _make_fuzzy_spec(
        IFLSTSVM, "IFLSTSVM", "Intuitionistic fuzzy least-squares twin SVM", _SQUARES
    ),
    "rflstsvm-cil": _make_twin_spec(
        RFLSTSVMCIL,
        "RFLSTSVM-CIL",
        "Fuzzy least-squares twin SVM for imbalanced classes",
        _SQUARES,
        c0=[0.5, 1.5, 2.5],
    ),
    "wltsvm": _make_twin_spec(
        WLTSVM, "WLTSVM", "Weighted linear loss twin SVM", _SQUARES, _MAX_IN_MEMORY_ROWS
    ),
    "gepsvm": _make_twin_spec(GEPSVM, "GEPSVM", "Generalized eigenvalue proximal SVM", _GEPSVM),
    "psvm": _make_twin_spec(PSVM, "PSVM", "Proximal SVM", _PSVM),
    "svm": ModelSpec(
        SVC,
        "SVM",
        "scikit-learn's SVC",
        {"C": list_powers_of_two(-4, 8)},
        max_linear_search_rows=MAX_KERNEL_SEARCH_ROWS,
        fit_cost=resources.estimate_svc_cost,
    ),
    "linear-svm": ModelSpec(
        LinearSVC,
        "Linear SVM",
        "scikit-learn's LinearSVC",
        {"C": list_powers_of_two(-10, 6)},
        max_linear_search_rows=_MAX_IN_MEMORY_ROWS,
        fit_cost=resources.estimate_linear_svc_cost,
    ),
}

CORE_MODELS = ("lssvm", "kmeans-lssvm", "meanshift-lssvm", "lsptsvm", "nlsptsvm")


def get_model_spec(cls: type) -> ModelSpec:
    """Return the spec of any classifier. A subclass of a built-in inherits its grid and limits."""
    # A subclass of `PlaneTwin` can have any loss, so it gets the coarser grid of the hinge loss.
    specs = [*MODELS.values(), replace(MODELS["tbsvm"], estimator=PlaneTwin, title="PlaneTwin")]
    for parent in cls.__mro__:
        for spec in specs:
            if spec.estimator is parent and issubclass(parent, KernelClassifier):
                title = spec.title if cls is parent and not spec.presets else cls.__name__
                return replace(spec, estimator=cls, title=title, presets={})
    return ModelSpec(cls, cls.__name__, fit_cost=resources.estimate_unknown_cost, is_builtin=False)
