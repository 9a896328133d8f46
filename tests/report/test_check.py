from fractions import Fraction

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from lssvm_bench.cli import main
from lssvm_bench.report.check import compare_runs
from lssvm_bench.report.result_files import build_folds_file


@pytest.fixture
def run_check(tmp_path):
    def run_check(run, reference):
        for name, content in [("run", run), ("reference", reference)]:
            (tmp_path / name).mkdir(exist_ok=True)
            if content is not None:
                text = content if isinstance(content, str) else build_folds_file(content).to_csv()
                (tmp_path / name / "folds.csv").write_text(text)
        arguments = ["check", str(tmp_path / "run"), "--against", str(tmp_path / "reference")]
        return CliRunner().invoke(main, arguments)

    return run_check


def test_times_and_cell_order_are_ignored(run_check, make_run):
    result = run_check(make_run(models="ba", fold=lambda *_: {"fit_seconds": 99.0}), make_run())
    assert (result.exit_code, result.stdout[:13]) == (0, "2 cells agree")


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("n_test", "n_changed", "exit_code"), [(50, 2, 0), (50, 3, 1), (1000, 9, 0), (1000, 10, 1)]
)
def test_tolerance_is_larger_of_two_predictions_and_0_3_points(
    run_check, make_run, sign, n_test, n_changed, exit_code
):
    def make_changed_run(n_changed):
        def get_fields(d, m, p, i):
            change = sign * n_changed / n_test if (m, i) == ("b", 0) else 0
            return {"n_test": n_test, "metrics": {"accuracy": 0.8 + change}}

        return make_run(fold=get_fields)

    result = run_check(make_changed_run(n_changed), make_changed_run(0))
    assert result.exit_code == exit_code
    assert ("changed by" in result.stdout) == bool(exit_code)


@pytest.mark.parametrize(
    ("change", "folds", "problem"),
    [
        (None, range(3), "missing"),
        (None, [2], "1 of 3 folds missing"),
        ({"status": "failed"}, [1], "failed"),
        ({"status": "timeout"}, [1], "timeout"),
        ({"status": "skipped"}, range(3), "newly skipped"),
        ({"n_test": 19}, [0], "different folds"),
    ],
)
def test_failing_cell_is_reported_with_its_cause(run_check, make_run, change, folds, problem):
    run = make_run(fold=lambda d, m, p, i: change if m == "b" and i in folds else {})
    result = run_check(run, make_run())
    assert result.exit_code == 1
    assert problem in result.stdout
    assert "1 of 2 cells fail" in result.stderr


@pytest.mark.parametrize(("status", "exit_code"), [("skipped", 0), ("failed", 1)])
def test_same_status_in_reference_passes_for_skipped_but_not_failed(
    run_check, make_run, status, exit_code
):
    run = make_run(fold=lambda d, m, p, i: {"status": status} if m == "b" else {})
    assert run_check(run, run).exit_code == exit_code


def test_cell_missing_from_reference_is_counted_as_unchecked(run_check, make_run):
    result = run_check(make_run(models="abc"), make_run())
    assert (result.exit_code, result.stdout[:13]) == (0, "2 cells agree")
    assert "Not checked" in result.stderr


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda text: None, "Cannot read"),
        (lambda text: "", "missing columns: dataset"),
        (lambda text: text.splitlines()[0], "no complete cell"),
        (lambda text: text.replace("0.9", "nan"), "line 2: accuracy"),
        (lambda text: text + text.splitlines()[1], "duplicate row for repeat 0, fold 0"),
        (lambda text: text + "d,c,nested,0,0", "status must be one of"),
    ],
)
def test_invalid_reference_is_an_error(run_check, make_run, corrupt, message):
    result = run_check(make_run(), corrupt(build_folds_file(make_run()).to_csv()))
    assert result.exit_code == 2
    assert message in result.stderr


def test_stale_cell_fails(run_check, make_run):
    result = run_check(make_run(out_of_date=frozenset([("d", "b", "nested")])), make_run())
    assert (result.exit_code, "out of date" in result.stdout) == (1, True)


@st.composite
def generate_fold_counts(draw):
    """Draw (n_test, correct in the reference, correct in the run) for each fold of a cell."""
    folds = []
    for n_test in draw(st.lists(st.integers(1, 2000), min_size=1, max_size=5)):
        n_correct = draw(st.integers(0, n_test))
        nearby = st.integers(max(0, n_correct - 12), min(n_test, n_correct + 12))
        folds.append((n_test, n_correct, draw(nearby)))
    return folds


@given(cells=st.lists(generate_fold_counts(), min_size=1, max_size=4))
def test_check_reports_exactly_the_cells_beyond_tolerance(tmp_path_factory, cells):
    reference, run = tmp_path_factory.mktemp("reference"), tmp_path_factory.mktemp("run")
    for directory, column in ((reference, 1), (run, 2)):
        lines = ["dataset,model,protocol,repeat,fold,status,accuracy,n_test"] + [
            f"d,{model},nested,0,{fold},ok,{counts[column] / counts[0]},{counts[0]}"
            for model, folds in enumerate(cells)
            for fold, counts in enumerate(folds)
        ]
        (directory / "folds.csv").write_text("\n".join(lines))

    expected = []
    for model, folds in enumerate(cells):
        change = sum(Fraction(after - before, n) for n, before, after in folds) / len(folds)
        two_predictions = max(Fraction(2, n * len(folds)) for n, _, _ in folds)
        if abs(change) > Fraction(3, 1000) and abs(change) > two_predictions:
            expected.append(str(model))
    assert [row[1].text for row in compare_runs(run, reference).failures.rows] == expected
    self_check = compare_runs(run, run)
    assert (self_check.passed, self_check.n_cells, self_check.n_new) == (True, len(cells), 0)


def test_reference_without_the_formula_escape_matches(run_check):
    header = "dataset,model,protocol,repeat,fold,status,accuracy,n_test\n"
    run, reference = (f"{header}{label},a,nested,0,0,ok,0.9,50\n" for label in ("'-1", "-1"))
    assert run_check(run, reference).stdout.startswith("1 cells agree")
