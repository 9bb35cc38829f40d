"""The part of the region that a claim speaks of, and closed forms on it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from occproof.claims.checker import ClaimChecker
from occproof.claims.evaluator import ClaimEvaluator
from occproof.claims.freedom import mentions
from occproof.claims.verdict import Decision, is_assumed
from occproof.decide.piece import Piece
from occproof.decide.provers import point_at
from occproof.explain.terms import typeset_in
from occproof.formulas.checker import is_arithmetic
from occproof.formulas.piecewise import Branch, piecewise
from occproof.formulas.region import Region, where
from occproof.model.derivation import Prose, Step, equal, listed, say
from occproof.model.problem import Claim, Problem
from occproof.syntax.notation import text
from occproof.syntax.tree import MATRIX, UNDEFINED, Call, Expr, names_within, walk

MOST_PARTS = 6
_LONGEST_FORM, _LONGEST_CONDITION = 1200, 160
_PRINTED_HEADS = {"product", "root", "rootsum", "list", MATRIX}


@dataclass(frozen=True)
class _Within(Region):
    """Some pieces of a region. They keep what has been solved on them."""

    parts: tuple[Piece, ...] = ()

    @property
    def pieces(self) -> list[Piece]:
        return [*self.parts]


@dataclass(frozen=True)
class Domain:
    """Its methods take expressions as they were typed, so that what is shown is what was run."""

    problem: Problem
    region: Region
    _forms: dict[Expr, list[Branch]] = field(default_factory=dict)

    @staticmethod
    def of(problem: Problem, claim: Claim) -> Domain:
        return Domain(problem, problem.region)._where(partial(is_assumed, problem, claim))

    def _where(self, test: Callable[[Piece], bool]) -> Domain:
        own, parts = self.region, tuple(where(self.region.pieces, test))
        return Domain(self.problem, _Within(own.parameters, own.conditions, own.constants, parts))

    def where(self, statement: Expr, outcome: bool = True) -> Domain:
        checked = self.checked(statement)
        return self._where(lambda piece: self.on(piece).truth(checked) == outcome)

    def on(self, piece: Piece) -> ClaimEvaluator:
        return ClaimEvaluator(piece, self.problem)

    def checked(self, typed: Expr) -> Expr:
        return ClaimChecker(self.problem).either(typed)

    def shown(self, typed: Expr) -> Expr:
        return typeset_in(self.problem, typed)

    def branches(self, typed: Expr) -> list[Branch]:
        if typed not in self._forms:
            checked = self.checked(typed)
            self._forms[typed] = piecewise(self.region, lambda x: self.on(x).either(checked))
        return self._forms[typed]


def parameters_of(problem: Problem, claim: Claim) -> list[str]:
    """Return the parameters that a claim names, or the MDP, or what else it mentions."""
    exprs = [claim.statement, *claim.assumptions]
    found = mentions(problem, exprs)
    model = (
        problem.mdp,
        [problem.policies[name] for name in found.policies],
        [problem.variants[name] for name in found.variants],
        [problem.utilities[name] for name in found.utilities],
    )
    names = names_within((exprs, model if found.has_terms else ()))
    used = problem.region.evaluator(point_at()).parameters_behind(names)
    return [p.name for p in problem.region.parameters if p in used]


def witness_of(problem: Problem, decision: Decision) -> Piece | None:
    """Return the point at which a claim fails, unless it has a coordinate such as a root."""
    witness = decision.witness or {}
    parameters = problem.region.parameters
    if not all(p.name in witness and is_arithmetic(witness[p.name]) for p in parameters):
        return None
    numbers = problem.region.evaluator(point_at())
    return point_at({p: numbers.finite(witness[p.name]) for p in parameters})


def is_short(conditions: Sequence[Expr]) -> bool:
    return sum(len(text(x)) for x in conditions) <= _LONGEST_CONDITION


def is_closed(form: Expr) -> bool:
    """Return whether a formula is free of engines' own names for values with no closed form."""
    heads = {x.head for x in walk(form) if isinstance(x, Call)} - _PRINTED_HEADS
    return all(is_arithmetic(Call(head, ())) for head in heads)


def is_printable(form: Expr) -> bool:
    return is_closed(form) and len(text(form)) <= _LONGEST_FORM


def equations(names: Sequence[Expr], branches: Sequence[Branch]) -> Iterator[Step]:
    """Write that `names` all equal a closed form, or say why that is not shown."""
    subject: Prose = (names[-1],) if len(names) == 1 else (names[0], " = ", names[-1])
    if len(branches) > MOST_PARTS or not all(is_short(x.conditions) for x in branches):
        yield say(*subject, f" has {len(branches)} cases, which occproof eval prints.")
        return
    for branch in branches:
        note = ("if ", *listed(branch.conditions)) if branch.conditions else ()
        place = (" ", *note) if note else ()
        if branch.value is None:
            yield say("No closed form was found for ", names[-1], *place, ".")
        elif branch.value == UNDEFINED:
            yield say(*subject, " is undefined", *place, ".")
        elif not is_closed(branch.value):
            ball = f" A proved enclosure is {branch.reason}." if branch.reason else ""
            yield say(*subject, " has no closed form", *place, f".{ball}")
        elif not is_printable(branch.value):
            yield say(*subject, " has a long closed form", *place, ", which occproof eval prints.")
        else:
            remark = ((", " if note else "") + branch.reason,) if branch.reason else ()
            yield equal(*names, branch.value, reason=(*note, *remark))
