"""The options that commands share."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from occproof.errors import InputError, shortened

DEFAULT_TIMEOUT = 100.0


def _zero_is_no_limit(seconds: float) -> float:
    """Even then the work is done by a worker, so that a signal stops it at once."""
    return seconds or math.inf


CasePath = Annotated[Path, typer.Argument(metavar="CASE", help="A case file.", show_default=False)]
CasePaths = Annotated[
    list[Path], typer.Argument(metavar="PATH...", help="Case files, or folders of them.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="NAME=VALUE", help="Set a parameter, as in gamma=9/10. May be repeated."
    ),
]
Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write here, and not to standard output."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Timeout = Annotated[
    float,
    typer.Option(
        metavar="SECONDS",
        callback=_zero_is_no_limit,
        help="Leave a file, claim, policy or expression undecided after this long. 0 is no limit.",
    ),
]
Jobs = Annotated[int, typer.Option("--jobs", "-j", min=1, metavar="N", help="Work in N processes.")]


def require_length(line_width: str) -> None:
    from occproof.render.page import length

    try:
        length(line_width)
    except InputError as error:
        raise error.at("--line-width") from None


def values_of(settings: Sequence[str] | None) -> dict[str, str]:
    """Read each NAME=VALUE of `--set`. The values stay text."""
    values: dict[str, str] = {}
    for setting in settings or ():
        name, _, value = (part.strip() for part in setting.partition("="))
        if not name or not value:
            raise InputError(f"--set {shortened(setting)}: write NAME=VALUE, as in gamma=9/10.")
        if values.setdefault(name, value) != value:
            raise InputError(f"--set: {name} is given two values.")
    return values
