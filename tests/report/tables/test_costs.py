import pytest

from lssvm_bench.experiment.record import ModelInfo
from lssvm_bench.report.cells import format_quantity
from lssvm_bench.report.result_files import build_summary_file
from tests.report.helpers import build_table, get_bold_texts, get_cell_texts, parse_csv


def test_subsamples_and_center_subsets_are_marked_with_sizes(make_run):
    changes = {
        "a": {"n_searched": 2000, "n_centers": 1000, "n_support": 1000},
        "b": {"n_searched": 9000, "n_support": 4050, "converged": False},
        "c": {"n_support": 9000},
    }
    run = make_run(
        models="abc", fold=lambda dataset, model, protocol, fold: changes[model] | {"n_train": 9000}
    )
    times = build_table(run, "training-time")
    assert get_cell_texts(times.rows) == [["d", "9,000", "0.500‡§", "0.500¶", "0.500"]]
    assert [cell.detail for cell in times.rows[0][2:]] == ["1,000 centers", "4,050 retained", ""]
    assert any("2,000 of 9,000 on d" in note for note in times.notes)
    assert [cell.symbols for cell in build_table(run, "accuracy").rows[0][1:]] == ["‡§", "¶", ""]
    assert get_cell_texts(build_table(run, "rows-kept").rows) == [["d", "9,000", "88.9", "55.0"]]
    assert float(parse_csv(build_summary_file(run).to_csv())[1]["reduction"]) == pytest.approx(0.55)


def test_times_from_different_machines_add_a_note(make_run):
    def get_notes(cpus):
        run = make_run(
            fold=lambda dataset, model, protocol, fold: {
                "machine": {"cpu": cpus[fold], "threads": 1}
            }
        )
        return " ".join(build_table(run, "training-time").notes)

    assert "not comparable" not in get_notes("XXX")
    assert "not comparable" in get_notes("XXY")


@pytest.mark.parametrize(
    ("seconds", "text"), [(0, "0"), (1.234e-5, "0.0000123"), (0.09999, "0.100"), (1234.5, "1,234")]
)
def test_times_have_three_significant_digits(seconds, text):
    assert format_quantity("fit_seconds", seconds) == text


@pytest.mark.parametrize(
    ("change", "expected_bold", "symbols"),
    [
        ({"fit_seconds": 0.002}, ["0.00200"], ""),
        ({"fit_seconds": 0.0002}, [], ""),
        ({"fit_seconds": 0.6, "crowded": True}, [], "≈"),
        ({"fit_seconds": 0.1, "machine": {"cpu": "Another"}}, [], ""),
    ],
)
def test_row_with_unreliable_time_has_no_bold_cell(make_run, change, expected_bold, symbols):
    run = make_run(
        models="abc", fold=lambda dataset, model, protocol, fold: change if model == "a" else {}
    )
    (row,) = build_table(run, "training-time").rows
    assert (get_bold_texts(row), row[2].symbols) == (expected_bold, symbols)


def test_solvers_and_fast_path_fallbacks_are_reported(make_run):
    def get_fields(dataset, model, protocol, fold):
        return (
            {"route": "iterative", "path_notes": ["It needs 9 GB."]}
            if dataset == "e"
            else {"route": "direct"}
        )

    run = make_run("de", "a", fold=get_fields)
    costs = build_table(run, "costs")
    assert [row[-1] for row in get_cell_texts(costs.rows)] == ["direct", "iterative"]
    assert "fast path for a on e" in costs.notes[-1]
    assert costs.hints == ("a on e: It needs 9 GB.",)
    assert "a (direct, iterative)" in build_table(run, "training-time").notes[-1]


def test_total_costs_sum_over_datasets_shared_by_all_models(make_run):
    def get_fields(dataset, model, protocol, fold):
        if (dataset, model) == ("z", "a"):
            return {"status": "failed"}
        seconds = {"x": 1, "y": 2, "z": 50}[dataset] * {"a": 1, "b": 4}[model] * (fold + 1)
        searched = {"search_seconds": 10.0 * seconds, "n_candidates": 9} if model == "b" else {}
        return {"fit_seconds": seconds, "n_support": 20, **searched}

    run = make_run(datasets="xyz", fold=get_fields, config={"report": {"control": "b"}})
    table = build_table(run, "total-costs", "total-costs")
    assert any(note.endswith("comparable results: z.") for note in table.notes)
    assert get_cell_texts(table.rows) == [
        ["a", "–", "25.0", "–", "–", "6.00", "0.25", "0.0200", "1.00"],
        ["b", "9", "25.0", "240", "1.00", "24.0", "1.00", "0.0200", "1.00"],
    ]


def test_sparsity_table_sorts_each_series_by_retained_fraction(make_run):
    models = [ModelInfo(label, "reduced-lssvm", series="S") for label in ("40", "8")]
    run = make_run(
        models=models,
        folds=1,
        fold=lambda dataset, model, protocol, fold: {"n_support": int(model)},
    )
    assert get_cell_texts(build_table(run, "sparsity", "sparsity").rows) == [
        ["d", "S", "10.0", "8", "90.00", "0.500", "0.0100"],
        ["d", "S", "50.0", "40", "90.00", "0.500", "0.0100"],
    ]


def test_scaling_table_estimates_the_exponent(make_run):
    def get_fields(dataset, model, protocol, fold):
        if (dataset, model) == ("10000", "3"):
            return {"status": "skipped"}
        return {"n_train": int(dataset), "fit_seconds": 1e-3 * int(dataset) ** int(model)}

    run = make_run(["100", "1000", "10000"], ["1", "3"], fold=get_fields)
    assert get_cell_texts(build_table(run, "scaling-kernel", "scaling").footer)[0][-2:] == [
        "1.00",
        "3.00",
    ]


def test_scaling_exponent_ignores_times_below_one_millisecond(make_run):
    def get_fields(dataset, model, protocol, fold):
        return {"n_train": int(dataset), "fit_seconds": 2e-6 * int(dataset)}

    run = make_run(["100", "1000"], "a", fold=get_fields)
    assert get_cell_texts(build_table(run, "scaling-kernel", "scaling").footer)[0][-1] == "–"
