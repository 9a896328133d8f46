import warnings
from functools import cache

import numpy as np
from numpy.testing import assert_array_equal
from sklearn.datasets import make_classification
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import GridSearchCV, StratifiedKFold

from lssvm_bench import PathSearchCV
from lssvm_bench.data.encoding import Encoder
from lssvm_bench.data.load import load_dataset
from lssvm_bench.data.spec import DatasetSpec
from lssvm_bench.models.base import KernelClassifier
from lssvm_bench.models.registry import MODELS

FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)
CS = {"C": [0.1, 1, 10, 100, 1000]}
GAMMAS = {"gamma": [0.03, 0.3]}
AXES = {"n_axes": [1, 3], "normalize": [True, False]}
RIDGES = [1e-3, 0.01, 0.1, 1, 10]

#: Derived from the registry, so that a new model is tested automatically.
BUILTIN_SPECS = {
    name: spec for name, spec in MODELS.items() if issubclass(spec.estimator, KernelClassifier)
}


def list_kernel_variants(name):
    """Return the parameters of a model's linear and RBF variants, if it has a kernel."""
    takes_kernel = "kernel" in BUILTIN_SPECS[name].parameter_names
    return [{"kernel": "linear"}, {"kernel": "rbf"}] if takes_kernel else [{}]


DEFAULT_MODELS = [spec.build_estimator({}) for spec in BUILTIN_SPECS.values()]
MODEL_VARIANTS = [
    BUILTIN_SPECS[name].build_estimator(params)
    for name in BUILTIN_SPECS
    for params in list_kernel_variants(name)
]


@cache
def load_bundled(name, scale="standard"):
    data = load_dataset(DatasetSpec(name=name))
    X = Encoder(data.categories, scale=scale).fit_transform(data.X)
    X.flags.writeable = False
    return X, data.y


def make_problem(n=120, d=6, classes=2, seed=0):
    return make_classification(
        n,
        d,
        n_informative=min(d, 4),
        n_redundant=0,
        n_classes=classes,
        weights=[0.6] if classes == 2 else None,
        flip_y=0.1,
        random_state=seed,
    )


def assert_search_matches_refits(estimator, grid, X, y, cv=FOLDS, scoring=None, **fit_params):
    """Assert that `PathSearchCV` equals `GridSearchCV`, and return the fitted `PathSearchCV`."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FitFailedWarning)
        warnings.filterwarnings("ignore", "One or more of the test scores")
        search = PathSearchCV(estimator, grid, cv=cv, scoring=scoring).fit(X, y, **fit_params)
        expected = GridSearchCV(estimator, grid, cv=cv, scoring=scoring).fit(X, y, **fit_params)
    assert search.cv_results_.keys() == expected.cv_results_.keys()
    for key in expected.cv_results_:
        if key.endswith("test_score") and not key.startswith("std"):
            assert_array_equal(search.cv_results_[key], expected.cv_results_[key], err_msg=key)
    assert search.best_index_ == expected.best_index_
    assert np.array_equal(search.predict(X), expected.predict(X))
    return search
