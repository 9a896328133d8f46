import numpy as np
import pytest

DUMMY = "models: [sklearn.dummy.DummyClassifier]\n"


def test_holdout_and_overlap_share_training_rows(workspace):
    holdout, overlap = workspace.compute_records(
        DUMMY + "datasets: [{generator: moons, rows: 200, train_size: 120}]\n"
        "evaluation: {protocol: [holdout, overlap]}"
    )
    train = set(holdout.arrays["train_rows"])
    assert train == set(overlap.arrays["train_rows"])
    assert set(holdout.arrays["test_rows"]) == set(range(200)) - train
    n_shared = len(train & set(overlap.arrays["test_rows"]))
    assert (holdout.n_duplicate_test_rows, overlap.n_duplicate_test_rows) == (0, n_shared)
    assert 30 < n_shared < 66  # The expected value is 60% of 80.
    assert (holdout.train_metrics, overlap.train_metrics) == ({}, {"accuracy": 0.5})


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ("", [(150, 50), (150, 50)]),
        ("test_size: 0.1", [(180, 20), (180, 20)]),
        ("train_size: 0.5, test_size: 30", [(100, 30), (100, 30)]),
        ("train_size: 160, test_size: {overlap: 150}", [(160, 40), (160, 150)]),
        ("test_size: {holdout: 40, overlap: 200}", [(160, 40), (160, 200)]),
    ],
)
def test_train_size_and_test_size_are_resolved(workspace, sizes, expected):
    records = workspace.compute_records(
        DUMMY + f"datasets: [{{generator: moons, rows: 200}}]\n"
        f"evaluation: {{protocol: [holdout, overlap], {sizes}}}"
    )
    assert [(r.n_train, r.n_test) for r in records] == expected


def test_sizes_may_exceed_the_row_count_only_under_overlap(workspace):
    text = DUMMY + "datasets: [{name: wine, train_size: 150, test_size: 100}]\nevaluation: "
    assert "exceed the 178 rows" in workspace.get_error_message(text + "{protocol: holdout}")
    (record,) = workspace.compute_records(text + "{protocol: overlap}")
    assert (record.n_train, record.n_test) == (150, 100)


def test_predefined_test_rows_are_never_used_for_training(workspace):
    workspace.write_csv("train.csv", ["a", "b"] * 20)
    workspace.write_csv("test.csv", ["a", "b"] * 5, seed=1)
    text = DUMMY + "datasets: [{path: train.csv, test_path: test.csv}]\n"
    (record,) = workspace.compute_records(text)
    assert (record.protocol, record.n_train) == ("holdout", 40)
    assert record.arrays["test_rows"].tolist() == list(range(40, 50))
    assert workspace.compute_records(text + "evaluation: {test_size: 0.3}")[0].n_test == 10
    assert "Add holdout" in workspace.get_error_message(text + "evaluation: {protocol: nested}")

    both = text + "evaluation: {protocol: [nested, holdout], folds: 4}"
    nested = workspace.compute_records(both)[:4]
    assert sorted(np.concatenate([r.arrays["test_rows"] for r in nested])) == list(range(40))
    assert {r.n_train for r in nested} == {30}
    assert "exclude the predefined test set" in workspace.make_plan(both).dataset_infos[0].notes[-1]
