"""Child processes, which alone can be stopped in the middle of a FLINT call.

None outlives its parent, and none imports the user's script again.
"""

import ctypes
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

import pebble

from occproof.errors import InputError, shortened
from occproof.progress import on_progress

T = TypeVar("T")

_GRACE_SECONDS = 0.5
"""A child that is told to stop is killed after this long."""
_POLL_SECONDS = 0.02
_PR_SET_PDEATHSIG = 1

_shared: Any = None
"""In a child: what every task is given, kept so that later tasks find what earlier ones solved."""


class Pool:
    """Runs `function(shared, *arguments)` in child processes."""

    def __init__(self, pool: pebble.ProcessPool, line: Connection) -> None:
        self._pool, self._line = pool, line

    def start(self, function: Callable[..., T], *arguments: object, seconds: float) -> Future[T]:
        """Queue a task. Its process is ended if it runs for longer than `seconds`."""
        return self._pool.schedule(_call, [function, *arguments], timeout=seconds)

    def result(self, future: Future[T]) -> T:
        """Wait for a task, and meanwhile pass on the children's reports of progress."""
        while not wait([future], _POLL_SECONDS).done:
            while self._line.poll():
                on_progress.get()(self._line.recv())
        return future.result()


@contextmanager
def children(count: int, shared: object) -> Iterator[Pool]:
    """Yield a pool of `count` processes, and end them afterwards, whatever they are doing."""
    method = multiprocessing.get_start_method(allow_none=True)
    context: Any
    if (method or multiprocessing.get_all_start_methods()[0]) == "fork":
        context = multiprocessing.get_context("fork")
    else:
        # Python's own spawn and forkserver run the main script again, and loky's does not.
        from loky.backend import get_context

        context, shared = get_context("loky"), _Pickled(shared)
    ours, theirs = context.Pipe()
    pool = pebble.ProcessPool(
        count, initializer=_begin, initargs=[shared, ours, theirs], context=context
    )
    with ours, theirs, _promptly():
        try:
            yield Pool(pool, ours)
        finally:
            pool.stop()  # type: ignore[no-untyped-call]
            pool.join()


@contextmanager
def _promptly() -> Iterator[None]:
    """Shorten pebble's waits, which it keeps as settings of the whole process."""
    settings = pebble.CONSTS
    before = settings.term_timeout, settings.sleep_unit
    settings.term_timeout, settings.sleep_unit = _GRACE_SECONDS, _POLL_SECONDS
    try:
        yield
    finally:
        settings.term_timeout, settings.sleep_unit = before


class _Pickled:
    """A value for a child that is not forked. Lambdas and local functions go with their code."""

    def __init__(self, value: object) -> None:
        import cloudpickle

        try:
            self._bytes: bytes = cloudpickle.dumps(value)
        except (pickle.PicklingError, TypeError) as error:
            raise _unsendable(error) from None

    def value(self) -> object:
        """Return the value, or an `InputError` if it cannot be loaded in this process."""
        try:
            return pickle.loads(self._bytes)
        except Exception as error:  # Loading imports the user's modules, which may raise anything.
            return _unsendable(error)


def _unsendable(error: Exception) -> InputError:
    return InputError(
        f"the case cannot be sent to another process ({shortened(str(error))}). Leave out "
        "timeout and jobs, or let its functions use only values that pickle."
    )


# The rest runs in a child.


def _begin(shared: object, parents_end: Connection, line: Connection) -> None:
    """Set up a child: it ends with its parent, reports progress, and keeps `shared`."""
    global _shared
    parents_end.close()
    signal.signal(signal.SIGTERM, _end)
    threading.Thread(target=_end_with_parent, args=[line], daemon=True).start()
    if sys.platform == "linux":  # That thread waits for a FLINT call to return, and this does not.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    on_progress.set(line.send)
    _shared = shared.value() if isinstance(shared, _Pickled) else shared


def _call(function: Callable[..., T], *arguments: object) -> T:
    if isinstance(_shared, InputError):
        raise _shared
    return function(_shared, *arguments)


def _end_with_parent(line: Connection) -> None:
    with suppress(EOFError, OSError):
        line.recv()  # The parent sends nothing, so this returns only when its end is closed.
    _end()


def _end(*_: object) -> None:
    """End this process at once, with any that it started, such as Storm's."""
    try:
        if sys.platform != "win32":
            os.waitpid(-1, os.WNOHANG)  # This raises if there is no child, and spares the import.
        import psutil

        for child in psutil.Process().children(recursive=True):
            child.kill()
    finally:
        os._exit(1)
