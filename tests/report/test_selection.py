from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lssvm_bench.errors import UserError
from lssvm_bench.experiment.record import ModelInfo
from lssvm_bench.names import resolve_names
from lssvm_bench.report.selection import select_results
from lssvm_bench.report.view import RunView
from tests.report.factories import make_noisy_run
from tests.report.helpers import build_table, get_cell_texts, make_dataset_info


def make_named_run(name, models="AB", datasets=("one", "two"), splits="s", **options):
    """Return a run whose arrays identify the run and the cell that they were read from."""
    edit = options.pop("edit", lambda record: {})
    run = make_noisy_run(
        models,
        [make_dataset_info(d) if isinstance(d, str) else d for d in datasets],
        edit=lambda record: {"split_digest": splits and f"{splits}{record.fold}"} | edit(record),
        **options,
    )
    rows = np.arange(20) + options.get("seed", 0)
    arrays = {"labels": np.arange(20) % 2, "test_rows": rows, "run": name}
    return replace(run, name=name, arrays=lambda r: arrays | {"cell": (r.dataset, r.model)})


def get_labels(infos):
    return [info.label for info in infos]


def get_tested_pairs(merged):
    """Return the (dataset, model) of each t-test against the first model."""
    return [row[:2] for row in get_cell_texts(build_table(merged, "t-tests-accuracy").rows)]


def test_selection_preserves_requested_order_and_values():
    full_run = make_named_run("x", ["A", "B, fixed", "C"], ["one", "two", "three"])
    selection = select_results([full_run], models=["C, B, fixed"], datasets=["three", "one"])
    rows = get_cell_texts(build_table(full_run, "accuracy").rows)
    assert get_cell_texts(build_table(selection, "accuracy").rows) == [
        [rows[i][j] for j in (0, 3, 2)] for i in (2, 0)
    ]
    with pytest.raises(UserError, match=r"--datasets: unknown name 'thre'. Did you mean three"):
        select_results([full_run], datasets=["one,thre"])


def test_equal_data_and_splits_are_merged_regardless_of_label():
    other = make_named_run("y", "C", [make_dataset_info("first", digest="one"), "two"])
    merged = select_results([make_named_run("x"), other])
    assert get_tested_pairs(merged) == [["one", "B"], ["one", "C"], ["two", "B"], ["two", "C"]]
    arrays = merged.arrays(next(r for r in merged.records if (r.dataset, r.model) == ("one", "C")))
    assert (arrays["run"], arrays["cell"]) == ("y", ("first", "C"))
    assert get_labels(merged.parts[1].models) == ["C"]
    assert [entry["label"] for entry in merged.parts[1].config["datasets"]] == ["one", "two"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {"splits": "t"}),
        ({}, {"folds": 3}),
        ({}, {"datasets": [make_dataset_info(d, digest=d + "!") for d in ("one", "two")]}),
        ({}, {"datasets": [make_dataset_info(d, label_noise=0.1) for d in ("one", "two")]}),
        ({"splits": ""}, {"seed": 1}),
        ({"splits": ""}, {"edit": lambda record: {"n_train": 50}}),
    ],
)
def test_different_data_or_splits_are_not_merged(first, second):
    merged = select_results([make_named_run("x", **first), make_named_run("y", "C", **second)])
    assert get_labels(merged.datasets) == ["one (x)", "two (x)", "one (y)", "two (y)"]
    assert get_tested_pairs(merged) == [["one (x)", "B"], ["two (x)", "B"]]
    assert get_cell_texts(build_table(merged, "ranks-accuracy").rows)[2] == ["C", "–", "–"]


def test_format_1_records_are_matched_by_test_rows():
    assert get_labels(
        select_results([make_named_run("x", splits=""), make_named_run("y", "C")]).datasets
    ) == ["one", "two"]


def test_runs_with_different_seeds_do_not_inflate_dataset_count():
    merged = select_results([make_named_run("x"), make_named_run("y", splits="t", seed=1)])
    assert (get_labels(merged.models), len(merged.datasets)) == (["A", "B"], 4)
    assert "Ranks over 2 datasets" in build_table(merged, "ranks-accuracy").notes[0]


def test_shared_cell_comes_from_run_with_more_successful_folds():
    def fail_first_fold(record):
        return {"status": "failed"} if record.fold == 0 else {}

    merged = select_results([make_named_run("x", edit=fail_first_fold), make_named_run("y")])
    assert (merged.name, len(merged.records)) == ("y", 2 * 2 * 5)


@pytest.mark.parametrize(
    "change", [{"scale": "none"}, {"edit": lambda record: {"metrics": {"accuracy": 0.7}}}]
)
def test_same_label_with_different_models_gives_two_columns(change):
    models = [ModelInfo("lssvm", "lssvm", title="LS-SVM")]
    runs = [make_named_run("x", models), make_named_run("y", models, **change)]
    merged = select_results(runs, models=["lssvm"])
    assert RunView(merged).get_model_titles(merged.models) == ["LS-SVM (x)", "LS-SVM (y)"]
    assert get_labels(select_results(runs, models=["lssvm (y)"]).models) == ["lssvm (y)"]
    has_note = "differ in feature scaling" in " ".join(build_table(merged, "accuracy").notes)
    assert has_note == ("scale" in change)


@given(
    runs_by_model=st.lists(st.sets(st.sampled_from("xyz"), min_size=1), min_size=4, max_size=4),
    models=st.lists(st.sampled_from("ABCD"), min_size=1, unique=True),
)
def test_merging_parts_of_a_run_gives_its_records_exactly_once(runs_by_model, models):
    full_run = make_named_run("full", "ABCD", folds=2)
    models_by_run = {}
    for model, run_names in zip("ABCD", runs_by_model, strict=True):
        for name in sorted(run_names):
            models_by_run.setdefault(name, []).append(model)
    parts = [
        replace(select_results([full_run], labels), name=name)
        for name, labels in models_by_run.items()
    ]
    merged = select_results(parts, models)

    def get_scores(records):
        return sorted((r.dataset, r.model, r.fold, r.metrics["accuracy"]) for r in records)

    assert (get_labels(merged.models), get_labels(merged.datasets)) == (models, ["one", "two"])
    assert get_scores(merged.records) == get_scores(
        r for r in full_run.records if r.model in models
    )


@given(labels=st.lists(st.sampled_from(["a", "b, fixed", "c, d, e", "f g"]), min_size=1))
def test_comma_separated_labels_resolve_like_repeated_options(labels):
    aliases = ["a", "b", "b, fixed", "c, d, e", "f g"]
    expected = sorted(set(labels), key=labels.index)
    assert resolve_names("--models", labels, aliases) == expected
    assert resolve_names("--models", [", ".join(labels)], aliases) == expected
