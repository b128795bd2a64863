"""Delivery of Ctrl-C, which RDKit can otherwise swallow."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def reliable_interrupts() -> Iterator[None]:
    """Make Ctrl-C always reach the main thread during the block.

    While RDKit matches a substructure, it takes SIGINT for itself, and then goes on. So all threads block the
    signal, and one that waits for it passes it on to the main thread as SIGUSR1.

    Use this only in a process of our own, before any library has started a thread. It needs POSIX signals, so
    it does nothing on Windows, where the user may have to press Ctrl-C again.
    """
    is_handled = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if sys.platform == "win32" or not is_handled or threading.current_thread() is not threading.main_thread():
        yield
        return
    main, has_ended = threading.get_ident(), threading.Event()

    def pass_on() -> None:
        while signal.sigwait([signal.SIGINT]) and not has_ended.is_set():
            signal.pthread_kill(main, signal.SIGUSR1)

    def interrupt(_: int, frame: object) -> None:
        # Code that must not be interrupted sets a handler of its own meanwhile.
        if callable(handler := signal.getsignal(signal.SIGINT)):
            handler(signal.SIGINT, None)

    earlier_handler = signal.signal(signal.SIGUSR1, interrupt)
    earlier_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    waiter = threading.Thread(target=pass_on, daemon=True)
    waiter.start()
    try:
        yield
    finally:
        has_ended.set()
        if waiter.ident:
            signal.pthread_kill(waiter.ident, signal.SIGINT)
        waiter.join()
        signal.signal(signal.SIGUSR1, earlier_handler)
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier_mask)
