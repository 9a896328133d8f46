"""`lssvm-bench list`: the names that configs and commands accept."""

import re
from itertools import takewhile

import click
lazy from rich.console import Console
lazy from rich.table import Table

from lssvm_bench.paths import CONFIG_DIRECTORY
lazy from lssvm_bench.data.sources import uci121
lazy from lssvm_bench.data.sources.catalog import ALIASES, CATALOG
lazy from lssvm_bench.data.sources.generators import GENERATORS
lazy from lssvm_bench.models.registry import MODELS

#: The header, the rows and a closing hint.
type Listing = tuple[list[str], list[list[str]], str]


def _list_datasets() -> Listing:
    rows = [
        [
            ", ".join([name, *(alias for alias in ALIASES if ALIASES[alias] == name)]),
            "bundled" if entry.bundled else "OpenML",
            f"{entry.rows:,} × {entry.features}",
            entry.summary,
        ]
        for name, entry in CATALOG.items()
    ]
    rows += [
        [name, "generator", f"any × {generator.features}", generator.summary]
        for name, generator in GENERATORS.items()
    ]
    rows += [
        [name, "--data-dir", f"{len(uci121.select_members(name))} datasets", summary]
        for name, summary in (
            (uci121.ALL, "Small datasets of Fernández-Delgado's collection, such as uci121/iris"),
            (uci121.TWO_CLASS, "The two-class datasets among them"),
        )
    ]
    hint = "In a config, a generator is {generator: NAME, rows: 1000} and a file is {path: FILE}."
    return ["Name", "Source", "Size", "Description"], rows, hint


def _list_models() -> Listing:
    rows = [
        [name, spec.summary, ", ".join(spec.get_default_grid({}, 1))]
        for name, spec in MODELS.items()
    ]
    hint = "Any scikit-learn classifier can be named by import path, such as sklearn.svm.NuSVC."
    return ["Name", "Description", "Tuned by default"], rows, hint


def _list_configs() -> Listing:
    """Describe each config by the first sentence of its leading comment."""
    rows = []
    for path in sorted(CONFIG_DIRECTORY.glob("*.yaml")):
        lines = takewhile(lambda line: line.startswith("# "), path.read_text().splitlines())
        comment = " ".join(line.strip("# ") for line in lines)
        rows.append([path.stem, re.split(r"\. (?=[A-Z])", comment)[0].removesuffix(".")])
    return ["Name", "Description"], rows, "Run one with: lssvm-bench run NAME"


_LISTINGS = {"datasets": _list_datasets, "models": _list_models, "configs": _list_configs}


@click.command("list")
@click.argument("kind", type=click.Choice(list(_LISTINGS)))
def command(kind: str) -> None:
    """List the built-in datasets, models or configs."""
    header, rows, hint = _LISTINGS[kind]()
    table = Table(*header, box=None, pad_edge=False)
    table.columns[0].no_wrap = True
    for row in rows:
        table.add_row(*row)
    Console(markup=False, highlight=False).print(table)
    click.echo(f"\n{hint}")
