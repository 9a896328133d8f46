import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import (
    GroupKFold,
    LeaveOneOut,
    RepeatedStratifiedKFold,
    ShuffleSplit,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from lssvm_bench import (
    LSPTSVM,
    LSSVM,
    NLSPTSVM,
    PSVM,
    PathSearchCV,
    SparseLSSVM,
)
from tests.models.helpers import (
    AXES,
    CS,
    FOLDS,
    GAMMAS,
    RIDGES,
    assert_search_matches_refits,
    load_bundled,
    make_problem,
)

SMALL_LSSVM_SEARCH = LSSVM(), {"C": [1, 10]} | GAMMAS


@pytest.mark.parametrize(
    "cv",
    [
        LeaveOneOut(),
        ShuffleSplit(3, test_size=0.3, random_state=0),
        ShuffleSplit(3, test_size=0.3, train_size=0.4, random_state=0),
        RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0),
        [(np.arange(30) % 25, np.arange(20, 40))],
    ],
    ids=["loo", "overlapping tests", "not the complement", "repeated", "repeated training rows"],
)
@pytest.mark.parametrize(
    ("estimator", "grid"), [SMALL_LSSVM_SEARCH, (LSSVM(gamma=0.1), CS), (PSVM(), CS)]
)
def test_fast_path_supports_any_splitter(estimator, grid, cv):
    assert assert_search_matches_refits(estimator, grid, *make_problem(40), cv=cv).n_refits_ == 0


def test_training_fold_without_a_class_is_refitted():
    X, y = make_problem(90, classes=3)
    splits = [(np.flatnonzero(y > 0), np.flatnonzero(y == 0)), *FOLDS.split(X, y)]
    assert assert_search_matches_refits(LSSVM(gamma=0.1), CS, X, y, cv=splits).n_refits_ == 5


@pytest.mark.parametrize(
    "scoring", ["balanced_accuracy", "f1", "roc_auc", make_scorer(fbeta_score, beta=2, pos_label=0)]
)
@pytest.mark.parametrize(("estimator", "grid"), [SMALL_LSSVM_SEARCH, (LSPTSVM(), AXES)])
def test_scikit_learn_scorers_use_the_fast_path(estimator, grid, scoring):
    assert (
        assert_search_matches_refits(estimator, grid, *make_problem(), scoring=scoring).n_refits_
        == 0
    )


class NegatedLSSVM(LSSVM):
    def decision_function(self, X):
        return -super().decision_function(X)


@pytest.mark.parametrize(
    ("estimator", "grid", "scoring"),
    [
        (
            make_pipeline(StandardScaler(), LSSVM()),
            {"standardscaler__with_std": [True, False]},
            None,
        ),
        (KNeighborsClassifier(), {"n_neighbors": [1, 5]}, None),
        (NegatedLSSVM(), {"C": [1, 10]}, None),
        (SparseLSSVM(), {"near": [0.2, 0.5]}, lambda model, X, y: -model.n_support_),
    ],
)
def test_unsupported_searches_fall_back_to_refits(estimator, grid, scoring):
    assert (
        assert_search_matches_refits(estimator, grid, *make_problem(), scoring=scoring).n_refits_
        == 6
    )


def test_failed_candidates_are_counted_and_ranked_last():
    X, y = load_bundled("haberman", "none")
    grid = {"C": [2.0**40, -1, 1e-9]}
    with pytest.warns(FitFailedWarning, match="6 of 9 fits failed"):
        search = PathSearchCV(LSSVM(kernel="poly", gamma=1.0), grid, cv=FOLDS).fit(X, y)
    assert search.best_params_ == {"C": 1e-9}
    assert_array_equal(search.cv_results_["rank_test_score"], [2, 2, 1])
    with pytest.raises(ValueError, match="All 1 candidates failed"):
        PathSearchCV(LSSVM(), {"C": [-1]}).fit(X, y)


def test_search_accepts_dataframes_string_labels_and_groups():
    X, y = make_problem()
    frame, labels = pd.DataFrame(X, columns=list("abcdef")), pd.Series(np.array(["x", "y"])[y])
    assert_search_matches_refits(LSSVM(), CS, frame, labels)
    search = PathSearchCV(LSSVM(), CS, cv=GroupKFold(4)).fit(
        frame, labels, groups=np.arange(120) % 8
    )
    assert (search.n_splits_, search.n_refits_) == (4, 0)


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [(LSSVM(), CS | GAMMAS), (SparseLSSVM(), CS), (NLSPTSVM(gamma=0.1), {"c3": RIDGES} | AXES)],
)
def test_scores_are_independent_of_the_thread_count(estimator, grid):
    X, y = make_problem(400)
    one, three = (PathSearchCV(estimator, grid, n_jobs=n).fit(X, y).cv_results_ for n in (1, 3))
    assert_array_equal(one["mean_test_score"], three["mean_test_score"])
