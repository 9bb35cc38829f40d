"""Evaluate checked claims on one piece, by way of the table of terms."""

from __future__ import annotations

from copy import copy
from dataclasses import replace
from typing import Any

from occproof.algebra.atoms import Parameter
from occproof.algebra.scalar import Value
from occproof.backends.interval.analysis import IntervalAnalysis
from occproof.backends.timevarying.varying import VaryingAnalysis
from occproof.backends.walk.analysis import WalkAnalysis
from occproof.calculus.germ import Germ
from occproof.claims.calculus import partial
from occproof.claims.checker import is_statement
from occproof.claims.terms import ACROSS_MODELS, TERMS
from occproof.decide.piece import Piece
from occproof.errors import Undecided, Undefined, shortened
from occproof.formulas.evaluate import Evaluator, Evidence, ModelEvaluator, greatest, least
from occproof.model.finding import Finding
from occproof.model.mdp import FiniteMDP
from occproof.model.problem import Problem
from occproof.model.spaces import Model, Walk
from occproof.syntax.notation import text
from occproof.syntax.tree import Call, Expr, Label, Name, is_call, walk
from occproof.trials.utility import Entropic, Expression, Point, Utility


def _labels(expr: Call) -> tuple[str, ...]:
    return tuple(arg.text for arg in expr.args if isinstance(arg, Label))


def uses_model(expr: Expr) -> bool:
    return any(isinstance(node, Call) and node.head in TERMS for node in walk(expr))


def _names_variant(policy: Expr) -> bool:
    return any(is_call(node, "@") for node in walk(policy))


class ClaimEvaluator(Evaluator):
    def __init__(self, piece: Piece, problem: Problem) -> None:
        super().__init__(piece, problem.region.names)
        self.problem, self._model = problem, problem.mdp
        self._point: Point = {}

    def _parameters(self) -> Evaluator:
        """A model sees the parameters alone, never a claim's indices."""
        return ModelEvaluator(self.piece, self.names)

    def analysis(self, mdp: FiniteMDP) -> VaryingAnalysis:
        return VaryingAnalysis(self._parameters(), mdp)

    def utility(self, name: Label, model: Model) -> Utility:
        """The terms in a utility are those of the MDP in which it is used."""
        formula = self.problem.utilities[name.text]
        if isinstance(formula, Label):
            return Entropic(of_states=formula.text == "state_negentropy")
        if is_call(formula, "kl"):
            against, home = self.problem.located(formula.args[0], model)
            assert isinstance(home, FiniteMDP)
            return Entropic(against, home=None if home is model else home)

        def at(piece: Piece, point: Point) -> Value:
            values = self.binding({}, piece)
            values.bound, values._point, values._model = {}, point, model
            return values.number(formula)

        return Expression(
            [*dict.fromkeys(_labels(x) for x in walk(formula) if is_call(x, "d[]"))], at
        )

    def _in(self, variant: Expr) -> ClaimEvaluator:
        assert isinstance(variant, Label)
        inner = copy(self)
        inner._model = self.problem.variants[variant.text]
        return inner

    def _members(self, expr: Call) -> list[Call]:
        return [x for x in expr.args if isinstance(x, Call) and self.truth(x.args[1])]

    def term(self, expr: Call) -> Value:
        match expr:
            case Call("d[]"):
                return self._point[_labels(expr)]
            case Call("@", (inner, variant)):
                return self._in(variant).number(inner)
            case Call("diff", (inner, Name(name))):
                return self._derivative(inner, name)
            case Call("min of" | "max of"):
                if not (values := [self.number(x.args[0]) for x in self._members(expr)]):
                    raise Undefined("there is nothing to take the extremum of")
                return (least if expr.head == "min of" else greatest)(self.piece, *values)
        value = self._run(expr)
        assert not isinstance(value, Finding)
        return value

    def _derivative(self, expr: Expr, name: str) -> Value:
        by = self.names[name]
        assert isinstance(by, Parameter)

        def moved(piece: Piece, other: Parameter) -> ClaimEvaluator:
            inner = self.binding({}, piece)
            inner.names = {**self.names, name: other}
            return inner

        def is_allowed(germ: Germ) -> bool:
            # Outside its region, a model's numbers need not be probabilities.
            conditions = self.problem.declared_conditions() if uses_model(expr) else ()
            try:
                return all(map(Evaluator(germ, {**self.names, name: germ.moved}).truth, conditions))
            except Undefined:
                return False

        return partial(self.piece, lambda *at: moved(*at).number(expr), by, is_allowed)

    def _quantified(self, expr: Call) -> Evidence:
        """Every member is evaluated, so that one undefined member makes the whole undefined."""
        usual, exceptions = expr.head == "all of", []
        for member in self._members(expr):
            if self.truth(member.args[0]) != usual and self.evidence:
                remark = ", ".join(
                    filter(None, [f"for {_labels(member)[-1]}", self.evidence.remark])
                )
                exceptions.append(replace(self.evidence, remark=remark))
        self.evidence = (
            exceptions[0]
            if exceptions
            else Evidence(expr, usual, remark="no member is an exception")
        )
        return replace(self.evidence, outcome=usual != bool(exceptions))

    def truth(self, expr: Expr) -> bool:
        match expr:
            case Call("all of" | "any of"):
                return self._quantified(expr).outcome
            case Call("@", (statement, variant)):
                inner = self._in(variant)
                outcome, self.evidence = inner.truth(statement), inner.evidence
                return outcome
        return super().truth(expr)

    def predicate(self, expr: Call) -> Evidence:
        if expr.head == "defined":
            try:
                (self.truth if is_statement(expr.args[0]) else self.number)(expr.args[0])
            except Undefined as reason:
                return Evidence(expr, False, remark=reason.args[0])
            return Evidence(expr, True, remark="it has a value")
        try:
            finding = self._run(expr)
        except Undefined as reason:
            raise Undefined(*(*reason.args, shortened(text(expr)))[:2]) from None
        assert isinstance(finding, Finding)
        return Evidence(expr, finding.outcome, finding.sides, finding.remark)

    def _run(self, expr: Call) -> Value | Finding:
        term = TERMS[expr.head]
        models: list[Model] = []
        named: list[Model] = []
        args: list[Any] = []
        kinds = term.signature(len(expr.args)) or ""
        around = self._model
        if expr.head not in ACROSS_MODELS and any(
            _names_variant(arg) for kind, arg in zip(kinds, expr.args, strict=True) if kind in "PT"
        ):
            around = self.problem.mdp  # Variants do not add up.
        for kind, arg in zip(kinds, expr.args, strict=True):
            if kind in "PT":
                policy, model = self.problem.located(arg, around)
                args.append(policy)
                models.append(model)
                if _names_variant(arg):
                    named.append(model)
            elif isinstance(arg, Label):
                args.append(arg if kind == "f" else arg.text)
            else:
                args.append(self.number(arg))
        mdp = named[0] if named else self._model
        args = [self.utility(x, mdp) if k == "f" else x for k, x in zip(kinds, args, strict=True)]
        if not isinstance(mdp, FiniteMDP):
            values = self._parameters()
            analysis = (
                WalkAnalysis(values, mdp)
                if isinstance(mdp, Walk)
                else IntervalAnalysis(values, mdp)
            )
            if not hasattr(analysis, expr.head):
                raise Undecided(f"{expr.head} is found only on finite MDPs")
            found: Value | Finding = getattr(analysis, expr.head)(*args)
            return found
        if len(set(models)) > 1 and expr.head in ACROSS_MODELS:
            own = [
                self.analysis(m).measure(p)
                for p, m in zip(args, models, strict=True)
                if isinstance(m, FiniteMDP)
            ]
            return ACROSS_MODELS[expr.head](self.analysis(mdp), *own)
        if len(set(named)) > 1 or (len(set(models)) > 1 and expr.head != "surrogate"):
            raise Undecided(f"the policies of {expr.head} are in different MDPs")
        assert term.engine
        return term.engine(self.analysis(mdp), *args)
