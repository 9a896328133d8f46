"""Time the models and their peers, with all cores available to both, and print Markdown tables."""

import os
import platform
import warnings
from importlib.metadata import version

import click

from benchmarks import commands, fits, searches
from benchmarks.measurement import format_table
from lssvm_bench.machine import get_usable_core_count

GROUPS = {
    "exact-lssvm": fits.measure_exact_lssvm,
    "matrix-free": fits.measure_matrix_free_lssvm,
    "mean-shift": fits.measure_mean_shift,
    "hinge": fits.measure_hinge_solvers,
    "large": fits.measure_large_fits,
    "every-model": fits.measure_every_model,
    "lssvm-search": searches.measure_lssvm_search,
    "twin-search": searches.measure_twin_searches,
    "every-search": searches.measure_every_search,
    "commands": commands.measure_commands,
}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(GROUPS)))
def main(names: tuple[str, ...]) -> None:
    os.environ["PYTHONWARNINGS"] = "ignore"  # peers warn about conditioning, in subprocesses too
    warnings.simplefilter("ignore")
    versions = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-learn"))
    click.echo(f"{get_usable_core_count()} cores, Python {platform.python_version()}, {versions}")
    for name in names or GROUPS:
        click.echo(f"\n### {name}\n\n{format_table(list(GROUPS[name]()))}")


if __name__ == "__main__":
    main()
