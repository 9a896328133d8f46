"""`lssvm-bench compare`: the five core models on one file, without a config."""

import hashlib
import os
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import click
lazy import numpy as np
lazy import yaml

from lssvm_bench.cli import options
from lssvm_bench.cli.run import run_config
from lssvm_bench.errors import UserError
lazy from lssvm_bench.data.spec import DatasetSpec
lazy from lssvm_bench.experiment.config.loading import Config, parse_config
lazy from lssvm_bench.experiment.planning.plan import load_dataset_entry
lazy from lssvm_bench.experiment.store.result_store import ResultStore
lazy from lssvm_bench.models.registry import CORE_MODELS

#: The ratio of the largest class to the smallest at which data counts as imbalanced.
MIN_IMBALANCE_RATIO = 2

_FOLD_COUNT = click.IntRange(min=2)
#: The path and these keys identify a classification problem. Each has its own output directory.
_PROBLEM_KEYS = ("target", "positive", "test_path", "sheet", "variable")
#: Balanced class weights would make these metrics worse.
_UNWEIGHTED_METRICS = ("accuracy", "error_rate")


def _split_names(values: tuple[str, ...]) -> list[str]:
    names = (name.strip() for value in values for name in value.split(","))
    return list(dict.fromkeys(filter(None, names)))


def _parse_settings(settings: dict[str, Any]) -> Config:
    """Parse `settings` as YAML whose first line identifies the problem in the stored manifest."""
    dataset = settings["datasets"][0]
    problem = [os.path.relpath(dataset["path"]), *map(dataset.get, _PROBLEM_KEYS)]
    digest = hashlib.sha256(repr(problem).encode()).hexdigest()[:12]
    header = f"# Written by lssvm-bench compare, for problem {digest}.\n"
    text = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)
    return parse_config(header + text, file=None, base_dir=Path())


def _build_config(settings: dict[str, Any], metrics: list[str]) -> Config:
    """Complete `settings` with metrics and class weights that suit the class distribution."""
    initial = _parse_settings(settings | {"metrics": metrics or ["accuracy"]})
    dataset = load_dataset_entry(initial, initial.datasets[0])
    class_counts = np.bincount(dataset.y[: len(dataset.y) - dataset.n_test])
    ratio = class_counts.max() / class_counts[class_counts > 0].min()
    is_imbalanced = ratio >= MIN_IMBALANCE_RATIO
    metrics = metrics or ["balanced_accuracy" if is_imbalanced else "accuracy"]
    reported = dict.fromkeys([*metrics, "accuracy", "balanced_accuracy"])
    settings = settings | {"metrics": list(reported)}
    notes = [options.replace_keys_with_flags(note) for note in dataset.notes]
    if is_imbalanced and metrics[0] not in _UNWEIGHTED_METRICS:
        settings["models"] = [
            {"model": name, "params": {"class_weight": "balanced"}}
            if "class_weight" in (spec.parameter_names or ())
            else name
            for name, spec in initial.model_specs.items()
        ]
        notes.append(
            f"The class imbalance ratio is {ratio:.1f}, so models are tuned for {metrics[0]}, "
            "with balanced class weights where supported."
        )
    config = _parse_settings(settings)
    dataset = replace(dataset, notes=tuple(notes))
    config.dataset_cache.update(dict.fromkeys(initial.dataset_cache, dataset))
    return config


def _find_output_directory(config: Config) -> Path:
    """Return the first of results/NAME, results/NAME-2, ... that holds no other problem's run."""
    header = config.text.partition("\n")[0]

    def is_available(directory: Path) -> bool:
        manifest = ResultStore(directory).read_manifest()
        return manifest is None or manifest.config_text.startswith(header)

    names = (config.name if number == 1 else f"{config.name}-{number}" for number in count(1))
    return next(filter(is_available, (Path("results", name) for name in names)))


@click.command("compare")
@click.argument("file", type=click.Path(exists=True))
@options.make_output_option("Output directory.  [default: results/NAME, from the file name]")
@options.jobs_option
@click.option("--folds", type=_FOLD_COUNT, metavar="N", help="Outer folds.  [default: 10]")
@click.option(
    "--inner-folds",
    type=_FOLD_COUNT,
    metavar="N",
    default=5,
    help="Folds of the hyperparameter search.  [default: 5]",
)
@options.make_repeatable_option(
    "--metric", "NAME", "Metric to report; the first one selects the hyperparameters."
)
@options.make_list_option("--models", "Models to compare.  [default: the five core models]")
@options.dry_run_option
@options.add_reader_options
def command(
    file: str,
    out: Path | None,
    jobs: int | None,
    folds: int | None,
    inner_folds: int,
    metric: tuple[str, ...],
    models: tuple[str, ...],
    dry_run: bool,
    **reader_options: Any,
) -> None:
    """Compare the five core models on one dataset.

    FILE is a data file or a directory of predefined splits. The models are tuned on their default
    grids and scored by nested cross-validation, or on the test file with --test-path. If one class
    has at least twice the rows of another, they use balanced class weights and are tuned for
    balanced accuracy.
    """
    if models and not _split_names(models):
        raise UserError("--models is empty. Omit it, or see `lssvm-bench list models`.")
    label = DatasetSpec(path=os.path.abspath(file)).display_label
    settings = {
        "name": label,
        "datasets": [{"path": file, "label": label, **options.get_dataset_keys(reader_options)}],
        "models": _split_names(models) or list(CORE_MODELS),
        "evaluation": {"inner_folds": inner_folds} | ({"folds": folds} if folds else {}),
    }
    try:
        config = _build_config(settings, _split_names(metric))
        out = out or _find_output_directory(config)
        exit_code = run_config(config, out=out, jobs=jobs, dry_run=dry_run)
    except UserError as error:
        raise UserError(options.replace_keys_with_flags(str(error))) from error
    click.get_current_context().exit(exit_code)
