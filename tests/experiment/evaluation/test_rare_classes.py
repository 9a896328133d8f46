import numpy as np
import pytest

MODEL = "models: [{model: lssvm, grid: {C: [0.01, 10], gamma: [0.1, 1]}}]\n"
DATA = "datasets: [{path: data.csv}]\n"


@pytest.mark.parametrize("protocol", ["nested", "best-of-grid"])
def test_class_absent_from_a_training_fold_is_never_predicted(workspace, searches, protocol):
    workspace.write_csv("data.csv", ["a"] * 20 + ["b"] + ["c"] * 20)
    text = DATA + MODEL + f"evaluation: {{protocol: {protocol}, folds: 4}}\nmetrics: roc_auc"
    records = workspace.compute_records(text)
    assert sum(record.n_test for record in records) == 41
    assert [search.result.n_refits for search in searches] == [0] * 4
    (affected,) = [record for record in records if record.untrained_classes == [1]]
    values, predictions = affected.arrays["decision_values"], affected.arrays["predictions"]
    assert set(predictions) == {0, 2}
    assert values.shape == (affected.n_test, 3)
    assert (values.argmax(axis=1) == predictions).all()

    (info,) = workspace.make_plan(text).dataset_infos
    assert info.rare_classes == {"b": 1}
    assert "class b (1 row) in 3 of 4 test sets" in info.rare_notes[0]
    assert "class b (1 row) in 1 of 4 training sets" in info.rare_notes[1]


def test_tuning_with_two_positive_rows_uses_the_defined_scores(workspace, searches):
    workspace.write_csv("data.csv", ["no"] * 30 + ["yes"] * 2)
    records = workspace.compute_records(
        DATA + MODEL + "metrics: balanced_accuracy\nevaluation: {folds: 4}"
    )
    assert all(search.result.n_refits == 0 for search in searches)
    for record in records:
        assert record.n_failed_candidates == 0
        if record.untested_classes:
            assert np.isnan(record.metrics["balanced_accuracy"])
            assert record.tuned_by == "balanced_accuracy"
            assert record.arrays["candidate_scores"].shape == (4, 2)
        else:
            assert record.tuned_by == "accuracy"
            assert "candidate_scores" not in record.arrays
    assert sum(bool(record.untested_classes) for record in records) == 2


def test_single_class_training_set_is_rejected_before_training(workspace):
    workspace.write_csv("data.csv", ["common"] * 40 + ["rare"])
    assert "That class needs at least 2 rows" in workspace.get_error_message(DATA + MODEL)
    workspace.write_csv("data.csv", ["common"] * 40 + ["rare"] * 5)
    tiny = DATA + MODEL + "evaluation: {protocol: holdout, train_size: 3}"
    assert "none of the 3 training rows is of class 'rare'" in workspace.get_error_message(tiny)


def test_few_groups_reduce_default_folds_but_not_explicit_folds(workspace, monkeypatch):
    workspace.write_csv("data.csv", ["a", "b"] * 30)
    workspace.patch_datasets(monkeypatch, groups=np.repeat(np.arange(6), 10))
    plan = workspace.make_plan(DATA + MODEL)
    assert len(plan.tasks) == plan.dataset_infos[0].n_folds == 6
    assert "6 groups, fewer than the 10 folds" in workspace.get_error_message(
        DATA + MODEL + "evaluation: {folds: 10}"
    )
