import shutil

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pydantic import ValidationError
from sklearn.datasets import load_breast_cancer

from lssvm_bench.data import load
from lssvm_bench.data.dataset import summarize_dataset
from lssvm_bench.data.sources.catalog import CATALOG
from lssvm_bench.data.spec import DatasetSpec
from lssvm_bench.errors import UserError

#: Class counts, categorical columns and missing cells, as UCI documents them.
PUBLISHED = {
    "wdbc": ({"B": 357, "M": 212}, 0, 0),
    "cmc": ({"no use": 629, "use": 844}, 7, 0),
    "cmc-3": ({"1": 629, "2": 333, "3": 511}, 7, 0),
    "kr-vs-kp": ({"nowin": 1527, "won": 1669}, 36, 0),
    "magic": ({"g": 12332, "h": 6688}, 0, 0),
    "breast-w": ({"2": 458, "4": 241}, 0, 16),
    "bupa": ({"1": 145, "2": 200}, 0, 0),
    "german": ({"1": 700, "2": 300}, 13, 0),
    "haberman": ({"1": 225, "2": 81}, 0, 0),
    "hepatitis": ({"1": 32, "2": 123}, 13, 167),
    "ionosphere": ({"b": 126, "g": 225}, 0, 0),
    "sonar": ({"M": 111, "R": 97}, 0, 0),
    "tic-tac-toe": ({"negative": 332, "positive": 626}, 9, 0),
    "votes": ({"democrat": 267, "republican": 168}, 16, 392),
    "australian": ({"0": 383, "1": 307}, 8, 0),
    "banknote": ({"0": 762, "1": 610}, 0, 0),
    "heart-statlog": ({"1": 150, "2": 120}, 7, 0),
    "spambase": ({"0": 2788, "1": 1813}, 0, 0),
    "wine": ({"1": 59, "2": 71, "3": 48}, 0, 0),
}


def load_named(name, data_dir=None, **options):
    return load.load_dataset(DatasetSpec(name=name, **options), data_dir=data_dir)


@pytest.mark.parametrize("name", [name for name, entry in CATALOG.items() if entry.bundled])
def test_bundled_datasets_have_their_published_counts(name):
    summary, entry = summarize_dataset(load_named(name)), CATALOG[name]
    assert (summary["rows"], summary["features"]) == (entry.rows, entry.features)
    assert (summary["classes"], summary["categorical_features"], summary["missing"]) == PUBLISHED[
        name
    ]
    assert entry.doi in summary["provenance"]["credit"]
    assert bool(summary["grouping"]) == (name in ("banknote", "bupa", "magic", "spambase"))


def test_australian_has_the_original_uci_values():
    assert load_named("australian").X[0, [1, 2, 6, 12, 13]].tolist() == [
        22.08,
        11.46,
        1.585,
        100,
        1213,
    ]


def test_wdbc_equals_scikit_learns_copy():
    assert_array_equal(load_named("BC").X, load_breast_cancer().data)


def test_modified_bundled_file_raises(tmp_path, monkeypatch):
    shutil.copy(load.DATASET_DIRECTORY / "SHA256SUMS", tmp_path)
    shutil.copy(load.DATASET_DIRECTORY / "sonar.csv.gz", tmp_path / "wine.csv.gz")
    monkeypatch.setattr(load, "DATASET_DIRECTORY", tmp_path)
    with pytest.raises(UserError, match=r"wine\.csv\.gz does not match its checksum"):
        load_named("wine")


def test_options_apply_to_catalog_datasets():
    dataset = load_named("wine", positive=[1, 3], drop="proline")
    assert dataset.classes == ("rest", "1 or 3") and dataset.positive == 1
    assert dataset.X.shape == (178, 12) and dataset.y.sum() == 59 + 48


def test_unknown_name_gets_a_suggestion():
    with pytest.raises(UserError, match="Did you mean sonar"):
        load_named("sonnar")


def test_unbundled_dataset_is_read_from_data_dir(tmp_path):
    rows = np.random.default_rng(0).integers(1, 4, (30, 9))
    np.savetxt(tmp_path / "pima.dat", rows, fmt="%d")
    dataset = load_named("pima", tmp_path)
    assert_array_equal(dataset.y + 1, rows[:, -1])
    assert "has 30 rows; the published pima has 768" in dataset.notes[-1]

    np.savetxt(tmp_path / "pima.dat", rows[:, 1:], fmt="%d")
    with pytest.raises(UserError, match="pima has 8 features"):
        load_named("pima", tmp_path)


@pytest.mark.parametrize(
    ("entry", "label"),
    [("bc", "bc"), ({"path": "a/b.csv.gz"}, "b"), ({"openml": 61}, "openml-61")],
)
def test_display_label_is_derived_from_the_source(entry, label):
    assert DatasetSpec.model_validate(entry).display_label == label


@pytest.mark.parametrize(
    "entry",
    [{}, {"name": "a", "path": "b"}, {"path": "a", "rows": 10}, {"name": "a", "targt": 1}],
)
def test_invalid_entries_raise(entry):
    with pytest.raises(ValidationError):
        DatasetSpec.model_validate(entry)
