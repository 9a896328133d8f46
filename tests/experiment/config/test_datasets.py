import pytest

MODELS = "models: [sklearn.dummy.DummyClassifier]\n"


def test_pattern_expands_to_one_entry_per_match(workspace):
    for name in ("set10", "set2"):
        workspace.write_csv(f"sets/{name}.csv", ["a", "b"] * 10, seed=len(name))
    text = MODELS + "datasets:\n- {path: 'sets/*.csv', positive: a}\n- wine\n"
    infos = workspace.make_plan(text).dataset_infos
    assert [(info.label, info.positive_class) for info in infos] == [
        ("set2", "a"),
        ("set10", "a"),
        ("wine", None),
    ]
    assert "study.yaml:5: datasets[2]: " in workspace.get_error_message(
        text + "- {path: absent.csv}"
    )
    assert "5: datasets[2]: No file" in workspace.get_error_message(text + "- {path: 'x/*'}")


def test_sweep_levels_share_base_label_and_splits(workspace):
    text = """
        datasets:
          - {name: haberman, label_noise: [0, 0.2]}
          - {name: wine, label: W, feature_noise: [0.05, 0.5], label_noise: 0.1}
        models:
          - sklearn.dummy.DummyClassifier
          - {model: lssvm, grid: {}, datasets: [W]}
        evaluation: {protocol: holdout}
    """
    infos = workspace.make_plan(text).dataset_infos
    assert [(i.label, i.base, i.swept, i.label_noise, i.feature_noise) for i in infos] == [
        ("haberman (0% label noise)", "haberman", "label_noise", 0, 0),
        ("haberman (20% label noise)", "haberman", "label_noise", 0.2, 0),
        ("W (5% feature noise)", "W", "feature_noise", 0.1, 0.05),
        ("W (50% feature noise)", "W", "feature_noise", 0.1, 0.5),
    ]
    assert list(workspace.make_plan(text, datasets=["W"]).datasets) == [
        info.label for info in infos[2:]
    ]
    low, high = (record for record in workspace.compute_records(text) if record.model == "lssvm")
    assert low.split_digest == high.split_digest
    assert (low.arrays["decision_values"] != high.arrays["decision_values"]).all()


@pytest.mark.parametrize(
    ("noise", "expected"),
    [
        ("label_noise: 0.7", "label_noise should be less than or equal to 0.5, but is 0.7"),
        ("label_noise: [0, 10, 20]", "label_noise[1] should be less than or equal to 0.5"),
        ("label_noise: [0, 10%]", "label_noise[1] should be a number"),
        ("label_noise: [0.1, 0.1]", "0.1 is listed twice"),
        ("feature_noise: []", "feature_noise is empty"),
        ("label_noise: [0, 0.1], feature_noise: [0, 1]", "are both lists"),
        ("label_nois: 0.1", "Did you mean label_noise?"),
    ],
)
def test_invalid_noise_option_is_reported(workspace, noise, expected):
    assert expected in workspace.get_error_message(MODELS + f"datasets: [{{name: wine, {noise}}}]")
