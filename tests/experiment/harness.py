"""Runs the real CLI, with real workers, in a temporary directory."""

import multiprocessing
import shutil
import time
from contextlib import suppress
from pathlib import Path
from textwrap import dedent

import psutil
import yaml
from click.testing import CliRunner

from lssvm_bench.cli import main
from lssvm_bench.experiment.cache.run_state import RunState
from lssvm_bench.experiment.config.loading import load_config
from lssvm_bench.experiment.planning.plan import make_plan
from lssvm_bench.experiment.store import open_run
from lssvm_bench.experiment.store.result_store import ResultStore

HOLDOUT = {"protocol": "holdout"}
TIMEOUT_SECONDS = 300

# Commands fork from a server that has done the imports, which would otherwise dominate their time.
_PROCESS_CONTEXT = multiprocessing.get_context("forkserver")
_PROCESS_CONTEXT.set_forkserver_preload(
    [
        "lssvm_bench.api.running",
        "lssvm_bench.data.load",
        "lssvm_bench.models.registry",
        "lssvm_bench.report.page.html",
    ]
)
_COMMAND_SOURCE = """
import os, signal, sys
# `sys.path` comes from the test process, which may have loaded another test's config.
sys.path[:] = [entry for entry in sys.path if not os.path.exists(f"{entry}/fault_injection.py")]
os.dup2(os.open(stderr_path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
signal.signal(signal.SIGINT, signal.default_int_handler)

# The same patches as the fixtures `page_files` and `disable_contention_detection` make.
from lssvm_bench.experiment.execution import workers
from lssvm_bench.report.page import html
html.render_page_files = lambda run, tables: {}
workers.read_cpu_wait_seconds = lambda pid: 0.0

from lssvm_bench.cli import main
exec(setup_code)
main(arguments)
"""


class ExperimentDirectory:
    """A directory with a config, the module `fault_injection`, and an output directory."""

    def __init__(self, path):
        path.mkdir(exist_ok=True)
        self.path, self.output_directory, self.config_path = path, path / "out", path / "study.yaml"
        #: Conditional faults are injected only while this file exists.
        self.fault_flag = path / "inject-fault"
        self.stderr_path = path / "stderr"
        self.processes = []
        shutil.copy(Path(__file__).with_name("fault_injection.py"), path)

    def make_model(self, label, **params):
        return {"model": "fault_injection.FaultyClassifier", "label": label, "params": params}

    def make_fault_injecting_model(self, label, fault, min_stored=0):
        """Return a model that injects `fault` after `min_stored` results, while the flag exists."""
        self.fault_flag.touch()
        return self.make_model(label, fault=fault, directory=str(self.path), min_stored=min_stored)

    def write_config(self, models, datasets=("wine",), evaluation=None, **settings):
        evaluation = {"folds": 3, "inner_folds": 2} | (evaluation or {})
        settings |= {"datasets": list(datasets), "models": models, "evaluation": evaluation}
        self.config_path.write_text(yaml.safe_dump(settings))

    def write_file(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text))

    def edit_file(self, name, old, new):
        text = (self.path / name).read_text()
        assert old in text
        self.write_file(name, text.replace(old, new))

    def load_state(self):
        plan = make_plan(load_config(self.config_path))
        return RunState(plan, ResultStore(self.output_directory))

    def compute_keys(self):
        return set(self.load_state().keys)

    def run(self, *options, exit_code=0):
        """Run the command in this process."""
        result = CliRunner().invoke(main, self._make_arguments(options), catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result

    def start_process(self, *options, setup_code=""):
        """Start the command in a new process, which first executes `setup_code`."""
        variables = {
            "arguments": self._make_arguments(options),
            "stderr_path": str(self.stderr_path),
            "setup_code": setup_code,
        }
        process = _PROCESS_CONTEXT.Process(target=exec, args=(_COMMAND_SOURCE, variables))
        process.start()
        self.processes.append(process)
        return process

    def join_process(self, process, *, exit_code):
        """Wait for `process`, check its exit code, and return its standard error."""
        process.join(TIMEOUT_SECONDS)
        stderr = self.stderr_path.read_text()
        assert process.exitcode == exit_code, stderr
        return stderr

    def list_blocked_fits(self):
        """Return the marker files of the fits that have reached the fault `block`."""
        return list(self.path.glob("blocked-*"))

    def open_run(self):
        return open_run(self.output_directory)

    def read_result_files(self):
        paths = self.output_directory.glob("*/records/*.result")
        return {path.name: path.read_bytes() for path in paths}

    def read_predictions(self):
        """Return the accuracy and the predictions of each fold."""
        run = self.open_run()
        return {
            (record.dataset, record.model, record.protocol, record.repeat, record.fold): (
                record.metrics["accuracy"],
                run.arrays(record)["predictions"].tolist(),
            )
            for record in run.records
        }

    def _make_arguments(self, options):
        jobs = [] if {"--jobs", "--scheduler"} & set(options) else ["--jobs", "1"]
        return ["run", str(self.config_path), "--out", str(self.output_directory), *jobs, *options]


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"condition not met within {TIMEOUT_SECONDS} s"
        time.sleep(0.01)


def wait_for_exit(processes):
    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    wait_until(lambda: not any(map(is_alive, processes)))
