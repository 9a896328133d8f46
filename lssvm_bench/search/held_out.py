"""The fast path of the built-in models: held-out decision values for many candidates at once."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import batched
from math import prod
from typing import ClassVar, Protocol, Self

import numpy as np

from lssvm_bench.backend.threads import (
    choose_max_threads,
    get_thread_count,
    make_slices,
    thread_map,
)
from lssvm_bench.search.candidates import (
    CandidateGroup,
    Candidates,
    Solution,
    build_valid_candidates,
)
from lssvm_bench.solvers.one_vs_one import OneVsOneVotes, list_class_pairs
from lssvm_bench.solvers.readout import compute_decision_values
from lssvm_bench.splits import Split
from lssvm_bench.training_set import DataSize, FoldMoments, TrainingSet

#: The maximum number of decision values (32 MB) in one yielded array.
MAX_DECISION_VALUES = 2**22

#: (split index, candidate indices, their decision values on the split's test rows).
type HeldOutOutput = tuple[int, np.ndarray, np.ndarray]
type _Decisions = Iterator[tuple[np.ndarray, np.ndarray]]


class PathModel(Protocol):
    """What the fast path needs from a model. `KernelClassifier` documents the members."""

    path_parameters: ClassVar[tuple[str, ...]]

    @property
    def uses_centers(self) -> bool: ...

    def _uses_one_vs_one(self, n_classes: int) -> bool: ...

    def _solve_path(
        self, training_set: TrainingSet, candidates: CandidateGroup[Self]
    ) -> Iterator[Solution]: ...

    def _solve_all_folds(
        self,
        training_set: TrainingSet,
        test_indices: Sequence[np.ndarray],
        groups: Sequence[CandidateGroup[Self]],
    ) -> Iterable[tuple[CandidateGroup[Self], Sequence[np.ndarray]]]: ...

    def _count_concurrent_folds(
        self, candidates: CandidateGroup[Self], fold_size: DataSize, n_splits: int
    ) -> int: ...


def iter_held_out_outputs(
    model: PathModel, data: TrainingSet, splits: Sequence[Split], candidates: Candidates
) -> Iterator[HeldOutOutput]:
    """Implement `held_out_outputs`. The search refits whatever is not yielded."""
    groups = build_valid_candidates(model, candidates).group_by_all_except(*model.path_parameters)
    n_classes, test_indices = len(data.classes), [test for _, test in splits]
    all_folds = [data.select_rows(train).drop_zero_weight_rows() for train, _ in splits]
    # A model trained without one of the classes has decision values of another shape.
    folds = {index: fold for index, fold in enumerate(all_folds) if len(fold.classes) == n_classes}

    is_solved = np.zeros(len(candidates), dtype=bool)
    uses_all_rows = len(folds) == len(splits) and data.drop_zero_weight_rows() is data
    if uses_all_rows and all(_is_partition(split, len(data)) for split in splits):
        if _is_partition(test_indices, len(data)):
            fold_moments = FoldMoments(data, test_indices)
            for index, fold in folds.items():
                fold.shared_moments = fold_moments, index
        ovr_groups = [group for group in groups if not group[0]._uses_one_vs_one(n_classes)]
        for group, fold_decisions in model._solve_all_folds(data, test_indices, ovr_groups):
            is_solved[group.indices] = True
            for index, decisions in enumerate(fold_decisions):
                yield index, group.indices, decisions

    largest_fold = max(all_folds, key=len)
    for group in groups:
        if is_solved[group.indices[0]]:
            continue
        n_concurrent = min(
            group[0]._count_concurrent_folds(group, largest_fold.size, len(splits)),
            _count_threads(group[0], largest_fold),
        )
        if not n_concurrent:
            continue
        if group[0]._uses_one_vs_one(n_classes):
            for index, fold in folds.items():
                X_test = data.take_rows(test_indices[index])
                yield from ((index, *output) for output in _iter_ovo_decisions(group, fold, X_test))
            continue
        for batch in batched(folds, n_concurrent, strict=False):
            solved = thread_map(partial(_try_solve, group), [folds[index] for index in batch])
            for index in batch:
                # `pop` frees each fold's solutions as soon as they are used.
                outputs = _iter_decisions(solved.pop(0), data.take_rows(test_indices[index]))
                yield from ((index, *output) for output in outputs)


def _is_partition(index_arrays: Sequence[np.ndarray], n_rows: int) -> bool:
    """Return whether the arrays together contain each row index exactly once."""
    return bool((np.bincount(np.concatenate(index_arrays), minlength=n_rows) == 1).all())


def _count_threads(model: PathModel, fold: TrainingSet) -> int:
    width = len(fold) if model.uses_centers else fold.n_features
    return choose_max_threads(len(fold), width) or get_thread_count()


def _try_solve(group: CandidateGroup[PathModel], fold: TrainingSet) -> list[Solution]:
    try:
        return list(group[0]._solve_path(fold, group))
    except Exception:
        return []  # the search refits these candidates and reports each error separately


def _iter_decisions(solutions: list[Solution], X: np.ndarray) -> _Decisions:
    """Yield the indices and decision values of the solved candidates, in chunks of bounded size."""
    for solution in solutions:
        readout = solution.readout
        solved = np.flatnonzero(readout.get_finite_mask())
        chunk_size = MAX_DECISION_VALUES // (max(len(X), 1) * prod(readout.shape[1:]))
        for chunk in make_slices(len(solved), chunk_size):
            positions = solved[chunk]
            is_whole = len(positions) == readout.shape[0]
            selected = readout if is_whole else readout.take_candidates(positions)
            decisions = compute_decision_values(solution.features, selected, X)
            yield solution.candidates.indices[positions], decisions


def _iter_ovo_decisions(
    group: CandidateGroup[PathModel], fold: TrainingSet, X: np.ndarray
) -> _Decisions:
    """Yield one-vs-one decision values, from the binary path of each pair of classes."""
    n_classes = len(fold.classes)
    pairs = list_class_pairs(n_classes)
    n_threads = _count_threads(group[0], fold.select_class_pair(pairs[0]))
    for chunk in make_slices(len(group), MAX_DECISION_VALUES // (2 * max(len(X), 1) * n_classes)):
        voters = CandidateGroup(group[chunk])  # indexed from 0, like the rows of `votes`
        votes = OneVsOneVotes(len(voters), len(X), n_classes)
        for batch in batched(pairs, n_threads, strict=False):
            solved = thread_map(partial(_try_solve, voters), map(fold.select_class_pair, batch))
            for pair, solutions in zip(batch, solved, strict=True):
                for indices, decisions in _iter_decisions(solutions, X):
                    votes.add(pair, indices, decisions)
        yield group.indices[chunk], votes.compute_decisions()
