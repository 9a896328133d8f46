"""`lssvm-bench init`: write a commented config template."""

import shlex
from pathlib import Path

import click

from lssvm_bench.errors import UserError

TEMPLATE = """\
# Validate this file with `lssvm-bench run FILE --dry-run`; omit --dry-run to train.
# Results go to results/NAME, where NAME is `name:` or, by default, this file's name.
seed: 0                       # seeds the splits and the models

datasets:                     # `lssvm-bench list datasets`
  - sonar
  - haberman
  # - {path: mine.csv, target: diagnosis, drop: [id]}    # relative to this file
  # - {path: visits.csv, groups: patient_id}             # a group stays in one fold
  # - {path: "keel/*"}                                   # one dataset per match
  # - {name: wdbc, label_noise: [0, 0.1, 0.2]}           # a list is a sweep
  # - {openml: 1462}
  # - {generator: ndc, rows: 100000, label: NDC-100k}

models:                       # `lssvm-bench list models`
  - lssvm                     # tuned on its default grid
  - kmeans-lssvm
  - meanshift-lssvm
  - lsptsvm
  - model: nlsptsvm
    label: NLSPTSVM (2 axes)
    params: {n_axes: 2}       # fixed
    grid:                     # replaces the default grid; {} disables the search
      c1: [0.25, 1, 4]
      c3: [1e-3, 1]
      gamma: {log2: [-6, 4, 2], per_feature: true}    # exponents: start, stop, step
  # - {model: sklearn.ensemble.RandomForestClassifier, label: RF}
  # - {model: my_models.MyClassifier, grid: {alpha: [0.1, 1]}}    # my_models.py beside this file
  # - {predictions: rival.csv, label: Rival}    # external predictions for a run's splits.csv

evaluation:
  protocol: nested            # or holdout; optimistic: best-of-grid, overlap, fixed-tuning
  folds: 10
  inner_folds: 5
  repeats: 1

scale: standard               # or minmax, none
metrics: [accuracy]           # the first selects the hyperparameters; also f1, roc_auc and more
timeout_seconds: 600          # per fold of one model
"""


@click.command("init")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path), default="experiment.yaml")
def command(file: Path) -> None:
    """Write a commented config template.

    The template is written to FILE (default: experiment.yaml) and to standard output. With - as
    FILE it is only printed. A non-empty file is never overwritten.
    """
    if str(file) != "-":
        try:
            if file.exists() and file.stat().st_size:
                raise UserError(f"{file} exists. Pass another name: lssvm-bench init FILE.")
            file.write_text(TEMPLATE)
        except OSError as error:
            raise UserError(f"Cannot write {file}: {error.strerror}.") from error
    click.echo(TEMPLATE, nl=False)
    if str(file) != "-":
        click.echo(f"\nWrote {file}. Next: lssvm-bench run {shlex.quote(str(file))}", err=True)
