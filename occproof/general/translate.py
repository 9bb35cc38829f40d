"""Put a checked claim in terms of sums.

Where the claim is defined, its translation has the same value. What it needs in order to be defined
is collected apart: a goal must prove that first, and a hypothesis is given it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, TypeVar

from flint import fmpq

from occproof.algebra.interval import RELATIONS, Sign
from occproof.errors import Undefined, shortened
from occproof.formulas.evaluate import why_undefined
from occproof.general import functions
from occproof.general.derivatives import Derivatives
from occproof.general.domains import Domain, Listed
from occproof.general.expectations import COORDINATE, Expectations, Point, is_affine
from occproof.general.hypotheses import indicator
from occproof.general.meanings import PLACES, Member, Named
from occproof.general.padding import Padding
from occproof.general.statements import (
    FALSE,
    TRUE,
    Statement,
    all_of,
    any_of,
    for_all,
    for_some,
    implies,
    junction,
)
from occproof.general.tables import MDP, Tables
from occproof.general.tensors import ACTION, STATE, Index, Sum, added, fresh, multiplied
from occproof.general.terms import MEANINGS, STATEMENTS, Run, Terms
from occproof.general.theory import Theory
from occproof.general.vocabulary import Outside, Vocabulary
from occproof.model.mdp import END, FiniteMDP, GeneralMDP
from occproof.model.policy import FromFormula, name_of
from occproof.model.problem import FUNCTION_AT, Problem
from occproof.syntax.binders import Binder, Clause, binder_of, substituted
from occproof.syntax.notation import text
from occproof.syntax.tree import Call, Expr, Label, Name, call, is_call, names_in, walk
from occproof.trials.objectives import count_of

_T = TypeVar("_T")

_MOST_POWER, _MOST_TERMS = 6, 64

FRAGMENT = {*MEANINGS, "moment", "trials", "avg_trials"}
"""The terms that have relations, for some arguments at least."""


@dataclass(frozen=True)
class _Context:
    mdp: MDP
    scope: Mapping[str, Index] = field(default_factory=dict)
    smooth_in: tuple[str, ...] = ()
    """The parameters by which the expression may be differentiated."""
    point: Point | None = None
    """Within a utility, the values of its variables."""


class Translator:
    def __init__(self, problem: Problem, vocabulary: Vocabulary) -> None:
        first = problem.mdp
        assert isinstance(first, FiniteMDP | GeneralMDP)
        self._problem, self._first, self.vocabulary = problem, first, vocabulary
        self.domain = Listed(first) if isinstance(first, FiniteMDP) else Domain()
        self._derivatives = Derivatives(vocabulary)
        tables = Tables(vocabulary, self.domain, first, self._reward_formula)
        self.theory = Theory(tables, self._derivatives, self._score)
        self._terms = Terms(self.theory, self._need)
        self._expectations = Expectations(self.theory)
        self._padding = Padding(vocabulary, isinstance(first, GeneralMDP) and first.ragged)
        self._needs: list[Statement] = []
        self._of_rewards: list[Statement] = []
        self._is_goal = False

    def hypothesis(self, expr: Expr) -> Statement:
        """Return a statement that holds wherever `expr` is defined and true."""
        self._is_goal = False
        return self._truth(expr, _Context(self._first))

    def goal(self, expr: Expr) -> tuple[Statement, Statement]:
        """Return a statement that makes `expr` defined, and one that then makes it true."""
        self._is_goal, self._needs = True, []
        statement = self._truth(expr, _Context(self._first))
        return all_of(*self._of_rewards, *self._needs), statement

    def abbreviation(self, expr: Expr, scope: Mapping[str, Index]) -> Sum:
        """Translate a formula once the proof is over, to recognise it in the proof's sums."""
        self._padding = Padding(self.vocabulary, is_needed=False)
        return self._number(expr, _Context(self._first, scope))

    def _at_pair(self, expr: Expr, scope: dict[str, Index]) -> tuple[Sum, Statement]:
        """Return a formula on the first MDP, and what makes it defined at all pairs."""
        outer, self._needs = self._needs, []
        was_goal, self._is_goal = self._is_goal, False
        self._padding.paired(*scope.values())
        x = self._number(expr, _Context(self._first, scope, tuple(self.vocabulary.varied)))
        needs = for_all([*scope.values()], all_of(*self._needs))
        self._needs, self._is_goal = outer, was_goal
        return x, needs

    def _reward_formula(self, expr: Expr, scope: dict[str, Index]) -> Sum:
        x, needs = self._at_pair(expr, scope)
        self._padding.require_copied([*scope.values()])
        self._of_rewards.append(needs)
        return x

    def _score(
        self, policy: FromFormula, expr: Expr, scope: dict[str, Index]
    ) -> tuple[Sum, Statement]:
        x, needs = self._at_pair(expr, scope)
        if policy.kind == "greedy":
            self._padding.require_copied([*scope.values()])
        else:
            self._padding.require_vanishing([*scope.values()], x)
        return x, needs

    # What must hold for an expression to be defined

    def _need(self, statement: Statement) -> None:
        self._needs.append(statement)

    @contextmanager
    def _where(self, condition: Statement, indices: Sequence[Index] = ()) -> Iterator[None]:
        """What is translated inside is evaluated at all `indices` that meet the condition."""
        outer, self._needs = self._needs, []
        yield
        inner = (x for x in self._needs if x != condition)
        self._needs = [*outer, *(for_all(indices, implies(condition, x)) for x in inner)]

    # Parts in which nothing is free

    def _settled(self, expr: Expr, context: _Context) -> Expr | None:
        """Return the expression for the oracle, if that can evaluate it."""
        if names_in(expr) & context.scope.keys():
            return None
        variant = context.mdp.variant
        located = call("@", expr, Label(variant)) if variant and isinstance(expr, Call) else expr
        return located if self.vocabulary.oracle.is_settled(located) else None

    def _require_constant(self, context: _Context, *parts: Sum) -> None:
        for name in context.smooth_in:
            if any(self._derivatives.varies(x, name) for x in parts):
                raise Outside(f"an extremum or a condition need not be differentiable in {name}")

    # Numbers

    def _differentiable(self, x: Sum, context: _Context) -> Sum:
        """Return a part of what will be differentiated, if it is differentiable by itself.

        It may cancel in the whole, which is still undefined wherever the part is. What is needed
        for it to be defined is proved at one point, and so holds nearby only if it is smooth.
        """
        for name in context.smooth_in:
            self._derivatives.of(x, name)
        return x

    def _number(self, expr: Expr, context: _Context) -> Sum:
        return self._differentiable(self._translated(expr, context), context)

    def _translated(self, expr: Expr, context: _Context) -> Sum:
        if (settled := self._settled(expr, context)) is not None:
            return self.vocabulary.formula(settled)
        assert isinstance(expr, Call)

        def number(x: Expr) -> Sum:
            return self._number(x, context)

        match expr:
            case Call("sum", (Call("for"),)):
                return self._sum(self._members(expr, context, self._number))
            case Call("max" | "min" | "max of" | "min of" as head):
                return self._extremum("max" if "max" in head else "min", expr, context)
            case Call("sup") if (own := _as_best_value(expr)) is not None:
                return number(own)
            case Call("+", terms):
                return added(map(number, terms))
            case Call("neg", (operand,)):
                return -number(operand)
            case Call("*", factors):
                return multiplied([self._factor(x, context) for x in factors])
            case Call("^", (base, exponent)):
                return self._power(number(base), number(exponent), expr)
            case Call("abs", (operand,)):
                self._require_constant(context, x := number(operand))
                return functions.absolute(self.vocabulary, x)
            case Call("log" | "exp" | "sqrt" as head, (operand,)):
                return self._applied(head, number(operand))
            case Call("if", (chosen, test, other)):
                condition = self._truth(test, context)
                return added(
                    self._branch(x, y, context) for x, y in _branches(condition, chosen, other)
                )
            case Call("sum", (body, Name(index), first, last)):
                values = self._range(number(first), number(last), expr)
                return added(number(substituted(body, {index: fmpq(k)})) for k in values)
            case Call("@", (inner, Label(variant))):
                return self._number(
                    inner, replace(context, mdp=self._problem.finite_variant(variant))
                )
            case Call("diff", (inner, Name(name))):
                if not self.vocabulary.oracle.can_move(name):
                    raise Outside(f"{name} cannot move alone within its region")
                x = self._number(inner, replace(context, smooth_in=(*context.smooth_in, name)))
                return self._derivatives.of(x, name)
            case Call(head, (Label(name), *args)) if head == FUNCTION_AT:
                return self._function(name, self._places(args, context))
            case Call("moment", (policy, fmpq() as order)) if order == 1:
                run = self._run(policy, context, from_start=True)
                return self._expectations.expected_return(*run)
            case Call("trials" | "avg_trials", (_, _, _)):
                return self._objective(expr, context)
            case Call(head, args) if head == COORDINATE and (point := context.point):
                s, *action = self._places(args, context)
                return (
                    point(s, *action) if action else self.domain.over_actions(s, partial(point, s))
                )
            case Call(head) if head in MEANINGS:
                value = self._term(expr, context)
                assert isinstance(value, Sum)
                return value
        raise _outside(expr)

    def _factor(self, expr: Expr, context: _Context) -> Sum:
        if not is_call(expr, "inv"):
            return self._number(expr, context)
        if (settled := self._settled(expr.args[0], context)) is not None:
            inverse = self.vocabulary.formula(call("*", fmpq(1), call("inv", settled)))
            return self._differentiable(inverse, context)
        return self._applied("inv", self._number(expr.args[0], context))

    def _applied(self, head: Literal["inv", "log", "exp", "sqrt"], x: Sum) -> Sum:
        self._need(functions.domain(self.vocabulary, head, x))
        return functions.applied(self.vocabulary, head, x)

    def _power(self, base: Sum, exponent: Sum, expr: Expr) -> Sum:
        k = exponent.scalar
        if k == fmpq(1, 2):
            return self._applied("sqrt", base)
        if not isinstance(k, fmpq) or k.q != 1 or abs(k) > _MOST_POWER:
            raise _outside(expr)
        return multiplied([base if k >= 0 else self._applied("inv", base)] * abs(int(k)))

    def _range(self, first: Sum, last: Sum, expr: Expr) -> range:
        low, high = first.scalar, last.scalar
        if not (isinstance(low, fmpq) and isinstance(high, fmpq) and low.q == high.q == 1):
            raise _outside(expr)
        if not -1 <= high - low < _MOST_TERMS:
            raise _outside(expr)
        return range(int(low), int(high) + 1)

    def _branch(self, condition: Statement, expr: Expr, context: _Context) -> Sum:
        with self._where(condition):
            x = self._number(expr, context)
        return x and indicator(self.vocabulary, condition) * x

    def _function(self, name: str, places: Sequence[Index]) -> Sum:
        own = self._problem.functions[name, len(places)]
        sorts = ["sa".index(letter) for letter in own.arguments]
        meaning = Named(call(FUNCTION_AT, Label(name), *PLACES[: len(sorts)]))
        return self.vocabulary.symbol(own, sorts, meaning, lambda _: None)(*places)

    def _sum(self, members: Sequence[tuple[tuple[Index, ...], Statement, Sum]]) -> Sum:
        [(indices, condition, x)] = members
        term = indicator(self.vocabulary, condition) * x
        self._padding.require_vanishing(indices, term)
        return term.summed(*indices)

    def _extremum(self, head: Literal["max", "min"], expr: Call, context: _Context) -> Sum:
        members = [Member(*x) for x in self._members(expr, context, self._number)]
        self._require_constant(context, *(member.value for member in members))
        self._need(any_of(*(for_some(x.indices, x.condition) for x in members)))
        for member in members:
            self._padding.require_copied(member.indices)
        return functions.extremum(self.vocabulary, head, members)

    # Binders and terms

    def _members(
        self, expr: Call, context: _Context, translate: Callable[[Expr, _Context], _T]
    ) -> list[tuple[tuple[Index, ...], Statement, _T]]:
        """Translate the members of a binder, of one that is written out, or of max(x, y)."""
        if binder := binder_of(expr):
            return self._bound(binder, context, translate, (), TRUE)
        found = []
        for member in expr.args:
            body, test = member.args[:2] if is_call(member, "member") else (member, call("true"))
            with self._where(condition := self._truth(test, context)):
                if condition != FALSE:
                    found.append(((), condition, translate(body, context)))
        return list(found)

    def _bound(
        self,
        binder: Binder,
        context: _Context,
        translate: Callable[[Expr, _Context], _T],
        indices: tuple[Index, ...],
        condition: Statement,
    ) -> list[tuple[tuple[Index, ...], Statement, _T]]:
        if not binder.clauses:
            return [(indices, condition, translate(binder.body, context))]
        (names, domain, tests), *rest = binder.clauses
        sorts = {"states": [STATE], "pairs": [STATE, ACTION]}.get(text(domain), [ACTION])
        own = tuple(map(fresh, sorts))
        self._padding.paired(
            *(self._places(domain.args, context) if isinstance(domain, Call) else ()), *own
        )
        context = replace(context, scope={**context.scope, **dict(zip(names, own, strict=True))})
        with self._where(TRUE, own):
            passing = self._truth(Call("and", tests), context) if tests else TRUE
            with self._where(passing):
                inner = replace(binder, clauses=tuple(rest))
                return self._bound(
                    inner, context, translate, (*indices, *own), all_of(condition, passing)
                )

    def _places(self, args: Sequence[Expr], context: _Context) -> list[Index]:
        places = [context.scope[x.text] for x in args if isinstance(x, Name)]
        self._padding.require_paired(places)
        return places

    def _term(self, expr: Call, context: _Context) -> Sum | Statement:
        """Translate a term, in the variant that its policies name, or else in the MDP around it."""
        count, sorts, meaning = MEANINGS[expr.head]
        names, args = expr.args[:count], expr.args[count:]
        named = [x for x in names if any(is_call(node, "@") for node in walk(x))]
        around = self._first if named and expr.head == "surrogate" else context.mdp
        runs = [self._problem.located(x, around) for x in names]
        if expr.head == "surrogate" and named:
            if len(homes := {self._problem.located(x, around)[1] for x in named}) > 1:
                raise Outside("the policies of surrogate are in different MDPs")
            runs = [(policy, home) for policy, _ in runs for home in homes]
        if isinstance(self.domain, Listed):
            labels = [x.text for x in args if isinstance(x, Label) and x.text != END]
            places = [self.domain.indices[place] for place in zip(sorts, labels, strict=False)]
        else:
            places = self._places(args, context)
        if expr.head in ("mu", "d", "prob"):
            self._padding.weighted(places)
        return self._terms.meaning(meaning, context.mdp, runs, places)

    def _run(self, name: Expr, context: _Context, *, from_start: bool) -> Run:
        located = self._problem.located(name, context.mdp)
        [run] = self._terms.runs(context.mdp, [located])
        self._terms.require_rows(*run, from_start=from_start)
        return run

    def _objective(self, expr: Call, context: _Context) -> Sum:
        """Translate f_∞ for a formula f, or f_K for an affine one."""
        utility, policy, count = expr.args
        formula = self._problem.utilities.get(utility.text) if isinstance(utility, Label) else None
        if formula is None or isinstance(formula, Label) or is_call(formula, "kl"):
            raise _outside(expr)
        if self.domain.labels or (settled := self._settled(count, context)) is None:
            raise _outside(expr)
        try:
            trials = count_of(
                self.vocabulary.piece, self.vocabulary.oracle.number(settled), "trials"
            )
        except Undefined as reason:
            raise Outside(why_undefined(reason)) from None
        if trials is not None and not is_affine(formula):
            raise Outside(f"{text(utility)} is not written as a linear utility")
        is_average = expr.head == "avg_trials"
        run = self._run(policy, context, from_start=not is_average)
        point = self._expectations.occupancy(*run, is_average=is_average)
        if trials is not None:
            point = self._expectations.mean_estimate(*run, count, is_average=is_average)
        value = self._number(formula, _Context(run.mdp, point=point))
        term = call(expr.head, utility, name_of(*run), count)
        return self._expectations.objective(term, value, is_finite=trials is not None)

    # Statements

    def _truth(self, expr: Expr, context: _Context) -> Statement:
        assert isinstance(expr, Call)
        if (settled := self._settled(expr, context)) is not None:
            oracle = self.vocabulary.oracle
            if any(oracle.may_vary(settled, name) for name in context.smooth_in):
                raise Outside("a condition need not be differentiable")
            try:
                return TRUE if oracle.truth(settled) else FALSE
            except Undefined as reason:
                raise Outside(why_undefined(reason)) from None
        match expr:
            case Call("and" | "or" as head, operands):
                return self._joined(head == "and", operands, context)
            case Call("not", (operand,)):
                return self._truth(operand, context).negation()
            case Call("if", (chosen, test, other)):
                parts = []
                for condition, branch in _branches(self._truth(test, context), chosen, other):
                    with self._where(condition):
                        parts.append(implies(condition, self._truth(branch, context)))
                return all_of(*parts)
            case Call("compare", parts):
                return self._compared(parts, context)
            case Call("all" | "all of" | "any" | "any of" as head):
                return self._quantified("all" in head, expr, context)
            case Call("@", (inner, Label(variant))):
                return self._truth(
                    inner, replace(context, mdp=self._problem.finite_variant(variant))
                )
            case Call("defined", (inner,)) if self._is_goal:
                # What it needs is enough and not necessary, so a hypothesis cannot use this.
                (self._truth if _is_statement(inner) else self._number)(inner, context)
                return TRUE
            case Call(head) if head in STATEMENTS:
                value = self._term(expr, context)
                assert not isinstance(value, Sum)
                if context.smooth_in:
                    raise Outside("a condition need not be differentiable")
                return value
        raise _outside(expr)

    def _joined(self, is_all: bool, operands: Sequence[Expr], context: _Context) -> Statement:
        """An operand is evaluated only if those before it have not settled the whole."""
        whole: Statement = TRUE if is_all else FALSE
        for operand in operands:
            if (still_open := whole if is_all else whole.negation()) == FALSE:
                break
            with self._where(still_open):
                whole = junction(is_all, [whole, self._truth(operand, context)])
        return whole

    def _compared(self, parts: Sequence[Expr], context: _Context) -> Statement:
        relations = [RELATIONS[x.text] for x in parts[1::2] if isinstance(x, Name)]
        if isinstance(parts[0], Name) and parts[0].text in context.scope:
            first, second = (context.scope[text(x)] for x in parts[::2])
            self._padding.weighted([first, second])
            signs = Sign.POSITIVE if relations == [Sign.ZERO] else Sign.ZERO
            return self.vocabulary.compared(self.domain.same(first, second), signs)
        sides = [self._number(x, context) for x in parts[::2]]
        self._require_constant(context, *sides)
        links = zip(sides, sides[1:], relations, strict=False)
        return all_of(*(self.vocabulary.compared(x - y, signs) for x, y, signs in links))

    def _quantified(self, is_all: bool, expr: Call, context: _Context) -> Statement:
        parts = []
        for indices, condition, body in self._members(expr, context, self._truth):
            if is_all:
                self._padding.require_copied(indices, unless=implies(condition, body))
                parts.append(for_all(indices, implies(condition, body)))
            else:
                self._padding.require_copied(indices)
                parts.append(for_some(indices, all_of(condition, body)))
        return junction(is_all, parts)


def _branches(condition: Statement, chosen: Expr, other: Expr) -> list[tuple[Statement, Expr]]:
    """Return the branches of an `if` that may be taken, each with its condition."""
    return [x for x in [(condition, chosen), (condition.negation(), other)] if x[0] != FALSE]


def _is_statement(expr: Expr) -> bool:
    while is_call(expr, "if") or is_call(expr, "@"):
        expr = expr.args[0]
    heads = {
        *STATEMENTS,
        "and",
        "or",
        "not",
        "compare",
        "defined",
        "all",
        "any",
        "all of",
        "any of",
    }
    return isinstance(expr, Call) and expr.head in heads


def _as_best_value(expr: Call) -> Expr | None:
    """With a discount, each class of policies has one that is best from every state."""
    match binder_of(expr):
        case Binder(_, Call("value" | "V", (Name(name), *state)), [Clause((index,), _, ())]):
            return call("best_value", *state) if name == index else None
        case Binder(_, Call("value" | "V" as head, (Call("@", (policy, variant)), *state))) as own:
            plain = _as_best_value(replace(own, body=call(head, policy, *state)).to_expr())
            return None if plain is None or is_call(plain, "@") else call("@", plain, variant)
    return None


def _outside(expr: Expr) -> Outside:
    return Outside(f"{shortened(text(expr))} has no defining relation here")
