from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from lssvm_bench.errors import UserError
from lssvm_bench.experiment.config.loading import load_config
from lssvm_bench.report.render.csv import render_csv
from lssvm_bench.report.selection import select_results
from tests.report.helpers import build_table, get_cell_texts, make_dataset_info, parse_csv

DATASETS = [f"d{i}" for i in range(12)]
#: Shape (n_protocols, n_datasets, n_models).
SCORES = np.random.default_rng(0).uniform(0.7, 0.8, (2, 12, 3)) + np.array([0, 0.1, 0.01])
CANDIDATES = {"a": 64, "b": 4, "c": 1024}


@pytest.fixture
def make_effect_run(make_run):
    def build_run(protocols=("nested",), datasets=DATASETS, **report):
        def get_fields(label, model, protocol, fold):
            score = SCORES[int(protocol != "nested"), DATASETS.index(label), "abc".index(model)]
            return {"metrics": {"accuracy": score}, "n_candidates": CANDIDATES[model]}

        return make_run(datasets, "abc", protocols, 1, fold=get_fields, config={"report": report})

    return build_run


def compute_scipy_cells(differences):
    interval = stats.ttest_1samp(100 * differences, 0).confidence_interval()
    return [
        f"{100 * differences.mean():+.2f}",
        f"{interval.low:+.2f} to {interval.high:+.2f}",
        f"{sum(differences > 0)} / 0 / {sum(differences < 0)}",
        f"{stats.wilcoxon(differences).pvalue:.4f}",
    ]


def test_effects_against_control_match_scipy_with_holm_correction(make_effect_run):
    b, c = get_cell_texts(
        build_table(make_effect_run(control="a"), "effects-accuracy", "effects").rows
    )
    differences = SCORES[0, :, 1:] - SCORES[0, :, :1]
    smaller = stats.wilcoxon(differences[:, 0]).pvalue
    assert b == ["b", "a", "12", *compute_scipy_cells(differences[:, 0]), f"{2 * smaller:.4f}*"]
    assert c == ["c", "a", "12", *compute_scipy_cells(differences[:, 1]), c[-2]]


def test_csv_writes_difference_as_number_and_interval_as_text(make_effect_run):
    row = parse_csv(render_csv(build_table(make_effect_run(), "effects-accuracy", "effects")))[0]
    assert float(row["Mean difference"]) > 0 and row["95% interval"].startswith("'+")


def test_planned_families_are_built_by_default_and_corrected_separately(make_effect_run):
    families = {"one": [["c", "b"]], "two": [["c", "b"], ["b", "a"], ["c", "a"]]}
    (single,) = get_cell_texts(
        build_table(make_effect_run(comparisons=families), "compare-one-accuracy").rows
    )
    multiple, *_ = get_cell_texts(
        build_table(make_effect_run(comparisons=families), "compare-two-accuracy").rows
    )
    assert single[3:7] == multiple[3:7] == compute_scipy_cells(SCORES[0, :, 2] - SCORES[0, :, 1])
    assert single[7] == f"{single[6]}*" and float(multiple[7].rstrip("*")) > float(multiple[6])


def test_model_selection_reports_omitted_planned_pairs(make_effect_run):
    selection = select_results(
        [make_effect_run(comparisons={"x": [["b", "a"], ["c", "a"]]})], ["a", "b"]
    )
    table = build_table(selection, "compare-x-accuracy")
    assert len(table.rows) == 1 and "Only 1 of the 2 planned pairs are shown." in table.notes


def test_negative_error_rate_difference_counts_as_a_win(make_run):
    def get_fields(label, model, *_):
        return {"metrics": {"accuracy": 0.5, "error_rate": {"a": 0.3, "b": 0.2}[model]}}

    run = make_run(DATASETS, fold=get_fields, metrics=["error_rate"])
    (row,) = get_cell_texts(build_table(run, "effects-error_rate", "effects").rows)
    assert (row[3], row[5]) == ("-10.00", "12 / 0 / 0")


@pytest.mark.parametrize(("n", "has_interval"), [(1, False), (5, True)])
def test_wilcoxon_test_is_omitted_below_six_datasets(make_effect_run, n, has_interval):
    table = build_table(make_effect_run(datasets=DATASETS[:n]), "effects-accuracy", "effects")
    row = get_cell_texts(table.rows)[0]
    assert row[-2:] == ["–", "–"] and (" to " in row[4]) == has_interval
    assert "at least 6 datasets" in table.hints[0]


@pytest.mark.parametrize(
    ("comparisons", "message"),
    [
        ({"x": ["lssvm", "smv"]}, "smv"),
        ({"x": ["svm", "svm"]}, "different models"),
        ({"../x": ["svm", "lssvm"]}, r"\.\./x"),
    ],
)
def test_invalid_comparisons_raise_user_error(comparisons, message):
    config = {"datasets": ["wine"], "models": ["lssvm", "svm"]}
    with pytest.raises(UserError, match=message):
        load_config(config | {"report": {"comparisons": comparisons}})


@pytest.mark.parametrize(("protocol", "first"), [("fixed-tuning", 2), ("best-of-grid", 0)])
def test_optimism_table_matches_scipy_and_sorts_by_grid_size(make_effect_run, protocol, first):
    datasets = [
        replace(make_dataset_info(label), n_own_test=20 * (i < 2))
        for i, label in enumerate(DATASETS)
    ]
    table = build_table(
        make_effect_run(("nested", protocol), datasets), f"optimism-{protocol}", "optimism"
    )
    biases = (SCORES[1] - SCORES[0])[first:]
    rows, (mean, trend) = get_cell_texts(table.rows), get_cell_texts(table.footer)
    assert [row[:2] for row in rows] == [["b", "4"], ["a", "64"], ["c", "1,024"]]
    unbiased, biased = 100 * SCORES[:, first:, 1].mean(axis=1)
    assert rows[0][2:8] == [f"{unbiased:.2f}", f"{biased:.2f}†", *compute_scipy_cells(biases[:, 1])]
    assert mean[4:8] == compute_scipy_cells(biases.mean(axis=1))
    slopes = np.array([stats.linregress([6, 2, 10], bias).slope for bias in biases])
    assert trend[4:8] == compute_scipy_cells(slopes)


def test_optimism_table_without_required_protocols_has_a_hint(make_effect_run):
    assert (
        "requires the nested protocol"
        in build_table(make_effect_run(), "optimism", "optimism").hints[0]
    )
