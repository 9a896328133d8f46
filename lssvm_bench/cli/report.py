"""`lssvm-bench report`: rebuild the outputs of stored runs."""

from dataclasses import replace
from pathlib import Path

import click

from lssvm_bench.cli import options
from lssvm_bench.errors import UserError
lazy from lssvm_bench.experiment.store.outputs import STORE_DIRECTORY, OutputDirectory
lazy from lssvm_bench.experiment.store.provenance import render_run_json
lazy from lssvm_bench.experiment.store.result_store import ResultStore
lazy from lssvm_bench.experiment.store.run import Run
lazy from lssvm_bench.names import resolve_names
lazy from lssvm_bench.report.figures.registry import FIGURES
lazy from lssvm_bench.report.selection import open_runs, select_results
lazy from lssvm_bench.report.tables.registry import TABLES
lazy from lssvm_bench.report.write import print_report, write_report

type Names = tuple[str, ...]


@click.command("report")
@click.argument(
    "directories", metavar="DIR...", nargs=-1, required=True, type=options.INPUT_DIRECTORY
)
@options.make_list_option("--models", "Labels of the models to report, in column order.")
@options.make_list_option("--datasets", "Labels of the datasets to report, in row order.")
@options.make_list_option("--metrics", "Metrics to report, including any not in the config.")
@options.make_list_option("--tables", "Tables to put first. Overrides report.tables.")
@options.make_list_option("--figures", "Additional figures. Overrides report.figures.")
@click.option("--control", metavar="MODEL", help="Control model of the significance tests.")
@options.make_output_option("Output directory. Required to save a selection or merged runs.")
def command(
    directories: tuple[Path, ...],
    models: Names,
    datasets: Names,
    metrics: Names,
    tables: Names,
    figures: Names,
    control: str | None,
    out: Path | None,
) -> None:
    """Build tables, figures and report.html from stored results.

    Nothing is trained. With one DIR and no options, its output files are rewritten. Otherwise the
    input directories are not modified, and the tables are printed or written to --out.
    """
    sources = list({directory.resolve(): directory for directory in directories}.values())
    # Open before locking, so that no lock file is created in a directory without results.
    run = select_results(open_runs(sources, metrics), models, datasets)
    run = _override_report_options(run, tables, figures, control)
    has_options = any([models, datasets, metrics, tables, figures, control])
    is_unmodified = len(sources) == 1 and not has_options
    if is_unmodified and (out is None or out.resolve() == sources[0].resolve()):
        out = sources[0]
    elif out is not None and (out / STORE_DIRECTORY / "manifest.json").exists():
        raise UserError(
            f"--out: {out} holds a run, whose tables would be overwritten. Use another directory."
        )
    print_report(run)
    if out is None:
        click.echo("Nothing was written. Add --out DIR to save the outputs.", err=True)
        return
    outputs = OutputDirectory(out)
    with ResultStore(out).lock(), outputs.replace_outputs():
        outputs.write("run.json", render_run_json(run))
        write_report(run, out)
    click.echo(f"Results are in {out}: start with report.html.", err=True)


def _override_report_options(run: Run, tables: Names, figures: Names, control: str | None) -> Run:
    """Return `run` with the options that were passed in the `report` section of its config."""
    labels = [model.label for model in run.models]
    controls = resolve_names("--control", [control] if control else [], labels)
    if len(controls) > 1:
        raise UserError(f"--control takes one model; got {len(controls)}.")
    overrides = {
        "tables": resolve_names("--tables", tables, list(TABLES)),
        "figures": resolve_names("--figures", figures, list(FIGURES)),
        "control": next(iter(controls), None),
    }
    report = (run.config.get("report") or {}) | {k: v for k, v in overrides.items() if v}
    return replace(run, config=run.config | {"report": report})
