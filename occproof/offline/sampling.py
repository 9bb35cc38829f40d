"""Draw a log from an MDP and a policy, with exact probabilities and a seed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from math import lcm
from random import Random
from typing import TypeVar

from flint import fmpq

from occproof.algebra.scalar import Scalar
from occproof.backends.finite.analysis import Analysis
from occproof.backends.finite.controller import ObservedStep, compiled
from occproof.errors import InputError
from occproof.linear.vector import gathered
from occproof.model.mdp import END
from occproof.model.policy import Policy
from occproof.offline.labels import Verbatim, awkward

T = TypeVar("T")


def _rational(x: Scalar) -> fmpq:
    if not isinstance(x, fmpq):
        raise InputError(
            "to sample, give each parameter of the model a value that makes its numbers rational."
        )
    return x


def _drawn(random: Random, law: Mapping[T, Scalar]) -> T:
    """Draw a key with exactly its chance, by one integer below the common denominator."""
    chances = [_rational(x) for x in law.values()]
    scale = lcm(*(int(x.q) for x in chances))
    left = random.randrange(scale)
    for key, x in zip(law, chances, strict=True):
        if (left := left - int(x * scale)) < 0:
            return key
    raise AssertionError(law)


def sample_rows(
    analysis: Analysis, policy: Policy, episodes: int, horizon: int, seed: int
) -> Iterator[tuple[int, str, str, fmpq, str]]:
    """Yield the rows of a log. One seed always gives the same.

    An episode is cut after `horizon` steps, or at the MDP's own horizon. One that ends before its
    first has no row. A label that a log would not read back as it is comes as `Verbatim`.
    """
    analysis.require_defined(policy)
    tables, random = analysis.tables(), Random(seed)
    if (own := tables.horizon()) is not None:
        horizon = min(horizon, int(_rational(own)))
    controller, effects = compiled(tables, policy), tables.mdp.effects
    states = {label: Verbatim(label) for label in awkward(effects)}
    actions = {x: Verbatim(x) for x in awkward({a for row in effects.values() for a in row})}
    for episode in range(1, episodes + 1):
        if (state := _drawn(random, tables.law(tables.mdp.start))) == END:
            continue
        mode = _drawn(random, controller.enter(state))
        for time in range(horizon):
            action = _drawn(random, controller.row(mode, state))
            target, reward = _drawn(
                random, gathered(((t, r), x) for t, r, x in tables.outcomes(state, action))
            )
            yield (
                episode,
                states.get(state, state),
                actions.get(action, action),
                _rational(reward),
                states.get(target, target),
            )
            if target == END:
                break
            step = ObservedStep(tables, state, action, fmpq(time), target, reward)
            mode, state = _drawn(random, controller.update(mode, step))
