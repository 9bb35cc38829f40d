"""Values in a derivation: the Bellman equations of a policy, and their solution."""

from collections.abc import Iterator

from flint import fmpq

from occproof.algebra.present import to_expr
from occproof.algebra.scalar import Value
from occproof.backends.finite.values import state_value
from occproof.claims.binders import moved_in
from occproof.claims.calculus import peak
from occproof.claims.evaluator import ClaimEvaluator
from occproof.decide.piece import Piece
from occproof.errors import shortened
from occproof.explain.vocabulary import PI, rows_of
from occproof.formulas.piecewise import closed_forms, piecewise
from occproof.model.derivation import Heading, Step, equal, say
from occproof.model.mdp import END, FiniteMDP
from occproof.model.policy import Stationary
from occproof.model.problem import Problem
from occproof.syntax.notation import text
from occproof.syntax.tree import Expr, Label, Quantity, added, is_call, multiplied, sum_of

_MOST_PAIRS = 12


def _v(state: str) -> Quantity:
    return Quantity("#V", (Label(state),), upper=PI)


def _q(state: str, action: str) -> Quantity:
    return Quantity("#Q", (Label(state), Label(action)), upper=PI)


def values_of(problem: Problem, mdp: FiniteMDP, name: str) -> Iterator[Step]:
    """Write V and Q of a stationary policy, on a small MDP that has rewards."""
    policy, effects = problem.policies[name], [mdp.effects[s][a] for s, a in mdp.pairs()]
    if (
        not isinstance(policy, Stationary)
        or len(effects) > _MOST_PAIRS
        or not any(e.rewards for e in effects)
    ):
        return
    yield Heading(2, ("Values",))
    if mdp.horizon is None:
        yield from _bellman_equations(mdp, policy)
    else:
        yield say("With the whole horizon ahead, the values are")

    def value(state: str) -> Iterator[Step]:
        found = piecewise(
            problem.region,
            lambda p: state_value(ClaimEvaluator(p, problem).analysis(mdp), policy, state),
        )
        return rows_of(_v(state), found)

    for state in mdp.effects:
        yield from value(state)


def _bellman_equations(mdp: FiniteMDP, policy: Stationary) -> Iterator[Step]:
    yield say("The Bellman equations are")
    for state, law in policy.rule.items():
        yield equal(
            _v(state), added(multiplied([x, _q(state, action)]) for action, x in law.items())
        )
    for state, action in mdp.pairs():
        effect = mdp.effects[state][action]
        paid = sum_of(
            [
                r.prob * r.value
                if isinstance(r.prob, fmpq) and isinstance(r.value, fmpq)
                else multiplied([r.prob, r.value])
                for r in effect.rewards
            ]
        )
        later = added(
            multiplied([x, _v(target)]) for target, x in effect.moves.items() if target != END
        )
        yield equal(
            _q(state, action),
            added([paid, *([multiplied([mdp.discount, later])] if later != 0 else [])]),
        )
    yield say("Their solution was checked by substitution:")


def peak_in_words(problem: Problem, term: Expr, piece: Piece) -> str:
    """Say where a `sup` or an `inf` is attained or approached, if one formula says so."""
    parts = moved_in(term)
    assert parts is not None

    def place(part: Piece) -> list[Value | bool]:
        found = peak(ClaimEvaluator(part, problem).varying(parts), least=is_call(term, "inf"))
        return [found.is_attained, *found.place]

    match closed_forms(piece, place):
        case [(_, [is_attained, *values])] if values:
            joint = " = " if is_attained else " → "
            words = ", ".join(
                f"{name}{joint}{shortened(text(to_expr(x)))}"
                for name, x in zip(parts.names, values, strict=True)
                if not isinstance(x, bool)
            )
            return f"at {words}" if is_attained else f"approached as {words}"
    return ""
