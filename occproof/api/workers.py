"""Run tasks in child processes, which alone can be stopped in the middle of a FLINT call."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from occproof.errors import InputError, Undecided
from occproof.model.problem import Problem

T = TypeVar("T")
Task = tuple[int, Any]
"""The number of a problem, and what to do with it."""

_problems: list[Problem] = []


def _adopt(problems: Sequence[Problem]) -> None:
    # A worker keeps its problems, so that later tasks find what earlier ones solved.
    _problems[:] = problems


def _attempt(
    work: Callable[[Problem, Any], T], problem: Problem, what: object
) -> T | InputError | Undecided:
    try:
        return work(problem, what)
    except (InputError, Undecided) as reason:
        return reason
    except RecursionError:
        return Undecided("it is nested too deeply to be evaluated")


def _in_worker(
    work: Callable[[Problem, Any], T], number: int, what: object
) -> T | InputError | Undecided:
    return _attempt(work, _problems[number], what)


def perform(
    work: Callable[[Problem, Any], T],
    problems: Sequence[Problem],
    tasks: Sequence[Task],
    timeout: float | None,
    jobs: int,
) -> Iterator[T | InputError | Undecided]:
    """Yield each task's result, in order. With no timeout and one job, no process is started."""
    if jobs < 1 or (timeout is not None and not 0 < timeout < 10**7):
        raise InputError("jobs must be at least 1, and a timeout a positive number of seconds.")
    if timeout is None and jobs == 1:
        yield from (_attempt(work, problems[number], what) for number, what in tasks)
        return
    from pebble import ProcessExpired, ProcessPool

    pool = ProcessPool(max(1, min(jobs, len(tasks))), initializer=_adopt, initargs=[problems])
    try:
        for future in [pool.schedule(_in_worker, [work, *task], timeout=timeout) for task in tasks]:
            try:
                yield future.result()
            except TimeoutError:
                yield Undecided(f"no answer within the time limit of {timeout:g} s")
            except (ProcessExpired, MemoryError):
                yield Undecided("its process died, perhaps for lack of memory")
            except Exception as error:
                yield Undecided(f"a fault in occproof stopped the work ({error!r})")
    finally:
        pool.stop()  # type: ignore[no-untyped-call]
        pool.join()
