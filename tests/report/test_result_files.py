import json

import numpy as np
import pytest

from lssvm_bench.report.result_files import build_folds_file, build_splits_file, build_summary_file
from tests.report.helpers import parse_csv


def test_folds_csv_has_documented_columns(make_run):
    def get_fields(d, m, p, i):
        return {"status": "failed", "error": "=boom"} if i else {"params": {"C": 4.0}}

    ok_row, failed_row = parse_csv(
        build_folds_file(make_run(models=["=1+1"], folds=2, fold=get_fields)).to_csv()
    )
    documented = (
        "dataset model protocol repeat fold status accuracy n_train n_test n_support params "
        "search_seconds select_seconds fit_seconds predict_seconds error"
    )
    assert set(documented.split()) <= set(ok_row)
    assert (ok_row["model"], ok_row["accuracy"], ok_row["n_test"]) == ("'=1+1", "0.9", "20")
    assert json.loads(ok_row["params"]) == {"C": 4.0}
    assert (failed_row["status"], failed_row["accuracy"], failed_row["error"]) == (
        "failed",
        "",
        "'=boom",
    )


def test_data_frame_matches_csv(make_run):
    run = make_run(fold=lambda d, m, p, i: {"status": "failed"} if m == "b" else {"route": "cg"})
    for file in (build_folds_file(run), build_summary_file(run)):
        frame, rows = file.to_frame(), parse_csv(file.to_csv())
        assert list(frame.columns) == list(rows[0])
        assert list(frame["status"]) == [row["status"] for row in rows]
    folds = build_folds_file(run).to_frame()
    assert (folds["accuracy"].mean(), folds["route"][0]) == (pytest.approx(0.9), "cg")
    assert folds["n_centers"].dtype == float


def test_stale_cell_keeps_its_values_and_is_marked(make_run):
    run = make_run(out_of_date=frozenset([("d", "a", "nested")]))
    rows = parse_csv(build_summary_file(run).to_csv())
    assert [(r["status"], r["accuracy_mean"]) for r in rows] == [
        ("out of date", "0.9"),
        ("ok", "0.9"),
    ]
    assert [row["out_of_date"] for row in parse_csv(build_folds_file(run).to_csv())][2:4] == [
        "True",
        "False",
    ]


def test_splits_csv_has_one_line_per_test_row(make_run):
    run = make_run(splits=lambda d, p: [(0, 0, np.array([7, 9])), (0, 1, np.array([8]))])
    assert build_splits_file(run).to_csv().split() == [
        "dataset,protocol,repeat,fold,row",
        "d,nested,0,0,7",
        "d,nested,0,0,9",
        "d,nested,0,1,8",
    ]
