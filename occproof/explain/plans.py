"""Say which policy attains an optimum."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from occproof.algebra.present import to_expr
from occproof.algebra.scalar import ONE, Scalar, Value
from occproof.claims.binders import OverPolicies, over_policies
from occproof.claims.checker import ClaimChecker
from occproof.claims.evaluator import ClaimEvaluator
from occproof.claims.freedom import is_free
from occproof.claims.optima import Search, Table, first_rows, plan_of
from occproof.control.plans import Draw, Rows
from occproof.control.unfolding import Situation
from occproof.decide.describe import conditions
from occproof.decide.piece import Piece, explore
from occproof.errors import Undecided, shortened
from occproof.explain.terms import typeset_in
from occproof.explain.vocabulary import rows_of
from occproof.formulas.checker import is_arithmetic
from occproof.formulas.piecewise import piecewise
from occproof.model.derivation import Step, say
from occproof.model.mdp import FiniteMDP
from occproof.model.problem import Claim, Problem
from occproof.syntax.binders import binder_of
from occproof.syntax.notation import text
from occproof.syntax.parser import parse
from occproof.syntax.tree import Call, Expr, Name, call, is_call

_MOST_PARTS = 8
_MOST_STATES = 10_000
"""On more, listing a policy takes longer than solving, and a few of its rows say little."""
_MOST_ROWS = 40


def is_optimum(expr: Expr) -> bool:
    """Return whether an expression is an optimum over policies, in any variant."""
    if is_call(expr, "@"):
        return is_optimum(expr.args[0])
    is_binder = isinstance(expr, Call) and expr.head in ("sup", "inf") and bool(binder_of(expr))
    return is_binder or is_call(expr, "best_value")


def _search(values: ClaimEvaluator, expr: Expr) -> Search:
    assert isinstance(expr, Call)
    if expr.head == "@":
        return _search(values.within(expr.args[1]), expr.args[0])
    own = call("V" if expr.args else "value", Name("#P"), *expr.args)
    return values.search(over_policies(expr) or OverPolicies(False, own, "#P", "history", ()))


def _shown(x: Scalar) -> str:
    return shortened(text(to_expr(x)))


def _law(row: dict[str, Scalar]) -> str:
    if [*row.values()] == [ONE]:
        return text.label(*row)
    return " and ".join(f"{text.label(a)} with chance {_shown(x)}" for a, x in row.items())


def _when(at: Situation, by_time: bool, places: Sequence[Sequence[str]]) -> str:
    """Say what is remembered: the time, and unless that is enough, the past."""
    words = [] if at.time is None else [f"t = {at.time}"]
    if not by_time:
        seen = ", ".join(map(text.label, sorted(at.seen)))
        words += [f"has been in {seen}"] if seen else []
        words += [
            f"visits[{', '.join(map(text.label, place))}] = {_shown(x)}"
            for place, x in zip(places, at.visits, strict=True)
            if x
        ]
    return f" ({', '.join(words)})" if words else ""


def _rows(rows: Rows, mdp: FiniteMDP, places: Sequence[Sequence[str]]) -> Iterator[str]:
    by_state: dict[str, dict[Situation, str]] = {state: {} for state in mdp.effects}
    for at, row in rows.items():
        by_state[at.state][at] = _law(dict(row))
    for state, own in by_state.items():
        if len(mdp.effects[state]) > 1:
            is_stationary = len({*own.values()}) == 1
            timed = {(at.time, law) for at, law in own.items()}
            by_time = len(timed) == len({time for time, _ in timed})
            yield from dict.fromkeys(
                f"{law} at {text.label(state)}{'' if is_stationary else _when(at, by_time, places)}"
                for at, law in own.items()
            )


def _in_words(plan: Sequence[Draw], mdp: FiniteMDP) -> str:
    def playing(draw: Draw) -> str:
        rows = [*_rows(draw.rows, mdp, draw.places)]
        more = [f"and {len(rows) - _MOST_ROWS} more"] if len(rows) > _MOST_ROWS else []
        is_only = all(len(row) == 1 for row in mdp.effects.values())
        return ", ".join([*rows[:_MOST_ROWS], *more]) or (
            "the only policy" if is_only else "any policy"
        )

    if len(plan) <= 1:
        return "".join(f"by playing {playing(draw)}" for draw in plan)
    draws = (f"with chance {_shown(draw.chance)}, {playing(draw)}" for draw in plan)
    return f"by drawing a policy at the start: {'; '.join(draws)}"


def policy_in_words(problem: Problem, expr: Expr, piece: Piece) -> str:
    """Name a policy that attains an optimum on a piece, or one for each of a few of its parts."""

    def solved(part: Piece) -> tuple[str, Table]:
        search = _search(ClaimEvaluator(part, problem), expr)
        if len(search.analysis.mdp.effects) > _MOST_STATES:
            return "", {}
        plan = search.result().plan()
        words = _in_words(plan, search.analysis.mdp)
        table = first_rows(plan)
        is_stationary = all(
            row == table[at.state] for draw in plan for at, row in draw.rows.items()
        )
        return words, table if is_stationary else {}

    def serves(table: Table) -> bool:
        def attains(part: Piece) -> bool:
            search = _search(ClaimEvaluator(part, problem), expr)
            return search.is_attained_by(table, search.result().value)

        return bool(table) and all(found is True for _, found in explore(piece, attains))

    parts = [
        (part, ("", {}) if isinstance(x, Exception) else x) for part, x in explore(piece, solved)
    ]
    found = dict(x for _, x in parts)
    if len(found) == 1:
        return next(iter(found))
    if table := next(filter(serves, [*found.values()][:_MOST_PARTS]), None):
        whole = _search(ClaimEvaluator(parts[0][0], problem), expr)
        return _in_words(plan_of(whole.completed(table)), whole.analysis.mdp)
    around, named = conditions(piece, problem.region.parameters), []
    for part, (words, _) in parts if len(parts) <= _MOST_PARTS else ():
        where = [text(x) for x in conditions(part, problem.region.parameters) if x not in around]
        named += [f"where {' and '.join(where)}, {words}"] if words else []
    return "; ".join(named)


def _typed_optima(expr: Expr) -> Iterator[Expr]:
    """Yield the parts of a claim that look like optima, outside any binder or variant."""
    if is_optimum(expr):
        yield expr
    elif isinstance(expr, Call) and is_arithmetic(Call(expr.head, ())) and not binder_of(expr):
        for part in expr.args:
            yield from _typed_optima(part)


def has_optima(problem: Problem, claim: Claim) -> bool:
    return any(_typed_optima(parse(claim.that))) and not is_free(problem, [claim.statement])


def optima_in(problem: Problem, claim: Claim) -> Iterator[Step]:
    """Write each optimum over policies in a claim in closed form, with a policy that attains it."""
    region = problem.region
    if assumed := [*filter(is_arithmetic, claim.assumptions)]:
        region = region.narrowed(assumed)
    for typed in dict.fromkeys(_typed_optima(parse(claim.that))):
        if is_optimum(tree := ClaimChecker(problem).either(typed)):

            def value(piece: Piece, tree: Expr = tree) -> Value:
                return ClaimEvaluator(piece, problem).number(tree)

            with suppress(Undecided):
                found = piecewise(region, value, partial(policy_in_words, problem, tree))
                for branch in (x for x in found if x.value is not None):
                    yield from rows_of(typeset_in(problem, typed), [replace(branch, reason="")])
                    if branch.reason.startswith(("by ", "where ")):
                        yield say(f"It is attained {branch.reason}.")
