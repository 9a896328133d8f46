"""The store lock, including its fallback for file systems without `flock`."""

import errno
import fcntl
import os
import time

import pytest

from lssvm_bench.errors import UserError
from lssvm_bench.experiment.store.outputs import STORE_DIRECTORY
from lssvm_bench.experiment.store.result_store import ResultStore
from tests.experiment.harness import wait_until

DISABLE_FLOCK = """
import errno, fcntl
def flock(*arguments):
    raise OSError(errno.ENOSYS, "Function not implemented")
fcntl.flock = flock
"""


@pytest.fixture
def without_flock(monkeypatch):
    def flock(*arguments):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", flock)


def test_claim_blocks_a_second_run_until_the_first_is_killed(experiment, without_flock):
    experiment.write_config([experiment.make_fault_injecting_model("a", "block")])
    process = experiment.start_process(setup_code=DISABLE_FLOCK)
    wait_until(lambda: list(experiment.output_directory.glob("*/manifest.json")))
    assert "Another run is using" in experiment.run(exit_code=2).stderr
    process.kill()
    process.join()
    experiment.fault_flag.unlink()
    experiment.run()
    assert not list(experiment.output_directory.glob("*/*.claim"))


def test_claim_from_another_host_expires_without_renewal(tmp_path, without_flock):
    claim = tmp_path / STORE_DIRECTORY / "otherhost-1-1-0.claim"
    claim.parent.mkdir()
    claim.touch()
    with pytest.raises(UserError, match="Another run is using"), ResultStore(tmp_path).lock():
        pass
    os.utime(claim, (0, time.time() - 3600))
    with ResultStore(tmp_path).lock():
        assert not claim.exists()


def test_run_on_windows_recommends_wsl_in_one_line(experiment):
    experiment.write_config(["lssvm"])
    simulate_windows = """
for name in [name for name in sys.modules if name.startswith("lssvm_bench")]:
    del sys.modules[name]
sys.modules["fcntl"], sys.platform = None, "win32"
from lssvm_bench.cli import main
"""
    process = experiment.start_process(setup_code=simulate_windows)
    [line] = experiment.join_process(process, exit_code=2).splitlines()
    assert "WSL" in line
    assert not experiment.output_directory.exists()
