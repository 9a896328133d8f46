import io
import json
import shutil
import subprocess
import sys
from contextlib import chdir

import joblib
import numpy as np
import pandas as pd
import pytest
import yaml
from click.testing import CliRunner
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lssvm_bench
from lssvm_bench import UserError
from lssvm_bench.api.labels import parse_labels
from lssvm_bench.cli import main

LOGIT = "sklearn.linear_model.LogisticRegression"
CONFIG = {
    "datasets": [{"path": "ward.csv", "target": "outcome", "positive": "died"}],
    "models": [
        {"model": LOGIT, "label": "logit"},
        {"model": "lssvm", "grid": {"gamma": {"values": [1e-9, 1], "per_feature": True}}},
        {"model": LOGIT, "label": "broken", "params": {"solver": "liblinear", "l1_ratio": 0.5}},
        {"predictions": "external.csv", "label": "External"},
    ],
    "evaluation": {"folds": 3, "inner_folds": 2},
    "metrics": ["accuracy", "roc_auc"],
}


def make_ward_frame():
    rng = np.random.default_rng(0)
    age, unit = rng.normal(60, 10, 60), rng.choice(["east", "west"], 60)
    outcome = np.where(age + 8 * (unit == "east") + rng.normal(0, 3, 60) > 65, "died", "lived")
    frame = pd.DataFrame({"age": age, "unit": unit, "outcome": outcome})
    frame.loc[1, "outcome"] = None
    return frame


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A run whose external predictions are a copy of those of the model logit."""
    directory = tmp_path_factory.mktemp("study")
    make_ward_frame().to_csv(directory / "ward.csv", index=False)
    (directory / "study.yaml").write_text(yaml.safe_dump(CONFIG))
    with chdir(directory):
        first = lssvm_bench.run("study.yaml", jobs=1)
        assert "External" not in set(first.folds.model)
        first.predictions("ward", "logit").assign(dataset="ward").to_csv(
            "external.csv", index=False
        )
        return lssvm_bench.run("study.yaml", jobs=1, models="External")


@pytest.fixture
def project_copy(run, tmp_path):
    return shutil.copytree(run.folder.parents[1], tmp_path / "copy")


def test_frames_equal_the_csv_files(run):
    for name in ("folds", "summary"):
        frame = pd.read_csv(io.StringIO(getattr(run, name).to_csv(index=False)))
        pd.testing.assert_frame_equal(frame, pd.read_csv(run.folder / f"{name}.csv"))
    assert run.arrays(run.records[0])["predictions"].shape == (20,)


def test_cli_reuses_the_store_of_a_python_run(project_copy):
    with chdir(project_copy):
        result = CliRunner().invoke(main, ["run", "study.yaml", "--models", "logit", "--dry-run"])
    assert "0 of 3 tasks to run" in result.stderr


def test_predictions_have_the_rows_and_labels_of_the_file(run):
    actual = run.predictions("ward", "LS-SVM")
    assert list(actual) == ["repeat", "fold", "row", "label", "prediction", "decision"]
    assert sorted(actual.row) == [0, *range(2, 60)]
    assert actual.label.tolist() == make_ward_frame().outcome[actual.row].tolist()
    assert ((actual.decision > 0) == (actual.prediction == "died")).all()
    accuracies = (actual.label == actual.prediction).groupby(actual.fold).mean()
    assert accuracies.tolist() == pytest.approx(
        run.folds.query("model == 'lssvm'").accuracy.tolist()
    )


def test_external_predictions_score_like_the_model_that_made_them(run):
    scores = run.folds.set_index("model")[["accuracy", "roc_auc"]]
    np.testing.assert_allclose(scores.loc["External"], scores.loc["logit"])
    assert "External" in str(run)
    assert "External" in run._repr_html_()


def test_invalid_requests_raise_user_errors(run):
    assert repr(run) == "<Run study: 9 of 12 folds>"
    with pytest.raises(UserError, match=r"broken on ward has no predictions for fold 0, failed: ."):
        run.predictions("ward", "broken")
    with pytest.raises(UserError, match="Did you mean logit"):
        run.predictions("ward", "logti")
    with pytest.raises(UserError, match="no model to train"):
        run.refit("ward", "External")
    with pytest.raises(UserError, match="`models=`: unknown name 'knn'"):
        lssvm_bench.run({"datasets": "wine", "models": "lssvm"}, models="knn")
    with pytest.raises(UserError, match=r"`jobs` must be a positive integer.*got -1"):
        lssvm_bench.run("quick", jobs=-1)


def test_refit_matches_a_manual_pipeline(run):
    rows, pipeline = make_ward_frame().dropna(), run.refit("ward", "logit")
    scaled = StandardScaler().fit_transform(rows[["age"]])
    encoded = pipeline["encode"].transform(rows)
    np.testing.assert_allclose(encoded[:, 0], scaled[:, 0])
    expected = LogisticRegression().fit(encoded, rows.outcome)
    assert pipeline.classes_.tolist() == ["died", "lived"]
    assert pipeline.predict(rows).tolist() == expected.predict(encoded).tolist()
    for method in ("decision_function", "predict_proba"):
        actual = getattr(pipeline, method)(rows)
        np.testing.assert_allclose(actual, getattr(expected, method)(encoded), atol=1e-3)
    assert pipeline["model"].estimator_.coef_[0, 0] > 0  # "died" has class code 1.


def test_reopened_run_finds_and_checks_its_data(run, project_copy):
    reopened = lssvm_bench.open_run(project_copy / "results/study")
    expected = run.refit("ward", "lssvm").decision_function(make_ward_frame())
    assert reopened.refit("ward", "lssvm")["model"].estimator_.gamma == 1 / 2
    np.testing.assert_allclose(
        reopened.refit("ward", "lssvm").decision_function(make_ward_frame()), expected
    )

    make_ward_frame()[5:].to_csv(project_copy / "ward.csv", index=False)
    with pytest.raises(UserError, match="has changed since the run"):
        reopened.refit("ward", "lssvm")
    (project_copy / "ward.csv").unlink()
    with pytest.raises(UserError, match=r"ward\.csv.*`data=`"):
        reopened.refit("ward", "lssvm")
    for each_run in (run, reopened):
        for data in (make_ward_frame(), run.folder.parents[1] / "ward.csv"):
            actual = each_run.refit("ward", "lssvm", data=data).decision_function(make_ward_frame())
            np.testing.assert_allclose(actual, expected)


def test_fold_data_reproduces_the_stored_predictions(run):
    stored = run.predictions("ward", "logit")
    folds = list(lssvm_bench.open_run(run.folder).fold_data("ward"))
    assert np.concatenate([fold["row"] for fold in folds]).tolist() == stored.row.tolist()
    values = [
        LogisticRegression()
        .fit(fold["X_train"], fold["y_train"] == "died")
        .decision_function(fold["X_test"])
        for fold in folds
    ]
    np.testing.assert_allclose(np.concatenate(values), stored.decision)
    with pytest.raises(UserError, match="splits of ward differ"):
        next(run.fold_data("ward", data=make_ward_frame()[5:]))


def test_run_accepts_dataframes_estimators_and_local_classes(tmp_path):
    class Shifted(LogisticRegression):
        def predict(self, X):
            return (super().predict(X) + 1) % 3

    frame = pd.DataFrame({"x": np.arange(30.0) ** 1.1, "class": np.repeat(["1", "2", "3"], 10)})
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    config = {
        "datasets": [{"data": frame, "target": "class", "label": "Frame"}],
        "models": [Shifted(max_iter=200), pipeline],
        "evaluation": {"folds": 2},
    }
    run = lssvm_bench.run(config, out=tmp_path / "out", jobs=1)
    actual = run.predictions("Frame", "Pipeline")
    assert actual.label.tolist() == frame["class"][actual.row].tolist()
    assert (actual.decision == actual.filter(like="decision_").max(axis=1)).all()

    joblib.dump(run.refit("Frame", "Shifted"), tmp_path / "model.joblib")
    code = "import joblib, json; print(json.dumps([*joblib.load('model.joblib').predict([[0]])]))"
    stdout = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)
    assert json.loads(stdout) == ["2"]

    reopened = lssvm_bench.open_run(run.folder)
    with pytest.raises(UserError, match="was a DataFrame"):
        reopened.refit("Frame", "Shifted")
    for model in ("Shifted", "Pipeline"):
        with pytest.raises(UserError, match=r"call `lssvm_bench\.run` on the config again"):
            reopened.refit("Frame", model, data=frame)


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        (["-1", "1"], [-1, 1]),
        (["0.5", "1"], [0.5, 1.0]),
        (["False", "True"], [False, True]),
        (["01", "2"], ["01", "2"]),
        (["1.1", "1.10"], ["1.1", "1.10"]),
        (["1", "nan"], ["1", "nan"]),
    ],
)
def test_labels_are_converted_only_without_loss(classes, expected):
    assert repr(parse_labels(classes).tolist()) == repr(expected)
