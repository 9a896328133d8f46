import psutil
import pytest

from lssvm_bench.machine import get_usable_memory_bytes


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"memory.max": "5000"}, 5000),
        ("0::/job/step", {"job/memory.max": "4000", "job/step/memory.max": "max"}, 4000),
        ("0::/job", {"job/memory.max": "4000", "job/memory.high": "2000"}, 2000),
        ("3:cpu:/x\n2:memory:/job", {"memory/job/memory.limit_in_bytes": "3000"}, 3000),
        ("0::/job", {"other/memory.max": "1"}, psutil.virtual_memory().total),
    ],
)
def test_usable_memory_is_the_minimum_over_ancestor_cgroups(tmp_path, membership, files, expected):
    texts = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (texts | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert get_usable_memory_bytes(tmp_path) == expected
