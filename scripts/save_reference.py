"""Save completed runs as the references in results/reference/NAME.

Copies their text files and the figures that the docs embed. For a run with many datasets, only
the per-fold accuracies and the summary tables are kept.
"""

import re
import shutil
from pathlib import Path

import click

from lssvm_bench.errors import UserError
from lssvm_bench.experiment.store import open_run
from lssvm_bench.experiment.store.run import Run
from lssvm_bench.report import check
from lssvm_bench.report.render.csv import format_csv
from lssvm_bench.report.render.markdown import render_markdown_document
from lssvm_bench.report.result_files import build_folds_file
from lssvm_bench.report.summary import summarize_cells
from lssvm_bench.report.tables.registry import build_tables

FILES = ("folds.csv", "summary.csv", "tables.md", "run.json")
#: A run with more datasets than this gets a compact reference.
MAX_DATASETS = 20
LONG_TABLES = ("t-tests-", "parameters", "costs")


@click.command(help=__doc__)
@click.argument("directories", metavar="DIR...", nargs=-1, required=True, type=Path)
@click.option("--root", type=Path, default=Path(__file__).parents[1], help="The repository root.")
def main(directories: tuple[Path, ...], root: Path) -> None:
    # Every run is checked before any reference is replaced.
    runs = {directory: _open_completed_run(directory) for directory in directories}
    pages = [*root.glob("README.md"), *root.glob("docs/*.md")]
    docs = "".join(page.read_text() for page in pages)
    for directory, run in runs.items():
        target = root / "results" / "reference" / run.name
        embedded = re.findall(
            rf"results/reference/{re.escape(run.name)}/(figures/[\w-]+\.png)", docs
        )
        figures = [directory / figure for figure in embedded]
        for source in [*(directory / file for file in FILES), *figures]:
            copy = target / source.relative_to(directory)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)
        if len(run.datasets) > MAX_DATASETS:
            _compact_reference(run, target)
        click.echo(f"Saved {directory} as {target}")


def _compact_reference(run: Run, target: Path) -> None:
    """Keep only the columns that `check` reads, and omit the tables with a row per cell."""
    folds = build_folds_file(run)
    rows = [
        [row[folds.header.index(name)] for name in check.REQUIRED_COLUMNS] for row in folds.rows
    ]
    (target / "folds.csv").write_text(format_csv(list(check.REQUIRED_COLUMNS), rows))
    summary_tables = [
        table for table in build_tables(run) if not table.name.startswith(LONG_TABLES)
    ]
    (target / "tables.md").write_text(render_markdown_document(run.name, summary_tables))
    (target / "summary.csv").unlink()


def _open_completed_run(directory: Path) -> Run:
    try:
        run = open_run(directory)
    except UserError as error:
        raise click.ClickException(str(error)) from error
    for cell in summarize_cells(run).values():
        if cell.status not in ("ok", "skipped"):
            raise click.ClickException(
                f"{directory}: {cell.model} on {cell.dataset} is incomplete "
                f"({cell.status}: {cell.status_message})"
            )
    if missing := [file for file in FILES if not (directory / file).is_file()]:
        raise click.ClickException(f"{directory} lacks {', '.join(missing)}. Run its config again.")
    return run


if __name__ == "__main__":
    main()
