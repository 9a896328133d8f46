"""Keeps Python from discarding a `KeyboardInterrupt`."""

import _thread
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

#: Long enough for the callback that received the interrupt to return.
_RESEND_DELAY_SECONDS = 0.05


@contextmanager
def propagate_interrupts() -> Iterator[None]:
    """Raise a `KeyboardInterrupt` again if it occurs in a weakref callback or in `__del__`.

    Python would print it as an unraisable exception and continue.
    """
    if threading.current_thread() is not threading.main_thread():
        yield  # Only the main thread receives signals.
        return
    previous_hook, main_thread_id = sys.unraisablehook, threading.get_ident()
    is_pending = False

    def resend_interrupt() -> None:
        nonlocal is_pending
        time.sleep(_RESEND_DELAY_SECONDS)
        if is_pending:
            is_pending = False
            signal.pthread_kill(main_thread_id, signal.SIGINT)

    def handle_unraisable(unraisable: Any) -> None:
        nonlocal is_pending
        if unraisable.exc_type is KeyboardInterrupt:
            is_pending = True
            _thread.start_new_thread(resend_interrupt, ())  # `Thread.start` would block the hook.
        else:
            previous_hook(unraisable)

    sys.unraisablehook = handle_unraisable
    try:
        yield
        if is_pending:
            raise KeyboardInterrupt
    finally:
        is_pending = False
        sys.unraisablehook = previous_hook
