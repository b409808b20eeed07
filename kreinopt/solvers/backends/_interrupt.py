"""Keeps Ctrl-C working while a library computes."""

import ctypes
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

Result = TypeVar("Result")

_POLL_SECONDS = 0.05
_GRACE_SECONDS = 0.2

_HANDLER = ctypes.CFUNCTYPE(None, ctypes.c_int)
_get_handler = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_int)(("PyOS_getsig", ctypes.pythonapi))
_set_handler = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)(
    ("PyOS_setsig", ctypes.pythonapi)
)


def interruptibly(call: Callable[[threading.Event], Result]) -> Result:
    """Run `call` in a thread, and wait where Python can raise. The event then tells the library to stop.

    OSQP, SCS and ECOS catch the signal themselves, but look only between iterations, which can be many
    seconds apart. So Python's handler is put back while they run, and theirs is called after it.
    """
    stop, outcome = threading.Event(), Future[Result]()

    def work() -> None:
        try:
            outcome.set_result(call(stop))
        except (Exception, KeyboardInterrupt) as error:
            outcome.set_exception(error)
        except BaseException as panic:  # as Rust's are raised
            outcome.set_exception(RuntimeError(str(panic)))

    is_main = threading.current_thread() is threading.main_thread()
    ours = theirs = _get_handler(signal.SIGINT)
    try:
        threading.Thread(target=work, daemon=True).start()
        while not wait([outcome], _POLL_SECONDS).done:
            if is_main and callable(signal.getsignal(signal.SIGINT)) and _get_handler(signal.SIGINT) != ours:
                theirs = _set_handler(signal.SIGINT, ours)
    except BaseException:
        stop.set()
        if theirs and theirs != ours:
            _HANDLER(theirs)(signal.SIGINT)
        wait([outcome], _GRACE_SECONDS)
        raise
    return outcome.result()
