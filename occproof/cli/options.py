"""The options that commands share, and the reading of cases from paths."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from occproof.api.case import Case, load
from occproof.cli.output import reading
from occproof.errors import InputError, shortened, unknown
from occproof.formats.case import OutOfRange

DEFAULT_TIMEOUT = 100.0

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
        help="Leave a claim, policy or expression undecided after this long. 0 is no limit.",
    ),
]
Jobs = Annotated[int, typer.Option("--jobs", "-j", min=1, metavar="N", help="Work in N processes.")]


def values_of(settings: Sequence[str] | None) -> dict[str, str]:
    values: dict[str, str] = {}
    for setting in settings or ():
        name, _, value = (part.strip() for part in setting.partition("="))
        if not name or not value:
            raise InputError(f"--set {shortened(setting)}: write NAME=VALUE, as in gamma=9/10.")
        if values.setdefault(name, value) != value:
            raise InputError(f"--set: {name} is given two values.")
    return values


def one_case(path: Path, settings: Sequence[str] | None) -> Case:
    values = values_of(settings)
    with reading():
        case = load(path)
    return case.given(**values) if values else case


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = [
        file
        for file in sorted(path.rglob("*.[tT][oO][mM][lL]"))
        if file.name != "pyproject.toml"
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    if not found:
        raise InputError(f"{path}: this folder holds no .toml file.")
    return found


def many_cases(
    paths: Sequence[Path], settings: Sequence[str] | None
) -> Iterator[Case | InputError]:
    """Yield each case, with those of the settings that it has parameters for, or its faults."""
    values = values_of(settings)
    declared: set[str] = set()
    outside: list[OutOfRange] = []
    applied = broken = False
    for file in dict.fromkeys(file for path in paths for file in _files(path)):
        try:
            with reading():
                case = load(file)
            declared.update(case.parameters)
            if own := {name: value for name, value in values.items() if name in case.parameters}:
                try:
                    case, applied = case.given(**own), True
                except OutOfRange as error:
                    outside.append(error)
                    case = case._emptied()
            yield case
        except InputError as error:
            broken = True
            yield error
    if not broken and (strange := [name for name in values if name not in declared]):
        raise InputError(f"--set: {unknown('parameter', strange[0], sorted(declared))}")
    if outside and not applied:
        raise outside[0]
