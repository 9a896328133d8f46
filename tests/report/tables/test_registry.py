import pytest

from lssvm_bench.errors import UserError
from lssvm_bench.experiment.config.loading import parse_config
from lssvm_bench.report.table import Number, Table
from lssvm_bench.report.tables.registry import (
    TABLES,
    TableKind,
    build_headline_tables,
    build_tables,
)
from lssvm_bench.report.write import render_text_files
from tests.report.helpers import make_dataset_info


@pytest.mark.parametrize(
    "get_fields", [lambda *_: {}, lambda *_: None, lambda *_: {"status": "failed"}]
)
def test_every_registered_table_builds_and_includes_the_config_note(make_run, get_fields):
    config = {"report": {"tables": list(TABLES), "note": "A note."}}
    tables = build_tables(make_run(fold=get_fields, config=config))
    assert len({table.name for table in tables}) == len(tables) > 8
    assert all(table.notes[-1] == "A note." for table in tables)


def test_registered_table_is_accepted_in_config_and_written(make_run, monkeypatch, tmp_path):
    text = "{name: x, datasets: [wdbc], models: [lssvm], report: {tables: [cell-count]}}"
    config = parse_config(text, file=None, base_dir=tmp_path)
    with pytest.raises(UserError, match="cell-count"):
        config.check_report_names(tables=TABLES, figures=[])

    def build_count_tables(view):
        return [
            Table(
                "my-count",
                "Cells",
                ["What", "Count"],
                [["cells", Number.from_value(len(view.cells))]],
            )
        ]

    monkeypatch.setitem(TABLES, "cell-count", TableKind(build_count_tables))
    config.check_report_names(tables=TABLES, figures=[])
    assert "my-count" not in [table.name for table in build_tables(make_run())]
    run = make_run(config=config.to_json_dict())
    files = render_text_files(run, build_tables(run))
    assert "cells,2" in files["tables/my-count.csv"]
    assert all("my-count" in files[name] for name in ("tables.md", "tables.tex"))
    assert "Cells" in files["tables/my-count.tex"]
    assert [table.name for table in build_headline_tables(run)] == ["my-count"]


def test_hints_are_omitted_from_latex_files(make_run):
    def get_fields(dataset, model, protocol, fold):
        return {"status": "skipped", "error": "Try --jobs 1."} if model == "c" else {}

    datasets = [make_dataset_info("d", notes=["Name it under keep."]), make_dataset_info("e")]
    run = make_run(datasets, "abc", fold=get_fields, config={"report": {"tables": list(TABLES)}})
    files = render_text_files(run, build_tables(run))
    latex = " ".join(text for name, text in files.items() if name.endswith(".tex"))
    for hint in ("report.control", "folds.csv", "jobs 1", "under keep", "requires at least"):
        assert hint in files["tables.md"]
        assert hint not in latex


def test_notes_stay_short_with_79_datasets(make_run):
    datasets = [
        make_dataset_info(
            f"set-{i}",
            grouping=f"by copies ({i} groups)",
            n_given_splits=4,
            positive_class="xy"[i % 2],
            rare_notes=[f"Class y has {i} rows."],
        )
        for i in range(79)
    ]

    def get_fields(dataset, model, protocol, fold):
        scores = {"accuracy": 0.9, "balanced_accuracy": 0.8, "sensitivity": 0.7}
        return None if model == "c" else {"metrics": scores, "n_searched": 50}

    run = make_run(datasets, "abc", fold=get_fields, metrics=["sensitivity"])
    tables = {table.name: table for table in build_tables(run)}
    assert len(tables["sensitivity"].rows) == len(tables["datasets"].rows) == 79
    assert sum(map(len, tables["sensitivity"].notes)) < 1500
    assert "set-78: Class y has 78 rows." in tables["datasets"].notes
    assert len(tables["problems"].rows) == 1
