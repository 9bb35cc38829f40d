"""Messages, JSON and the progress bar. Results go to standard output, and nothing else does."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer

from occproof.algebra.notation import printable
from occproof.errors import InputError

UNEXPECTED, BAD_INPUT, UNDECIDED = 1, 2, 3
JSON_FORMAT = 1


def complain(error: InputError) -> None:
    for fault in error.faults:
        typer.echo(printable(fault), err=True)


def print_json(**fields: object) -> None:
    typer.echo(json.dumps({"format": JSON_FORMAT, **fields}, indent=2))


@contextmanager
def progress(doing: str, total: int | None = None) -> Iterator[Callable[[str], None]]:
    """Show a bar while standard error is a terminal. Yields a function that prints and advances."""
    if not sys.stderr.isatty():
        yield lambda lines: typer.echo(lines) if lines else None
        return
    from rich import progress as bars
    from rich.console import Console

    columns = [bars.TextColumn(doing), bars.BarColumn(), bars.TimeElapsedColumn()]
    columns[2:2] = [] if total is None else [bars.MofNCompleteColumn()]
    console = Console(stderr=True)
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=total)

        def advance(lines: str) -> None:
            if lines and sys.stdout.isatty():
                console.out(lines, highlight=False)
            elif lines:
                typer.echo(lines)
            bar.advance(task)

        yield advance
