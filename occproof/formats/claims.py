"""Read claims, with their assumptions and the lemmas that they use."""

from collections.abc import Mapping, Sequence
from typing import Any

from occproof.claims.checker import ClaimChecker
from occproof.claims.verdict import EMPTY
from occproof.decide import trust
from occproof.errors import InputError, Undecided, unknown
from occproof.formats.diagnostics import Diagnostics, spelt
from occproof.formats.parameters import statements
from occproof.formats.schema import ClaimTable, checked, described
from occproof.formulas.checker import is_arithmetic
from occproof.formulas.region import where
from occproof.model.problem import Claim, Problem
from occproof.syntax.parser import parse
from occproof.syntax.tree import TRUE, Expr


def read_claims(
    tables: Sequence[ClaimTable], problem: Problem, faults: Diagnostics
) -> tuple[Claim, ...]:
    shared = statements(list(problem.assume), ("assume",), ClaimChecker(problem).statement, faults)
    names = [table.name for table in tables]
    claims: list[Claim] = []
    for i, table in enumerate(tables):
        # A claim with a fault keeps its name, so that those that use it can be read.
        claim = Claim(table.that, TRUE, name=table.name)
        with faults.at("claims", i, "that"):
            claim = _claim(table, i, problem, shared, faults, claims, names[i:])
        claims.append(claim)
    return tuple(claims)


def read_claim(data: Mapping[str, Any], problem: Problem) -> Claim:
    """Read one more table of `[[claims]]`, for a problem that is already built."""
    faults = Diagnostics()
    with faults.stage():
        table = checked(ClaimTable, data, ("claims", 0), faults)
    assert table
    shared = [ClaimChecker(problem).statement(parse(x)) for x in problem.assume]
    claims = []
    with faults.stage(), faults.at("claims", 0, "that"):
        claims.append(_claim(table, 0, problem, shared, faults, problem.claims, [table.name]))
    return claims[0]


def _claim(
    table: ClaimTable,
    i: int,
    problem: Problem,
    shared: Sequence[Expr],
    faults: Diagnostics,
    earlier: Sequence[Claim],
    later: Sequence[str | None],
) -> Claim:
    """`shared` holds the file's assumptions, and `later` the names from this claim on."""
    checker = ClaimChecker(problem)
    own = statements(table.assume, ("claims", i, "assume"), checker.statement, faults)
    if not problem.narrowed and _excludes_all([*filter(is_arithmetic, [*shared, *own])], problem):
        faults.add(("claims", i, "assume"), f"{EMPTY}, so nothing would be proved.")
    lemmas = []
    with faults.at("claims", i, "using"):
        names = table.using if isinstance(table.using, list) else [table.using]
        lemmas = [_lemma(name, earlier, later) for name in names]
    typed = table.assume if isinstance(table.assume, list) else [table.assume]
    return Claim(
        table.that,
        checker.statement(parse(table.that)),
        (*shared, *own),
        table.expect,
        table.name,
        spelt(("claims", i)),
        (*problem.assume, *typed),
        tuple(lemmas),
    )


def _lemma(name: object, earlier: Sequence[Claim], later: Sequence[str | None]) -> Claim:
    if not isinstance(name, str):
        raise InputError(f"expected the name of an earlier claim, not {described(name)}.")
    match [claim for claim in earlier if claim.name == name]:
        case [lemma]:
            return lemma
        case [] if name in later:
            raise InputError(
                f"{name!r} does not come before this claim. A claim uses only earlier ones, so "
                "that no proof goes in a cycle."
            )
        case []:
            raise InputError(unknown("claim", name, [x.name for x in earlier if x.name]))
    raise InputError(f"several claims are named {name!r}.")


@trust.only_searching()  # No verdict rests on this, least of all another claim's.
def _excludes_all(conditions: list[Expr], problem: Problem) -> bool:
    region = problem.region
    try:
        return not where(region.pieces, lambda p: all(map(region.evaluator(p).truth, conditions)))
    except Undecided:
        return False
