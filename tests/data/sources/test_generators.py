import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import KNeighborsClassifier

from lssvm_bench.data.load import load_dataset
from lssvm_bench.data.sources.generators import GENERATORS, generate_dataset
from lssvm_bench.data.spec import DatasetSpec
from lssvm_bench.errors import UserError


@pytest.mark.parametrize("name", GENERATORS)
def test_seed_determines_the_training_rows_regardless_of_test_rows(name):
    without_test = generate_dataset(name, 60, seed=3)
    with_test = load_dataset(DatasetSpec(generator=name, rows=60, test_rows=20), seed=3)
    assert (len(with_test.X), with_test.n_test) == (80, 20)
    assert_array_equal(with_test.X[:60], without_test.X)
    assert len(np.unique(with_test.X, axis=0)) == 80
    assert generate_dataset(name, 60, seed=4).digest != without_test.digest


@pytest.mark.parametrize("name", GENERATORS)
def test_distribution_is_learnable_and_independent_of_the_size(name):
    train, test = generate_dataset(name, 2000), generate_dataset(name, 4, n_test=300)
    assert KNeighborsClassifier().fit(train.X, train.y).score(test.X, test.y) > 0.85
    assert np.bincount(train.y).min() > 200


def test_ndc_has_32_integer_features():
    X = generate_dataset("ndc", 50).X
    assert X.shape == (50, 32)
    assert_array_equal(X, X.round())


@pytest.mark.parametrize(("label", "line"), [(0, [0.7, 0.1]), (1, [-0.6, 1.0])])
def test_cross_planes_lie_on_their_lines(label, line):
    dataset = generate_dataset("cross-planes")
    points = dataset.X[dataset.y == label]
    assert len(points) == 50
    assert_allclose(np.polyfit(*points.T, 1), line, atol=0.02)


def test_size_limit_is_checked_before_drawing():
    with pytest.raises(UserError, match="half of the memory"):
        generate_dataset("ndc", 10**12)


def test_unknown_generator_gets_a_suggestion():
    with pytest.raises(UserError, match="Did you mean moons"):
        load_dataset(DatasetSpec(generator="moon"))
