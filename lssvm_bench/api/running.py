"""Connects the run loop to the report, for `lssvm-bench run`, `compare` and `lssvm_bench.run`."""

from lssvm_bench.api.interrupts import propagate_interrupts
from lssvm_bench.experiment.cache.modules import PACKAGE_DIRECTORY
from lssvm_bench.experiment.config.loading import Config
from lssvm_bench.experiment.hashing import compute_digest
from lssvm_bench.experiment.progress import log_status
from lssvm_bench.experiment.run import ExperimentRunner, RunOptions, RunResult
from lssvm_bench.experiment.store.outputs import OutputDirectory
from lssvm_bench.experiment.store.provenance import render_run_json
from lssvm_bench.experiment.store.result_store import ResultStore, require_posix
from lssvm_bench.experiment.store.run import Run
from lssvm_bench.report.figures.registry import FIGURES
from lssvm_bench.report.tables.registry import TABLES
from lssvm_bench.report.write import write_report

_SOURCE_SUFFIXES = ("py", "html", "css", "js")


def run_experiment(config: Config, options: RunOptions) -> RunResult:
    """Run the missing tasks and write the outputs. Ctrl-C is raised after the workers exit."""
    require_posix()
    with propagate_interrupts():
        return _make_runner(config, options).run(_write_outputs)


def preview_experiment(config: Config, options: RunOptions) -> str:
    """Return the description that `--dry-run` prints. Nothing is trained or written."""
    return _make_runner(config, options).preview_run()


def _make_runner(config: Config, options: RunOptions) -> ExperimentRunner:
    config.check_report_names(tables=TABLES, figures=FIGURES)
    return ExperimentRunner(config, options)


def _write_outputs(run: Run, store: ResultStore) -> None:
    """Replace the outputs, unless they, the store and the source code are all unchanged."""
    outputs = OutputDirectory(store.directory)
    paths = sorted([*PACKAGE_DIRECTORY.rglob(f"*.{suffix}") for suffix in _SOURCE_SUFFIXES])
    source_digest = compute_digest(b"".join(path.read_bytes() for path in paths))
    inputs, previous = [store.compute_fingerprint(), source_digest], store.read_json("drawn")
    if previous and previous["inputs"] == inputs and outputs.contains_files(previous["outputs"]):
        return
    log_status("Writing the tables, figures and page.")
    with outputs.replace_outputs() as written:
        outputs.write("run.json", render_run_json(run))
        write_report(run, store.directory)
    store.write_json("drawn", {"inputs": inputs, "outputs": written})
