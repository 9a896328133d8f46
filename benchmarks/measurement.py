"""Time and memory measurement, and the table of results."""

import multiprocessing
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Any

import psutil

# OpenBLAS threads busy-wait after a call, which would slow down the next measurement.
_PAUSE_SECONDS = 0.2
_MAX_REPEATS = 5
_REPEAT_BUDGET_SECONDS = 3


@dataclass(frozen=True)
class Measurement:
    """The cost of one workload in lssvm-bench and, where one exists, in a peer."""

    workload: str
    value: float
    peer_name: str = ""
    peer_value: float | None = None
    note: str = ""
    unit: str = "s"


def _format_number(value: float) -> str:
    return f"{float(f'{value:.3g}'):g}"


def format_table(measurements: Sequence[Measurement]) -> str:
    """Return a Markdown table. A ratio under 1, where the peer is better, is in bold."""
    lines = ["| Workload | Ours | Peer | Peer's cost | Ratio | Note |", "|---" * 6 + "|"]
    for item in measurements:
        peer_cost = ratio = ""
        if item.peer_value is not None:
            peer_cost = f"{_format_number(item.peer_value)} {item.unit}"
            ratio = f"{_format_number(item.peer_value / item.value)}x"
            ratio = f"**{ratio}**" if item.peer_value < item.value else ratio
        cost = f"{_format_number(item.value)} {item.unit}"
        cells = item.workload, cost, item.peer_name, peer_cost, ratio, item.note
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def average_measurements(measurements: Sequence[Measurement]) -> Measurement:
    """Return the geometric means, whose ratio is the geometric mean of the ratios."""
    return Measurement(
        f"Geometric mean of these {len(measurements)}",
        geometric_mean(item.value for item in measurements),
        measurements[0].peer_name,
        geometric_mean(item.peer_value for item in measurements),
    )


def measure_seconds(function: Callable[..., Any], *arguments: Any) -> float:
    """Return the minimum wall time of up to five calls, repeated until they total 3 s."""
    time.sleep(_PAUSE_SECONDS)
    durations: list[float] = []
    while len(durations) < _MAX_REPEATS and sum(durations) < _REPEAT_BUDGET_SECONDS:
        start = time.perf_counter()
        function(*arguments)
        durations.append(time.perf_counter() - start)
    return min(durations)


def measure_peak_gigabytes(function: Callable[..., Any], *arguments: Any) -> float:
    """Return the peak increase in resident memory while a forked process calls `function`."""
    child = multiprocessing.get_context("fork").Process(target=function, args=arguments)
    child.start()
    process = psutil.Process(child.pid)
    initial = peak = process.memory_info().rss
    while child.is_alive():
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.002)
    if child.exitcode:
        raise RuntimeError(f"The measured process exited with status {child.exitcode}.")
    return (peak - initial) / 1e9
