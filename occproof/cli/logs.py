"""The commands for logs."""

from pathlib import Path
from typing import Annotated

import typer

from occproof.api.workers import within
from occproof.cli.files import write
from occproof.cli.inputs import one_case
from occproof.cli.options import CasePath, Json, Output, Settings, Timeout
from occproof.cli.output import print_json, progress


def sample(
    path: CasePath,
    policy: Annotated[str, typer.Argument(metavar="POLICY", help="One of the case's policies.")],
    episodes: Annotated[int, typer.Option(min=1, help="How many to draw.")] = 100,
    horizon: Annotated[int, typer.Option(min=1, help="Cut an episode after so many steps.")] = 100,
    seed: Annotated[int, typer.Option(help="The same seed gives the same log.")] = 0,
    output: Output = None,
    settings: Settings = None,
    timeout: Timeout = 0,
) -> None:
    """Draw a log of trajectories, as CSV."""
    from occproof.api.logs import as_csv

    case = one_case(path, settings, timeout, output)

    def drawn() -> str:
        return as_csv(case.sample(policy, episodes=episodes, horizon=horizon, seed=seed))

    with progress("Sampling"):
        table = within(timeout, drawn)
    write(output, table)


def count(
    path: Annotated[Path, typer.Argument(metavar="LOG", help="A CSV file of trajectories.")],
    discount: Annotated[str, typer.Option(metavar="NUMBER", help="For the occupancy.")] = "1",
    as_json: Json = False,
    timeout: Timeout = 0,
) -> None:
    """Print each pair's count in a log, and its empirical discounted occupancy."""
    from occproof.api.logs import Log
    from occproof.syntax.notation import printable, text

    def counted() -> tuple[int, list[tuple[str, str, str, str]]]:
        log = Log(path)
        visits = log._visits(discount)
        rows = [(*pair, str(n), text(visits[pair])) for pair, n in sorted(log.counts.items())]
        return log.episodes, rows

    with progress("Counting"):
        episodes, rows = within(timeout, counted)
    header = ("state", "action", "count", "occupancy")
    if as_json:
        print_json(episodes=episodes, pairs=[dict(zip(header, row, strict=True)) for row in rows])
        return
    table = [header, *(tuple(map(printable, row)) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    typer.echo(f"{episodes} episodes")
    for row in table:
        typer.echo("  ".join(map(str.ljust, row[:-1], widths)) + "  " + row[-1])
