import json

import pytest
from click.testing import CliRunner

from lssvm_bench.cli import main


def run_describe(*arguments):
    return CliRunner().invoke(main, ["describe", *map(str, arguments)])


@pytest.fixture
def csv_path(tmp_path):
    path = tmp_path / "mine.csv"
    path.write_text("id;ill;[b]x\x1b[2J;sex\n1;0;1,5;m\n2;1;;f\n3;0;2,5;f\n4;1;4;m\n")
    return path


def test_json_output_has_the_counts(csv_path):
    summary = json.loads(run_describe(csv_path, "--target", "ill", "--json").stdout)
    assert (summary["rows"], summary["features"], summary["missing"]) == (4, 2, 1)
    assert summary["classes"] == {"0": 2, "1": 2}


def test_text_output_shows_the_format_and_escapes_names(csv_path):
    text = run_describe(csv_path, "--target", "1", "--drop", "-1").stdout
    assert "separated by semicolons" in text and "Dropped column 'id'" in text
    assert r"[b]x\x1b[2J" in text and "1.5 to 4" in text and "sex" not in text


@pytest.mark.parametrize(("name", "rows"), [("kk", 3196), ("moons", 200)])
def test_catalog_and_generator_names_are_accepted(name, rows):
    assert json.loads(run_describe(name, "--json").stdout)["rows"] == rows


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv"], "Cannot read absent.csv"),
        (["wdbcc"], "Did you mean wdbc"),
        (["wdbc", "--header"], "header requires path"),
        (["a.csv", "--separator", "ab"], "separator"),
    ],
)
def test_invalid_arguments_exit_with_status_2(arguments, message):
    result = run_describe(*arguments)
    assert result.exit_code == 2 and message in result.stderr


def test_messages_name_flags_instead_of_config_keys(tmp_path):
    path = tmp_path / "a.csv"
    rows = [f"{i // 2},{-999 if i == 3 else 100 + i % 9},{'aAb'[i % 3]}" for i in range(40)]
    path.write_text("\n".join(["patient_id,sbp,class", *rows]))
    assert "Set --match-case if they are distinct, or --no-match-case" in run_describe(path).stderr
    assert "set --missing '-999'. If" in run_describe(path, "--match-case").stderr
    text = run_describe(path, "--match-case", "--missing", "-999").stdout
    assert "Groups    by patient_id (20 groups)" in text and "Set --groups none" in text
    assert (
        "Groups"
        not in run_describe(path, "--match-case", "--keep", "sbp", "--groups", "none").stdout
    )
