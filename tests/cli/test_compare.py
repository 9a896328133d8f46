"""`compare` on files where naive defaults would report a misleading score."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from lssvm_bench.cli import main
from lssvm_bench.experiment.config.loading import load_config
from lssvm_bench.experiment.evaluation.evaluate import evaluate_task
from lssvm_bench.experiment.evaluation.tuning import get_class_info
from lssvm_bench.experiment.planning.plan import make_plan
from lssvm_bench.metrics import METRICS, compute_metrics

CASES = Path(__file__).parents[1] / "cases"
FAST_OPTIONS = ("--models", "lssvm", "--folds", "4", "--inner-folds", "3")


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(
        main, ["compare", *map(str, arguments)], catch_exceptions=False
    )


def evaluate_config(config):
    """Return a config's records, and each metric's mean over the folds where it is defined."""
    plan = make_plan(config)
    (data,), (info,) = plan.datasets.values(), plan.dataset_infos
    records = [record for task in plan.tasks for record in evaluate_task(task, data)]
    names = ("labels", "predictions", "decision_values")
    scores = [
        compute_metrics(METRICS, *map(r.arrays.get, names), get_class_info(data)) for r in records
    ]
    means = pd.DataFrame(scores).mean()
    return SimpleNamespace(plan=plan, data=data, info=info, records=records, means=means)


@pytest.fixture
def compare(cli, monkeypatch):
    """Invoke the command on a case file, and evaluate its tasks in this process."""
    configs = []
    monkeypatch.setattr(
        "lssvm_bench.cli.compare.run_config", lambda config, **_: configs.append(config) or 0
    )

    def run_compare(name, *options):
        result = cli(CASES / name, *options)
        assert result.exit_code == 0, result.output
        return evaluate_config(configs[-1])

    return run_compare


def is_chance_level(accuracy, n_independent):
    return abs(accuracy - 0.5) < 3 * 0.5 / np.sqrt(n_independent)


def test_random_labels_of_patients_with_several_visits_score_at_chance_level(compare):
    grouped = compare("visits.csv", *FAST_OPTIONS)
    assert grouped.info.grouping == "by patient_id (60 groups)"
    assert is_chance_level(grouped.means["balanced_accuracy"], 60)
    # The inner folds keep patients together too, or the search would see perfect scores.
    assert max(r.arrays["candidate_scores"].mean(axis=1).max() for r in grouped.records) < 0.8
    assert compare("visits.csv", *FAST_OPTIONS, "--groups", "none").means["accuracy"] > 0.95


@pytest.mark.parametrize("protocol", ["holdout", "best-of-grid"])
def test_groups_are_kept_in_splits_and_search_subsample(protocol):
    result = evaluate_config(
        load_config(
            {
                "datasets": [{"path": CASES / "visits.csv"}],
                "models": [{"model": "lssvm", "search_rows": 100}],
                "evaluation": {"protocol": protocol, "folds": 3},
            }
        )
    )
    for record in result.records:
        for name in ("test_rows", "search_rows"):
            assert set(np.bincount(result.data.groups[record.arrays[name]])) == {0, 6}
    assert result.means["accuracy"] < 0.85


def test_duplicate_rows_with_random_labels_score_at_chance_level(compare):
    result = compare("three-copies.csv", *FAST_OPTIONS)
    assert [record.n_duplicate_test_rows for record in result.records] == [0] * 4
    assert is_chance_level(result.means["balanced_accuracy"], len(result.data.y) / 3)


def test_ambiguous_group_column_is_an_error_that_names_the_flags(cli, compare):
    result = cli(CASES / "group-name.csv")
    assert result.exit_code == 2
    assert all(flag in result.stderr for flag in ("--groups", "--drop", "--keep"))
    result = compare("group-name.csv", *FAST_OPTIONS, "--groups", "batch")
    assert is_chance_level(result.means["balanced_accuracy"], 30)


def test_imbalanced_data_is_tuned_for_balanced_accuracy_with_balanced_weights(cli, compare):
    options = ("--no-match-case", "--missing", "<0.5", *FAST_OPTIONS)
    assert "--missing '-999'" in cli(CASES / "admissions.csv", *options).stderr
    options += ("--missing", "-999")
    result = compare("admissions.csv", *options)
    assert result.plan.config.metrics == ["balanced_accuracy", "accuracy"]
    assert (result.info.positive_class, result.plan.model_infos[0].balanced) == ("died", True)
    assert result.means["balanced_accuracy"] > 0.55
    assert result.means["sensitivity"] > 0.3

    explicit = compare("admissions.csv", *options, "--metric", "accuracy", "--metric", "f1")
    assert explicit.plan.config.metrics == ["accuracy", "f1", "balanced_accuracy"]
    assert not explicit.plan.model_infos[0].balanced


def test_positive_class_has_code_1_in_stored_arrays(compare):
    result = compare("seven-positives.csv", *FAST_OPTIONS, "--positive", "n")
    assert sum(record.arrays["labels"].sum() for record in result.records) == 50


def test_chance_duplicates_are_not_grouped():
    result = evaluate_config(
        load_config({"datasets": "haberman", "models": [{"model": "lssvm", "grid": {}}]})
    )
    assert result.info.grouping is None
    assert any(record.n_duplicate_test_rows for record in result.records)


def test_inner_auc_breaks_accuracy_ties_even_if_not_listed():
    config = {
        "datasets": [{"path": CASES / "one-in-fifty.csv"}],
        "models": ["lssvm"],
        "evaluation": {"folds": 3, "inner_folds": 3},
    }
    assert evaluate_config(load_config(config)).means["roc_auc"] > 0.75


def test_uninformative_high_cardinality_column_keeps_accuracy_high(compare):
    assert compare("towns.csv", *FAST_OPTIONS).means["accuracy"] > 0.93


@pytest.mark.parametrize("name", ["class-of-two.csv", "seven-positives.csv"])
def test_rare_class_runs_with_default_folds_and_tests_every_row(compare, name):
    result = compare(name, "--models", "lssvm,psvm")
    assert sum(record.n_test for record in result.records) == 2 * len(result.data.y)
    assert {record.n_failed_candidates for record in result.records} == {0}
    assert "of 10 test sets" in result.info.rare_notes[0]


def test_dry_run_of_partition_directory_writes_nothing(cli):
    header = "@relation r\n@attribute x real\n@attribute c {a,b}\n@inputs x\n@outputs c\n@data\n"
    rows = [f"{n * 7 % 24 / 10},{'ab'[n // 2 % 2]}\n" for n in range(24)]
    Path("toy").mkdir()
    for fold in range(2):
        Path(f"toy/toy-2-{fold + 1}tra.dat").write_text(header + "".join(rows[fold::2]))
        Path(f"toy/toy-2-{fold + 1}tst.dat").write_text(header + "".join(rows[1 - fold :: 2]))
    result = cli("toy/", "--dry-run")
    assert "nested: 1 × 2 folds" in result.stdout
    assert "will take about" in result.stderr
    assert not Path("results").exists()


def test_files_with_same_name_get_separate_output_directories(cli):
    for year, case in [("2025", "class-of-two.csv"), ("2026", "seven-positives.csv")]:
        Path(year).mkdir()
        shutil.copy(CASES / case, f"{year}/data.csv")
    options = ("--models", "lssvm", "--folds", "2", "--jobs", "1")
    first = cli("2025/data.csv", *options)
    assert first.exit_code == 0
    assert "Balanced accuracy" in first.stdout
    assert "into results/data-2." in cli("2026/data.csv", *options, "--dry-run").stderr
    assert (
        "0 of 2 tasks to run, into results/data."
        in cli("./2025/data.csv", *options, "--dry-run").stderr
    )
