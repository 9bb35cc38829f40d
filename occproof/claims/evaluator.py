"""Evaluate checked claims on one piece, by way of the table of terms."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, Self

from occproof.algebra.atoms import Parameter
from occproof.algebra.scalar import Scalar, Value
from occproof.backends.dispatch import backend_for
from occproof.backends.finite.analysis import Analysis
from occproof.backends.protocol import Backend, NeedsFiniteMDP
from occproof.claims.binders import (
    Aggregate,
    Moved,
    OverParameter,
    OverPolicies,
    entry_of,
    moved_in,
    over_policies,
)
from occproof.claims.calculus import Varying
from occproof.claims.checker import is_statement
from occproof.claims.matrices import Matrices, is_extreme
from occproof.claims.optima import Search
from occproof.claims.shapes import OF_MATRIX, is_matrix
from occproof.claims.sorts import Sort
from occproof.claims.terms import COORDINATE, TERMS, Answer
from occproof.decide.piece import Piece
from occproof.errors import Undecided, Undefined, shortened, singular_if_undefined
from occproof.formulas.checker import is_arithmetic
from occproof.formulas.evaluate import Evaluator, Evidence, ModelEvaluator
from occproof.linear.dense import Dense
from occproof.model.finding import Finding
from occproof.model.mdp import NO_ONE_VALUE, FiniteMDP
from occproof.model.policy import Policy
from occproof.model.problem import Problem
from occproof.model.spaces import Model, as_finite
from occproof.syntax.notation import text
from occproof.syntax.tree import ENTRY, SAME_MATRIX, Call, Expr, Label, is_call, walk
from occproof.trials.utility import Entropic, Expression, Point, Utility


def _labels(expr: Call) -> tuple[str, ...]:
    return tuple(arg.text for arg in expr.args if isinstance(arg, Label))


def uses_model(expr: Expr) -> bool:
    """Return whether a checked expression holds a term, and not only parameters."""
    return any(isinstance(node, Call) and node.head in TERMS for node in walk(expr))


def _names_variant(policy: Expr) -> bool:
    return any(is_call(node, "@") for node in walk(policy))


def _require_listed(expr: Call) -> None:
    """A binder over states or actions has been written out, unless the MDP is general."""
    if len(expr.args) == 1 and is_call(expr.args[0], "for"):
        raise Undecided(NO_ONE_VALUE)


class _WithTerms(ModelEvaluator):
    """Evaluates the numbers of a case in which a variant's rewards, or a policy, hold terms."""

    def __init__(self, claims: ClaimEvaluator) -> None:
        super().__init__(claims.piece, claims.names)
        self._claims = claims

    def for_model(self, piece: Piece) -> ModelEvaluator:
        return self._claims.for_model(piece)

    def in_first(self, piece: Piece) -> ClaimEvaluator:
        return self._claims.in_first(piece)

    def finite(self, expr: Expr) -> Scalar:
        if is_arithmetic(expr):
            return super().finite(expr)
        with singular_if_undefined():
            return self._claims.in_first(self.piece).finite(expr)


class ClaimEvaluator(Evaluator):
    def __init__(self, piece: Piece, problem: Problem) -> None:
        super().__init__(piece, problem.region.names)
        self.problem, self._model = problem, problem.mdp
        self._point: Point = {}

    def backend(self, mdp: Model) -> Backend[Any, Any]:
        """Return an MDP's back end here. A variant is undefined if one of its rewards is."""
        if isinstance(mdp, FiniteMDP) and mdp.variant in self.problem.reward_formulas:
            first = self.in_first(self.piece)
            rewards = (x.value for s, a in mdp.pairs() for x in mdp.effects[s][a].rewards)
            self.piece.memoize(("rewards", mdp), lambda: [*map(first.finite, rewards)])
        return backend_for(mdp, self.for_model(self.piece))

    def in_first(self, piece: Piece) -> ClaimEvaluator:
        first = ClaimEvaluator(piece, self.problem)
        first.names = self.names
        return first

    def for_model(self, piece: Piece) -> ModelEvaluator:
        if self.problem.has_terms:
            return _WithTerms(self.in_first(piece))
        return super().for_model(piece)

    def analysis(self, mdp: Model) -> Analysis:
        """Return the analysis of an MDP that is known to be finite."""
        return self.backend(mdp).require_finite()

    def utility(self, name: Label, model: Model) -> Utility:
        """The terms in a utility are those of the MDP in which it is used."""
        formula = self.problem.utilities[name.text]
        if isinstance(formula, Label):
            return Entropic(of_states=formula.text == "state_negentropy")
        if is_call(formula, "kl"):
            against, home = self.problem.located(formula.args[0], model)
            return Entropic(against, home=None if home is model else as_finite(home))

        def at(piece: Piece, point: Point) -> Value:
            values = self.binding({}, piece)
            values.bound, values._point, values._model = {}, point, model
            return values.number(formula)

        places = (_labels(x) for x in walk(formula) if is_call(x, COORDINATE.name))
        return Expression([*dict.fromkeys(places)], at)

    def within(self, variant: Expr) -> Self:
        """Return the evaluator for X in `X @ variant`."""
        assert isinstance(variant, Label)
        inner = copy(self)
        inner._model = self.problem.variants[variant.text]
        return inner

    def search(self, parts: OverPolicies) -> Search:
        try:
            return Search(self, parts, self.analysis(self._model))
        except NeedsFiniteMDP:
            raise Undecided("an optimum over policies is found only on finite MDPs") from None

    def playing(self, name: str, policy: Policy) -> Self:
        """Return the evaluator in which a bound policy stands for this one."""
        inner = copy(self)
        inner.problem = self.problem.binding(name, policy)
        return inner

    def on(self, piece: Piece, parameters: Mapping[str, Parameter]) -> Self:
        """Return the evaluator on another piece, where some names mean other parameters."""
        inner = self.binding({name: piece.evaluate(x) for name, x in self.bound.items()}, piece)
        inner.names = {**self.names, **parameters}
        return inner

    @property
    def matrices(self) -> Matrices:
        return Matrices(self, lambda variant: self.within(variant).matrices)

    def either(self, expr: Expr) -> Value | bool | Dense:
        """Evaluate a number, a statement or a matrix."""
        if is_statement(expr):
            return self.truth(expr)
        return self.matrices(expr) if is_matrix(expr) else self.number(expr)

    def _applied(self, expr: Call) -> Value:
        if parts := over_policies(expr):
            return self.search(parts).result().value
        _require_listed(expr)
        return super()._applied(expr)

    def term(self, expr: Call) -> Value:
        entry = entry_of(expr)
        match expr:
            case Call(COORDINATE.name):
                return self._point[_labels(expr)]
            case Call("@", (inner, variant)):
                return self.within(variant).number(inner)
            case Call(head) if head == ENTRY or head in OF_MATRIX:
                return self.matrices.number(expr)
            case Call() if isinstance(entry, OverParameter) and (parts := moved_in(expr)):
                # Outside its region, a model's numbers need not be probabilities.
                in_region = expr.head != "diff" or uses_model(parts.body)
                further = map(self.number, parts.further)
                return entry.meaning(self.varying(parts, in_region=in_region), *further)
        value = entry.meaning(self, expr) if isinstance(entry, Aggregate) else self._answer(expr)
        assert not isinstance(value, Finding | tuple)
        return value

    def varying(self, parts: Moved, *, in_region: bool = True) -> Varying:
        """Return a binder's body as a function. If `in_region`, it counts only in the region."""
        by = [x for name in parts.names if isinstance(x := self.names[name], Parameter)]
        conditions = [*(self.problem.declared_conditions() if in_region else ())]

        def moved(piece: Piece, others: Sequence[Parameter]) -> ClaimEvaluator:
            return self.on(piece, dict(zip(parts.names, others, strict=True)))

        def counts(piece: Piece, others: Sequence[Parameter]) -> bool:
            inner = moved(piece, others)
            try:
                is_inside = all(map(Evaluator(piece, inner.names).truth, conditions))
                return is_inside and all(map(inner.truth, parts.tests))
            except Undefined:
                return False

        return Varying(self.piece, by, lambda *at: moved(*at).number(parts.body), counts)

    def truth(self, expr: Expr) -> bool:
        assert isinstance(expr, Call)
        _require_listed(expr)
        if expr.head == "@":
            inner = self.within(expr.args[1])
            outcome, self.evidence = inner.truth(expr.args[0]), inner.evidence
            return outcome
        if isinstance(entry := entry_of(expr), Aggregate):
            verdict = entry.meaning(self, expr)
            assert isinstance(verdict, tuple)
            outcome, self.evidence = verdict
            return outcome
        if expr.head == "compare" and any(map(is_extreme, expr.args)):
            self.evidence = self.matrices.chain(expr.args)
            return self.evidence.outcome
        return super().truth(expr)

    def predicate(self, expr: Call) -> Evidence:
        if expr.head in ("psd", SAME_MATRIX):
            return self.matrices.predicate(expr)
        if expr.head == "defined":
            try:
                self.either(expr.args[0])
            except Undefined as reason:
                return Evidence(expr, False, remark=reason.args[0])
            return Evidence(expr, True, remark="it has a value")
        try:
            finding = self._answer(expr)
        except Undefined as reason:
            raise Undefined(*(*reason.args, shortened(text(expr)))[:2]) from None
        assert isinstance(finding, Finding)
        return Evidence(expr, finding.outcome, finding.sides, finding.remark)

    def _answer(self, expr: Call) -> Answer:
        """Evaluate a term, in the variant that its policies name, or else in the MDP around it."""
        term = TERMS[expr.head]
        sorts = term.sorts(len(expr.args))
        assert sorts is not None
        typed = list(zip(sorts, expr.args, strict=True))
        policies = [arg for sort, arg in typed if sort.is_policy]
        around = self._model
        if not term.across_variants and any(map(_names_variant, policies)):
            around = self.problem.mdp  # Variants do not add up.
        homes = [self.problem.located(x, around)[1] for x in policies]
        named = [home for x, home in zip(policies, homes, strict=True) if _names_variant(x)]
        mdp = named[0] if named else self._model
        args = [self._argument(sort, arg, around, mdp) for sort, arg in typed]
        if len(set(homes)) > 1:
            if term.across_variants and as_finite(mdp):
                first, second = (
                    self.analysis(home).measure(x) for x, home in zip(args, homes, strict=True)
                )
                return term.across_variants(self.analysis(mdp), first, second)
            if len(set(named)) > 1 or not term.shares_variant:
                raise Undecided(f"the policies of {term.name} are in different MDPs")
        try:
            return term.meaning(self.backend(mdp), *args)
        except NeedsFiniteMDP:
            raise Undecided(f"{term.name} is found only on finite MDPs") from None

    def arguments(self, term: Call) -> tuple[Analysis, list[Any]]:
        """Return the analysis in which a term on one policy is evaluated, and its arguments."""
        typed = list(zip(TERMS[term.head].sorts(len(term.args)) or (), term.args, strict=True))
        [policy] = (arg for sort, arg in typed if sort.is_policy)
        mdp = self.problem.located(policy, self._model)[1]
        return self.analysis(mdp), [self._argument(sort, arg, mdp, mdp) for sort, arg in typed]

    def _argument(self, sort: Sort, arg: Expr, around: Model, mdp: Model) -> Any:
        """Return what an argument stands for, in a term that is evaluated in `mdp`."""
        if sort.is_policy:
            return self.problem.located(arg, around)[0]
        if sort is Sort.STATEMENT:
            return self.truth(arg)
        if isinstance(arg, Label):
            return self.utility(arg, mdp) if sort is Sort.UTILITY else arg.text
        return self.number(arg)
