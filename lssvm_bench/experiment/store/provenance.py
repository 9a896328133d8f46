"""`run.json`: the information that is needed to reproduce a run, in a publishable form."""

import json
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from lssvm_bench.experiment.store.packing import to_json
from lssvm_bench.experiment.store.run import FORMAT_VERSION, Run

_PACKAGES = ("lssvm-bench", "numpy", "scipy", "scikit-learn", "pandas")


def get_package_versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}}


def render_run_json(run: Run) -> str:
    """Return the file's text. It has no host name, and absolute paths are cut to file names."""
    machines = sorted({to_json(record.machine) for record in run.records if record.machine})
    content = {
        "format_version": FORMAT_VERSION,
        "name": run.name,
        "config": run.config,
        "datasets": [vars(info) for info in run.datasets],
        "models": [vars(info) for info in run.models],
        "versions": run.versions,
        "source_hash": run.source_hash,
        "out_of_date": sorted(run.out_of_date),
        "hardware": [json.loads(machine) for machine in machines],
        "threads": run.config["threads"],
    }
    return to_json(_strip_directories(content), indent=2, ensure_ascii=False) + "\n"


def _strip_directories(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _strip_directories(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_strip_directories(item) for item in value]
    if isinstance(value, str) and value.startswith("/"):
        return Path(value).name or value
    return value
