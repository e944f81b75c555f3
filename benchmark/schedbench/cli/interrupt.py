"""Ctrl-C. Python runs a signal's handler only between bytecodes, so never inside a kernel."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from schedbench.storage import remove_unfinished

_SHOW_CURSOR = "\x1b[?25h"  # A progress bar hides it.


@contextmanager
def stopping_at_once() -> Iterator[None]:
    """Ctrl-C ends the process from a thread of its own. Every file is written whole or not at
    all, so nothing needs to unwind."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not on_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    listening, ringing = socket.socketpair()
    ringing.setblocking(False)
    threading.Thread(target=_wait, args=(listening,), daemon=True).start()
    signal.signal(signal.SIGINT, lambda *_: None)
    earlier = signal.set_wakeup_fd(ringing.fileno())
    try:
        yield
    finally:
        signal.set_wakeup_fd(earlier)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        ringing.close()


def _wait(listening: socket.socket) -> None:
    with listening:
        while received := listening.recv(1):
            if received[0] == signal.SIGINT:
                remove_unfinished()
                os.write(2, f"{_SHOW_CURSOR * sys.stderr.isatty()}\nInterrupted.\n".encode())
                os._exit(128 + signal.SIGINT)


@contextmanager
def unwinding() -> Iterator[None]:
    """For a command that has something to undo: every signal to stop is a KeyboardInterrupt."""
    stops = [signal.SIGINT, signal.SIGTERM, signal.SIGQUIT]
    stops += [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]  # nohup
    wakeup = signal.set_wakeup_fd(-1)
    earlier = {each: signal.signal(each, signal.default_int_handler) for each in stops}
    try:
        yield
    finally:
        for each, handler in earlier.items():
            signal.signal(each, handler)
        signal.set_wakeup_fd(wakeup)
