import doctest
import inspect

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import lssvm_bench
from lssvm_bench import LSTSVM, PlaneTwin
from lssvm_bench.models.registry import MODELS, get_model_spec
from lssvm_bench.training_set import DataSize
from tests.models.helpers import BUILTIN_SPECS

CLASSES = list(dict.fromkeys(spec.estimator for spec in BUILTIN_SPECS.values()))
PUBLIC = [
    value
    for name in lssvm_bench.__all__
    if (value := getattr(lssvm_bench, name)).__module__.startswith("lssvm_bench.models.")
    and name != "PathSearchCV"
]


@pytest.mark.parametrize("cls", CLASSES)
def test_model_is_exported_and_documents_its_parameters(cls):
    assert getattr(lssvm_bench, cls.__name__) is cls
    assert "References" in cls.__doc__
    parameters = cls.__doc__.partition("Parameters")[2]
    assert not [name for name in inspect.signature(cls).parameters if name not in parameters]


@pytest.mark.parametrize("value", PUBLIC, ids=lambda value: value.__name__)
def test_public_docstring_has_an_example(value):
    assert doctest.DocTestParser().get_examples(value.__doc__)


def test_positional_parameters_keep_their_order():
    kernel = "kernel gamma degree coef0 n_centers random_state"
    for name, order in {
        "lssvm": "C kernel gamma degree coef0 class_weight",
        "nlsptsvm": f"c1 c2 c3 c4 n_axes normalize {kernel}",
        "ptsvm": f"c1 c2 epsilon n_axes normalize {kernel}",
        "twsvm": f"c1 c2 epsilon {kernel}",
        "mvsvm": f"beta n_axes {kernel}",
        "gepsvm": f"epsilon {kernel}",
        "psvm": f"C class_weight {kernel}",
    }.items():
        assert " ".join(inspect.signature(MODELS[name].estimator).parameters).startswith(order)


def test_kernel_models_share_gammas_and_size_limits():
    for name, spec in MODELS.items():
        if "kernel" in spec.parameter_names:
            rbf = {"kernel": "rbf"}
            gammas = np.array(spec.get_default_grid(rbf, 8)["gamma"])
            assert np.log2(8 * gammas).tolist() == [-6, -4, -2, 0, 2, 4], name
            assert spec.get_max_search_rows(rbf) == 2000, name
            assert "gamma" not in spec.get_default_grid({"kernel": "linear"}, 8), name
            if ".twin." in spec.estimator.__module__:
                assert spec.get_size_params(rbf, 1000) == {}, name
                assert spec.get_size_params(rbf, 1001) == {"n_centers": 1000}, name


def test_twin_models_search_the_same_ridge_range():
    for name, spec in BUILTIN_SPECS.items():
        for kernel, (low, high) in {"linear": (-8, 10), "rbf": (-16, 6)}.items():
            if "kernel" in spec.parameter_names and (name, kernel) != ("nlsptsvm", "linear"):
                grid = spec.get_default_grid({"kernel": kernel}, 8)
                ridges = np.log2(grid.get("c3", grid.get("epsilon", [2.0**low, 2.0**high])))
                assert ridges[0] <= low and ridges[-1] >= high, name
    assert list(MODELS["twsvm"].get_default_grid({}, 8)) == list(MODELS["lstsvm"].grid) == ["c1"]


def test_subclass_inherits_the_grid_and_limits_for_its_parameters():
    class CustomLSTSVM(LSTSVM):
        pass

    class OneParameterTwin(PlaneTwin):
        def __init__(self, c1=1.0):
            self.c1 = c1

    spec, rbf = get_model_spec(CustomLSTSVM), {"kernel": "rbf"}
    assert (spec.title, type(spec.build_estimator({}))) == ("CustomLSTSVM", CustomLSTSVM)
    assert spec.get_default_grid(rbf, 4) == MODELS["lstsvm"].get_default_grid(rbf, 4)
    assert "GB" in spec.get_skip_reason(rbf, DataSize(10**6, 4))
    assert list(get_model_spec(OneParameterTwin).get_default_grid({}, 4)) == ["c1"]


@pytest.mark.parametrize("cls", [KNeighborsClassifier, SVC])
def test_unknown_class_has_no_default_grid_or_limits(cls):
    spec = get_model_spec(cls)
    assert (spec.get_default_grid({}, 4), spec.get_size_params({}, 10**6)) == ({}, {})
    assert spec.get_max_search_rows({}) is spec.get_skip_reason({}, DataSize(10**8, 4)) is None
