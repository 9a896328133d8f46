"""An exclusive lock on a result store, which is released when its process exits."""

import errno
import os
import socket
import threading
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
lazy import fcntl  # Windows does not have it, but can read a store.

import psutil

from lssvm_bench.errors import UserError
from lssvm_bench.experiment.hashing import compute_digest
from lssvm_bench.experiment.store.outputs import STORE_DIRECTORY, translate_write_errors

#: The errors of `flock` on a file system without it, such as Lustre and some NFS mounts.
_FLOCK_UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
#: Without `flock`, a run holds a claim file and renews it at this interval. A claim from another
#: host expires after several missed renewals.
_CLAIM_RENEWAL_SECONDS = 10
_CLAIM_EXPIRY_SECONDS = 120


@contextmanager
def lock_store(directory: Path) -> Iterator[None]:
    """Lock the store in the output `directory`, or raise `UserError` if it is locked."""
    with ExitStack() as stack:
        with translate_write_errors(directory):
            file = stack.enter_context((directory / STORE_DIRECTORY / "lock").open("a"))
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise _make_locked_error(directory) from None
            except OSError as error:
                if error.errno not in _FLOCK_UNSUPPORTED:
                    raise
                stack.enter_context(_hold_claim(directory))
        yield


def _make_locked_error(directory: Path) -> UserError:
    return UserError(f"Another run is using {directory}. Wait for it to end, or use another --out.")


@contextmanager
def _hold_claim(directory: Path) -> Iterator[None]:
    """Write a claim before checking for others, so that two runs cannot both find none."""
    name = f"{_get_host_id()}-{_get_process_id(os.getpid())}-{uuid.uuid4().hex}.claim"
    claim, released = directory / STORE_DIRECTORY / name, threading.Event()

    def renew_claim() -> None:
        while not released.wait(_CLAIM_RENEWAL_SECONDS):
            with suppress(OSError):
                os.utime(claim)

    claim.touch()
    try:
        for other in set(claim.parent.glob("*.claim")) - {claim}:
            # Both times come from the file server's clock.
            if _is_claim_active(other, now=claim.stat().st_mtime):
                raise _make_locked_error(directory)
            other.unlink(missing_ok=True)
        threading.Thread(target=renew_claim, daemon=True).start()
        yield
    finally:
        released.set()
        claim.unlink(missing_ok=True)


def _is_claim_active(claim: Path, now: float) -> bool:
    host_id, pid = claim.name.split("-")[:2]
    with suppress(FileNotFoundError, psutil.NoSuchProcess):
        is_renewed = now - claim.stat().st_mtime < _CLAIM_EXPIRY_SECONDS
        if host_id != _get_host_id():
            return is_renewed
        return claim.name.startswith(f"{host_id}-{_get_process_id(int(pid))}-")
    return False


def _get_host_id() -> str:
    return compute_digest(socket.gethostname().encode())


def _get_process_id(pid: int) -> str:
    """Combine `pid` with the start time of its process, since pids are reused."""
    process = psutil.Process(pid)
    if process.status() == psutil.STATUS_ZOMBIE:
        raise psutil.NoSuchProcess(pid)
    return f"{pid}-{round(100 * (process.create_time() - psutil.boot_time()))}"
