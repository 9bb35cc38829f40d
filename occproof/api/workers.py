"""Run tasks under a time limit. One that passes it is undecided, and the others go on."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from occproof.errors import InputError, Undecided

if TYPE_CHECKING:
    from occproof.api.processes import Pool

S = TypeVar("S")
T = TypeVar("T")
Task = tuple[int, Any]
"""The number of a subject, such as a problem, and what to do with it."""

_BRIEF = 10
_LONGEST_TIMEOUT = 10**7


class Stopped(Undecided):
    """The work was cut short, so another run might find the answer."""


class OutOfTime(Stopped):
    """The work passed its time limit."""


def require_limits(timeout: float | None, jobs: int = 1) -> None:
    """Raise `InputError` unless these are a time limit and a number of processes."""
    is_valid = timeout is None or timeout == math.inf or 0 < timeout < _LONGEST_TIMEOUT
    if jobs < 1 or not is_valid:
        raise InputError("jobs must be at least 1, and a timeout a positive number of seconds.")


def _attempt(
    subjects: Sequence[S], work: Callable[[S, Any], T], number: int, what: object
) -> T | InputError | Undecided:
    """Run one task, and return the error with which it ends, if it is an expected one."""
    try:
        return work(subjects[number], what)
    except (InputError, Undecided) as reason:
        return reason
    except RecursionError:
        return Undecided("it is nested too deeply to be evaluated")


class Workers(Generic[S]):
    """Processes that keep some subjects, and what they have solved, until `close`.

    Each task has `timeout` seconds. With no timeout and one job, no process is started. An infinite
    timeout sets no limit but does start one, which leaves the caller free to take signals.
    """

    def __init__(self, subjects: Sequence[S], timeout: float | None, jobs: int = 1) -> None:
        require_limits(timeout, jobs)
        self._subjects, self._timeout, self._jobs = subjects, timeout, jobs
        self._stack = ExitStack()
        self._pool: Pool | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the processes. A later task starts new ones."""
        self._pool = None
        self._stack.close()

    def perform(
        self, work: Callable[[S, Any], T], tasks: Sequence[Task], *, briefly: bool = False
    ) -> Iterator[T | InputError | Undecided]:
        """Yield `work(subject, what)` for each task, in order, or why it has no result.

        With `briefly`, each has a tenth of the time, or `_BRIEF` seconds if that is more.
        """
        if not tasks or (self._timeout is None and self._jobs == 1):
            yield from (_attempt(self._subjects, work, *task) for task in tasks)
            return
        from pebble import ProcessExpired

        from occproof.api.processes import children

        if self._pool is None:
            count = min(self._jobs, len(tasks))
            self._pool = self._stack.enter_context(children(count, self._subjects))
        pool, seconds = self._pool, self._timeout or math.inf
        if briefly:
            seconds = min(seconds, max(seconds / 10, _BRIEF))
        for future in [pool.start(_attempt, work, *task, seconds=seconds) for task in tasks]:
            try:
                yield pool.result(future)
            except TimeoutError:
                yield OutOfTime(f"no answer within the time limit of {seconds:g} s")
            except (ProcessExpired, MemoryError):
                yield Stopped("its process died, perhaps for lack of memory")
            except InputError:
                raise  # The subjects did not reach the worker.
            except Exception as error:
                yield Stopped(f"a fault in occproof stopped the work ({error!r})")


def perform(
    work: Callable[[S, Any], T],
    subjects: Sequence[S],
    tasks: Sequence[Task],
    timeout: float | None,
    jobs: int,
) -> Iterator[T | InputError | Undecided]:
    """Yield each task's result, in order, from workers that end with the last one."""
    with Workers(subjects, timeout, jobs) as workers:
        yield from workers.perform(work, tasks)


def within(timeout: float | None, function: Callable[[], T]) -> T:
    """Return `function()`, or raise `Stopped` if it takes longer than `timeout`."""
    [found] = perform(_called, [function], [(0, None)], timeout, 1)
    if isinstance(found, InputError | Undecided):
        raise found
    return found


def _called(function: Callable[[], T], _: None) -> T:
    return function()
