import numpy as np
import pytest

from lssvm_bench.experiment.evaluation.tuning import (
    SearchFailedError,
    SearchResult,
    select_candidate,
)

NAN = np.nan


def make_result(f1, roc_auc=0.5, accuracy=0.5, failed=False):
    scores = {"f1": f1, "roc_auc": roc_auc, "accuracy": accuracy}
    scores = {name: np.broadcast_to(values, np.shape(f1)) for name, values in scores.items()}
    return SearchResult(scores, np.broadcast_to(failed, np.shape(f1)), None, 0.0)


def test_tie_is_broken_by_auc_then_by_index():
    f1 = [[0.3, 0.2, 0.1], [0.1, 0.2, 0.3], [0.2, 0.2, 0.2], [0.1, 0.1, 0.1]]
    assert select_candidate([make_result(f1, roc_auc=[[0.6], [0.6], [0.8], [0.9]])], "f1")[0] == 2
    assert select_candidate([make_result(f1)], "f1")[0] == 0
    assert select_candidate([make_result(f1, roc_auc=NAN)], "f1")[0] == 0


def test_candidate_with_more_defined_scores_is_selected():
    assert select_candidate([make_result([[NAN, -0.5], [NAN, -0.2]])], "f1") == (1, "f1")
    assert select_candidate([make_result([[NAN, 1.0], [0.4, 0.4]])], "f1") == (1, "f1")


def test_accuracy_is_the_fallback_for_an_undefined_metric():
    result = make_result([[NAN], [NAN]], accuracy=[[0.7], [0.9]])
    assert select_candidate([result], "f1") == (1, "accuracy")


def test_candidate_that_failed_on_any_split_is_excluded():
    first = make_result([[NAN], [0.1]], failed=[[True], [False]])
    assert select_candidate([first, make_result([[1.0], [NAN]])], "f1")[0] == 1
    with pytest.raises(SearchFailedError, match="each of the 2 candidates"):
        select_candidate([first, make_result([[1.0], [NAN]], failed=[[False], [True]])], "f1")
