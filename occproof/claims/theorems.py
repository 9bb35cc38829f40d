"""Prove a claim for every MDP or policy that it leaves free, all over the parameter region."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from occproof import limits
from occproof.algebra.scalar import Value
from occproof.claims import calculus
from occproof.claims.binders import Moved
from occproof.claims.evaluator import ClaimEvaluator, uses_model
from occproof.claims.freedom import conjuncts, is_free, mentions
from occproof.decide.piece import Parts, Piece, attempt
from occproof.errors import TooLarge, Undecided, Undefined
from occproof.general.proofs import Reason
from occproof.general.theorem import Hypothesis, Theorem, prove
from occproof.model.mdp import GeneralMDP
from occproof.model.problem import FUNCTION_AT, Claim, FunctionParameter, Problem
from occproof.syntax.binders import Binder, Clause, substituted
from occproof.syntax.tree import Expr, Label, Name, call, names_in


class Reading(NamedTuple):
    """A claim in one case: its own, or a general one of which its own is an instance."""

    problem: Problem
    claim: Claim
    shown: Callable[[Piece], Iterable[Hypothesis]] = lambda _: ()
    """What is known of the instance, on a piece."""


class _Oracle:
    def __init__(self, piece: Piece, problem: Problem) -> None:
        self.piece, self._problem = piece, problem
        self._values = ClaimEvaluator(piece, problem)

    def number(self, expr: Expr) -> Value:
        return self._values.number(expr)

    def truth(self, expr: Expr) -> bool:
        return self._values.truth(expr)

    def is_settled(self, expr: Expr) -> bool:
        return not is_free(self._problem, [expr])

    def may_vary(self, expr: Expr, parameter: str) -> bool:
        behind = self._values.parameters_behind(names_in(expr))
        return uses_model(expr) or any(own.name == parameter for own in behind)

    def can_move(self, parameter: str) -> bool:
        try:
            calculus.partial(self._values.varying(Moved(Name(parameter), [parameter], (), ())))
        except Undefined:
            return False
        return True


def in_range(function: FunctionParameter, entry: Callable[..., Expr]) -> Iterator[Expr]:
    """Yield statements that all of a function's values lie in its range.

    `entry` writes the function at some indices.
    """
    taken = set().union(*map(names_in, function.conditions))
    indices: list[str] = []
    clauses = []
    for letter in function.arguments:
        name = next(x for k in range(99) if (x := letter + "_" * k) not in {*taken, *indices})
        domain: Expr = Name("states" if letter == "s" else "actions")
        if letter == "a" and indices and indices[-1].startswith("s"):
            domain = call("actions", Name(indices[-1]))
        indices.append(name)
        clauses.append(Clause((name,), domain))
    for condition in function.conditions:
        body = substituted(condition, {function.name: entry(*map(Name, indices))})
        yield Binder("all", body, tuple(clauses)).to_expr()


def _hypotheses(reading: Reading, piece: Piece) -> Iterator[Hypothesis]:
    problem, claim, shown = reading
    lemmas = [lemma.statement for lemma in claim.using]
    if isinstance(problem.mdp, GeneralMDP):
        for key in mentions(problem, [claim.statement, *claim.assumptions, *lemmas]).functions:
            reason = Reason(("the range of ", call("function", Name(key[0]))))
            entry = partial(call, FUNCTION_AT, Label(key[0]))
            yield from (Hypothesis(x, reason) for x in in_range(problem.functions[key], entry))
    yield from shown(piece)
    reason = Reason(("the assumptions",))
    for own in conjuncts(claim.assumptions):
        if is_free(problem, [own]):
            yield Hypothesis(own, reason)
    for lemma in claim.using:
        yield Hypothesis(lemma.statement, Reason((f"“{lemma.name}”",)))


def is_admitted(problem: Problem, claim: Claim, piece: Piece) -> bool:
    """Return whether those of the assumptions in which only parameters are free hold."""
    settled = (x for x in conjuncts(claim.assumptions) if not is_free(problem, [x]))
    try:
        return all(map(ClaimEvaluator(piece, problem).truth, settled))
    except Undefined:
        return False


def _on_piece(readings: Sequence[Reading], effort: int, piece: Piece) -> Theorem | None:
    """Prove the first reading that can be proved. Return None if the piece is left out."""
    for reading in readings:
        problem, claim, _ = reading
        if not is_admitted(problem, claim, piece):
            return None
        hypotheses = list(_hypotheses(reading, piece))
        exprs = [claim.statement, *(x.statement for x in hypotheses)]
        varied = [*mentions(problem, exprs).varied]
        try:
            return prove(
                problem, _Oracle(piece, problem), hypotheses, claim.statement, varied, effort
            )
        except Undecided:
            if reading is readings[-1]:
                raise
    raise AssertionError


def theorems(readings: Sequence[Reading], effort: int) -> list[tuple[Piece, Theorem]]:
    """Return a proof on each piece that the assumptions admit, or raise `Undecided`."""
    found, pending = [], readings[-1].problem.region.pieces[::-1]
    while pending:
        piece = pending.pop()
        match attempt(piece, partial(_on_piece, readings, effort)):
            case Parts() as parts:
                pending += reversed(parts)
            case Undefined() as reason:
                raise Undecided(str(reason.args[0]))
            case Undecided() as reason:
                raise reason
            case Theorem() as theorem:
                found.append((piece, theorem))
        if len(found) + len(pending) > limits.PROOF_PIECES:
            raise TooLarge(f"the proof needs more than {limits.PROOF_PIECES} parts of the region")
    return found
