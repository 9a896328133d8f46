import numpy as np
import pandas as pd
import pytest

from lssvm_bench.data.sources import uci121
from lssvm_bench.experiment.record import ModelInfo
from tests.report.helpers import build_table, get_cell_texts, make_dataset_info

DATASETS = ["blood", "fertility", "hepatitis", "ionosphere", "parkinsons", "pima", "trains"]
PUBLISHED = pd.read_csv(uci121.METADATA_DIRECTORY / "published.csv", index_col=0)
#: Each model's accuracy minus that of svm_C. The first is below the published precision.
OFFSETS = {"same": 0.03, "worse": -2.0, "linear": -5.0}
MODELS = [
    ModelInfo(label, "svm", {"kernel": "linear" if label == "linear" else "rbf"})
    for label in OFFSETS
]


@pytest.fixture
def run(make_run):
    def get_fields(label, model, *_):
        score = PUBLISHED.svm_C.get(label, 50) + OFFSETS[model]
        return {"metrics": {"accuracy": score / 100}}

    datasets = [
        *(make_dataset_info(label, name=f"uci121/{label}") for label in [*DATASETS, "monks-1"]),
        make_dataset_info("noisy", name="uci121/blood", label_noise=0.2),
        make_dataset_info("two of three classes", name="uci121/iris"),
        make_dataset_info("unrelated"),
    ]
    return make_run(datasets, MODELS, ["fixed-tuning"], folds=1, fold=get_fields)


def test_each_model_is_ranked_separately_among_published_classifiers(run):
    rows = {
        row[0]: row[1:] for row in get_cell_texts(build_table(run, "uci121-places", "uci121").rows)
    }
    published = PUBLISHED.loc[DATASETS].apply(lambda row: row.fillna(row.median()), axis=1)
    assert PUBLISHED.loc[DATASETS].isna().any(axis=None)
    for name, offset in OFFSETS.items():
        combined = published.assign(model=(published.svm_C + offset).round(1))
        ranks = combined.rank(axis=1, ascending=False).mean()
        position, mean = 1 + sum(ranks < ranks.model), published.svm_C.mean() + offset
        assert rows[name] == ["ours", str(position), f"{ranks.model:.2f}", f"{mean:.2f}†"]
    ranks = published.rank(axis=1, ascending=False).mean()
    assert rows[ranks.idxmin()][:3] == ["published", "1", f"{ranks.min():.2f}"]


def test_counterparts_require_rbf_kernel_and_tie_within_rounding(run):
    same, worse = get_cell_texts(build_table(run, "uci121-counterparts", "uci121").rows)
    assert same[4:] == ["0.00", "0.00", "0.00 to 0.00", "0 / 7 / 0", "1.0000"]
    assert worse[4:8] == ["2.00", "-2.00", "-2.00 to -2.00", "0 / 0 / 7"]


def test_only_unmodified_datasets_are_compared_with_published_values(run):
    table = build_table(run, "uci121-accuracy", "uci121")
    assert [row[0].text for row in table.rows] == DATASETS
    assert any("different scaling: monks-1." in note for note in table.notes)
    blood = PUBLISHED.loc["blood"]
    expected = [blood.svm_C, blood.elm_kernel_matlab, blood.median(), blood.max()]
    np.testing.assert_allclose([float(c.text) for c in table.rows[0][-4:]], expected, atol=0.051)


@pytest.mark.parametrize(("name", "protocol"), [(None, "fixed-tuning"), ("uci121/blood", "nested")])
def test_unsupported_run_has_a_hint(make_run, name, protocol):
    run = make_run([make_dataset_info("d", name=name)], protocols=[protocol])
    assert "requires datasets named uci121/*" in build_table(run, "uci121", "uci121").hints[0]
