"""Save one model of each kind with the installed release, for `test_saved_models.py`.

python tests/compatibility/make_samples.py OUTPUT_FILE
"""

import json
import sys
from io import BytesIO
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

import joblib
import numpy as np
import pandas as pd

import lssvm_bench
from lssvm_bench.models.registry import MODELS

VARIANTS = {
    "lssvm-linear": ("lssvm", {"kernel": "linear"}),
    "lssvm-poly": ("lssvm", {"kernel": "poly"}),
    "lssvm-ovo": ("lssvm", {"multiclass": "ovo"}),
    "reduced-greedy": ("reduced-lssvm", {"centers": "greedy", "n_centers": 8}),
    "nlsptsvm-ovo": ("nlsptsvm", {"multiclass": "ovo", "n_axes": 2, "n_centers": 10}),
    **{f"{name}-rbf": (name, {"kernel": "rbf"}) for name in ("twsvm", "gepsvm", "mvsvm", "psvm")},
}


def make_frame(class_count):
    rng = np.random.default_rng(class_count)
    codes = np.arange(36) % class_count
    frame = pd.DataFrame((rng.normal(size=(36, 2)) + codes[:, None]).round(3), columns=["a", "b"])
    frame.loc[3, "a"] = np.nan
    frame["color"] = rng.choice(["red", "green", "blue"], 36)
    return frame.assign(label=np.array(["x", "y", "z"])[codes])


def save_model(archive, label, model, frame, **expected):
    content = BytesIO()
    joblib.dump(model, content)
    expected |= {
        "rows": frame.to_dict("list"),
        "predictions": model.predict(frame).tolist(),
        "decisions": model.decision_function(frame).tolist(),
    }
    archive.writestr(f"{label}.joblib", content.getvalue())
    archive.writestr(f"{label}.json", json.dumps(expected))


def save_samples(archive, class_count):
    frame = make_frame(class_count)
    entries = {name: (name, {}) for name in MODELS} if class_count == 2 else VARIANTS
    models = [
        {"model": name, "label": label, "params": params, "grid": {}}
        for label, (name, params) in entries.items()
    ]
    if class_count == 3:
        models.append({"model": "lssvm", "label": "lssvm-tuned"})
    config = {
        "datasets": [{"data": frame, "target": "label", "label": "data"}],
        "models": models,
        "evaluation": {"folds": 2, "inner_folds": 2},
    }
    with TemporaryDirectory() as output_directory:
        run = lssvm_bench.run(config, out=output_directory, jobs=1)
        for label in (entry["label"] for entry in models):
            save_model(archive, label, run.refit("data", label), frame)


def save_searches(archive):
    frame = make_frame(2).dropna()
    X, y = frame[["a", "b"]], frame["label"]
    for scoring in (None, "g_mean", "sensitivity", "pr_auc"):
        search = lssvm_bench.PathSearchCV(lssvm_bench.LSSVM(), {"C": [1, 4]}, 3, scoring).fit(X, y)
        save_model(archive, f"search-{scoring}", search, X, y=y.tolist(), score=search.score(X, y))


if __name__ == "__main__":
    with ZipFile(sys.argv[1], "w", ZIP_DEFLATED) as archive:
        for class_count in (2, 3):
            save_samples(archive, class_count)
        save_searches(archive)
        modules = {name: getattr(lssvm_bench, name).__module__ for name in lssvm_bench.__all__}
        archive.writestr("modules.json", json.dumps(modules))
