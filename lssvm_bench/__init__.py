"""Least-squares and twin support vector machines, their fast search, and an experiment runner."""

# Lazy, so that `lssvm-bench --help` does not import scikit-learn.
lazy from lssvm_bench.api.functions import open_run, run
lazy from lssvm_bench.errors import UserError
lazy from lssvm_bench.models.base import parameters
lazy from lssvm_bench.models.lssvm.full import LSSVM
lazy from lssvm_bench.models.lssvm.reduced import ReducedLSSVM
lazy from lssvm_bench.models.lssvm.sparse import SparseLSSVM
lazy from lssvm_bench.models.twin.gepsvm import GEPSVM
lazy from lssvm_bench.models.twin.iftsvm import IFLSTSVM, IFTSVM, intuitionistic_scores
lazy from lssvm_bench.models.twin.lsptsvm import LSPTSVM, NLSPTSVM
lazy from lssvm_bench.models.twin.mvsvm import MVSVM
lazy from lssvm_bench.models.twin.parts.losses import Hinge, Loss, Pinball, Squares
lazy from lssvm_bench.models.twin.parts.shapes import Planes, Projections
lazy from lssvm_bench.models.twin.parts.twin import PlaneTwin, TwinClassifier
lazy from lssvm_bench.models.twin.pin_gtsvm import PinGTSVM
lazy from lssvm_bench.models.twin.psvm import PSVM
lazy from lssvm_bench.models.twin.ptsvm import PTSVM
lazy from lssvm_bench.models.twin.rflstsvm_cil import RFLSTSVMCIL, imbalance_scores
lazy from lssvm_bench.models.twin.tbsvm import ILSTSVM, RELSTSVM, TBSVM
lazy from lssvm_bench.models.twin.twsvm import LSTSVM, TWSVM
lazy from lssvm_bench.models.twin.wltsvm import WLTSVM
lazy from lssvm_bench.search.path_search import PathSearchCV

__all__ = [
    "GEPSVM",
    "IFLSTSVM",
    "IFTSVM",
    "ILSTSVM",
    "LSPTSVM",
    "LSSVM",
    "LSTSVM",
    "MVSVM",
    "NLSPTSVM",
    "PSVM",
    "PTSVM",
    "RELSTSVM",
    "RFLSTSVMCIL",
    "TBSVM",
    "TWSVM",
    "WLTSVM",
    "Hinge",
    "Loss",
    "PathSearchCV",
    "PinGTSVM",
    "Pinball",
    "PlaneTwin",
    "Planes",
    "Projections",
    "ReducedLSSVM",
    "SparseLSSVM",
    "Squares",
    "TwinClassifier",
    "UserError",
    "imbalance_scores",
    "intuitionistic_scores",
    "open_run",
    "parameters",
    "run",
]
