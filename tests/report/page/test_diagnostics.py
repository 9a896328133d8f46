from dataclasses import replace

import numpy as np
import pytest

from lssvm_bench.report.page.diagnostics import summarize_findings
from tests.report.factories import make_balanced_dataset_info, make_noisy_run


def test_run_without_problems_has_no_findings():
    assert summarize_findings(make_noisy_run()) == []


@pytest.mark.parametrize(
    ("change", "expected_suffix"),
    [
        ({"n_predicted_classes": 1}, "only one class: B on one (3 of 5 folds)."),
        ({"converged": False}, "did not converge: B on one (3 of 5 folds)."),
        ({"crowded": True}, "CPU contention: B on one (3 of 5 folds)."),
        ({"path_notes": ["It needs 9 GB."]}, "only its time: B on one (It needs 9 GB)."),
        ({"metrics": {"accuracy": np.nan}}, "from its mean: Accuracy of B on one (3 of 5 folds)."),
        ({"n_failed_candidates": 2}, "from selection: B on one (6 of 60 over all folds)."),
        ({"params": {"C": 16.0, "gamma": 0.1}}, ": the largest C of B on one."),
        ({"params": {"C": 4.0, "gamma": 0.01}}, ": the smallest gamma of B on one."),
        ({"grid": {"C": [10, 1, 100]}, "params": {"C": 1}}, ": the smallest C of B on one."),
        ({"grid": {"n_axes": [1, 2, 3]}, "params": {"n_axes": 3}}, "largest n_axes of B on one."),
    ],
)
def test_finding_names_the_affected_cell(change, expected_suffix):
    (line,) = summarize_findings(
        make_noisy_run(edit=lambda r: change if r.model == "B" and r.fold < 3 else {})
    )
    assert line.endswith(expected_suffix)


@pytest.mark.parametrize(
    ("name", "values", "selected"),
    [
        ("n_axes", [1, 2, 3], 1),
        ("alpha", [0, 0.1, 1], 0),
        ("C", [1, 10], 10),
        ("normalize", [False, True], True),
        ("max_depth", [2, 4, 8, None], 8),
        ("kernel", ["linear", "poly", "rbf"], "rbf"),
    ],
)
def test_boundary_that_cannot_be_extended_is_not_reported(name, values, selected):
    assert not summarize_findings(
        make_noisy_run(edit=lambda r: {"grid": {name: values}, "params": {name: selected}})
    )


def test_boundary_selected_in_minority_of_folds_is_not_reported():
    fields = {"params": {"C": 16.0, "gamma": 0.1}}
    assert not summarize_findings(
        make_noisy_run(edit=lambda record: fields if record.fold < 2 else {})
    )


@pytest.mark.parametrize(("slope", "is_reported"), [(0, False), (0.001, False), (0.01, True)])
@pytest.mark.parametrize(("metric", "sign"), [("accuracy", 1), ("error_rate", -1)])
def test_boundary_is_reported_only_if_its_score_gain_exceeds_threshold(
    slope, is_reported, metric, sign
):
    fields = {"grid": {"C": [1, 10, 100]}, "params": {"C": 1}}
    scores = {"candidate_scores": 0.5 - sign * slope * np.arange(3)[:, None]}
    run = make_noisy_run(metrics=[metric], edit=lambda record: fields)
    assert (
        bool(summarize_findings(replace(run, arrays=lambda r: run.arrays(r) | scores)))
        == is_reported
    )


def test_accuracy_at_majority_class_rate_is_reported():
    run = make_noisy_run(edit=lambda r: {"metrics": {"accuracy": 0.5}} if r.model == "B" else {})
    assert summarize_findings(run) == [
        "Accuracy is no better than the majority-class baseline: B on one."
    ]


def test_stale_cell_has_no_other_finding():
    run = make_noisy_run(edit=lambda record: {"converged": record.model == "A"})
    (line,) = summarize_findings(replace(run, out_of_date=frozenset({("one", "B", "nested")})))
    assert line.endswith("until rerun: B on one.")


@pytest.mark.parametrize(
    ("fields", "entry", "is_reported"),
    [
        ({}, {}, False),
        ({"grouping": "by id (9 groups)"}, {}, False),
        ({"n_given_splits": 5}, {}, False),
        ({}, {"groups": "none"}, True),
        ({"n_own_test": 20}, {}, True),
        ({"grouping": "by copies (9 groups)", "n_given_splits": 5}, {}, True),
    ],
)
def test_duplicates_are_reported_only_for_ungrouped_splits(fields, entry, is_reported):
    record_fields = {"n_duplicate_test_rows": 2}
    run = make_noisy_run(
        datasets=[make_balanced_dataset_info(**fields)], edit=lambda record: record_fields
    )
    run.config["datasets"][0] |= entry
    assert bool(summarize_findings(run)) == is_reported


def test_duplicates_are_counted_once_per_dataset_excluding_overlap():
    def get_fields(record):
        return {"n_duplicate_test_rows": 15 if record.protocol == "overlap" else 2}

    run = make_noisy_run(protocols=("nested", "overlap"), edit=get_fields)
    run.config["datasets"][0]["groups"] = "none"
    (line,) = summarize_findings(run)
    assert line.endswith(": one (10 of 100, 10.0%).")


@pytest.mark.parametrize("metric", ["accuracy", "error_rate"])
def test_optimism_is_the_gain_of_best_of_grid_over_nested(metric):
    def get_fields(record):
        gain = {"A": 0.01, "B": 0.04}[record.model] * (record.protocol == "best-of-grid")
        return {"metrics": {"accuracy": 0.8 + gain, "error_rate": 0.2 - gain}}

    (line,) = summarize_findings(
        make_noisy_run(protocols=("nested", "best-of-grid"), metrics=[metric], edit=get_fields)
    )
    assert "2.50 percentage points better under best-of-grid" in line
    assert line.endswith("B on one (4.00); A on one (1.00).")


def test_optimistic_protocol_without_gain_is_not_reported():
    fields = {"metrics": {"accuracy": 0.8}}
    assert not summarize_findings(
        make_noisy_run(protocols=("nested", "fixed-tuning"), edit=lambda record: fields)
    )


def test_large_run_has_one_short_line_per_finding():
    fields = {
        "n_predicted_classes": 1,
        "converged": False,
        "n_failed_candidates": 1,
        "n_duplicate_test_rows": 1,
        "params": {"C": 16.0, "gamma": 1.0},
    }
    models, datasets = [f"model {i}" for i in range(12)], [f"data {i}" for i in range(13)]
    protocols = ("nested", "best-of-grid")
    run = make_noisy_run(models, datasets, protocols=protocols, edit=lambda r: fields)
    for entry in run.config["datasets"]:
        entry["groups"] = "none"
    lines = summarize_findings(run)
    assert len(lines) == 6
    assert max(map(len, lines)) < 320
    assert lines[0].endswith("and 309 more in report.html.")
