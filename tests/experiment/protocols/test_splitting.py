import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from lssvm_bench.data.dataset import Dataset
from lssvm_bench.experiment.protocols.base import SplitConfig, SplitRequest
from lssvm_bench.experiment.protocols.registry import PROTOCOLS
from lssvm_bench.experiment.protocols.splitting import (
    assign_folds,
    make_inner_splits,
    make_stratified_order,
    subsample_rows,
)

Y = np.repeat([0, 1, 2], [203, 61, 17])


def make_dataset(y, **fields):
    return Dataset(np.zeros((len(y), 1)), y, tuple("abcde"[: y.max() + 1]), ("x",), **fields)


def make_grouped_labels(seed):
    """Return labels and shuffled groups of random sizes. An odd `seed` gives pure groups."""
    rng = np.random.default_rng(seed)
    sizes = rng.geometric(rng.choice([0.1, 0.4, 0.9]), rng.integers(12, 80))
    groups = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    class_fractions = rng.dirichlet(np.ones(rng.integers(2, 6)))
    y = rng.choice(len(class_fractions), len(groups), p=class_fractions)
    if seed % 2:
        y = y[groups]
    y[groups == 0], y[groups == 1] = 0, 1
    return np.unique(y, return_inverse=True)[1], groups


def test_folds_are_balanced_in_size_and_by_class():
    row_folds = assign_folds(Y, None, 10, seed=0)
    table = np.array([np.bincount(row_folds[k == Y], minlength=10) for k in range(3)])
    assert np.ptp(table, axis=1).max() <= 1
    assert np.ptp(table.sum(axis=0)) <= 1
    assert (row_folds != assign_folds(Y, None, 10, seed=1)).mean() > 0.7


def test_every_prefix_of_the_order_is_stratified():
    order = make_stratified_order(Y, seed=0)
    assert sorted(order) == list(range(len(Y)))
    counts = np.cumsum(np.eye(3)[Y[order]], axis=0)
    assert np.abs(counts - np.outer(np.arange(1, len(Y) + 1), np.bincount(Y) / len(Y))).max() < 1.1
    assert_array_equal(Y[order], Y[make_stratified_order(Y, seed=1)])


def test_subsample_keeps_min_per_class_rows():
    y = np.repeat([0, 1], [10_000, 8])
    assert np.bincount(y[subsample_rows(y, None, 200, 0, min_per_class=5)]).tolist() == [195, 5]
    assert subsample_rows(y, None, len(y), 0, min_per_class=5).tolist() == list(range(len(y)))


def test_ungrouped_splits_match_stored_results():
    y = np.repeat([0, 1, 2], [9, 5, 2])

    def list_split(name, split_config):
        return [
            indices.tolist()
            for indices in PROTOCOLS[name].make_split(make_dataset(y), split_config, 3, 1, 0)
        ]

    assert list_split("nested", SplitConfig(4))[1] == [1, 3, 4, 10]
    assert list_split("holdout", SplitConfig(1, 8, 4)) == [
        [0, 1, 2, 3, 7, 9, 11, 14],
        [4, 8, 13, 15],
    ]
    assert list_split("overlap", SplitConfig(1, 8, 4)) == [
        [0, 1, 2, 3, 7, 9, 11, 14],
        [3, 5, 10, 14],
    ]
    assert make_inner_splits(y, None, 3, 7)[0][1].tolist() == [1, 3, 4, 9, 10, 15]
    assert subsample_rows(y, None, 9, 7, 2).tolist() == [0, 1, 3, 6, 8, 10, 13, 14, 15]


@pytest.mark.parametrize("seed", range(60))
def test_no_group_is_in_both_train_and_test(seed):
    y, groups = make_grouped_labels(seed)
    data = make_dataset(y, groups=groups)
    sizes = (
        {("evaluation", "train_size"): 0.4, ("evaluation", "test_size"): 0.3} if seed % 3 else {}
    )
    request = SplitRequest(data, PROTOCOLS, n_folds=5, is_n_folds_explicit=True, sizes=sizes)
    splits = []
    for name in ("nested", "best-of-grid", "holdout"):
        splits += PROTOCOLS[name].iter_splits(
            data, PROTOCOLS[name].configure_splits(request), seed, 0
        )
    assert sorted(np.concatenate([test for _, test in splits[:5]])) == list(range(len(y)))
    for train, test in splits:
        assert len(train) > 0 < len(test)
        assert not set(groups[train]) & set(groups[test])
        for indices in (train, test):
            assert np.isin(groups, groups[indices]).sum() == len(indices)
        inner = make_inner_splits(y[train], groups[train], 4, seed)
        assert inner
        for inner_train, inner_test in inner:
            assert not set(groups[train[inner_train]]) & set(groups[train[inner_test]])
            assert set(y[train[inner_train]]) == set(y[train])
            assert len(inner_train) + len(inner_test) == len(train) > len(inner_test) > 0


@pytest.mark.parametrize("seed", range(20))
def test_subsample_has_whole_groups_and_every_class(seed):
    y, groups = make_grouped_labels(seed)
    rows = subsample_rows(y, groups, len(y) // 2, seed, min_per_class=2)
    assert np.isin(groups, groups[rows]).sum() == len(rows) < len(y)
    assert set(y[rows]) == set(y)


def test_subsample_samples_rows_if_groups_are_too_large():
    groups = np.repeat(np.arange(6), 1000)
    rows = subsample_rows(np.tile([0, 1], 3000), groups, 300, 0, min_per_class=5)
    assert (len(rows), len(set(groups[rows]))) == (300, 6)


def test_grouped_folds_are_stratified_and_depend_on_the_seed():
    groups = np.repeat(np.arange(60), 6)
    y = (groups < 20).astype(int)
    row_folds = assign_folds(y, groups, 10, seed=0)
    assert np.bincount(row_folds).tolist() == [36] * 10
    assert np.bincount(row_folds[y == 1]).tolist() == [12] * 10
    uneven = np.repeat(np.arange(30), np.arange(10, 40))
    first, second = (assign_folds(uneven % 2, uneven, 5, seed) for seed in (0, 1))
    assert (first != second).mean() > 0.5
    assert np.ptp(np.bincount(first)) <= 39


def test_holdout_and_overlap_share_grouped_training_rows():
    for seed in range(10):
        y, groups = make_grouped_labels(seed)
        data = make_dataset(y, groups=groups)
        request = SplitRequest(data, PROTOCOLS, n_folds=5, is_n_folds_explicit=True)
        holdout_train, overlap_train = (
            PROTOCOLS[name].make_split(data, PROTOCOLS[name].configure_splits(request), seed, 0, 0)[
                0
            ]
            for name in ("holdout", "overlap")
        )
        assert_array_equal(holdout_train, overlap_train)


def test_single_row_of_a_class_is_never_held_out_in_inner_splits():
    y = np.repeat([0, 1, 2], [10, 2, 1])
    inner_test = np.concatenate([test for _, test in make_inner_splits(y, None, 5, seed=0)])
    assert sorted(inner_test) == list(range(12))


SEEDS = st.integers(0, 2**31 - 1)


@st.composite
def draw_labels_and_groups(draw):
    """Draw labels with at least 2 classes, and either no groups or at least 2 groups."""
    n_rows = draw(st.integers(4, 40))

    def draw_codes(max_code):
        codes = st.lists(st.integers(0, max_code), min_size=n_rows - 2, max_size=n_rows - 2)
        return np.unique(draw(st.permutations([0, 1, *draw(codes)])), return_inverse=True)[1]

    return draw_codes(3), draw_codes(12) if draw(st.booleans()) else None


def assert_valid_split(train, test, groups):
    """Assert that both sets are non-empty, sorted, disjoint, and consist of whole groups."""
    for indices in (train, test):
        assert len(indices) > 0
        assert indices.tolist() == sorted(set(indices))
        if groups is not None:
            assert_array_equal(np.flatnonzero(np.isin(groups, groups[indices])), indices)
    assert not set(train) & set(test)


@settings(max_examples=100)
@given(draw_labels_and_groups(), st.integers(2, 12), SEEDS)
def test_folds_partition_the_rows_and_keep_groups(data, n_folds, seed):
    y, groups = data
    dataset, protocol = make_dataset(y, groups=groups), PROTOCOLS["nested"]
    request = SplitRequest(dataset, PROTOCOLS, n_folds, is_n_folds_explicit=False)
    config = protocol.configure_splits(request)
    splits = list(protocol.iter_splits(dataset, config, seed, 0))
    assert len(splits) == min(n_folds, len(y if groups is None else set(groups)))
    assert sorted([*test for _, test in splits]) == list(range(len(y)))
    for fold, (train, test) in enumerate(splits):
        assert_valid_split(train, test, groups)
        assert len(train) + len(test) == len(y)
        assert_array_equal(protocol.make_split(dataset, config, seed, 0, fold)[1], test)


@settings(max_examples=100)
@given(draw_labels_and_groups(), st.floats(0.1, 0.7), st.none() | st.just(1), SEEDS)
def test_holdout_is_disjoint_and_keeps_groups(data, test_size, train_size, seed):
    y, groups = data
    dataset, protocol = make_dataset(y, groups=groups), PROTOCOLS["holdout"]
    sizes = {("evaluation", "test_size"): test_size, ("evaluation", "train_size"): train_size}
    config = protocol.configure_splits(SplitRequest(dataset, PROTOCOLS, 10, False, sizes))
    train, test = protocol.make_split(dataset, config, seed, 0, 0)
    assert_valid_split(train, test, groups)
    if train_size is None:
        assert len(train) + len(test) == len(y)
    if groups is None:
        assert (len(train), len(test)) == (config.n_train, config.n_test)


@settings(max_examples=100)
@given(draw_labels_and_groups(), st.integers(2, 6), SEEDS)
def test_inner_splits_train_on_every_class_and_have_disjoint_test_sets(data, n_folds, seed):
    y, groups = data
    splits = make_inner_splits(y, groups, n_folds, seed)
    tested = [*test for _, test in splits]
    assert len(tested) == len(set(tested))
    for train, test in splits:
        assert_valid_split(train, test, groups)
        assert len(train) + len(test) == len(y)
        assert set(y[train]) == set(y)
