import csv
import re
from dataclasses import replace

import pytest
from click.testing import CliRunner

from lssvm_bench.cli import main
from lssvm_bench.data.load import load_dataset
from lssvm_bench.data.sources import uci121
from lssvm_bench.data.spec import DatasetSpec
from lssvm_bench.errors import UserError
from lssvm_bench.experiment.config.loading import load_config


@pytest.fixture
def collection(tmp_path, monkeypatch):
    """A collection with one synthetic dataset, registered with its checksum."""
    directory = tmp_path / "Toy"
    directory.mkdir()
    rows = "".join(f"{i + 1}\t{i / 4}\t{i * i % 7}\t{i % 2}\n" for i in range(12))
    (directory / "Toy_R.dat").write_text("\tf1\tf2\tclase\n" + rows)
    (directory / "conxuntos_kfold.dat").write_text("0 1 2 3 4 5\n6 7 8\n")
    (directory / "conxuntos.dat").write_text("0 1 2 3\n4 5\n")
    toy = replace(
        uci121.load_members()["uci121/iris"],
        directory_name="Toy",
        sha256=uci121.compute_checksum(directory),
    )
    monkeypatch.setattr(uci121, "load_members", lambda: {"uci121/toy": toy})
    return tmp_path


def load_member(data_dir, name="uci121/Toy"):
    return load_dataset(DatasetSpec(name=name), data_dir=data_dir)


def get_labels(*entries):
    config = load_config({"datasets": list(entries), "models": ["lssvm"]})
    return [entry.display_label for entry in config.datasets]


def test_named_dataset_equals_its_directory_and_has_a_credit(collection):
    dataset = load_member(collection, "UCI121/toy")
    assert dataset.digest == load_dataset(DatasetSpec(path=collection / "Toy")).digest
    assert "Fernández-Delgado" in dataset.provenance["credit"]
    assert str(collection) not in str(dataset.provenance)


def test_describe_accepts_a_collection_name(collection):
    result = CliRunner().invoke(main, ["describe", "uci121/toy", "--data-dir", str(collection)])
    assert re.search(r"Splits +1 .*tuning split", result.stdout)
    assert "is not bundled" in CliRunner().invoke(main, ["describe", "uci121/toy"]).stderr


def test_checksum_ignores_line_endings_and_other_files(collection):
    digest = load_member(collection).digest
    for path in (collection / "Toy").iterdir():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    for name in ("Toy.arff", "._Toy_R.dat"):
        (collection / "Toy" / name).write_text("other")
    assert load_member(collection).digest == digest


@pytest.mark.parametrize("file", ["Toy_R.dat", "conxuntos_kfold.dat", "conxuntos.dat"])
def test_modified_or_missing_file_raises(collection, file):
    path = collection / "Toy" / file
    path.write_text(path.read_text().replace("5", "9", 1))
    with pytest.raises(UserError, match="does not match its checksum"):
        load_member(collection)
    path.unlink()
    with pytest.raises(UserError, match="does not match its checksum"):
        load_member(collection)


def test_missing_collection_error_has_download_instructions(tmp_path):
    with pytest.raises(UserError, match=r"is not bundled.*github\.com.*--data-dir DIR"):
        load_member(None, "uci121/iris")
    with pytest.raises(UserError, match=r"has no directory iris.*github\.com"):
        load_member(tmp_path, "uci121/iris")


def test_name_selects_one_or_several_datasets():
    all_labels, two_class = get_labels("uci121/*"), get_labels("uci121/two-class")
    assert (len(all_labels), len(two_class)) == (79, 40)
    assert set(all_labels) > set(two_class) and "iris" not in two_class
    assert get_labels("uci121/pittsburg-bridges-span") == ["pittsburg-bridges-SPAN"]
    assert get_labels({"name": "uci121/iris", "label": "Iris"}) == ["Iris"]
    assert get_labels({"name": "uci121/*", "label": "FD"})[-1] == "FD zoo"
    with pytest.raises(UserError, match="Did you mean uci121/iris"):
        get_labels("uci121/irsi")
    with pytest.raises(UserError, match="selects several datasets"):
        load_member(None, "uci121/*")


def test_every_dataset_has_published_accuracies():
    with (uci121.METADATA_DIRECTORY / "published.csv").open(encoding="utf-8", newline="") as file:
        header, *lines = csv.reader(file)
    assert {len(line) for line in (header, *lines)} == {1 + 179}
    assert sorted(line[0] for line in lines) == sorted(
        m.directory_name for m in uci121.load_members().values()
    )
