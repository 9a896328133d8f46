from lssvm_bench.experiment.record import ModelInfo
from tests.report.helpers import build_table, get_cell_texts, make_dataset_info


def test_dataset_table_reports_imbalance_groups_and_predefined_splits(make_run):
    datasets = [
        make_dataset_info("d", classes={"x": 91, "y": 9}, grouping="by patient (20 groups)"),
        make_dataset_info("e", n_given_splits=4, n_folds=None, rare_notes=["Class y is rare."]),
    ]
    run = make_run(datasets, [ModelInfo("a", "lssvm", balanced=True)])
    assert [row[4:] for row in get_cell_texts(build_table(run, "datasets").rows)] == [
        ["91 / 9", "10.11", "91.00", "y", "by patient (20 groups)", "–"],
        ["60 / 40", "1.50", "60.00", "y", "–", "4 splits"],
    ]
    notes = " ".join(build_table(run, "accuracy").notes)
    for phrase in (
        "d by patient (20 groups)",
        "were used on e.",
        "e: Class y is rare.",
        "Balanced",
    ):
        assert phrase in notes
    assert "group" not in " ".join(build_table(make_run(), "accuracy").notes)


def test_predefined_split_notes_name_only_protocols_that_use_them(make_run):
    info = make_dataset_info("d", n_given_splits=4, grouping="by copies (90 groups)")
    notes = " ".join(
        build_table(make_run([info], protocols=["nested", "holdout"]), "accuracy").notes
    )
    assert "were used under nested on d." in notes
    assert "under holdout" not in notes
    assert "predefined splits may divide a group: d by copies" in notes
