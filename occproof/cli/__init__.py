"""The command line. Each command imports the engines that it uses, so that `--help` loads none."""

import gc
import io
import signal
import sys
from typing import Annotated

import typer

from occproof.cli import commands, documents, logs, proofs
from occproof.cli.expressions import TakesExpression
from occproof.cli.output import BAD_INPUT, UNDECIDED, complain, say_undecided
from occproof.errors import InputError, Undecided

_OBJECTS_BETWEEN_COLLECTIONS = 100_000
"""At Python's own 700, the search for cycles takes a tenth of a small command's time."""

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("derive")(commands.derive)
app.command("eval", cls=TakesExpression)(commands.evaluate)
app.command("check")(commands.check)
app.command("report")(documents.report)
app.command("reproduce")(documents.reproduce)
app.command("certify")(proofs.certify)
app.command("verify")(proofs.verify)
app.command("falsify")(proofs.falsify)
app.command("sample")(logs.sample)
app.command("count")(logs.count)
app.command("export")(commands.export)
app.command("estimate")(commands.estimate)


def _show_version(wanted: bool) -> None:
    from importlib.metadata import version

    if wanted:
        typer.echo(f"occproof {version('occproof')}")
        raise typer.Exit


@app.callback()
def _about(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Exact occupancy measures, Markov policies and proofs for MDPs written as TOML case files.

    Exit status: 0 all as expected; 1 a claim was decided the other way; 2 bad input; 3 something
    is undecided, and nothing is wrong.
    """


def _unwind(number: int, _: object) -> None:
    """Exit by way of every `finally`, which ends the workers and removes half-written files."""
    sys.exit(128 + number)


def main() -> None:
    """Run a command. Bad input and undecided work end in a message and an exit status."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    signal.signal(signal.SIGTERM, _unwind)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="occproof")
    except InputError as error:
        complain(error)
        sys.exit(BAD_INPUT)
    except Undecided as reason:
        say_undecided(reason)
        sys.exit(UNDECIDED)
