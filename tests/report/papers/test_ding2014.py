from lssvm_bench.experiment.record import ModelInfo
from tests.report.helpers import build_table, get_cell_texts


def test_axes_table_has_a_row_for_each_series(make_run):
    models = [ModelInfo(m, "lsptsvm", {"n_axes": int(m[1])}, m[0]) for m in ["A2", "A1", "B2"]]
    run = make_run(
        models=models,
        folds=1,
        fold=lambda dataset, model, protocol, fold: {"metrics": {"accuracy": int(model[1]) / 4}},
    )
    expected = [["d", "A", "25.00↓", "50.00↓"], ["d", "B", "–", "50.00↓"]]
    assert get_cell_texts(build_table(run, "axes", "axes").rows) == expected
