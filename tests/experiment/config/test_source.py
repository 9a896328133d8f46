import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from lssvm_bench import LSSVM
from lssvm_bench.experiment.config.loading import load_config, parse_config


class CustomLSSVM(LSSVM):
    pass


def get_estimator_config(workspace, model):
    return workspace.make_plan({"datasets": ["wine"], "models": [model]}).tasks[0].estimator_config


def test_dict_config_equals_the_equivalent_yaml(workspace):
    grid = {"C": np.array([1.0, 4.0]), "gamma": {"log2": (-2, 0), "per_feature": True}}
    from_yaml = workspace.load_config("""
        name: experiment
        datasets: [wine]
        models:
          - model: lssvm
            params: {class_weight: {1: 2}}
            grid: {C: [1.0, 4.0], gamma: {log2: [-2, 0], per_feature: true}}
    """)
    model = {"model": "lssvm", "params": {"class_weight": {1: np.int64(2)}}, "grid": grid}
    assert (
        workspace.load_config({"datasets": ("wine",), "models": [model]}).to_json_dict()
        == from_yaml.to_json_dict()
    )
    assert get_estimator_config(workspace, model).search.grid["gamma"] == [
        0.25 / 13,
        0.5 / 13,
        1 / 13,
    ]


def test_estimator_instance_fixes_its_non_default_params(workspace):
    by_name = get_estimator_config(workspace, {"model": "lssvm", "params": {"C": 4}})
    assert get_estimator_config(workspace, LSSVM(C=4)) == by_name
    assert get_estimator_config(workspace, CustomLSSVM(C=4)).search == by_name.search
    assert (
        get_estimator_config(workspace, CustomLSSVM).search
        == get_estimator_config(workspace, "lssvm").search
    )
    assert get_estimator_config(workspace, {"model": SVC(C=4), "grid": {"C": [1, 2]}}).params == {}
    layers = {"hidden_layer_sizes": (3, 2)}
    assert (
        get_estimator_config(workspace, {"model": MLPClassifier, "params": layers}).params == layers
    )


def test_dataframe_and_pipeline_are_stored_as_json(workspace):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=40), "z": rng.normal(size=40)})
    frame["kind"] = np.where(frame["x"] > 0, "up", "down")
    pipeline = make_pipeline(StandardScaler(), SVC())
    settings = {
        "datasets": [{"data": frame, "target": "kind", "label": "Frame"}],
        "models": [{"model": pipeline, "grid": {"svc__C": [1e-3, 10]}}],
        "evaluation": {"protocol": "holdout"},
    }
    (record,) = workspace.compute_records(settings)
    assert (record.dataset, record.model) == ("Frame", "Pipeline")
    assert record.metrics["accuracy"] > 0.7
    assert json.loads(json.dumps(record.params))["svc__C"] == 10
    assert "SVC()" in json.dumps(workspace.load_config(settings).to_json_dict())
    assert pipeline[-1].C == 1
    assert not hasattr(pipeline[-1], "classes_")


@pytest.mark.parametrize(
    ("models", "expected"),
    [
        (
            [{"model": "lssvm", "grid": {"gama": [1]}}],
            "models[0].grid.gama is not a parameter of lssvm. Did you mean gamma?",
        ),
        ([LSSVM(), LSSVM(C=2)], "models[1] has the label LSSVM, as does the entry at models[0]."),
        ([StandardScaler()], "models[0]: StandardScaler() is neither a model name nor"),
        (
            [{"predictions": "a.csv", "grid": {}}],
            "models[0]: predictions cannot be combined with grid",
        ),
    ],
)
def test_dict_config_error_names_the_path_without_a_line(workspace, models, expected):
    assert workspace.get_error_message({"datasets": ["wine"], "models": models}).startswith(
        expected
    )


def test_unresolvable_constructor_annotation_is_a_config_error(workspace):
    class Annotated(LSSVM):
        def __init__(self, C: UndefinedName = 1.0):  # noqa: F821
            super().__init__(C=C)

    for model in (Annotated, Annotated()):
        message = workspace.get_error_message({"datasets": ["wine"], "models": [model]})
        assert message.startswith("models[0]: ")
        assert "UndefinedName" in message


# The sampled labels look like another type to YAML 1.1, YAML 1.2 or Python.
LABELS = st.sampled_from(
    ["no", "on", "null", "None", "~", "010", "1e3", "1.50", "12:30"]
) | st.text("ab01é 数:#,'\"[{*&-.", min_size=1, max_size=8).filter(str.strip)
POSITIVE_NUMBERS = st.integers(1, 10**9) | st.floats(1e-12, 1e20)
GRID_ENTRIES = st.lists(POSITIVE_NUMBERS, min_size=1, max_size=3, unique=True) | st.builds(
    lambda start, per_feature: {"log2": [start, start + 2], "per_feature": per_feature},
    st.integers(-8, 8),
    st.booleans(),
)
DATASETS = st.fixed_dictionaries(
    {"name": st.just("wine"), "label": LABELS},
    optional={
        "positive": LABELS,
        "feature_noise": st.floats(0, 10),
        "train_size": st.integers(1, 100) | st.floats(0.01, 1),
    },
)
MODELS = st.fixed_dictionaries(
    {"model": st.just("lssvm"), "label": LABELS},
    optional={
        "series": LABELS,
        "params": st.fixed_dictionaries(
            {"class_weight": st.none() | st.dictionaries(LABELS, POSITIVE_NUMBERS, max_size=2)}
        ),
        "grid": st.dictionaries(st.sampled_from(["C", "gamma"]), GRID_ENTRIES),
    },
)
CONFIGS = st.fixed_dictionaries(
    {
        "name": st.sampled_from(["study", "2024", "no"]),
        "seed": st.integers(0, 2**64),
        "datasets": st.lists(DATASETS, min_size=1, max_size=2, unique_by=lambda d: d["label"]),
        "models": st.lists(MODELS, min_size=1, max_size=2, unique_by=lambda m: m["label"]),
        "evaluation": st.fixed_dictionaries(
            {"protocol": st.sampled_from(["holdout", ["nested", "overlap"]])},
            optional={"folds": st.integers(2, 10_000)},
        ),
    },
    optional={"timeout_seconds": st.none() | st.floats(1e-6, 1e7), "scale": st.just("none")},
)


@settings(max_examples=60)
@given(CONFIGS, st.booleans())
def test_config_dumped_to_yaml_loads_equal(values, use_flow_style):
    text = yaml.safe_dump(
        values, sort_keys=False, allow_unicode=True, default_flow_style=use_flow_style
    )
    from_yaml = parse_config(text, file=Path("config.yaml"), base_dir=Path())
    # repr distinguishes 1 from 1.0, which can be a count and a fraction.
    assert repr(from_yaml.to_json_dict()) == repr(load_config(values).to_json_dict())
