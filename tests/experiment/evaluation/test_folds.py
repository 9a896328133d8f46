import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from lssvm_bench.experiment.evaluation.folds import (
    add_feature_noise,
    add_label_noise,
    get_outer_fold,
)

Y = np.repeat([0, 1, 2], [203, 61, 17])


def test_label_noise_changes_the_exact_fraction():
    noisy = add_label_noise(Y, 0.2, 3, seed=0)
    assert (noisy != Y).sum() == 56
    assert set(noisy[Y == 0]) == {0, 1, 2}


def test_feature_noise_scales_add_training_std_and_skips_categorical_columns():
    rng = np.random.default_rng(0)
    train = rng.normal(size=(4000, 3)) * [1, 50, 1]
    train[0, 0] = np.nan
    test = 1000 * rng.normal(size=(4000, 3))
    noisy = add_feature_noise(train, test, 0.2, categorical=[2], seed=0)
    for after, before in zip(noisy, (train, test), strict=True):
        assert_allclose(np.nanstd(after - before, axis=0), [0.2, 10, 0], rtol=0.05)
        assert_array_equal(np.isnan(after), np.isnan(before))


def test_cached_fold_is_reused_only_for_the_same_data_config(workspace):
    plan = workspace.make_plan("datasets: [{name: wine, label_noise: [0, 0.2]}]\nmodels: [lssvm]")
    clean, noisy = (splits.data_config for splits in plan.splits.values())
    dataset, same_dataset = plan.datasets.values()
    assert dataset is same_dataset
    fold = get_outer_fold(dataset, clean, 0, 1)
    assert get_outer_fold(dataset, clean, 0, 1) is fold
    assert_array_equal(fold.y_train, dataset.y[fold.train_rows])
    assert (get_outer_fold(dataset, noisy, 0, 1).y_train != fold.y_train).sum() == 32
