import json
from pathlib import Path

import pytest

from lssvm_bench.errors import UserError
from lssvm_bench.experiment.config.loading import list_bundled_configs, load_config

BASE = "datasets: [wine]\nmodels: [lssvm]\n"


def make_yaml(model_entry):
    return f"datasets: [wine]\nmodels:\n  - {model_entry}\n"


def test_default_values(workspace):
    config = workspace.load_config(BASE)
    assert (config.name, config.seed, config.threads, config.text) == ("study", 0, 1, BASE)
    assert (config.protocols, config.metrics) == (["nested"], ["accuracy"])
    resolved = json.loads(json.dumps(config.to_json_dict()))
    assert (resolved["evaluation"]["folds"], resolved["evaluation"]["inner_folds"]) == (10, 5)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("[1e-3, 1.0e3, 1E+2, .5, 010, 1_000_000]", [0.001, 1000.0, 100, 0.5, 10, 10**6]),
        ("{log2: [-2, 2, 2]}", [0.25, 1.0, 4.0]),
        ("{log2: [4, 0, -2]}", [16, 4, 1]),
        ("{log10: [-1, 1]}", [0.1, 1.0, 10.0]),
        ("{linear: [0.1, 0.3, 0.1]}", [0.1, 0.2, 0.3]),
        ("4", [4]),
    ],
)
def test_grid_values_parse_as_numbers(workspace, text, values):
    config = workspace.load_config(make_yaml(f"{{model: lssvm, grid: {{C: {text}}}}}"))
    assert repr(config.models[0].grid["C"]) == repr(values)


def test_params_accept_python_and_yaml_literals(workspace):
    entry = "{model: lsptsvm, params: {normalize: no, c2: None, c4: null, n_axes: 1e1}}"
    params = workspace.load_config(make_yaml(entry)).models[0].params
    assert repr(params) == repr({"normalize": False, "c2": None, "c4": None, "n_axes": 10})


@pytest.mark.parametrize("name", ["no", "on", "01", "1.50", "1e3", "true", "2024-01-01", "12:30"])
def test_names_and_class_labels_remain_strings(workspace, name):
    workspace.write_csv("data.csv", [name] * 10 + ["other"] * 12 + ["third"] * 14)
    plan = workspace.make_plan(f"""
        name: {name}
        datasets:
          - {{path: data.csv, label: {name} , positive: {name} }}
          - {{path: data.csv, label: all}}
        models:
          - {{model: lssvm, label: {name} , datasets: [{name} ], grid: {{}}}}
          - {{model: lssvm, datasets: all, params: {{class_weight: {{{name} : 2}}}}}}
        report: {{control: {name} }}
    """)
    assert plan.config.name == plan.tasks[0].model == plan.tasks[0].dataset == name
    data = plan.datasets[name]
    assert (data.y == data.positive).sum() == 10
    assert plan.tasks[-1].estimator_config.params == {"class_weight": {name: 2}}


def test_anchors_and_merge_keys_are_expanded(workspace):
    config = workspace.load_config("""
        datasets: wine
        models:
          - &first {model: lssvm, label: A, grid: {C: [1, 2]}}
          - {<<: *first, label: B}
    """)
    assert [(m.label, m.grid) for m in config.models] == [(x, {"C": [1, 2]}) for x in "AB"]


@pytest.mark.parametrize(
    "encode", [lambda s: b"\xef\xbb\xbf" + s, lambda s: s.replace(b"\n", b"\r\n")]
)
def test_bom_and_crlf_do_not_change_the_config(workspace, encode):
    expected = workspace.load_config(BASE).to_json_dict()
    Path("study.yaml").write_bytes(encode(BASE.encode()))
    assert load_config("study.yaml").to_json_dict() == expected


INVALID_CONFIGS = [
    (BASE + "sead: 1", "3: sead is not a known key. Did you mean seed?"),
    ("dataset: [wine]\nmodels: [lssvm]", "1: dataset is not a known key. Did you mean datasets?"),
    (BASE + "folds: 3", "3: folds is not a known key. It belongs under evaluation."),
    (BASE + "evaluation:\n  fold: 3", "4: evaluation.fold is not a known key. Did you mean folds?"),
    (BASE + "evaluation: {folds:3}", "Put a space after the colon."),
    (BASE + "evaluation:\n  folds: 1", "4: evaluation.folds should be greater than or equal to 2"),
    (BASE + "evaluation: {folds: ten}", "3: evaluation.folds should be an integer"),
    (BASE + "evaluation: {protocol: nestd}", "cannot be 'nestd'. Did you mean nested?"),
    (BASE + "evaluation: {protocol: [nested, nested]}", "nested is listed twice"),
    (
        BASE + "evaluation: {train_size: 50}",
        "3: evaluation.train_size has no effect on cross-validation",
    ),
    (BASE + "evaluation: {protocol: holdout, test_size: 30%}", "'30%' is neither a row count"),
    (BASE + "evaluation: {protocol: holdout, test_size: {holdot: 5}}", "Did you mean holdout?"),
    (BASE + "metrics: [accuracy, auc]", "metrics[1]: auc is not a metric. Did you mean roc_auc?"),
    (BASE + "scale: zscore", "3: scale cannot be 'zscore'. Choose from: standard, minmax, none."),
    (BASE + "name: ../elsewhere", "3: name: '../elsewhere' is not a valid directory name"),
    (BASE + "report: {control: lsvm}", "3: report.control: no model has the label lsvm"),
    (BASE + "report: {published: absent.csv}", "3: report.published: "),
    (BASE + "report: {surface: [C, c1]}", "no model searches both C and c1"),
    (BASE + "report: {surface: C}", "3: report.surface: expected two different parameters"),
    (make_yaml("{model: lssvm, grid: {kernel: {values: [rbf], per_feature: true}}}"), "be numbers"),
    (BASE + "seed: 1\nscale: none\nseed: 2", "5: seed is set twice, on line 3 and line 5"),
    (BASE + "evaluation:\n\tfolds: 3", "Use spaces, not tabs."),
    (BASE + "metrics: [f1\nseed: 1", "while parsing a flow sequence from line 3"),
    (BASE + "seed: !!python/name:os.getcwd ''", "3: seed has the unsupported tag"),
    (BASE + "seed:\xa01\nscale: none", "3: contains a no-break space"),
    (BASE + "evaluation:\n\xa0 folds: 3", "4: contains a no-break space"),
    (make_yaml("{model: lssvm, label: LS-SVM (rbf, tuned)}"), "quote strings that contain a comma"),
    (make_yaml("{model: lssvm, label: ' '}"), "Use one non-empty line."),
    ("", "should have the keys `datasets:` and `models:`"),
    ("datasets: [wine]", "1: the config requires the key models."),
    ("datasets: []\nmodels: [lssvm]", "1: datasets is empty"),
    ("datasets: [wdcb]\nmodels: [lssvm]", "1: datasets[0]: wdcb "),
    ("datasets: [wdcb]\nmodels: [lssvm]", "Did you mean wdbc?"),
    ("datasets: [mine.csv]\nmodels: [lssvm]", "{path: mine.csv}"),
    ("datasets: [{generator: mons}]\nmodels: [lssvm]", "Did you mean moons?"),
    ("models: [lssvm]\ndatasets:\n- wine\n- {path: absent.csv}", "4: datasets[1]: "),
    ("models: [lssvm]\ndatasets:\n- {name: wine, targt: 0}", "Did you mean target?"),
    ("models: [lssvm]\ndatasets:\n- wine\n- wine", "4: datasets[1] has the label wine"),
    (make_yaml("lsvm"), "3: models[0]: lsvm is not a model. Did you mean lssvm?"),
    (
        make_yaml("lssvm\n  - lssvm"),
        "4: models[1] has the label lssvm, as does the entry on line 3",
    ),
    (make_yaml("lssvm: {C: 1}"), "expected {model: lssvm, params:"),
    (make_yaml("{model: lssvm, C: 1}"), "Put model parameters under params or grid."),
    (make_yaml("{model: lssvm, datasets: [wines]}"), "Did you mean wine?"),
    (
        make_yaml("model: lssvm\n    grid:\n      gama: [1]"),
        "5: models[0].grid.gama is not a parameter of lssvm. Did you mean gamma?",
    ),
    (make_yaml("{model: lssvm, grid: {C: [1,\n    -1]}}"), "4: models[0].grid.C[1] must be"),
    (make_yaml("{model: lssvm, params: {kernel: rfb}}"), "Did you mean rbf?"),
    (make_yaml("{model: lssvm, params: {C: [1, 2]}}"), "Put values to search under grid."),
    (make_yaml("{model: lssvm, params: {C: 1}, grid: {C: [2]}}"), "is also set under params"),
    (make_yaml("{model: lssvm, params: {class_weight: {x: 2}}}"), "x is not a class of wine"),
    (make_yaml("{model: lssvm, params: {class_weight: {1: 0}}}"), "Use a finite number above 0."),
    (make_yaml("{model: lssvm, params: {kernel: precomputed}}"), "datasets contain features"),
    (make_yaml("model: lssvm\n    grid:"), "4: models[0].grid: the value is missing"),
    (make_yaml("{model: lssvm, grid: {C: []}}"), "the list is empty"),
    (make_yaml("{model: lssvm, grid: {C: [1,5, 2,5]}}"), "5 is listed twice"),
    (make_yaml("{model: lssvm, grid: {C: {log2: [2, 1, 1]}}}"), "from 2 to 1 with step 1 is empty"),
    (make_yaml("{model: lssvm, grid: {C: {log: [1, 2]}}}"), "Did you mean log2?"),
    (make_yaml("{model: lssvm, grid: {C: {log10: [1, 1000]}}}"), "takes exponents"),
]


@pytest.mark.parametrize(("text", "expected"), INVALID_CONFIGS)
def test_invalid_config_error_is_one_line_with_its_location(workspace, text, expected):
    message = workspace.get_error_message(text)
    assert message.startswith("study.yaml:")
    assert expected in message
    assert "\n" not in message


def test_report_names_are_checked_against_the_given_choices(workspace):
    config = workspace.load_config(BASE + "report: {tables: [new, scors], surface: [C, gamma]}")
    assert config.report.surface == [("C", "gamma")]
    config.check_report_names(tables=["new", "scors"], figures=[])
    with pytest.raises(UserError, match=r":3: report.tables\[1\] cannot be 'scors'. Did you mean"):
        config.check_report_names(tables=["new", "scores"], figures=[])


def test_membership_import_path_resolves_to_a_function(workspace):
    workspace.write_file("row_weights.py", "def halve(X, y):\n    return 0.5 + 0 * y")
    config = workspace.load_config(
        make_yaml("{model: lstsvm, grid: {membership: [row_weights.halve, null]}}")
    )
    assert config.models[0].grid["membership"][0](None, 1) == 0.5
    assert config.to_json_dict()["models"][0]["grid"] == {"membership": ["row_weights.halve", None]}
    misspelled = make_yaml("{model: lstsvm, params: {membership: row_weights.halfe}}")
    assert "Did you mean halve?" in workspace.get_error_message(misspelled)


def test_size_limits_are_enforced(workspace):
    steps = "{linear: [1, 1000]}"
    grid = f"{{model: lsptsvm, grid: {{c1: {steps}, c2: {steps}, c3: {steps}}}}}"
    assert "1,000,000,000 candidates; the limit is 1,000,000" in workspace.get_error_message(
        make_yaml(grid)
    )
    small_step = "{model: lssvm, grid: {C: {log2: [0, 1, 1e-15]}}}"
    assert "limit of 2,000 values" in workspace.get_error_message(make_yaml(small_step))
    aliases = [f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]" for i in range(1, 12)]
    assert "limit of 200,000 values" in workspace.get_error_message(
        "\n".join(["a0: &a0 x", *aliases])
    )
    assert "limit of 40 levels" in workspace.get_error_message("a: &a [*a]")
    assert "limit of 40 levels" in workspace.get_error_message("a: &a {<<: *a}")
    assert "limit of 40 levels" in workspace.get_error_message("[" * 1000)
    assert "limit of 1,000,000 characters" in workspace.get_error_message(BASE + "#" * 1_000_000)
    many_tasks = BASE + "evaluation: {repeats: 100000, folds: 20}"
    assert "2,000,000 tasks; the limit is 1,000,000" in workspace.get_error_message(many_tasks)


def test_non_utf8_or_missing_file_is_reported(workspace):
    Path("utf16.yaml").write_text(BASE, encoding="utf-16")
    with pytest.raises(UserError, match="Save the config as UTF-8"):
        load_config("utf16.yaml")
    with pytest.raises(UserError, match=r"Did you mean utf16\.yaml\?"):
        load_config("uft16.yaml")


@pytest.mark.parametrize("name", list_bundled_configs())
def test_bundled_config_name_takes_precedence_over_a_directory(workspace, name):
    Path(name).mkdir()
    assert load_config(name).name == name
