"""Bound what any policy achieves, by Bellman's inequalities with a price on each constraint.

For a policy that meets the constraints, the objective is at most itself plus their priced sum.
That is one sum of rewards r, plus a long-run mean of rewards ρ. If v ≥ r + γ P v, the first T
rewards add up to at most v(start) - γ^T E[v(s_T)]. With a discount or a horizon, that is all.

With neither, a policy counts only if its charges are finite. Then it almost surely ends, or plays
only *lasting* choices from some time on: those that charge nothing, and lead only to others such.
If v + h ≥ ρ + P h for those, the long-run mean of ρ is at most that of v(s_T).
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from .models import Model, Run
from .polynomials import ONE, ZERO, Ratio, Vector, combine, gather, total
from .rules import require
from .values import Value, whole

TOTALS, MEANS = ("value", "V", "mu"), ("gain", "avg")
CRITERIA = (*TOTALS, *MEANS, "ends", "reach")
_MOST_NODES = 200_000

Node = tuple[str, int, frozenset[str]]
"""A state, the time if there is a horizon, and the goals of `reach` that were visited before."""
Choice = tuple[Node, str]


class Mention(NamedTuple):
    """A weight times a term on the policy. `place` holds its other arguments."""

    weight: Ratio
    head: str
    model: Model
    place: tuple[str, ...]


class Form(NamedTuple):
    """A constant plus some mentions. As a constraint it is at least 0, or if strict, above it."""

    constant: Ratio
    mentions: Sequence[Mention] = ()
    is_strict: bool = False


class Program:
    """Maximise the first form subject to the others, by policies that play the `fixed` actions."""

    def __init__(self, around: Model, forms: Sequence[Form], fixed: Mapping[str, str]) -> None:
        self.forms, mentions = forms, [x for form in forms for x in form.mentions]
        model = mentions[0].model if mentions else around
        origins = {x.place if x.head in ("V", "gain") else () for x in mentions} or {()}
        is_one_run = len(origins) == 1 and all(x.model is model for x in mentions)
        require(is_one_run, "scope", "an optimum runs its policy in two ways")
        self.horizon = whole(model.number(model.mdp["horizon"])) if "horizon" in model.mdp else None
        totals = [x.head in TOTALS for x in mentions]
        self.discount = model.discount if any(totals) else ONE
        self.is_discounted = any(totals) and not model.undiscounted and self.horizon is None
        require(all(totals) or not self.is_discounted, "scope", "only some terms are discounted")
        self.model = model if self.is_discounted else Run(model, None).undiscounted().model
        self.goals = {x.place[0] for x in mentions if x.head == "reach"}
        [origin] = origins
        first = {origin[0]: ONE} if origin else self.model.start()
        self.ended = ONE - total(first.values())
        self.start: Vector = {(s, 0, frozenset()): x for s, x in first.items() if self.horizon != 0}
        self.moves: dict[Choice, Vector] = {}
        self.ending: dict[Choice, Ratio] = {}
        self._unfold(fixed)
        self.lasting: list[Choice] = []
        self.choices = [*self.moves]
        if not self.is_discounted and self.horizon is None:
            self._keep_within_zero()
            self._keep_finite_charges()
            self._keep_reached()
        self.payoffs = [*map(self._payoff, forms)]

    def after(self, node: Node) -> tuple[int, frozenset[str]]:
        state, time, seen = node
        return time + (self.horizon is not None), seen | ({state} & self.goals)

    def _unfold(self, fixed: Mapping[str, str]) -> None:
        known = set(self.start)
        for node in (queue := [*self.start]):  # The list grows as nodes are found.
            require(len(queue) <= _MOST_NODES, "size", f"an optimum has over {_MOST_NODES} nodes")
            state, (time, seen) = node[0], self.after(node)
            for action in [fixed[state]] if state in fixed else self.model.mdp["outcomes"][state]:
                law = self.model.moves((state, action))
                self.ending[node, action] = law.get("end", ZERO)
                targets = law.items() if time != self.horizon else ()
                row = self.moves[node, action] = {
                    (t, time, seen): x for t, x in targets if t != "end"
                }
                queue += [target for target in row if target not in known]
                known.update(row)

    def reward(self, mention: Mention, choice: Choice) -> Ratio:
        (state, time, seen), action = choice
        weight, head, model, place = mention
        if head == "ends":
            return weight * self.ending[choice]
        if head == "reach":
            return weight if state == place[0] and state not in seen else ZERO
        if head in ("mu", "avg"):
            x = weight if (state, action)[: len(place)] == place else ZERO
        else:
            x = weight * model.reward((state, action))
        return x * self.discount.power(time) if x and time and head in TOTALS else x

    def _payoff(self, form: Form) -> tuple[Ratio, Vector, Vector]:
        """Return a form's constant, its rewards r, and its rewards ρ."""

        def rewards(mentions: Iterable[Mention]) -> Vector:
            return gather((k, self.reward(x, k)) for x in mentions for k in self.choices)

        at_once = (x.weight * self.ended for x in form.mentions if x.head == "ends")
        summed = rewards(x for x in form.mentions if x.head not in MEANS)
        return (
            total([form.constant, *at_once]),
            summed,
            rewards(x for x in form.mentions if x.head in MEANS),
        )

    def _sources(self, choices: Iterable[Choice]) -> dict[Node, list[Choice]]:
        found: dict[Node, list[Choice]] = {}
        for k in choices:
            for target in self.moves[k]:
                found.setdefault(target, []).append(k)
        return found

    def _closed(self, choices: Sequence[Choice]) -> list[Choice]:
        """Return the most of these choices that lead only to nodes which have one of them."""
        left: dict[Node, set[str]] = {}
        for node, action in choices:
            left.setdefault(node, set()).add(action)
        sources = self._sources(choices)
        for target in (dead := [node for node in sources if node not in left]):  # The list grows.
            for node, action in sources.get(target, ()):
                if left[node] == {action}:
                    dead.append(node)
                left[node].discard(action)
        return [(node, action) for node, action in choices if action in left[node]]

    def _keep_within_zero(self) -> None:
        """Under a constraint such as reach(P, s) <= 0, no choice that counts in it is ever made."""
        leaf = self.model.leaf
        for form in self.forms[1:]:
            counts = (
                x.head in ("mu", "reach") and leaf.holds(x.weight, "<") for x in form.mentions
            )
            if not form.constant and all(counts):
                counted = self._payoff(form)[1]
                self.choices = self._closed([k for k in self.choices if k not in counted])

    def _is_sure_end(self, form: Form) -> bool:
        """Return whether a constraint says that ends(P) >= 1."""
        if [x.head for x in form.mentions] != ["ends"]:
            return False
        weight = form.mentions[0].weight
        return not total([weight, form.constant]) and self.model.leaf.holds(weight, ">")

    def _keep_finite_charges(self) -> None:
        """Drop each choice after which a policy may never end, and never stop being charged."""
        cyclic, leaf = (
            self._closed([k for k in self.choices if not self.ending[k]]),
            self.model.leaf,
        )
        costly: set[Choice] = set()
        for i, form in enumerate(self.forms):
            totals = [x for x in form.mentions if x.head in TOTALS]
            signs = [(k, leaf.sign(self.reward(x, k))) for x in totals for k in cyclic]
            # Two infinite sides may be equal, so that the constraint holds though one is charged.
            is_plain = not i or len(totals) < 2 or not any(sign for _, sign in signs)
            require(is_plain, "scope", "a constraint holds two terms that may be infinite")
            costly.update(k for k, sign in signs if sign < 0)
        must_end = any(map(self._is_sure_end, self.forms[1:]))
        self.lasting = [] if must_end else self._closed([k for k in cyclic if k not in costly])
        while True:
            good = {k[0] for k in self.lasting} | {k[0] for k in self.choices if self.ending[k]}
            sources = self._sources(self.choices)
            for target in (queue := [*good]):  # The list grows as nodes are found.
                queue += (new := {node for node, _ in sources.get(target, ())} - good)
                good |= new
            if all(node in good for node, _ in self.choices):
                return
            self.choices = self._closed([k for k in self.choices if k[0] in good])

    def _keep_reached(self) -> None:
        targets: dict[Node, set[Node]] = {}
        for k in self.choices:
            targets.setdefault(k[0], set()).update(self.moves[k])
        found = {*self.start}
        for node in (queue := [*found]):  # The list grows as nodes are found.
            queue += (new := targets.get(node, set()) - found)
            found |= new
        self.choices, self.lasting = (
            [k for k in x if k[0] in found] for x in (self.choices, self.lasting)
        )

    @property
    def nodes(self) -> list[Node]:
        return [*dict.fromkeys(node for node, _ in self.choices)]

    def bound(self, found: Any) -> Value:
        """Return the bound that a witness proves. If the objective's price is 0, it is -oo."""
        if not self.start.keys() <= {*self.nodes}:
            return -math.inf
        leaf = self.model.leaf
        prices = [*map(leaf.ratio, found["prices"])]
        require(all(leaf.holds(x, ">=") for x in prices), "bound", "a price is negative")
        priced = [*zip(prices, self.payoffs, strict=True)]
        v = dict(zip(self.nodes, map(leaf.ratio, found["values"]), strict=True))
        h = dict(zip(self.nodes, map(leaf.ratio, found["bias"]), strict=False))

        r = combine(*((price, own[1]) for price, own in priced))
        rho = combine(*((price, own[2]) for price, own in priced))

        def require_above(left: Ratio, k: Choice, paid: Vector, factor: Ratio, values: Any) -> None:
            later = (factor * x * values[target] for target, x in self.moves[k].items())
            slack = total([left, ZERO - total([paid.get(k, ZERO), *later])])
            require(leaf.holds(slack, ">="), "bound", f"an inequality fails at {k[0][0]}, {k[1]}")

        for k in self.choices:
            require_above(v[k[0]], k, r, self.discount if self.is_discounted else ONE, v)
        for k in self.lasting:
            require_above(total([v[k[0]], h[k[0]]]), k, rho, ONE, h)
        most = total(
            [*(price * own[0] for price, own in priced), *(x * v[s] for s, x in self.start.items())]
        )
        if prices[0] == ONE:
            return most
        strict = total(x for x, form in zip(prices, self.forms, strict=True) if form.is_strict)
        is_absurd = not prices[0] and leaf.holds(most, "<=") and leaf.holds(strict - most, ">")
        require(is_absurd, "bound", "the constraints are not shown to exclude every policy")
        return -math.inf

    def require_paying_loop(self, loop: Mapping[Choice, Ratio]) -> None:
        """Check visits that balance at each node, add to the objective, and hurt no constraint."""
        leaf, is_endless = self.model.leaf, not self.is_discounted and self.horizon is None
        require(is_endless and not self.goals, "loop", "it needs no discount, horizon or reach")
        flows = ((node, ZERO - x) for (node, _), x in loop.items())
        error = combine((ONE, gather(flows)), *((x, self.moves[k]) for k, x in loop.items()))
        is_balanced = all(leaf.holds(x, "==") for x in error.values())
        require(
            is_balanced and all(leaf.holds(x, ">") for x in loop.values()),
            "loop",
            "it is no circulation",
        )
        for i, form in enumerate(self.forms):
            summed = [x for x in form.mentions if x.head in TOTALS]
            paid = total(x * self.reward(own, k) for own in summed for k, x in loop.items())
            require(leaf.holds(paid, ">=" if i else ">"), "loop", "it does not pay")
