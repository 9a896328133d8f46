"""The choice of the LS-SVM solver. `select_solver` makes it for fits and for searches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

import numpy as np

from lssvm_bench.errors import TooLargeError
from lssvm_bench.models import resources
from lssvm_bench.solvers.kernels import Kernel
from lssvm_bench.solvers.lssvm import cost_model
from lssvm_bench.solvers.lssvm.cost_model import MAX_CHOLESKY_CS, ConjugateGradientPlan
from lssvm_bench.solvers.lssvm.direct import is_well_conditioned
from lssvm_bench.solvers.lssvm.lanczos import is_in_window
from lssvm_bench.solvers.lssvm.limits import is_matrix_free, is_primal
from lssvm_bench.solvers.lssvm.systems import Systems
from lssvm_bench.solvers.readout import make_class_targets
from lssvm_bench.training_set import TrainingSet

# Each matrix-free iteration recomputes the kernel, so a fit that needs more is rejected.
_MAX_MATRIX_FREE_ITER = 400


@dataclass(frozen=True)
class LSSVMProblem:
    """An LS-SVM to solve for each of `Cs`. The dual systems are built on first use."""

    training_set: TrainingSet
    kernel: Kernel
    Cs: np.ndarray
    class_weights: np.ndarray
    #: The test rows of each fold, if the goal is their held-out outputs and not a model.
    folds: Sequence[np.ndarray] = ()

    @property
    def is_single_fit(self) -> bool:
        return len(self.Cs) == 1 and not self.folds

    @property
    def targets(self) -> np.ndarray:
        """Targets of +-1, shape (n_outputs, n_rows)."""
        return make_class_targets(len(self.training_set.classes))[:, self.training_set.y]

    @property
    def row_weights(self) -> np.ndarray:
        return self.training_set.compute_row_weights(self.class_weights)

    @cached_property
    def systems(self) -> Systems:
        columns = self.training_set.make_kernel_columns(self.kernel, centered=True)
        systems = Systems(columns, self.targets, self.Cs, self.row_weights)
        if not self.folds:
            return systems
        # Held-out outputs do not depend on the row order, so all solvers can use the shuffled one.
        systems = replace(systems, folds=self.folds)
        return systems.shuffle_rows()[0] if cost_model.can_iterate(systems) else systems

    @cached_property
    def shuffled(self) -> tuple[Systems, np.ndarray]:
        """`systems.shuffle_rows()`, on which conjugate gradients solve a single fit."""
        return self.systems.shuffle_rows()

    @cached_property
    def K(self) -> np.ndarray:
        """The kernel matrix that several Cs or folds share. A direct solver overwrites it."""
        return self.systems.columns.compute_gram()

    def release_kernel_matrix(self) -> None:
        vars(self).pop("K", None)


class Method(StrEnum):
    """The solver names. The first four are the values of `LSSVM.route_`."""

    PRIMAL = "primal"
    CHOLESKY = "Cholesky"
    CONJUGATE_GRADIENT = "conjugate gradients"
    MATRIX_FREE = "conjugate gradients, kernel recomputed"
    LANCZOS = "Lanczos"
    REDUCTION = "tridiagonal reduction"
    SEPARATE_FITS = "one fit per C"


@dataclass(frozen=True)
class Solver:
    """A method, and the indices into `LSSVMProblem.Cs` to run it on."""

    method: Method
    C_indices: np.ndarray
    #: Set for the two conjugate gradient methods.
    plan: ConjugateGradientPlan | None = None


def select_solver(
    problem: LSSVMProblem, pending: np.ndarray | None = None, tried: Sequence[Solver] = ()
) -> Solver:
    """Return the solver that is expected to be fastest and fits in memory.

    A solver may leave some Cs unsolved. Call this again with their indices as `pending` and the
    earlier solvers as `tried` to get the fallback: conjugate gradients come first, then Lanczos,
    then a direct solver. Raise `TooLargeError` if the matrix-free solver is needed and too slow.
    """
    Cs, size = problem.Cs, problem.training_set.size
    pending = np.arange(len(Cs)) if pending is None else pending
    if is_primal(problem.kernel.name, size.n_rows, size.n_features):
        return Solver(Method.PRIMAL, pending)  # unlike the dual, it is accurate for any C
    can_iterate = cost_model.can_iterate(problem.systems)

    if problem.is_single_fit:
        is_stored, plan = not is_matrix_free(*size, resources.get_memory_limit()), None
        if not tried and (can_iterate or not is_stored):
            plan = cost_model.plan_conjugate_gradient(problem.shuffled[0], is_stored)
        if is_stored:
            return Solver(Method.CONJUGATE_GRADIENT if plan else Method.CHOLESKY, pending, plan)
        if plan and plan.n_iter <= _MAX_MATRIX_FREE_ITER:
            return Solver(Method.MATRIX_FREE, pending, plan)
        raise TooLargeError(
            f"The kernel matrix of {size.n_rows:,} rows does not fit in memory, and the "
            f"matrix-free solver converges too slowly with C={Cs[0]:g}. Lower C or gamma, or use "
            "ReducedLSSVM (reduced-lssvm)."
        )

    is_reduced = any(solver.method is Method.REDUCTION for solver in tried)
    if not problem.folds and (len(Cs) <= MAX_CHOLESKY_CS or is_reduced):
        return Solver(Method.SEPARATE_FITS, pending)
    if can_iterate:
        if not tried and (plan := cost_model.plan_conjugate_gradient(problem.systems)):
            return Solver(Method.CONJUGATE_GRADIENT, plan.C_indices, plan)
        untried = pending  # Lanczos does not repeat a window in which it failed
        for indices in (solver.C_indices for solver in tried if solver.method is Method.LANCZOS):
            untried = np.setdiff1d(untried, indices[is_in_window(Cs[indices])])
        if len(untried) and cost_model.is_lanczos_faster(problem.systems.take_Cs(untried)):
            return Solver(Method.LANCZOS, untried)
    if problem.folds:  # the search refits the ill-conditioned Cs
        pending = pending[is_well_conditioned(problem.systems, problem.K)[pending]]
    if len(pending) > MAX_CHOLESKY_CS:
        return Solver(Method.REDUCTION, pending)
    return Solver(Method.CHOLESKY if problem.folds else Method.SEPARATE_FITS, pending)
