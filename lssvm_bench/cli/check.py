"""`lssvm-bench check`: compare a run with a reference."""

from pathlib import Path

import click

from lssvm_bench.cli.options import INPUT_DIRECTORY
lazy from lssvm_bench.formatting import format_count
lazy from lssvm_bench.report.check import compare_runs
lazy from lssvm_bench.report.render.terminal import print_tables


@click.command("check")
@click.argument("directory", metavar="DIR", type=INPUT_DIRECTORY)
@click.option(
    "--against",
    "reference",
    metavar="REFERENCE_DIR",
    type=INPUT_DIRECTORY,
    required=True,
    help="Directory of the reference results. Only its folds.csv is read.",
)
def command(directory: Path, reference: Path) -> None:
    """Compare a run's accuracies with a reference.

    Prints a table and exits with status 1 if a cell is missing, failed, out of date or newly
    skipped, or differs by more than both 0.3 points and two predictions. Times are ignored.
    """
    result = compare_runs(directory, reference)
    if result.n_new:
        cells = format_count(result.n_new, "cell")
        click.echo(f"Not checked: {cells} not in the reference.", err=True)
    if not result.passed:
        print_tables([result.failures])
        click.echo(f"{len(result.failures.rows)} of {result.n_cells} cells fail.", err=True)
        raise click.exceptions.Exit(1)
    click.echo(f"{result.n_cells - result.n_new} cells agree with {reference}.")
