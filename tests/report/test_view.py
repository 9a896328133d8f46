import pytest

from lssvm_bench.experiment.record import ModelInfo
from lssvm_bench.report.result_files import build_summary_file
from lssvm_bench.report.view import RunView
from tests.report.helpers import build_table, make_dataset_info, parse_csv


@pytest.mark.parametrize(
    ("metric", "changes", "heading"),
    [
        ("f1", [{}], "Macro F1 (%)"),
        ("f1", [{"positive_named": True}], "F1 for class y (%)"),
        ("pr_auc", [{}, {}], "PR-AUC for class y"),
        ("sensitivity", [{"positive_class": None}], "Macro sensitivity (%)"),
        ("precision", [{}, {"positive_class": "x"}], "Precision for the positive class (%)"),
        ("roc_auc", [{}], "ROC AUC"),
    ],
)
def test_heading_names_the_scored_class(make_run, metric, changes, heading):
    view = RunView(
        make_run([make_dataset_info(str(i), **fields) for i, fields in enumerate(changes)])
    )
    assert view.get_heading(metric) == heading
    expected_notes = ["The positive class is y on 0 and x on 1."] if "positive" in heading else []
    assert view.get_positive_class_notes(metric) == expected_notes


def test_published_titles_are_used_unless_they_collide(make_run):
    titles = {"lssvm": "LS-SVM", "twsvm": "TWSVM", "TWSVM": None, "a": "Same", "b": "Same"}
    run = make_run(models=[ModelInfo(label, label, title=title) for label, title in titles.items()])
    columns = build_table(run, "accuracy").columns[1:]
    assert [column.title for column in columns] == ["LS-SVM", "twsvm", "TWSVM", "a", "b"]
    assert [row["model"] for row in parse_csv(build_summary_file(run).to_csv())] == list(titles)
