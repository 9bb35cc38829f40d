"""The commands that write documents."""

from __future__ import annotations

import os
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from occproof.cli.files import require_writable, spare, write
from occproof.cli.inputs import many_cases
from occproof.cli.options import DEFAULT_TIMEOUT, CasePaths, Jobs, Settings, Timeout, require_length
from occproof.cli.output import exit_status, progress, summary
from occproof.errors import InputError, Undecided
from occproof.render.pdf import TeXFailure, compiled

if TYPE_CHECKING:
    from occproof.api.findings import Findings

_CORES = min(os.cpu_count() or 1, 8)


def _conclude(cases: Sequence[Findings], gaps: Sequence[str] = ()) -> typer.Exit:
    """Print what is not as expected, and a tally. `gaps` names what else is undecided."""
    from occproof.api.results import Result
    from occproof.syntax.notation import printable

    counts: Counter[str] = Counter()
    gaps = list(gaps)
    for case in cases:
        for claim, decision in case.decisions:
            counts[decision.status] += 1
            if decision.status in ("unexpected", "undecided"):
                typer.echo(f"{printable(case.path)}\n{Result(claim, decision)}")
        if not all(account.complete for account in case.accounts):
            gaps.append(f"a derivation in {case.path}")
    for gap in gaps:
        typer.echo(printable(f"Undecided in part: {gap}."))
    if counts:
        typer.echo(summary(counts))
    return typer.Exit(exit_status(counts + Counter(undecided=len(gaps))))


def _save(path: Path, content: str | bytes) -> None:
    from occproof.syntax.notation import printable

    write(path, content)
    typer.echo(printable(f"Wrote {path}"))


def report(
    paths: CasePaths,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="A .html, .tex or .pdf file.")
    ],
    claims: Annotated[
        bool, typer.Option("--claims", help="Only the setting, the claims and their working.")
    ] = False,
    line_width: Annotated[
        str | None,
        typer.Option(metavar="LENGTH", help="Fit LaTeX to a line of this width, such as 8cm."),
    ] = None,
    settings: Settings = None,
    timeout: Timeout = DEFAULT_TIMEOUT,
    jobs: Jobs = 1,
) -> None:
    """Write each case's claims, working and derivations, as one HTML page, LaTeX or PDF."""
    from occproof.api.case import Case
    from occproof.api.findings import examine, tasks_of
    from occproof.api.results import Report
    from occproof.render import html, latex

    kind = output.suffix.lower()
    if kind not in (".tex", ".pdf", ".html", ".htm"):
        raise InputError(f"{output}: the name must end in .html, .tex or .pdf.")
    if kind == ".pdf" and not shutil.which("pdflatex"):
        raise InputError(f"{output}: pdflatex is not installed. A .html file needs nothing.")
    if line_width is not None:
        if kind not in (".tex", ".pdf"):
            raise InputError("--line-width needs a name that ends in .tex or .pdf.")
        require_length(line_width)
    loaded = many_cases(paths, settings, timeout, output)
    if faults := [fault for x in loaded if isinstance(x, InputError) for fault in x.faults]:
        raise InputError(*faults)
    if unread := [x for x in loaded if isinstance(x, Undecided)]:
        raise unread[0]
    cases = [case._for_report(claims=claims) for case in loaded if isinstance(case, Case)]
    with progress("Reporting", len(tasks_of(cases))) as advance:
        examine(cases, timeout, jobs, advance)
        reports = [*map(Report, cases)]
        if kind in (".tex", ".pdf"):
            text = latex.document(
                "\n\\clearpage\n".join(x.latex(width=line_width) for x in reports)
            )
        else:
            title = reports[0]._title() if len(reports) == 1 else output.stem
            text = html.page(title, "\n".join(x._body_html() for x in reports))
        try:
            content = compiled(text) if kind == ".pdf" else text + "\n"
        except TeXFailure as failure:
            raise InputError(f"{output}: it was not written. pdflatex says: {failure}") from None
    _save(output, content)
    raise _conclude(cases)


def reproduce(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="Made if it is not there.")
    ],
    pdf: Annotated[bool, typer.Option(help="Make PDFs too, if pdflatex is installed.")] = True,
    timeout: Timeout = DEFAULT_TIMEOUT,
    jobs: Jobs = _CORES,
) -> None:
    """Check the bundled cases, and write a LaTeX companion to each of the two papers."""
    from occproof.api.findings import examine, tasks_of
    from occproof.companion import figures, papers
    from occproof.companion.writer import Companion
    from occproof.syntax.notation import printable

    try:
        output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{output}: this folder cannot be made: {error.strerror}.") from None
    cases, gaps = papers.bundled_cases(), []
    for paper in papers.both():
        for suffix in (".tex", ".pdf") if pdf else (".tex",):
            require_writable(file := output / f"{paper.folder}{suffix}")
            spare(file, (Path(case.path) for case in cases.values()))
    with progress("Checking and deriving", len(tasks_of([*cases.values()]))) as advance:
        examine([*cases.values()], timeout, jobs, advance, figures=False)
    for paper in papers.both():
        with progress("Drawing", len(figures.panels_of(paper))) as advance:
            drawn = figures.draw(paper, cases, timeout, jobs, advance)
        gaps += [f"a figure of {x.model.case}" for x in figures.panels_of(paper) if x not in drawn]
        text = Companion(paper, cases, drawn).latex() + "\n"
        _save(output / f"{paper.folder}.tex", text)
        if pdf and shutil.which("pdflatex"):
            try:
                with progress("Running pdflatex"):
                    made = compiled(text)
                _save(output / f"{paper.folder}.pdf", made)
            except TeXFailure as failure:
                typer.echo(printable(f"No PDF was made. pdflatex says: {failure}"), err=True)
    if pdf and not shutil.which("pdflatex"):
        typer.echo("No PDFs were made, since pdflatex is not installed.")
    raise _conclude([*cases.values()], gaps)
