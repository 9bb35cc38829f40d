"""The commands for certificates and conjectures."""

import json
import math
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from occproof.api.workers import within
from occproof.cli.files import holds_something, require_writable, write
from occproof.cli.inputs import one_case
from occproof.cli.options import DEFAULT_TIMEOUT, CasePath, Jobs, Output, Settings, Timeout
from occproof.cli.output import UNDECIDED, UNEXPECTED, progress
from occproof.errors import Undecided
from occproof.progress import on_progress

Complete = Annotated[
    bool, typer.Option("--complete", help="Exit with 3 unless each claim's verdict is established.")
]


def certify(
    path: CasePath,
    output: Output = None,
    settings: Settings = None,
    timeout: Timeout = DEFAULT_TIMEOUT,
    jobs: Jobs = 1,
    complete: Complete = False,
) -> None:
    """Write a certificate of each claim's verdict, and of each occupancy and Markov policy.

    If some of the work is cut short, the exit status is 3, and an existing file is kept.
    """
    from occproof.api.certificates import certificate, subjects_of
    from occproof.syntax.notation import printable

    case = one_case(path, settings, timeout, output)
    with progress("Certifying", len(subjects_of(case._problem))) as advance:
        found, stopped = certificate(case._problem, timeout, jobs, advance)
    if stopped and holds_something(output):
        typer.echo("\n".join(printable(f"Cut short: {words}") for words in stopped), err=True)
        raise Undecided(f"{output} was kept as it was. Raise --timeout, or name a new file")
    write(output, json.dumps(found, indent=1, ensure_ascii=False) + "\n")
    lines = [
        f"Certified: {len(found['occupancies'])} of the policies, and {len(found['claims'])} of "
        "the claims."
    ]
    lines += [f"Not covered: {item['name']} ({item['reason']})" for item in found["not covered"]]
    typer.echo("\n".join(map(printable, lines)), err=not output)
    is_short = complete and len(found["claims"]) < len(case._problem.claims)
    raise typer.Exit(UNDECIDED if stopped or is_short else 0)


def verify(
    path: Annotated[Path, typer.Argument(metavar="FILE", help="A certificate.")],
    complete: Complete = False,
    case: Annotated[
        Path | None,
        typer.Option("--case", metavar="CASE", help="Confirm that it is about this case file."),
    ] = None,
    settings: Settings = None,
) -> None:
    """Replay a certificate, and print what it establishes. Exit status 1 means rejected."""
    from occproof.api.certificates import require_about
    from occproof.certificate import checker
    from occproof.syntax.notation import printable

    problem = case and one_case(case, settings, DEFAULT_TIMEOUT, None)._problem
    about = partial(require_about, problem) if problem else lambda _: None
    with progress("Verifying"):
        status, lines = checker.verify(str(path), on_progress.get(), complete=complete, about=about)
    if problem and status in (0, UNDECIDED):
        lines.insert(0, printable(f"The certificate is about {case}."))
    typer.echo("\n".join(lines), err=status not in (0, UNDECIDED))
    raise typer.Exit(status)


def falsify(
    claim: Annotated[
        str,
        typer.Argument(metavar="CLAIM", help='Such as "realizable(pi)". The discount is gamma.'),
    ],
    output: Output = None,
    assume: Annotated[
        list[str] | None,
        typer.Option(metavar="STATEMENT", help='Such as "gamma < 1". May be repeated.'),
    ] = None,
    stationary: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Draw this policy from stationary ones only."),
    ] = None,
    states: Annotated[int, typer.Option(min=1, max=12, help="The most states.")] = 3,
    tries: Annotated[int, typer.Option(min=1, help="The most cases to try.")] = 2000,
    seed: Annotated[int, typer.Option(help="The same seed gives the same search.")] = 0,
    timeout: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="Stop after this long. 0 is no limit.")
    ] = DEFAULT_TIMEOUT,
) -> None:
    """Search small MDPs for a counterexample, and write it as a case file.

    Exit status: 1 if one is found; 3 if none is, which proves nothing.
    """
    from occproof.syntax.notation import printable
    from occproof.testing.falsify import Search, falsify

    require_writable(output)
    search = Search(claim, assume or (), stationary or (), states, tries, seed, timeout)
    with progress("Searching"):
        found = within(math.inf, lambda: falsify(search))  # The search keeps its own time.
    if found.case_file is None:
        words = {
            "proved": "held",
            "undefined": "was undefined",
            "undecided": "was undecided",
            "excluded": "was outside its assumptions",
        }
        tally = ", ".join(f"{words[word]} in {count}" for word, count in found.counts.items())
        typer.echo(
            f"No counterexample was found in {found.counts.total()} cases, which proves nothing. "
            f"It {tally or 'was never tried'}."
        )
        raise typer.Exit(UNDECIDED)
    write(output, found.case_file)
    assert found.result is not None
    typer.echo(
        printable(f"A counterexample was found and confirmed: {found.result.reason}."),
        err=not output,
    )
    raise typer.Exit(UNEXPECTED)
