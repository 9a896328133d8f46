import numpy as np
import pytest
from scipy import stats

from lssvm_bench.report.statistics.tables import build_statistics_tables
from lssvm_bench.report.table import OPTIMISTIC
from lssvm_bench.report.view import RunView
from tests.report.factories import make_noisy_run
from tests.report.helpers import make_dataset_info

DATASETS = list("abcdefg")
FAILED = {"status": "failed", "metrics": {}}


def build_tables_by_name(run):
    return {table.name: table for table in build_statistics_tables(RunView(run))}


def get_row_texts(table):
    return [[cell.text for cell in row] for row in table.rows]


def get_fold_scores(run, label, model):
    records = (r for r in run.records if (r.dataset, r.model) == (label, model))
    return np.array([record.metrics["accuracy"] for record in records])


def test_rank_and_friedman_tables_match_scipy():
    run = make_noisy_run("ABC", DATASETS, folds=2, report={"control": "B"})
    means = np.array([[get_fold_scores(run, d, m).mean() for m in "ABC"] for d in DATASETS])
    tables = build_tables_by_name(run)

    a, b, c = get_row_texts(tables["ranks-accuracy"])
    ranks = stats.rankdata(-means, axis=1).mean(axis=0)
    assert [a[1], b[1], c[1]] == [f"{rank:.2f}" for rank in ranks]
    wins = np.sum(means[:, 0] > means[:, 1])
    assert [a[2], b[2]] == [f"{wins} / 0 / {7 - wins}", "control"]
    p = [stats.wilcoxon(means[:, j], means[:, 1]).pvalue for j in (0, 2)]
    assert [a[4], c[4]] == [f"{value:.4f}" for value in p]
    assert min(a[5], c[5]) == f"{2 * min(p):.4f}"

    (row,) = get_row_texts(tables["friedman"])
    expected = stats.friedmanchisquare(*means.T)
    assert row[2:6] == ["7", "3", f"{expected.statistic:.2f}", f"{expected.pvalue:.4f}"]


def test_t_test_pairs_folds_regardless_of_record_order():
    run = make_noisy_run()
    uncorrected = stats.ttest_rel(
        get_fold_scores(run, "one", "B"), get_fold_scores(run, "one", "A")
    )
    run.records[:5] = run.records[4::-1]
    (row,) = get_row_texts(build_tables_by_name(run)["t-tests-accuracy"])
    t = uncorrected.statistic * np.sqrt((1 / 5) / (1 / 5 + 20 / 80))
    assert row[3:5] == [f"{t:.2f}", f"{2 * stats.t.sf(abs(t), 4):.4f}"]


def test_an_error_rate_gives_the_same_ranks_as_accuracy():
    tables = build_tables_by_name(
        make_noisy_run("ABC", DATASETS, metrics=("accuracy", "error_rate"))
    )
    assert get_row_texts(tables["ranks-error_rate"]) == get_row_texts(tables["ranks-accuracy"])
    assert tables["ranks-error_rate"].rows[0][1].bold


def test_one_failed_fold_excludes_one_dataset():
    def get_fields(record):
        return FAILED if (record.dataset, record.model, record.fold) == ("c", "B", 0) else {}

    tables = build_tables_by_name(make_noisy_run("ABC", DATASETS, edit=get_fields))
    ranks = tables["ranks-accuracy"]
    assert "Ranks over 6 datasets" in ranks.notes[0]
    assert ranks.notes[1].endswith("comparable results: c.")
    assert [sum(map(int, row[2].split("/"))) for row in get_row_texts(ranks)[1:]] == [6, 7]
    assert ["c", "B"] not in [row[:2] for row in get_row_texts(tables["t-tests-accuracy"])]


def test_mostly_failing_model_is_excluded_instead_of_datasets():
    run = make_noisy_run(
        "ABC", DATASETS, edit=lambda r: FAILED if r.model == "B" and r.dataset > "b" else {}
    )
    ranks = build_tables_by_name(run)["ranks-accuracy"]
    assert "Ranks over 7 datasets" in ranks.notes[0]
    assert get_row_texts(ranks)[1][1] == "–"


@pytest.mark.parametrize(
    ("models", "datasets", "options", "name", "phrase"),
    [
        ("A", DATASETS, {}, "statistics", "at least 2 models"),
        ("AB", DATASETS, {}, "friedman", "at least 3 models"),
        ("ABC", "abc", {}, "friedman", "4 or more independent"),
        ("ABC", DATASETS, {"edit": lambda r: {"metrics": {"accuracy": 1.0}}}, "friedman", "tie"),
        ("ABC", DATASETS, {"edit": lambda r: FAILED}, "friedman", "complete"),
        ("AB", "a", {"folds": 1, "protocols": ["holdout"]}, "t-tests-accuracy", "2 or more"),
    ],
)
def test_insufficient_results_give_a_hint_instead_of_rows(models, datasets, options, name, phrase):
    table = build_tables_by_name(make_noisy_run(models, datasets, **options))[name]
    assert not table.rows
    assert phrase in " ".join(table.hints)


def test_five_datasets_have_ranks_but_no_wilcoxon_test():
    table = build_tables_by_name(make_noisy_run("AB", "abcde"))["ranks-accuracy"]
    assert [column.title for column in table.columns][1:] == [
        "Average rank",
        "Wins / ties / losses against A",
    ]
    assert "at least 6 datasets" in table.hints[-1]


def test_t_test_is_omitted_on_a_predefined_test_set():
    run = make_noisy_run(
        datasets=[make_dataset_info("a", n_own_test=20), "b"], protocols=["holdout"]
    )
    assert [row[0] for row in get_row_texts(build_tables_by_name(run)["t-tests-accuracy"])] == ["b"]


def test_control_missing_from_report_is_named_in_a_hint():
    hints = build_tables_by_name(make_noisy_run(report={"control": "Z"}))["t-tests-accuracy"].hints
    assert "first model, A; Z is not in this report" in hints[0]


def test_optimistic_protocols_are_marked_and_never_pooled():
    tables = build_tables_by_name(
        make_noisy_run("ABC", DATASETS, protocols=("nested", "best-of-grid"))
    )
    assert not tables["ranks-accuracy-nested"].rows[0][1].marks
    assert OPTIMISTIC in tables["ranks-accuracy-best-of-grid"].rows[0][1].marks
    assert [(row[1].marks, row[2].text) for row in tables["friedman"].rows] == [
        ((), "7"),
        ((OPTIMISTIC,), "7"),
    ]
    for row in tables["t-tests-accuracy"].rows:
        assert (OPTIMISTIC in row[3].marks) == (row[1].text == "best-of-grid")


def test_pairwise_table_counts_wins_of_the_row_model():
    run = make_noisy_run("ABC", DATASETS, folds=2)
    means = np.array([[get_fold_scores(run, d, m).mean() for d in DATASETS] for m in "ABC"])
    rows = get_row_texts(build_tables_by_name(run)["pairwise-accuracy"])
    for i, j in [(0, 2), (2, 0), (1, 2)]:
        wins = np.sum(means[i] > means[j])
        assert rows[i][j + 1] == f"{wins} / 0 / {7 - wins}"


def test_t_test_uses_actual_sizes_of_non_partition_splits():
    run = make_noisy_run(folds=4, edit=lambda record: {"n_train": 60, "n_test": 40})
    uncorrected = stats.ttest_rel(
        get_fold_scores(run, "one", "B"), get_fold_scores(run, "one", "A")
    )
    (row,) = get_row_texts(build_tables_by_name(run)["t-tests-accuracy"])
    assert row[3] == f"{uncorrected.statistic * np.sqrt((1 / 4) / (1 / 4 + 40 / 60)):.2f}"
