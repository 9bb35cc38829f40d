"""A walk under a horizon, which keeps it within a window."""

from dataclasses import replace

from occproof.algebra.present import to_expr
from occproof.algebra.scalar import ONE, ZERO, Infinite, Scalar, is_opaque, total
from occproof.backends.walk.profile import Profile
from occproof.errors import Undecided
from occproof.model.mdp import END, Distribution
from occproof.model.policy import Stationary, uniform_distribution
from occproof.model.walk import OTHERS, Walk
from occproof.syntax.tree import Name, call, compare

_NOT_CONSTANT = "on a walk, a Markov policy needs a constant start, horizon and phases"


def markov_rule(walk: Walk, profile: Profile) -> Stationary:
    """Return the rows μ(n, a)/μ(n) of an occupancy with finitely many. Elsewhere it is uniform."""
    assert not any(profile.tail)
    if profile.middle:
        raise Undecided(_NOT_CONSTANT)
    rule: dict[str, Distribution] = {OTHERS: uniform_distribution(tuple(walk.moves))}
    for n, row in enumerate(profile.head):
        visits = {action: x for action, x in row.items() if not isinstance(x, Infinite)}
        if any(map(is_opaque, visits.values())):
            raise Undecided(_NOT_CONSTANT)
        if visits:
            whole = total(visits.values())
            rule[str(n)] = {action: to_expr(x / whole) for action, x in visits.items()}
    return Stationary(rule)


def stopped_at(walk: Walk, goal: Scalar) -> Walk:
    """Return the walk with no discount, in which each step from one position ends the episode."""
    is_there = compare(Name(walk.position), "==", to_expr(goal))
    moves = {
        action: {
            step: call("if", ONE if step == END else ZERO, is_there, x)
            for step, x in {END: ZERO, **move}.items()
        }
        for action, move in walk.moves.items()
    }
    return replace(walk, discount=ONE, moves=moves)
