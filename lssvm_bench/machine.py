"""The CPU cores and memory available to this process."""

from pathlib import Path

import psutil
lazy import joblib

#: The fraction of usable memory that fits may allocate. The rest is for the data and the system.
MEMORY_FRACTION = 0.85

# Keyed by cgroup controller, which is empty in cgroup v2. Above memory.high a process is not
# killed, but is throttled until it makes almost no progress.
_MEMORY_LIMIT_FILES = {"": ("memory.max", "memory.high"), "memory": ("memory.limit_in_bytes",)}


def get_usable_core_count() -> int:
    """Return the number of cores allowed by the affinity mask and the container's CPU quota."""
    return int(joblib.cpu_count())


def get_usable_memory_bytes(root: Path = Path("/")) -> int:
    """Return the minimum of physical memory, the cgroup limits and `ulimit -v`."""
    limits = [psutil.virtual_memory().total]
    if hasattr(psutil, "RLIMIT_AS"):  # not on macOS
        process = psutil.Process()
        if (address_space := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            # Shared libraries occupy much of the address space before any data is loaded.
            limits.append(max(0, address_space - process.memory_info().vms))
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controller, cgroup = line.split(":", 2)
        for file_name in _MEMORY_LIMIT_FILES.get(controller, ()):
            for ancestor in (Path(cgroup), *Path(cgroup).parents):
                path = root / f"sys/fs/cgroup/{controller}/{ancestor}" / file_name
                if path.exists() and (text := path.read_text().strip()).isdigit():
                    limits.append(int(text))
    return min(limits)
