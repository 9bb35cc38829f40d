"""The terms of claims on a written MDP.

Each takes the MDP around it, and then its arguments. `TERMS` has their sorts: P is a policy, s a
state, t a state or the end, a an action of the state before it, f a utility, and n a number.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from .chains import chain_from, dot, recurrent
from .models import Model, Run
from .moments import moment, variance
from .occupancies import Measure
from .polynomials import ONE, ZERO, Ratio, total
from .rules import require
from .trajectories import always_finite, covers, path, unichain
from .trials import convex, discounted, expected, long_run, spread
from .values import Value, added, gap, greatest, multiplied, negated, number


def visits(x: Ratio | None) -> Value:
    return math.inf if x is None else x


def integral(model: Model, measure: Measure, f: Callable[[tuple[str, str]], Ratio]) -> Value:
    return added(multiplied(model.leaf, visits(x), f(pair)) for pair, x in measure.items())


def mu(_: Model, run: Run, *place: str) -> Value:
    own = run.measure()
    if not place:
        return added(map(visits, own.values()))
    actions = place[1:] or run.model.mdp["outcomes"][place[0]]
    return added(visits(own.get((place[0], action), ZERO)) for action in actions)


def value(_: Model, run: Run) -> Value:
    return integral(run.model, run.measure(), run.model.reward)


def state_value(_: Model, run: Run, state: str) -> Value:
    model, policy = run
    if model.horizon is None and (run.is_stationary() or "modes" in policy):
        return chain_from(run, state).value(state)
    model.define(policy)  # A phase may be long or symbolic, and is then no part of one chain.
    return model.remembered(
        ("V", model.key(policy), state),
        lambda: integral(model, model.episode(policy, {state: ONE}), model.reward),
    )


def action_value(_: Model, run: Run, state: str, action: str) -> Value:
    model = run.model
    run.require_stationary()
    if model.horizon is not None:
        if model.is_zero(steps := Ratio(model.horizon)):
            return ZERO
        run = Run(model.changed("after a step", horizon=steps - ONE), run.policy)
    terms: list[Value] = [model.reward((state, action))]
    for target, x in model.moves((state, action)).items():
        weight = model.discount * x
        # Only a Markov policy may have no value from a state that is not reached.
        if target != "end" and not ("markov" in run.policy and model.is_zero(weight)):
            terms.append(multiplied(model.leaf, weight, state_value(model, run, target)))
    return added(terms)


def surrogate(model: Model, new: Run, old: Run) -> Value:
    """Only the states that `old` visits count, and there only the actions that `new` plays."""
    require(new.model is old.model, "scope", "the policies of surrogate are in different MDPs")
    new.require_stationary()
    old.require_stationary()
    leaf, terms = model.leaf, []
    is_partial = model.undiscounted or "markov" in {*new.policy, *old.policy}
    for state in dict.fromkeys(s for s, _ in old.measure()):
        mass = mu(model, old, state)
        if is_partial and isinstance(mass, Ratio) and model.is_zero(mass):
            continue
        for action, x in new.row(state).items():
            if not (is_partial and model.is_zero(x)):
                base = negated(state_value(model, old, state))
                advantage = added([action_value(model, old, state, action), base])
                terms.append(multiplied(leaf, mass, multiplied(leaf, x, advantage)))
    return added(terms)


def gain(_: Model, run: Run, state: str | None = None) -> Value:
    return total(
        chance * x * run.model.reward(pair)
        for chance, law in recurrent(run, state)
        for pair, x in law.items()
    )


def bias(_: Model, run: Run, state: str) -> Value:
    run.require_stationary()
    if run.model.horizon is not None:
        return state_value(run.model, run.undiscounted(), state)
    chain = chain_from(run.undiscounted(), state)
    return dot(chain.starts[state], chain.bias)


def ends(_: Model, run: Run) -> Value:
    """The undiscounted flow into the end. A pair that is played for ever has none."""
    model, _policy = plain = run.undiscounted()
    at_once = model.law(model.mdp["start"].items()).get("end", ZERO)
    return added(
        [at_once, integral(model, plain.measure(), lambda p: model.moves(p).get("end", ZERO))]
    )


def reach(model: Model, run: Run, state: str) -> Value:
    """The undiscounted visits to the state, once every action there ends the episode."""
    outcomes = run.model.mdp["outcomes"]
    ending = {a: [{"next": "end", "reward": "0", "prob": "1"}] for a in outcomes[state]}
    stopped = run.model.changed(("stop", state), discount="1", outcomes=outcomes | {state: ending})
    return mu(model, Run(stopped, run.policy), state)


def _sides(first: Run, second: Run) -> list[tuple[Value, Value]]:
    x, y = first.measure(), second.measure()
    return [(visits(x.get(pair, ZERO)), visits(y.get(pair, ZERO))) for pair in x | y]


def equivalent(model: Model, first: Run, second: Run) -> bool:
    return all(model.is_zero(gap(x, y)) for x, y in _sides(first, second))


def distance(model: Model, first: Run, second: Run) -> Value:
    gaps = [added([x, negated(y)]) for x, y in _sides(first, second)]
    sizes = added(greatest(model.leaf, [x, negated(x)]) for x in gaps)
    return multiplied(model.leaf, sizes, ONE / number(2))


def is_finite(_: Model, run: Run) -> bool:
    return None not in run.measure().values()


def realizable(model: Model, run: Run) -> bool:
    """There is one candidate. Where μ(s) is finite, it is the Markov policy. Where μ(s) is
    infinite, it plays just the actions of infinite occupancy, and their chances do not matter.
    """
    own = run.measure()
    if is_finite(model, run):
        return equivalent(model, run, Run(model, {"markov": run.policy, "home": model.name}))
    rule = {}
    for state, actions in model.mdp["outcomes"].items():
        row = {a: x for a in actions if (x := own.get((state, a)))}
        lasting = {a: ONE for a in actions if own.get((state, a), ZERO) is None}
        row = lasting or row or dict.fromkeys(actions, ONE)
        rule[state] = {a: x / total(row.values()) for a, x in row.items()}
    return equivalent(model, run, Run(model, {"play": rule}))


def conserves(model: Model, run: Run) -> bool:
    inflow: dict[str, list[Value]] = {s: [] for s in [*model.mdp["outcomes"], "end"]}
    for pair, x in run.measure().items():
        for target, y in model.moves(pair).items():
            inflow[target].append(math.inf if x is None else model.discount * x * y)
    start = model.start()
    return all(
        model.is_zero(gap(mu(model, run, s), added([start.get(s, ZERO), *inflow[s]])))
        for s in model.mdp["outcomes"]
    )


class Term(NamedTuple):
    sorts: str
    fewest: int
    meaning: Callable[..., Value | bool]


TERMS = {
    "mu": Term("Psa", 1, mu),
    "prob": Term("Psa", 3, lambda _, run, s, a: run.row(s).get(a, ZERO)),
    "value": Term("P", 1, value),
    "V": Term("Ps", 2, state_value),
    "Q": Term("Psa", 3, action_value),
    "surrogate": Term("PP", 2, surrogate),
    "gain": Term("Ps", 1, gain),
    "avg": Term("Psa", 2, lambda _, run, *place: long_run(run)(place)),
    "bias": Term("Ps", 2, bias),
    "ends": Term("P", 1, ends),
    "reach": Term("Ps", 2, reach),
    "d": Term("Psa", 2, lambda _, run, *place: discounted(run)(place)),
    "d_var": Term("Psa", 1, lambda m, run, *at: spread(m, discounted(run), at)),
    "avg_var": Term("Psa", 1, lambda m, run, *at: spread(m, long_run(run), at)),
    "trials": Term("fPnn", 3, lambda m, f, run, k, *cut: expected(m, f, discounted(run, *cut), k)),
    "avg_trials": Term("fPn", 3, lambda m, f, run, k: expected(m, f, long_run(run), k)),
    "convex": Term("fn", 2, convex),
    "moment": Term("PnP", 2, moment),
    "variance": Term("PP", 1, variance),
    "path": Term("P" + "ta" * 500, 2, path),
    "covers": Term("PP", 2, covers),
    "always_finite": Term("", 0, always_finite),
    "unichain": Term("", 0, unichain),
    "realizable": Term("P", 1, realizable),
    "conserves": Term("P", 1, conserves),
    "tv_mu": Term("PP", 2, distance),
    "reward": Term("sa", 2, lambda model, *pair: model.reward(pair)),
    "trans": Term("sat", 3, lambda model, s, a, t: model.moves((s, a)).get(t, ZERO)),
    "start": Term("s", 1, lambda model, s: model.start().get(s, ZERO)),
    "equivalent": Term("PP", 2, equivalent),
    "finite": Term("P", 1, is_finite),
    "sigma_finite": Term("P", 1, is_finite),
}
ACROSS_VARIANTS = ("equivalent", "tv_mu")
"""Any other term is evaluated wholly in the variant that one of its policies names."""
