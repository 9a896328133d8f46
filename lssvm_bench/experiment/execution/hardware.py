"""Describes the machine, without identifying it, and measures CPU contention."""

import os
import platform
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from lssvm_bench.machine import get_usable_core_count, get_usable_memory_bytes

#: The idle fraction of a core that one thread needs. The system and the run itself use some.
_MIN_IDLE_FRACTION = 0.75
_LOAD_SAMPLE_SECONDS = 0.2


def describe_machine(threads: int) -> dict[str, Any]:
    """Return the value of `Record.machine`."""
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    match = re.search(r"^model name\s*:\s*(.+)$", text, re.MULTILINE)
    return {
        "cpu": match[1] if match else platform.processor() or platform.machine(),
        "cores": get_usable_core_count(),
        "memory_bytes": get_usable_memory_bytes(),
        "system": f"{platform.system()} {platform.machine()}",
        "threads": threads,
    }


def read_cpu_wait_seconds(pid: int) -> float:
    """Return the total time that a process has waited in the run queue; 0 except on Linux."""
    with suppress(OSError):
        return int(Path(f"/proc/{pid}/schedstat").read_text().split()[1]) / 1e9
    return 0.0


def measure_idle_cores() -> float:
    """Return the idle capacity, in cores, of the CPUs that this process can run on."""
    loads = psutil.cpu_percent(_LOAD_SAMPLE_SECONDS, percpu=True)
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(len(loads))
    return sum(1 - load / 100 for core, load in enumerate(loads) if core in allowed)


def has_idle_cores(thread_count: int) -> bool:
    """Return whether `thread_count` threads could run now without CPU contention."""
    if thread_count > get_usable_core_count():
        return False
    return measure_idle_cores() >= _MIN_IDLE_FRACTION * thread_count
