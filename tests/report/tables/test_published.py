from lssvm_bench.experiment.record import ModelInfo
from tests.report.helpers import build_table, get_cell_texts, make_published_value


def test_published_values_match_by_model_and_parameters(make_run):
    models = [
        ModelInfo(kernel, "lstsvm", {"kernel": kernel, "c1": 1}) for kernel in ("linear", "rbf")
    ]
    published = [
        make_published_value(params="kernel=rbf c1=1.0", std="2.50"),
        make_published_value(model="linear", value="80", source="T"),
        make_published_value(params="n_axes=1"),
        make_published_value(dataset="other"),
    ]
    table = build_table(make_run(models=models, folds=1, published=published), "published-accuracy")
    assert get_cell_texts(table.rows) == [
        ["d", "linear", "80", "[1]", "90.00"],
        ["d", "rbf", "91.0 ± 2.50", "[2]", "90.00"],
    ]
    assert table.notes[:2] == ("[1] T. Protocol: P.", "[2] S. Protocol: P.")


def test_unmatched_published_values_add_a_hint(make_run):
    table = build_table(make_run(published=[make_published_value()]), "published")
    assert "No published value applies" in table.hints[0]
