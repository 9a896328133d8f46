import pytest

from lssvm_bench.errors import UserError
from lssvm_bench.experiment.config.loading import load_config
from lssvm_bench.experiment.config.report_options import ReportOptions, load_published

HEADER = "dataset,model,value,source,protocol\n"


def load_content(directory, content):
    (directory / "paper.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return load_published(ReportOptions(published="paper.csv"), directory)


def test_spreadsheet_export_loads_like_a_plain_file(tmp_path):
    plain = load_content(tmp_path, HEADER + 'wdbc,lssvm,97.10,"A, B",10 folds\n')
    exported = "\ufeffDataset, Model, Value, Source, Protocol\r\n"
    exported += 'wdbc ,lssvm,97.10, "A, B",10 folds\r\n,,,,\r\n'
    assert load_content(tmp_path, exported) == plain
    assert (plain[0]["quantity"], plain[0]["value"]) == ("accuracy", "97.10")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "It needs dataset, value, source, protocol"),
        (HEADER.replace(",", ";"), "with commas between them"),
        (HEADER.replace("model", "method"), "the header is 'dataset,method"),
        (HEADER + "wdbc,lssvm,97%,S,P\n", r"paper.csv:2: value is '97%'"),
        (HEADER + "\nwdbc,lssvm,97,,P\n", "paper.csv:3: source is empty"),
        (HEADER + "wdbc,lssvm,97,1,S,P\n", "6 values under 5 columns"),
        (HEADER + "wdbc,,97,S,P\n", "without a model cannot give 'accuracy'"),
        (HEADER.encode("utf-16"), "Save it as CSV in UTF-8"),
    ],
)
def test_invalid_file_raises_user_error(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        load_content(tmp_path, content)


def test_missing_file_error_lists_bundled_names(tmp_path):
    with pytest.raises(UserError, match=r"not a file.*wang2018"):
        load_published(ReportOptions(published=["wang"]), tmp_path)


@pytest.mark.parametrize(
    "name", ["synthetic", "uci-linear", "uci-rbf", "axes", "ndc"], ids="ding2014-{}".format
)
def test_ding_configs_are_marked_as_a_reconstruction(name):
    assert "reconstruction" in load_config(f"ding2014-{name}").report.note


@pytest.mark.parametrize(
    "names", [["wang2018"], ["ding2014-uci-linear", "ding2014-uci-rbf"], ["ding2014-ndc"]]
)
def test_bundled_values_name_datasets_and_models_of_their_configs(names):
    for config in map(load_config, names):
        rows = load_published(config.report, config.base_dir)
        datasets = {name for d in config.datasets for name in (d.name, d.display_label)}
        assert rows
        assert {row["dataset"] for row in rows} <= datasets
        assert {row["model"] for row in rows} <= {"", *(m.model for m in config.models)}
