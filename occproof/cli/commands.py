"""The commands that answer questions about a case."""

from __future__ import annotations

import shutil
from collections import Counter
from dataclasses import asdict
from decimal import Decimal, localcontext
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from occproof.api.workers import within
from occproof.cli.files import write
from occproof.cli.inputs import many_cases, one_case
from occproof.cli.options import (
    DEFAULT_TIMEOUT,
    CasePath,
    CasePaths,
    Jobs,
    Json,
    Output,
    Settings,
    Timeout,
    require_length,
)
from occproof.cli.output import (
    BAD_INPUT,
    UNDECIDED,
    as_json_text,
    complain,
    exit_status,
    print_json,
    progress,
    say_undecided,
    summary,
)
from occproof.errors import InputError, Undecided

if TYPE_CHECKING:
    from occproof.api.case import Case
    from occproof.api.results import Result


_LineWidth = Annotated[
    str | None,
    typer.Option(metavar="LENGTH", help="With --latex, fit formulas to this width, such as 8cm."),
]


def _one_form(latex: bool, as_json: bool, line_width: str | None) -> None:
    if latex and as_json:
        raise InputError("choose one of --latex and --json.")
    if line_width is not None:
        if not latex:
            raise InputError("--line-width needs --latex.")
        require_length(line_width)


def derive(
    path: CasePath,
    policy: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this policy. May be repeated.")
    ] = None,
    latex: Annotated[bool, typer.Option("--latex", help="Print a LaTeX document.")] = False,
    line_width: _LineWidth = None,
    full: Annotated[bool, typer.Option("--full", help="Summarise nothing, however large.")] = False,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also draw its figures, as .pdf, .png or .svg."),
    ] = None,
    as_json: Json = False,
    settings: Settings = None,
    timeout: Timeout = DEFAULT_TIMEOUT,
    jobs: Jobs = 1,
) -> None:
    """Derive each policy's occupancy, its Markov policy, and the proof that they agree.

    If the MDP or a policy is free, write out the proof of each claim.
    """
    from occproof.render.figures import image
    from occproof.render.symbols import spelling

    _one_form(latex, as_json, line_width)
    if plot and plot.suffix.lower() not in (".pdf", ".png", ".svg"):
        raise InputError(f"--plot {plot}: the name must end in .pdf, .png or .svg.")
    case = one_case(path, settings, timeout, plot)
    with progress("Deriving"):
        found = case.derive(*policy or (), full=full or as_json, timeout=timeout, jobs=jobs)
    if as_json:
        claims = [result.as_json() for result in found.results]
        print_json(path=case.path, title=case.title, policies=found.as_json(), claims=claims)
    else:
        width = min(shutil.get_terminal_size((100, 0)).columns, 100)
        typer.echo(found.latex(document=True, width=line_width) if latex else found.text(width))
    if plot:
        with spelling(found._spellings):
            write(plot, image(found._figures(), plot.suffix[1:].lower()))
    raise typer.Exit(0 if found.complete else UNDECIDED)


def evaluate(
    path: CasePath,
    expression: Annotated[str, typer.Argument(metavar="EXPR", help='Such as "mu(pi, s, a1)".')],
    latex: Annotated[bool, typer.Option("--latex", help="Print a LaTeX formula.")] = False,
    line_width: _LineWidth = None,
    width: Annotated[
        str | None, typer.Option(metavar="NUMBER", help="Print a proved enclosure this narrow.")
    ] = None,
    output: Output = None,
    as_json: Json = False,
    settings: Settings = None,
    timeout: Timeout = DEFAULT_TIMEOUT,
    jobs: Annotated[int, typer.Option(hidden=True, min=1)] = 1,
) -> None:
    """Print one closed form, piecewise where it must be, or where a statement is true."""
    from occproof.syntax.parser import parse

    _one_form(latex, as_json, line_width)
    if latex and width and width.endswith(("pt", "em", "mm", "cm", "in")):
        raise InputError(f"--width is that of an enclosure. Write --line-width {width}.")
    case = one_case(path, settings, timeout, output)
    about = {"path": str(path), "expression": expression}
    if width is not None:
        with progress("Enclosing"):
            low, high = map(_decimal, case.enclose(expression, width, timeout=timeout))
        shown = as_json_text(**about, low=low, high=high) if as_json else f"[{low}, {high}]"
        write(output, shown + "\n")
        return
    with progress("Evaluating"):
        try:
            found = case._evaluated(parse(expression), timeout)
        except InputError as error:
            raise error.at(f"{path}: the expression") from None
    if output and not found.complete:
        typer.echo(str(found), err=True)
        raise Undecided(f"{output} was not written")
    if as_json:
        shown = as_json_text(**about, branches=found.as_json())
    elif latex and output:
        # The % keeps the file's last line break out of the formula that inputs it.
        shown = found.latex(width=line_width) + "%"
    else:
        shown = found.latex(width=line_width) if latex else str(found)
    write(output, shown + "\n")
    raise typer.Exit(0 if found.complete else UNDECIDED)


def _decimal(x: Fraction) -> str:
    """Write out in full a fraction whose decimal expansion ends."""
    from flint import fmpz

    with localcontext(prec=len(str(fmpz(x.numerator))) + 4 * len(str(fmpz(x.denominator)))):
        return f"{Decimal(x.numerator) / x.denominator:f}"


def estimate(
    path: CasePath,
    term: Annotated[str, typer.Argument(metavar="TERM", help='Such as "trials(f, pi, 10, 100)".')],
    samples: Annotated[int, typer.Option(min=2, help="How many sets of trials to draw.")] = 10_000,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")] = 0,
    as_json: Json = False,
    settings: Settings = None,
    timeout: Timeout = DEFAULT_TIMEOUT,
) -> None:
    """Estimate a finite-trials utility by sampling. This proves nothing."""
    case = one_case(path, settings, timeout)
    with progress("Sampling"):
        found = case.estimate(term, samples=samples, seed=seed, timeout=timeout)
    if as_json:
        print_json(path=case.path, term=term, estimate=asdict(found))
    else:
        typer.echo(str(found))


def export(
    path: CasePath,
    output: Output = None,
    markov: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Add this policy's Markov policy, as a table."),
    ] = None,
    settings: Settings = None,
    timeout: Timeout = DEFAULT_TIMEOUT,
) -> None:
    """Write a case as one file, with an imported model or a learnt policy spelt out."""
    case = one_case(path, settings, timeout, output)
    with progress("Exporting"):
        text = within(timeout, lambda: case.to_toml(markov=markov or ()))
    write(output, text)


def _heading(case: Case) -> list[str]:
    """Return the lines above a case's results: its path and title, and its notes."""
    from occproof.syntax.notation import printable

    title = printable(": ".join(filter(None, [case.path, case.title])))
    return [title, *(f"  {note}" for note in case.notes)]


def check(
    paths: CasePaths,
    as_json: Json = False,
    settings: Settings = None,
    timeout: Timeout = DEFAULT_TIMEOUT,
    jobs: Jobs = 1,
) -> None:
    """Decide each claim: proved, refuted with an exact witness, or undecided with the reason."""
    from occproof.api.case import Case, check_all

    loaded = many_cases(paths, settings, timeout)
    errors = [each for each in loaded if isinstance(each, InputError)]
    unread = [each for each in loaded if isinstance(each, Undecided)]
    results: dict[Case, list[Result]] = {each: [] for each in loaded if isinstance(each, Case)}
    with progress("Checking", sum(len(case.claims) for case in results)) as advance:
        for case, result in check_all(list(results), timeout, jobs):
            if isinstance(result, InputError):
                errors.append(result)
                continue
            lines = [] if results[case] else _heading(case)
            lines += [f"  {line}" for line in str(result).splitlines()]
            results[case].append(result)
            advance("" if as_json else "\n".join(lines))
    counts = Counter(result.status for found in results.values() for result in found)
    if as_json:
        cases = [
            {
                "path": case.path,
                "title": case.title,
                "notes": case.notes,
                "claims": [r.as_json() for r in found],
            }
            for case, found in results.items()
        ]
        faults = [fault for error in errors for fault in error.faults]
        print_json(cases=cases, errors=faults, unread=[*map(str, unread)])
    elif counts or not (errors or unread):
        typer.echo(summary(counts))
    for reason in unread:
        say_undecided(reason)
    for error in errors:
        complain(error)
    raise typer.Exit(BAD_INPUT if errors else exit_status(counts + Counter(undecided=len(unread))))
