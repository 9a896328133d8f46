from dataclasses import replace

import pytest

from lssvm_bench.experiment.record import ModelInfo
from lssvm_bench.report.page.methods import build_methods_paragraph
from lssvm_bench.report.view import RunView
from tests.report.factories import make_balanced_dataset_info, make_noise_sweep, make_noisy_run


@pytest.mark.parametrize(
    ("options", "expected_phrases", "absent_phrases"),
    [
        (
            {},
            [
                "2 models (A and B)",
                "nested, stratified 5-fold",
                "inner stratified 3-fold",
                "t-test",
            ],
            ["optimistic", "Friedman", "Wilcoxon", "subsample", "repeated", "missing for"],
        ),
        (
            {"models": "ABC", "datasets": "abcdef", "report": {"control": "C"}},
            ["Friedman", "compared with C across datasets using the Wilcoxon"],
            [],
        ),
        ({"models": "A"}, ["evaluated 1 model"], ["t-test", "same splits", "significance"]),
        ({"protocols": ["best-of-grid"]}, ["optimistic"], ["inner", "nested"]),
        ({"protocols": ["overlap"]}, ["optimistic", "trained on 80 rows"], ["held-out"]),
        (
            {"protocols": ["holdout"], "folds": 1},
            ["20 held-out rows, in 1 stratified random split."],
            ["sample standard deviation", "t-test", "optimistic"],
        ),
        ({"scale": "none", "encoding": "codes"}, ["not scaled", "integers"], ["one-hot"]),
        ({"metrics": ["error_rate", "accuracy"]}, ["selected by error rate"], []),
        ({"edit": lambda r: {"grid": {}}}, ["No hyperparameters were tuned"], ["inner", "nested"]),
        (
            {"edit": lambda r: {"grid": {}} if r.model == "B" else {"n_searched": 30}},
            ["parameters of B were fixed", "search for A used a stratified subsample of 30 rows"],
            [],
        ),
        (
            {"edit": lambda r: {"n_centers": 8} if r.model == "B" else {"converged": False}},
            ["B used 8 kernel centers", "For A, the solver failed to converge"],
            [],
        ),
        (
            {"edit": lambda r: {"status": "timeout"} if (r.model, r.fold) == ("B", 1) else {}},
            ["In 1 of 2 cases"],
            ["t-test"],
        ),
        ({"edit": lambda r: {"status": "failed"}}, ["No fold"], ["cross-validation"]),
        # The default field values, which format 1 records have, imply none of these steps.
        (
            {},
            ["one-hot encoded and then scaled"],
            [
                "grouped",
                "ties",
                "without scaling",
                "counted once",
                "weighted",
                "we set",
                "rare",
                "noise",
            ],
        ),
        (
            {"edit": lambda r: {"ties_by_auc": True, "plain_one_hot": True, "n_features": 9}},
            [
                "ties broken by ROC AUC",
                "encoded without scaling",
                "categorical feature was counted once",
            ],
            ["then scaled"],
        ),
        (
            {
                "datasets": [
                    make_balanced_dataset_info(grouping="by id (9 groups)", rare_classes={"no": 2}),
                    "two",
                ]
            },
            ["grouped by id (9 groups) on one;", "On one, some classes are too rare"],
            [],
        ),
        (
            {
                "datasets": [make_balanced_dataset_info(n_given_splits=5)],
                "protocols": ["nested", "fixed-tuning"],
            },
            ["5 predefined splits", "Except under fixed-tuning, each search", "optimistic"],
            ["5-fold"],
        ),
        (
            {
                "datasets": [
                    make_balanced_dataset_info(n_given_splits=5, grouping="by id (9 groups)"),
                    "two",
                ]
            },
            ["Predefined splits were used for one.", "used unchanged, regardless of the groups"],
            [],
        ),
        (
            {
                "datasets": [make_balanced_dataset_info(n_own_test=20, label_noise=0.1)],
                "protocols": ["holdout"],
            },
            ["predefined test set", "10% on one"],
            ["random split"],
        ),
        (
            {
                "datasets": [
                    *make_noise_sweep("a"),
                    *make_noise_sweep("b", (0, 0.5), "feature_noise"),
                ]
            },
            ["on 2 datasets (a and b)", "rates: 0%, 10% and 20% on a.", "was 0% and 50% on b."],
            [],
        ),
        (
            {
                "datasets": [make_balanced_dataset_info(positive_class="yes")],
                "metrics": ["accuracy", "precision"],
                "edit": lambda r: {"metrics": {"accuracy": 0.9, "precision": float("nan")}},
            },
            ["The positive class is yes on one.", "is undefined are excluded"],
            [],
        ),
        (
            {"datasets": [make_balanced_dataset_info(positive_class="yes")]},
            [],
            ["positive", "undefined"],
        ),
        (
            {"datasets": [make_balanced_dataset_info(positive_class="yes")], "metrics": ["f1"]},
            ["macro"],
            ["positive"],
        ),
        (
            {
                "datasets": [make_balanced_dataset_info(positive_class="yes"), "two"],
                "metrics": ["precision"],
            },
            ["precision (positive-class or macro-averaged)", "positive class is yes on one."],
            [],
        ),
        (
            {"metrics": ["roc_auc"], "edit": lambda r: {"tuned_by": "accuracy"}},
            ["selected by ROC AUC", "accuracy was used instead"],
            [],
        ),
        (
            {
                "models": [
                    ModelInfo("twsvm", "twsvm", title="TWSVM", tied={"c2": "c1"}),
                    ModelInfo("B", "svm", balanced=True),
                ]
            },
            ["(TWSVM and B)", "For TWSVM, we set c2 = c1.", "For B, classes were weighted"],
            ["twsvm"],
        ),
        (
            {
                "models": ["A", ModelInfo("B", "predictions", external=True)],
                "edit": lambda r: {"grid": {}} if r.model == "B" else {},
            },
            ["predictions of B were produced externally"],
            ["were fixed"],
        ),
        ({"edit": lambda r: {"fit_seconds": 1.0}}, [], ["CPU contention", "millisecond"]),
        (
            {"edit": lambda r: {"fit_seconds": 1e-4, "crowded": True}},
            ["CPU contention", "millisec"],
            [],
        ),
    ],
)
def test_paragraph_describes_exactly_what_the_run_did(options, expected_phrases, absent_phrases):
    text = build_methods_paragraph(RunView(make_noisy_run(**options)))
    assert [phrase for phrase in expected_phrases if phrase not in text] == []
    assert [phrase for phrase in absent_phrases if phrase in text] == []


def test_stale_cell_is_counted_but_not_described():
    run = make_noisy_run(edit=lambda record: {"n_centers": 8} if record.model == "B" else {})
    text = build_methods_paragraph(
        RunView(replace(run, out_of_date=frozenset({("one", "B", "nested")})))
    )
    assert "In 1 of 2 cases, the result was obtained with earlier code" in text
    assert "centers" not in text
    assert "same splits" not in text


def test_merged_runs_are_described_with_their_respective_settings():
    parts = [
        make_noisy_run("A", seed=1),
        make_noisy_run("B", seed=2, scale="none", metrics=["error_rate"]),
    ]
    text = build_methods_paragraph(RunView(replace(make_noisy_run("AB"), parts=parts)))
    _, first, second = text.split("One experiment evaluated ")
    assert all(phrase in first for phrase in ("A on one", "standardized", "by accuracy", "seed 1"))
    assert all(phrase in second for phrase in ("B on one", "not scaled", "by error rate", "seed 2"))
    assert "same splits" not in text
