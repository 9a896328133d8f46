import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lssvm_bench.report.summary import get_comparable_means, get_quantity, summarize_cells
from tests.report.factories import make_noisy_run

#: The accuracy of a successful fold; NaN if it is undefined.
SCORES = st.integers(0, 1000).map(lambda n: n / 1000) | st.just(math.nan)


def make_scored_run(scores_by_model):
    """Return a run with the given score per fold, where None is a failed fold."""

    def get_fields(record):
        score = scores_by_model[record.model][record.fold]
        return {"status": "failed"} if score is None else {"metrics": {"accuracy": score}}

    n_folds = max(map(len, scores_by_model.values()))
    return make_noisy_run(list(scores_by_model), folds=n_folds, edit=get_fields)


@given(scores=st.lists(SCORES, min_size=1, max_size=8), random=st.randoms())
def test_mean_and_std_match_numpy_in_any_record_order(scores, random):
    run = make_scored_run({"A": scores})
    random.shuffle(run.records)
    (cell,) = summarize_cells(run).values()
    defined = [score for score in scores if not math.isnan(score)]
    assert (cell.status, cell.get_values("accuracy")) == ("ok", defined)
    assert cell.count_undefined("accuracy") == np.isnan(scores).sum()
    assert cell.mean("accuracy") == (pytest.approx(np.mean(defined)) if defined else None)
    expected_std = pytest.approx(np.std(defined, ddof=1), abs=1e-12) if defined[1:] else None
    assert cell.std("accuracy") == expected_std


@given(scores=st.lists(SCORES, min_size=1, max_size=8), data=st.data())
def test_cell_with_a_failed_fold_has_no_statistics(scores, data):
    scores.insert(data.draw(st.integers(0, len(scores))), None)
    (cell,) = summarize_cells(make_scored_run({"A": scores})).values()
    assert (cell.status, cell.has_missing_folds) == ("incomplete", True)
    assert cell.mean("accuracy") is cell.std("accuracy") is cell.mean("fit_seconds") is None


@given(st.dictionaries(st.sampled_from("ABCD"), st.tuples(SCORES, SCORES, SCORES), min_size=1))
def test_comparable_means_cover_every_fold_on_which_any_model_has_a_score(scores_by_model):
    scores = np.array(list(scores_by_model.values()))
    scores = scores[:, ~np.isnan(scores).all(axis=0)]
    expected = {
        model: row.mean()
        for model, row in zip(scores_by_model, scores, strict=True)
        if row.size and not np.isnan(row).any()
    }
    cells = summarize_cells(make_scored_run(scores_by_model)).values()
    assert get_comparable_means([None, *cells], "accuracy") == pytest.approx(expected)


def test_time_that_is_missing_on_one_fold_has_no_mean():
    run = make_noisy_run("A", edit=lambda record: {} if record.fold else {"fit_seconds": None})
    (cell,) = summarize_cells(run).values()
    assert (len(cell.get_values("fit_seconds")), cell.mean("fit_seconds")) == (4, None)


@pytest.mark.parametrize(
    ("quantity", "fields", "expected"),
    [
        ("share_kept", {"n_support": 20, "n_train": 80}, 0.25),
        ("reduction", {"n_support": 20, "n_train": 80}, 0.75),
        ("reduction", {"n_support": None}, None),
        ("solve_seconds", {"fit_seconds": 3.0, "select_seconds": 1.0}, 2.0),
        ("solve_seconds", {"fit_seconds": 1.0, "select_seconds": 3.0}, 0.0),
        ("solve_seconds", {"fit_seconds": None}, None),
        ("train_accuracy", {"train_metrics": {"accuracy": 0.5}}, 0.5),
    ],
)
def test_derived_quantities(quantity, fields, expected):
    assert get_quantity(replace(make_noisy_run().records[0], **fields), quantity) == expected
