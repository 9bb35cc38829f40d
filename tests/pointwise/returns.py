"""Moments of the return, as those of its first 2^48 steps, found by squaring the map of a step."""

import decimal
import math
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pointwise.arithmetic import NoValue, Unsure, add, is_infinite, mp, multiply

WIDE = decimal.Context(prec=70, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN)
STATES, ACTIONS = "su", "ab"
PREFIX = 2
"""The policy `phased` follows `target` for this many steps, and then `behaviour`."""


class Model(NamedTuple):
    """An MDP that starts in s, and two stationary policies. Entries are formulas, or values."""

    discount: object
    outcomes: tuple
    """Each is a state, an action, the next state, the reward and the chance."""
    target: tuple
    behaviour: tuple
    """The chance of the first action in each state."""

    def at(self, point, value):
        return Model(
            value(self.discount, point),
            tuple((*x[:3], value(x[3], point), value(x[4], point)) for x in self.outcomes),
            *(tuple(value(x, point) for x in rule) for rule in (self.target, self.behaviour)),
        )

    def chance(self, policy, state, action):
        first = getattr(self, policy)[STATES.index(state)]
        return first if action == ACTIONS[0] else 1 - first


def step(model, policy, order, sampler):
    """Return the linear map from the moments of G′ in each state to those of ρ(r + γG′)."""
    index = {x: i for i, x in enumerate((s, k) for k in range(1, order + 1) for s in STATES)}
    found = np.full((len(index) + 1,) * 2, Fraction(0))
    found[-1, -1] = Fraction(1)  # The moment of order 0.
    for s, a, after, reward, chance in model.outcomes:
        if not (taken := model.chance(sampler, s, a)):
            continue
        ratio = model.chance(policy, s, a) / taken
        for k in range(1, order + 1):
            for j in range(1 if after == "end" else k + 1):
                weight = math.comb(k, j) * reward ** (k - j) * model.discount**j
                found[index[s, k], index.get((after, j), -1)] += taken * chance * ratio**k * weight
    return np.array([[Decimal(x.numerator) / x.denominator for x in row] for row in found])


def require_cover(model):
    """The behaviour must take each action that the target takes, in a state that it can reach."""
    visited = {"s"} | {
        after
        for s, a, after, _, chance in model.outcomes
        if s == "s" and chance * model.chance("target", s, a)
    }
    for s in visited - {"end"}:
        if any(model.chance("target", s, a) and not model.chance("behaviour", s, a) for a in "ab"):
            raise NoValue


@lru_cache(maxsize=1024)
def moment(model, policy, order, sampler=None):
    if policy == "mixed":
        return add(*(moment(model, x, order) / 2 for x in ("target", "behaviour")))
    if sampler:
        require_cover(model)
    order, last = int(order), "behaviour" if policy == "phased" else policy
    with decimal.localcontext(WIDE):
        many = once = step(model, last, order, sampler or last)
        for _ in range(47):
            many = many @ many
        ends = [many[:, -1], many @ many[:, -1], once @ many @ many[:, -1]]
        for _ in range(PREFIX if policy == "phased" else 0):
            ends = [step(model, "target", order, "target") @ x for x in ends]
        early, late, later = (x[len(STATES) * (order - 1)] for x in ends)
        if max(abs(late - early), abs(later - late)) < Decimal("1e-30"):
            return mp.mpf(str(late))
        if order % 2 == 0 and min(late, later) > 10**9:
            return mp.inf
    raise Unsure


def variance(model, policy, sampler=None):
    mean, square = (moment(model, policy, k, sampler) for k in (1, 2))
    return square if is_infinite(square) else add(square, -multiply(mean, mean))
