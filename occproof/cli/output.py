"""Messages, JSON and the progress bar. Results go to standard output, and nothing else does."""

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer

from occproof.errors import InputError, Undecided
from occproof.progress import on_progress

UNEXPECTED, BAD_INPUT, UNDECIDED = 1, 2, 3
JSON_FORMAT = 1


def complain(error: InputError) -> None:
    """Print each fault on a line of standard error."""
    from occproof.syntax.notation import printable

    for fault in error.faults:
        typer.echo(printable(fault), err=True)


def say_undecided(reason: Undecided) -> None:
    from occproof.syntax.notation import printable

    typer.echo(printable(f"undecided: {reason}."), err=True)


def as_json_text(**fields: object) -> str:
    """Return one JSON object, headed by the version of its format."""
    return json.dumps({"format": JSON_FORMAT, **fields}, indent=2)


def print_json(**fields: object) -> None:
    typer.echo(as_json_text(**fields))


def summary(counts: Counter[str]) -> str:
    """Return the last line of a check, from the number of claims with each status."""
    if not counts:
        return (
            "There are no claims to check. For the occupancies and the proof, run occproof derive."
        )
    words = {
        "ok": "as expected",
        "unexpected": "NOT as expected",
        "undecided": "undecided",
        "skipped": "skipped",
    }
    tally = ", ".join(
        f"{counts[status]} {word}" for status, word in words.items() if counts[status]
    )
    noun = "claim" if counts.total() == 1 else "claims"
    return f"{counts.total()} {noun}: {tally}."


def exit_status(counts: Counter[str]) -> int:
    """An unexpected verdict outranks an undecided one."""
    return UNEXPECTED if counts["unexpected"] else UNDECIDED if counts["undecided"] else 0


@contextmanager
def progress(doing: str, total: int | None = None) -> Iterator[Callable[..., None]]:
    """Show a bar while standard error is a terminal. Yields a function that prints and advances.

    With no `total`, the bar shows the share that `on_progress` is told, if any.
    """
    if not sys.stderr.isatty():
        yield lambda lines="": typer.echo(lines) if lines else None
        return
    from rich import progress as bars
    from rich.console import Console

    counter = [] if total is None else [bars.MofNCompleteColumn()]
    columns = [bars.TextColumn(doing), bars.BarColumn(), *counter, bars.TimeElapsedColumn()]
    console = Console(stderr=True)
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=total)

        def advance(lines: str = "") -> None:
            if lines and sys.stdout.isatty():
                console.out(lines, highlight=False)
            elif lines:
                typer.echo(lines)
            bar.advance(task)

        def show_share(share: float) -> None:
            if total is None:
                bar.update(task, total=100, completed=min(100 * share, 99))  # 100 stops the clock.

        token = on_progress.set(show_share)
        try:
            yield advance
        finally:
            on_progress.reset(token)
