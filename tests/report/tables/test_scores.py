import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from lssvm_bench.experiment.record import ModelInfo
from lssvm_bench.report.result_files import build_summary_file
from lssvm_bench.report.tables.registry import build_headline_tables
from tests.report.helpers import (
    build_table,
    get_bold_texts,
    get_cell_texts,
    make_dataset_info,
    make_published_value,
    parse_csv,
)


def test_score_cell_has_mean_std_and_bold_best(make_run):
    scores = {"a": [0.8, 0.9, 0.97], "b": [0.7, 0.7, 0.7]}

    def get_fields(dataset, model, protocol, fold):
        return {
            "metrics": {
                "accuracy": scores[model][fold],
                "error_rate": 1 - scores[model][fold],
                "mcc": -0.5,
            }
        }

    run = make_run(fold=get_fields, metrics=["accuracy", "error_rate", "mcc"])
    std = np.std(scores["a"], ddof=1)
    expected = ["d", f"89.00 ± {100 * std:.2f}", "70.00 ± 0.00"]
    assert get_cell_texts(build_table(run, "accuracy").rows) == [expected]
    assert float(parse_csv(build_summary_file(run).to_csv())[0]["accuracy_std"]) == pytest.approx(
        std
    )
    for metric, expected_bold in [("accuracy", [1, 0]), ("error_rate", [1, 0]), ("mcc", [0, 0])]:
        assert [cell.bold for cell in build_table(run, metric).rows[0][1:]] == expected_bold
    assert parse_csv(build_summary_file(run).to_csv())[0]["mcc_mean"] == "-0.5"


@pytest.mark.parametrize(
    "last_fold",
    [None, {"status": "failed", "error": "boom"}],
)
def test_mean_over_some_folds_is_marked_incomplete(make_run, last_fold):
    def get_fields(dataset, model, protocol, fold):
        return {} if model != "a" else last_fold if fold == 2 else {"metrics": {"accuracy": 1.0}}

    run = make_run(models="abc", fold=get_fields)
    table = build_table(run, "accuracy")
    cell = table.rows[0][1]
    assert (cell.text, cell.symbols, cell.detail, cell.bold) == (
        "100.00",
        "!",
        "2 of 3 folds",
        False,
    )
    assert table.rows[0][2].bold
    assert any(note.startswith("! Incomplete") for note in table.all_notes)
    assert [row["accuracy_mean"] for row in parse_csv(build_summary_file(run).to_csv())] == [
        "",
        "0.9",
        "0.9",
    ]


def test_cells_without_results_show_status_and_reason(make_run):
    def get_fields(dataset, model, protocol, fold):
        return None if model == "not run" else {"status": model, "error": f"reason for {model}"}

    run = make_run(models=["failed", "timeout", "skipped", "not run"], fold=get_fields)
    assert get_cell_texts(build_table(run, "accuracy").rows) == [
        ["d", "failed", "timeout", "skipped", "not run"]
    ]
    *reasons, pending = (row[-1].text for row in build_headline_tables(run)[-1].rows)
    assert reasons == [
        "failed: reason for failed",
        "timeout: reason for timeout",
        "skipped: reason for skipped",
    ]
    assert pending.startswith("not run: 3 of 3 folds")


@pytest.mark.parametrize("protocol", ["best-of-grid", "overlap"])
def test_optimistic_scores_are_marked_in_every_table(make_run, protocol):
    models = [ModelInfo(label, "lsptsvm", {"n_axes": n}) for n, label in enumerate("ab", 1)]
    run = make_run(models=models, protocols=[protocol], published=[make_published_value(model="a")])
    for name in ("accuracy", "axes", "sparsity", "wang-table-3-accuracy", "published-accuracy"):
        table = build_table(run, name, "axes", "sparsity", "wang2018")
        scores = [cell for row in table.rows for cell in row if cell.text.startswith("90.00")]
        assert {cell.symbols for cell in scores} == {"†"}
    assert parse_csv(build_summary_file(run).to_csv())[0]["optimistic"] == "True"


def test_footer_means_and_ranks_use_the_same_datasets(make_run):
    means = np.random.default_rng(0).uniform(0.7, 1, (4, 3))

    def get_fields(dataset, model, protocol, fold):
        return (
            None
            if (dataset, model) == ("3", "1")
            else {"metrics": {"accuracy": means[int(dataset), int(model)]}}
        )

    table = build_table(make_run("0123", "012", fold=get_fields), "accuracy")
    ranks = stats.rankdata(-means[:3], axis=1).mean(axis=0)
    assert get_cell_texts(table.footer) == [
        ["Mean", *(f"{100 * mean:.2f}" for mean in means[:3].mean(axis=0))],
        ["Average rank", *(f"{rank:.2f}" for rank in ranks)],
    ]
    assert get_bold_texts(table.footer[1]) == [f"{ranks.min():.2f}"]
    assert table.notes[-1].endswith("comparable results: 3.")


def test_fold_undefined_for_all_models_is_excluded_from_comparison(make_run):
    scores = {"a": [0.9, math.nan, 0.8], "b": [0.7, math.nan, 0.7]}
    run = make_run(
        "de",
        fold=lambda dataset, model, protocol, fold: {"metrics": {"roc_auc": scores[model][fold]}},
        metrics=["roc_auc"],
    )
    table = build_table(run, "roc_auc")
    cell = table.rows[0][1]
    assert (cell.text, cell.symbols, cell.detail) == ("0.8500 ± 0.0707", "∅", "2 of 3 folds")
    assert cell.bold
    assert get_cell_texts(table.footer) == [
        ["Mean", "0.8500", "0.7000"],
        ["Average rank", "1.00", "2.00"],
    ]
    assert get_cell_texts(build_table(run, "t-tests-roc_auc").rows)[0][2] == "-0.1500"
    assert parse_csv(build_summary_file(run).to_csv())[0]["roc_auc_folds"] == "2"


@pytest.mark.parametrize(
    ("scores", "stale", "expected"),
    [
        ([1.0, math.nan, 1.0], [], "1.0000 ± 0.0000∅"),
        ([math.nan] * 3, [], "undefined"),
        ([1.0] * 3, "de", "1.0000 ± 0.0000◊"),
    ],
)
def test_undefined_or_stale_cell_is_excluded_from_comparison(make_run, scores, stale, expected):
    def get_fields(dataset, model, protocol, fold):
        return {"metrics": {"roc_auc": {"a": 0.8, "b": 0.7 + fold / 100, "c": scores[fold]}[model]}}

    stale = frozenset((label, "c", "nested") for label in stale)
    run = make_run("de", "abc", fold=get_fields, metrics=["roc_auc"], out_of_date=stale)
    table = build_table(run, "roc_auc")
    assert (get_cell_texts(table.rows)[0][3], get_bold_texts(table.rows[0])) == (
        expected,
        ["0.8000 ± 0.0000"],
    )
    assert get_cell_texts(table.footer)[1] == ["Average rank", "1.00", "2.00", "–"]
    assert get_cell_texts(build_table(run, "pairwise-roc_auc").rows)[2] == ["c", "–", "–", ""]
    assert {row[1] for row in get_cell_texts(build_table(run, "t-tests-roc_auc").rows)} == {"b"}


def test_untuned_models_are_marked_and_external_predictions_have_no_times(make_run):
    changes = {
        "a": {},
        "b": {"grid": {}},
        "external": {"grid": {}, "fit_seconds": None, "machine": {}},
    }
    models = ["a", "b", ModelInfo("external", "external.csv", external=True)]
    run = make_run("de", models, fold=lambda dataset, model, protocol, fold: changes[model])
    table = build_table(run, "accuracy")
    assert [cell.symbols for cell in table.rows[0][1:]] == ["", "°", ""]
    assert get_cell_texts(table.footer)[1][1:] == ["2.00"] * 3
    assert build_table(run, "training-time").columns[-1].title == "b"
    assert "external" not in {row[1] for row in get_cell_texts(build_table(run, "costs").rows)}


def test_noise_levels_have_a_table_and_count_as_one_dataset(make_run):
    levels = [
        make_dataset_info(
            f"{base} {level}", digest=base, base=base, swept="label_noise", label_noise=level
        )
        for base in "de"
        for level in (0.0, 0.1, 0.2)
    ]

    def get_fields(dataset, model, protocol, fold):
        return {"metrics": {"accuracy": 0.95 - float(dataset[2:]) if model == "a" else 0.9}}

    run = make_run(levels, "abc", folds=1, fold=get_fields)
    table = build_table(run, "label-noise-accuracy")
    assert get_cell_texts(table.rows)[1] == ["d", "10%", "85.00", "90.00", "90.00"]
    assert get_cell_texts(table.footer)[3:5] == [
        ["Average rank", "0%", "1.00", "2.50", "2.50"],
        ["Average rank", "10%", "3.00", "1.50", "1.50"],
    ]
    ranks = build_table(run, "ranks-accuracy")
    assert get_cell_texts(ranks.rows)[1] == ["b", "1.50", "2 / 0 / 0"]
    assert "Ranks over 2 datasets" in ranks.notes[0]
    assert not build_table(run, "friedman").rows
    assert [row[0] for row in get_cell_texts(build_table(run, "datasets").rows)] == ["d", "e"]


def test_confusion_counts_match_scikit_learn_over_all_folds(make_run):
    labels, predictions = np.random.default_rng(0).integers(0, 3, (2, 3, 20))
    datasets = [
        make_dataset_info(name, classes={"x": 5, "y": 3, "z": 2}, positive_class=None)
        for name in ("Ü b", "u/B")
    ]
    run = make_run(
        datasets,
        fold=lambda dataset, model, protocol, fold: None if (model, fold) == ("b", 0) else {},
    )
    run = replace(
        run, arrays=lambda r: {"labels": labels[r.fold], "predictions": predictions[r.fold]}
    )
    expected = metrics.confusion_matrix(labels.ravel(), predictions.ravel())
    for name in ("confusion-u-b", "confusion-u-b-2"):
        table = build_table(run, name, "confusion")
        assert get_cell_texts(table.rows) == [
            ["a", c, *map(str, row)] for c, row in zip("xyz", expected, strict=True)
        ]
        assert table.notes[-1].endswith("incomplete results: b.")
