"""`lssvm-bench run`: run or resume a config."""

from typing import Any

import click

from lssvm_bench.cli import options
lazy from lssvm_bench.api.running import preview_experiment, run_experiment
lazy from lssvm_bench.experiment.config.loading import Config, load_config
lazy from lssvm_bench.experiment.progress import log_status
lazy from lssvm_bench.experiment.run import RunOptions
lazy from lssvm_bench.formatting import format_count
lazy from lssvm_bench.report.write import print_report


@click.command("run")
@click.argument("config_name", metavar="CONFIG")
@options.make_output_option("Output directory.  [default: results/NAME]")
@options.jobs_option
@options.make_list_option("--datasets", "Train only on the datasets with these labels.")
@options.make_list_option("--models", "Train only the models with these labels.")
@options.data_dir_option
@click.option("--scheduler", metavar="ADDRESS", help="Address of a Dask scheduler to run on.")
@click.option("--fresh", is_flag=True, help="Recompute stored results.")
@options.dry_run_option
def command(config_name: str, **run_options: Any) -> None:
    """Run a config, or resume an interrupted run.

    CONFIG is a YAML file or a name from `lssvm-bench list configs`.
    """
    click.get_current_context().exit(run_config(load_config(config_name), **run_options))


def run_config(config: Config, *, dry_run: bool = False, **fields: Any) -> int:
    """Run `config` with these `RunOptions` fields, print its tables and return the exit code."""
    run_options = RunOptions(debug=options.is_debug_enabled(), **fields)
    if dry_run:
        click.echo(preview_experiment(config, run_options))
        return 0
    result = run_experiment(config, run_options)
    print_report(result.run)
    log_status(f"Results are in {result.output_directory}: start with report.html.")
    if result.n_failed:
        folds = format_count(result.n_failed, "fold")
        log_status(f"{folds} failed or timed out. Run the same command to retry.")
    return 1 if result.n_failed else 0
