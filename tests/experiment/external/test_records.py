import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from lssvm_bench.errors import UserError
from lssvm_bench.experiment.config.loading import load_config
from lssvm_bench.experiment.external.records import (
    find_missing_prediction_files,
    read_external_records,
)
from lssvm_bench.experiment.planning.plan import make_plan


class ExternalExperiment:
    """A plan for 30 rows, of which row 2 is unlabeled, and predictions by the sign of x."""

    def __init__(self, directory, labels=(-1, 1), dataset=(), entry=(), **evaluation):
        rng = np.random.default_rng(0)
        x = rng.normal(size=30)
        y = np.where(x + rng.normal(size=30) > 0, labels[1], labels[0]).astype(object)
        y[2], y[24:] = None, labels[-1]
        self.data, self.file = pd.DataFrame({"x": x, "class": y}), directory / "external.csv"
        config = {
            "datasets": [{"data": self.data, "label": "D", **dict(dataset)}],
            "models": [{"predictions": self.file, "label": "External", **dict(entry)}],
            "evaluation": {"folds": 3, **evaluation},
        }
        self.plan = make_plan(load_config(config))
        self.lines = pd.DataFrame(
            [
                (*key, repeat, fold, row, labels[int(x[row] > 0)], x[row])
                for key in self.plan.splits
                for repeat, fold, rows in self.plan.iter_test_rows(*key)
                for row in rows
            ],
            columns=["dataset", "protocol", "repeat", "fold", "row", "prediction", "decision"],
        )

    def load_records(self, lines, **options):
        lines.to_csv(self.file, index=False, **options)
        return read_external_records(self.plan)

    def assert_records_match(self, records):
        for record in records:
            x = self.data.x.to_numpy()[record.arrays["file_rows"]]
            labels = self.data["class"].to_numpy()[record.arrays["file_rows"]]
            assert record.arrays["predictions"].tolist() == (x > 0).tolist()
            assert record.arrays["labels"].tolist() == (labels == 1).tolist()
            assert record.arrays["decision_values"] == pytest.approx(x)


@pytest.fixture
def experiment(tmp_path):
    return ExternalExperiment(tmp_path)


@pytest.mark.parametrize(
    ("transform", "options"),
    [
        (lambda f: f, {}),
        (lambda f: f.sample(frac=1, random_state=0).iloc[:, ::-1], {}),
        (lambda f: f.drop(columns="protocol").rename(columns=str.title), {}),
        (lambda f: f.astype({"prediction": float, "row": float}), {}),
        (lambda f: f.assign(prediction=f.prediction.map("{:+d}".format), note="x"), {}),
        (lambda f: f, {"sep": ";", "decimal": ",", "encoding": "utf-8-sig"}),
        (lambda f: f.assign(decision=-f.decision), {"lineterminator": "\r\n"}),
        (lambda f: f.assign(decision=f.decision * (-1) ** f.fold), {}),
    ],
)
def test_formatting_variants_give_the_same_records(experiment, transform, options):
    (records,) = experiment.load_records(transform(experiment.lines), **options)
    assert [(r.dataset, r.model, r.fold) for r in records] == [
        ("D", "External", k) for k in range(3)
    ]
    experiment.assert_records_match(records)


def make_line_editor(line, **values):
    def edit_line(frame):
        frame = frame.astype(object)
        for name, value in values.items():
            frame.loc[line - 2, name] = value
        return frame

    return edit_line


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (lambda f: f.drop(index=4), r"fold 0, row \d+ of D has no prediction.*after line 5"),
        (lambda f: f[f.fold > 0], r"no prediction \(and 9 more\).*before line 2"),
        (lambda f: pd.concat([f, f[3:4]]), "line 31: .* is already on line 5"),
        (make_line_editor(7, row=2), "line 7: repeat 0, fold 0, row 2 is not a test row of D"),
        (make_line_editor(7, row=1.5), "line 7: the row is '1.5'"),
        (make_line_editor(7, fold=None), "line 7: the fold is ''"),
        (
            make_line_editor(9, prediction=0),
            "line 9: the prediction '0' is not a class of D.*-1, 1",
        ),
        (make_line_editor(9, prediction=None), "line 9: the prediction is missing"),
        (make_line_editor(4, dataset="E"), "line 4: the dataset 'E' is not in the config"),
        (
            make_line_editor(4, protocol="holdout"),
            "line 4: the protocol 'holdout' is not in the config",
        ),
        (make_line_editor(6, decision=None), "line 6: the decision is missing"),
        (lambda f: f.assign(row=f.row + 1), r"line \d+: .*counts row from 1"),
        (lambda f: f.assign(row=f.row + 1, fold=f.fold + 1), "counts fold and row from 1"),
        (lambda f: f.assign(fold=(f.fold + 1) % 3), "If the seed, the folds or the data"),
        (lambda f: f.assign(decision=f.decision.abs()), "inconsistent with the predictions"),
        (make_line_editor(6, decision="inf"), r"line 6: .*inf[^`]*Expected a finite number"),
        (make_line_editor(6, row="five"), r"line 6: .*'five'[^`]*Expected a finite number"),
        (lambda f: f.rename(columns={"decision": "decision_2"}), "values must be in decision"),
        (lambda f: f.drop(columns="prediction"), "there is no column prediction"),
    ],
)
def test_invalid_file_error_names_the_line(experiment, transform, message):
    with pytest.raises(UserError, match=f"external.csv.*{message}"):
        experiment.load_records(transform(experiment.lines))


@pytest.mark.parametrize("decision", [lambda x: x - 9, lambda x: 9 - x, lambda x: 0.1 + x / 100])
def test_decision_sign_is_inferred_for_constant_predictions(experiment, decision):
    lines = experiment.lines.assign(prediction=-1, decision=decision(experiment.lines.decision))
    for record in experiment.load_records(lines)[0]:
        x, labels = experiment.data.x[record.arrays["file_rows"]], record.arrays["labels"]
        assert roc_auc_score(labels, record.arrays["decision_values"]) == roc_auc_score(labels, x)


def test_multiclass_decisions_require_one_column_per_class(tmp_path):
    experiment = ExternalExperiment(tmp_path, labels=("a", "b", "c"))
    assert "decision_values" not in experiment.load_records(experiment.lines)[0][0].arrays
    lines = experiment.lines.assign(decision_c=3, decision_a=1, decision_b=2)
    assert experiment.load_records(lines)[0][0].arrays["decision_values"][0].tolist() == [1, 2, 3]


def test_each_protocol_and_noise_level_is_a_cell(tmp_path):
    sweep = {"label_noise": [0, 0.1]}
    experiment = ExternalExperiment(
        tmp_path, dataset=sweep, protocol=["nested", "holdout"], repeats=2
    )
    cells = experiment.load_records(experiment.lines)
    assert [len(records) for records in cells] == [6, 2, 6, 2]
    for records in cells:
        experiment.assert_records_match(records)
    holdout_lines = experiment.lines[experiment.lines.protocol == "holdout"]
    assert [records[0].protocol for records in experiment.load_records(holdout_lines)] == [
        "holdout"
    ] * 2
    with pytest.raises(UserError, match="the column protocol is required"):
        experiment.load_records(holdout_lines.drop(columns="protocol"))
    with pytest.raises(UserError, match=r"no predictions for the dataset D \(10% label noise\)"):
        experiment.load_records(holdout_lines[holdout_lines.dataset == "D (0% label noise)"])


def test_datasets_option_ignores_other_datasets_in_the_file(tmp_path):
    experiment = ExternalExperiment(tmp_path, entry={"datasets": ["D"]})
    (records,) = experiment.load_records(
        pd.concat([experiment.lines.assign(dataset="E"), experiment.lines])
    )
    experiment.assert_records_match(records)


def test_missing_file_gives_no_records(experiment):
    assert read_external_records(experiment.plan) == []
    assert [entry.label for entry in find_missing_prediction_files(experiment.plan)] == ["External"]


@pytest.mark.parametrize("label", ["-1", "+1.5", "-age", "=A1"])
@pytest.mark.parametrize("prefix", ["'", ""])
def test_dataset_label_is_read_with_or_without_the_formula_escape(tmp_path, label, prefix):
    experiment = ExternalExperiment(tmp_path, dataset={"label": label})
    (records,) = experiment.load_records(experiment.lines.assign(dataset=prefix + label))
    assert [record.dataset for record in records] == [label] * 3
    experiment.assert_records_match(records)
