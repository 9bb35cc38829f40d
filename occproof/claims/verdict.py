"""The three verdicts, and the one place that gives them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import partial
from itertools import combinations
from typing import Literal, NoReturn

from occproof.algebra import enclosure
from occproof.algebra.interval import Sign
from occproof.algebra.present import to_expr
from occproof.algebra.scalar import Infinite, Value, is_costly
from occproof.claims.advice import advised
from occproof.claims.evaluator import ClaimEvaluator, uses_model
from occproof.decide import trust
from occproof.decide.piece import Piece, explore
from occproof.decide.rules import Rule
from occproof.errors import InputError, Undefined, shortened
from occproof.formulas.evaluate import why_undefined
from occproof.formulas.region import survey
from occproof.model.derivation import Prose, Step, joined
from occproof.model.problem import Claim, Problem
from occproof.syntax.notation import text
from occproof.syntax.tree import Expr, is_call

Status = Literal["ok", "unexpected", "undecided", "skipped"]

EMPTY = "no values of the parameters meet the assumptions"
_PROBES = 2
_LONGEST_SHOWN = 120


class Verdict(Enum):
    """Proved, refuted or undecided. It has no truth value, so undecided passes for neither."""

    PROVED = "proved"
    REFUTED = "refuted"
    UNDECIDED = "undecided"

    def __bool__(self) -> NoReturn:
        raise TypeError("a verdict has three values; compare it with Verdict.PROVED")


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    status: Status = "undecided"
    """How the verdict stands to the claim's expectation."""
    reason: str = ""
    cause: Literal["false", "undefined"] | None = None
    witness: Mapping[str, Expr] | None = None
    sides: Mapping[str, Expr] = field(default_factory=dict)
    account: Prose = ()
    """The reason for a refutation, with its values as formulas."""
    relies_on: tuple[str, ...] = ()
    """The names of the cited facts and outside deciders that it used."""
    counterexample: str | None = None
    """For a refuted claim that leaves an MDP or a policy free, a case file that refutes it."""
    proof: tuple[Step, ...] = ()
    """For a claim that was proved from the defining relations, that proof, if it was asked for."""
    optima: tuple[Step, ...] = ()
    """The optima over policies that it holds, with policies that attain them, if asked for."""

    @property
    def word(self) -> str:
        if self.status == "skipped":
            return "skipped"
        return "undefined" if self.cause == "undefined" else self.verdict.value


Method = Callable[[Problem, Claim], Decision | None]
"""A way to decide a claim. It returns None if nothing meets the assumptions."""


def undecided(reason: str) -> Decision:
    return Decision(Verdict.UNDECIDED, "undecided", reason)


def rated(problem: Problem, claim: Claim, method: Method) -> Decision:
    """Decide a claim by a method, and say what that relied on and whether it was expected.

    Raises `InputError` if the claim's region is empty as written.
    """
    decision, rules = trust.traced(lambda: method(problem, claim))
    if decision is None:
        if not problem.narrowed:
            raise InputError(f"{claim.place}.assume: {EMPTY}, so nothing would be proved.")
        return Decision(Verdict.UNDECIDED, "skipped", EMPTY)
    if decision.verdict is Verdict.UNDECIDED:
        return decision
    if any(map(uses_model, (claim.statement, *claim.assumptions))):
        rules |= problem.validated_by
    decision = replace(decision, relies_on=tuple(rule.label for rule in Rule if rule in rules))
    ranks = ["proved", "undefined", "refuted"]
    found = ranks.index({None: "proved", "false": "refuted"}.get(decision.cause, "undefined"))
    expected = ranks.index(claim.expected)
    if found == expected:
        return replace(decision, status="ok")
    # On a part of its region, a claim may fail less badly than on the whole.
    return replace(
        decision, status="skipped" if problem.narrowed and found < expected else "unexpected"
    )


def is_assumed(problem: Problem, claim: Claim, piece: Piece) -> bool:
    """Return whether a claim's assumptions are defined and true on the piece."""
    try:
        return all(map(ClaimEvaluator(piece, problem).truth, claim.assumptions))
    except Undefined:
        return False


def by_evaluation(problem: Problem, claim: Claim) -> Decision | None:
    """Evaluate a claim, in which only parameters are free, all over the region."""
    region, assumed = problem.region, partial(is_assumed, problem, claim)
    admitted: list[Piece] = []

    def test(piece: Piece) -> bool:
        if not assumed(piece):
            return True
        admitted.append(piece)
        return ClaimEvaluator(piece, problem).truth(claim.statement)

    with trust.only_searching():
        found, rules = trust.traced(lambda: survey(region, test, _PROBES))
    if point := found.false_at or found.undefined_at:
        # A refutation rests on its witness alone, and not on how that was found.
        region.afresh(point)
        assumed(point)
        decision = refutation(problem, claim, point)
        if decision.cause == "undefined" and found.doubts:
            doubt = f"; whether it is also false somewhere is not known: {found.doubts[0]}"
            return replace(decision, reason=decision.reason + doubt)
        return decision
    if not found.holds:
        reason = [*found.doubts, *found.suspicions][0]
        if found.unsettled:
            reason = advised(problem, claim, reason, found.unsettled, admitted)
        return undecided(reason)
    if not admitted:
        return None
    trust.cite(*rules)
    for point in region.points_of(admitted):
        if [outcome for _, outcome in explore(point, assumed)] == [True]:
            return Decision(Verdict.PROVED)
    return undecided("it holds on its region, but no point of that region was found")


def refutation(problem: Problem, claim: Claim, point: Piece) -> Decision:
    """Describe a claim's failure at a point where it is known to be false or undefined."""
    witness = problem.region.coordinates(point)
    evaluator = ClaimEvaluator(point, problem)
    try:
        evaluator.truth(claim.statement)
    except Undefined as reason:
        return Decision(
            Verdict.REFUTED, reason=why_undefined(reason), cause="undefined", witness=witness
        )
    evidence = evaluator.evidence
    assert evidence is not None

    sides = _written(point, dict(evidence.sides))
    values = ", ".join(
        f"{name}{' is' if i == 0 else ''} {enclosure.in_words(x) or shortened(text(sides[name]))}"
        for i, (name, x) in enumerate(evidence.sides)
    )
    words = ": ".join(filter(None, [evidence.remark, values]))
    shown_sides = (
        (f"{name} is ", enclosure.displayed(x) if _is_unwieldy(x, sides[name]) else sides[name])
        for name, x in evidence.sides
    )
    parts = [(evidence.remark,) if evidence.remark else (), joined(shown_sides, ", and ")]
    account = joined(filter(None, parts), ": ")
    if evidence.test != claim.statement:
        is_member = evidence.remark.startswith("for ")
        is_last = is_call(claim.statement, "or")
        part = (
            "every alternative fails. In the last, " if is_last else "in the part that settles it, "
        )
        account = account if is_member else (part, *account)
        words = f"{shortened(text(evidence.test))} is {str(evidence.outcome).lower()}: {words}"
        if is_last:
            words = f"every alternative fails. {words}"
    return Decision(Verdict.REFUTED, "undecided", words, "false", witness, sides, account)


def _written(point: Piece, sides: Mapping[str, Value]) -> dict[str, Expr]:
    """Write out what was compared. Sides that are proved equal are written alike."""
    values = {name: x if isinstance(x, Infinite) else point.closed(x) for name, x in sides.items()}
    written = {name: to_expr(x) for name, x in values.items()}
    for (first, x), (second, y) in combinations(values.items(), 2):
        if isinstance(x, Infinite) or isinstance(y, Infinite) or is_costly(x - y):
            continue
        with trust.only_searching():
            if point.try_prove(x - y, Sign.ZERO):
                shorter = min(written[first], written[second], key=lambda own: len(text(own)))
                written[first] = written[second] = shorter
    return written


def _is_unwieldy(x: Value, formula: Expr) -> bool:
    return bool(enclosure.in_words(x)) or len(text(formula)) > _LONGEST_SHOWN
