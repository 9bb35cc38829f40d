"""The defining relations of an MDP and its policies. A proof knows nothing else about them.

An MDP is named by its variant. A step is from the state s, by the action a, to the state t. G(s, t)
is a stationary policy's expected discounted number of visits to t from s.
"""

from __future__ import annotations

from functools import partial
from typing import Any

from .models import FIRST
from .rules import require
from .sums import NIL, SAME, SIZE, UNIT, Statement, Sum, added, atom, bound, fresh, implies, joined
from .symbols import Facts, Member, Symbol, Symbols, Table

STATIONARY = {
    "stationary",
    "deterministic",
    "uniform",
    "play",
    "markov",
    "greedy",
    "weights",
    "best",
}
MOST_STATES = 6  # Of a written MDP for which G is stated.


def kind_of(policy: Any) -> str:
    kinds = policy.keys() - {"name", "smooth_in", "home"}
    kind: str = policy.get("any", min(kinds))
    is_known = len(kinds) == 1 and kind in {*STATIONARY, "history", "mix"}
    require(is_known, "scope", "a policy is of a kind that has no relations")
    return kind


class Relations(Symbols):
    """If `listed`, each state and action of the written MDP has its own index and relations."""

    def __init__(self, certificate: Any, listed: bool) -> None:
        super().__init__()
        self.mdps = {**certificate["variants"], FIRST: certificate["mdp"]}
        is_clear = all(("any" in x) != ("outcomes" in x) for x in self.mdps.values())
        require(is_clear and "rewards" not in certificate["mdp"], "model", "an MDP is stated twice")
        rows = certificate["mdp"]["outcomes"] if listed else {}
        self.indices = {(0, s): fresh(0) for s in rows}
        self.indices |= {(1, a): fresh(1) for row in rows.values() for a in row}
        self.labels = {i: label for (_, label), i in self.indices.items()}
        self.offers = {self.indices[0, s]: [self.indices[1, a] for a in rows[s]] for s in rows}

    def plain(self, text: str) -> Sum:
        """Return a formula in the parameters."""
        raise NotImplementedError

    def formula(self, text: str, s: int, a: int) -> Sum:
        """Return a formula in s and a, on the first MDP."""
        raise NotImplementedError

    def places(self, sorts: str, state: int | None = None) -> list[tuple[int, ...]]:
        """Return indices that range over all values. An action is one of the state before it."""
        if not self.labels or not sorts:
            return [tuple(fresh("sa".index(x)) for x in sorts)]
        if sorts[0] == "s":
            return [(s, *rest) for s in self.offers for rest in self.places(sorts[1:], s)]
        own = [i for i in self.labels if i % 2] if state is None else self.offers[state]
        return [(a, *rest) for a in own for rest in self.places(sorts[1:], state)]

    def over(self, sorts: str, term: Table, state: int | None = None) -> Sum:
        return added(term(*at).summed(self.variables(at)) for at in self.places(sorts, state))

    def every(self, sorts: str, relation: str, term: Table) -> Statement:
        own = (bound("all", self.variables(x), (relation, term(*x))) for x in self.places(sorts))
        return joined("and", own)

    def same(self, i: int, j: int) -> Sum:
        return (UNIT if i == j else NIL) if self.labels else atom(SAME[i % 2], i, j)

    # An MDP. Each of its parts is free, or written, or that of the first MDP.

    def tables(self, mdp: str) -> Any:
        """Return what is written of an MDP, if anything."""
        own = self.mdps[mdp]
        return own.get("written") if "any" in own else own

    def source(self, mdp: str, part: str) -> str:
        """Return the first MDP if a variant surely shares this part with it."""

        def written(own: Any) -> Any:
            if part == "start" or own is None:
                return own and own["start"]
            key = "next" if part == "transitions" else "reward"
            rows = own["outcomes"].items()
            return {(s, a): [(x[key], x["prob"]) for x in r[a]] for s, r in rows for a in r}

        own = self.mdps[mdp]
        is_new = part in own.get("any", ()) or (part == "rewards" and "rewards" in own)
        return mdp if is_new or written(self.tables(mdp)) != written(self.tables(FIRST)) else FIRST

    def key(self, mdp: str, *parts: str) -> Any:
        return self.mdps[mdp]["discount"], [self.source(mdp, part) for part in parts]

    def is_listed(self, mdp: str, part: str) -> bool:
        return bool(self.labels) and part not in self.mdps[mdp].get("any", ())

    def outcomes(self, mdp: str, s: int, a: int) -> Any:
        return self.tables(mdp)["outcomes"][self.labels[s]][self.labels[a]]

    def discount(self, mdp: str) -> Sum:
        return self.plain(self.mdps[mdp]["discount"])

    def start(self, mdp: str, s: int) -> Sum:
        def define(f: Table, _: Symbol) -> Facts:
            yield "sign", self.every("s", ">=", f)
            yield "total", ("==", self.over("s", f) - UNIT)

        if self.is_listed(mdp, "start"):
            return self.plain(self.tables(mdp)["start"].get(self.labels[s], "0"))
        return self.symbol("start", self.source(mdp, "start"), [s], define)

    def trans(self, mdp: str, s: int, a: int, *t: int) -> Sum:
        """Return P(t | s, a), or with no t, the chance that the episode ends."""

        def define(f: Table, _: Symbol) -> Facts:
            def row(s: int, a: int) -> Sum:
                return self.over("s", lambda t: self.trans(mdp, s, a, t)) + self.trans(mdp, s, a)

            yield "sign", self.every("sas" if t else "sa", ">=", f)
            whole = self.every("sa", "==", lambda s, a: row(s, a) - UNIT)
            yield from [("total", whole)] if t else []

        if self.is_listed(mdp, "transitions"):
            target = self.labels[t[0]] if t else "end"
            own = self.outcomes(mdp, s, a)
            return added(self.plain(x["prob"]) for x in own if x["next"] == target)
        source = self.source(mdp, "transitions")
        if not t and not self.can_end(source):
            return NIL
        return self.symbol("trans" if t else "end", source, [s, a, *t], define)

    def can_end(self, mdp: str) -> bool:
        if "transitions" in self.mdps[mdp].get("any", ()):
            return self.mdps[mdp]["ending"] is not False
        rows = self.tables(mdp)["outcomes"].values()
        return any(x["next"] == "end" for row in rows for own in row.values() for x in own)

    def reward(self, mdp: str, s: int, a: int) -> Sum:
        """Return the mean reward."""
        mdp = self.source(mdp, "rewards")
        text = self.mdps[mdp].get("rewards")

        def define(r: Table, _: Symbol) -> Facts:
            if text:
                yield (
                    "definition",
                    self.every("sa", "==", lambda *x: r(*x) - self.formula(text, *x)),
                )

        if not text and self.is_listed(mdp, "rewards"):
            return self.mean_reward(self.outcomes(mdp, s, a))
        return self.symbol("reward", mdp, [s, a], define)

    def mean_reward(self, outcomes: Any) -> Sum:
        return added(self.plain(x["prob"]) * self.plain(x["reward"]) for x in outcomes)

    # Policies

    def policy_key(self, policy: Any) -> Any:
        if "markov" in policy:
            return self.policy_key(policy["markov"]), policy.get("home", FIRST)
        return self.key(policy["best"], "transitions", "rewards") if "best" in policy else policy

    def are_weights(self, text: str) -> Statement:
        """Return the statement that a formula's values make a policy."""
        signs = self.every("sa", ">=", lambda s, a: self.formula(text, s, a))
        wholes = self.every(
            "s", ">", lambda s: self.over("a", lambda a: self.formula(text, s, a), s)
        )
        return joined("and", [signs, wholes])

    def prob(self, policy: Any, s: int, a: int) -> Sum:
        """Return π(a | s). Where a row is missing or undefined, an arbitrary one stands for it."""
        kind = kind_of(policy)
        require(kind in STATIONARY, "claim", "a policy is not stationary")
        if kind == "play" and self.labels:
            return self.plain(policy["play"][self.labels[s]].get(self.labels[a], "0"))

        def define(pi: Table, own: Symbol) -> Facts:
            def mean(s: int, term: Table) -> Sum:
                return self.over("a", lambda b: term(s, b), s)

            def f(s: int, a: int) -> Sum:
                return self.formula(policy[kind], s, a)

            def gap(s: int, a: int) -> Sum:
                if kind == "greedy":
                    return mean(s, lambda s, b: pi(s, b) * f(s, b)) - f(s, a)
                if kind == "weights":
                    return pi(s, a) * mean(s, f) - f(s, a)
                if kind == "markov":
                    run = policy["markov"], policy.get("home", FIRST)
                    return self.mu(*run, s, a) - self.mu(*run, s) * pi(s, a)
                return self.value(policy, policy["best"], s) - self.q(policy, policy["best"], s, a)

            yield "sign", self.every("sa", ">=", pi)
            yield "total", self.every("s", "==", lambda s: mean(s, pi) - UNIT)
            if kind in ("deterministic", "best"):
                one = self.every(
                    "saa", "==", lambda s, a, b: pi(s, a) * (pi(s, b) - self.same(a, b))
                )
                yield "one action", one
            if kind in ("greedy", "best", "markov"):  # Some policy is best from every state.
                yield "definition", self.every("sa", "==" if kind == "markov" else ">=", gap)
            if kind == "weights":
                own.members = [Member((), self.are_weights(policy[kind]), f(s, a))]
                yield "definition", implies(own.members[0].condition, self.every("sa", "==", gap))
            if kind == "uniform":
                require(not self.labels, "scope", "a written MDP has its uniform policy written")
                share = self.symbol("uniform", (), [], lambda f, _: iter([("sign", (">", f()))]))
                yield "share", ("==", atom(SIZE[1]) * share - UNIT)
                yield "definition", self.every("sa", "==", lambda s, a: pi(s, a) - share)
            own.parameter = policy.get("smooth_in") if kind == "stationary" else None

        return self.symbol("prob", self.policy_key(policy), [s, a], define)

    # Occupancies and values. These relations need a discount below 1, and no horizon.

    def inflow(self, mdp: str, pairs: Table, t: int) -> Sum:
        return self.discount(mdp) * self.over("sa", lambda *x: pairs(*x) * self.trans(mdp, *x, t))

    def ahead(self, mdp: str, s: int, a: int, f: Table) -> Sum:
        return self.discount(mdp) * self.over("s", lambda t: self.trans(mdp, s, a, t) * f(t))

    def played(self, policy: Any, s: int, f: Table) -> Sum:
        return self.over("a", lambda a: self.prob(policy, s, a) * f(a), s)

    def from_start(self, mdp: str, f: Table) -> Sum:
        return self.over("s", lambda s: self.start(mdp, s) * f(s))

    def visits(self, policy: Any, mdp: str, first: tuple[int, ...], *at: int) -> Sum:
        """Return the visits to a state, or with memory to a pair, from the start or `first`."""
        sorts, is_stationary = "s" * len(first), kind_of(policy) in STATIONARY
        place, gamma = "s" if is_stationary else "sa", self.discount(mdp)

        def define(g: Table, own: Symbol) -> Facts:
            def pairs(*x: int) -> Sum:
                return g(*x[:-1]) * self.prob(policy, *x[-2:]) if is_stationary else g(*x)

            def states(*x: int) -> Sum:
                return g(*x) if is_stationary else self.over("a", lambda a: g(*x, a), x[-1])

            def flow(*x: int) -> Sum:
                start = self.same(*x) if first else self.start(mdp, *x)
                return states(*x) - start - self.inflow(mdp, lambda *y: pairs(*x[:-1], *y), x[-1])

            def mass(*x: int) -> Sum:  # It is the sum of the flow equations.
                ended = self.over("sa", lambda *y: pairs(*x, *y) * self.trans(mdp, *y))
                return (
                    (UNIT - gamma) * self.over("s", lambda t: states(*x, t)) + gamma * ended - UNIT
                )

            def first_step(s: int, t: int) -> Sum:
                later = self.played(policy, s, lambda a: self.ahead(mdp, s, a, lambda u: g(u, t)))
                return g(s, t) - self.same(s, t) - later

            def first_state(*x: int) -> Sum:
                whole = self.visits(policy, mdp, (), *x)
                return whole - self.from_start(mdp, lambda s: self.visits(policy, mdp, (s,), *x))

            yield "sign", self.every(sorts + place, ">=", g)
            yield "flow", self.every(sorts + "s", "==", flow)
            if not self.labels:
                yield "mass", self.every(sorts, "==", mass)
            if is_stationary and first:
                yield "first step", self.every("ss", "==", first_step)
            if is_stationary != bool(first) and len(self.offers) <= MOST_STATES:
                yield "first state", self.every(place, "==", first_state)
            if not is_stationary:  # It may act on each reward, even if the mean stays the same.
                pairs_seen = self.places("sa")
                seen = [self.reward(mdp, *x) for x in pairs_seen]
                for x in (x for y in pairs_seen if self.labels for x in self.outcomes(mdp, *y)):
                    seen += [self.plain(x["reward"]), self.plain(x["prob"])]
                own.reads = {name for x in seen for factors in x for name, _ in factors}

        if not is_stationary:  # A history holds rewards, so no two variants share these.
            return self.symbol("history", (policy, mdp, sorts), [*first, *at], define)
        key = self.policy_key(policy), self.key(mdp, "transitions", *([] if first else ["start"]))
        return self.symbol("visits" if first else "mu", key, [*first, *at], define)

    def mu(self, policy: Any, mdp: str, *at: int) -> Sum:
        if "mix" in policy:
            return added(self.plain(w) * self.mu(part, mdp, *at) for w, part in policy["mix"])
        if not at:
            return self.over("s", lambda s: self.mu(policy, mdp, s))
        if kind_of(policy) in STATIONARY:
            return self.visits(policy, mdp, (), at[0]) * (
                self.prob(policy, *at) if at[1:] else UNIT
            )
        if not at[1:]:
            return self.over("a", lambda a: self.mu(policy, mdp, *at, a), at[0])
        return self.visits(policy, mdp, (), *at)

    def value(self, policy: Any, mdp: str, *at: int) -> Sum:
        """Return the value from the start, or from a state."""

        def define(v: Table, own: Symbol) -> Facts:
            def earned(s: int, t: int) -> Sum:
                mean = self.played(policy, t, lambda a: self.reward(mdp, t, a))
                return self.visits(policy, mdp, (s,), t) * mean

            def bellman(s: int) -> Sum:
                return v(s) - self.played(policy, s, lambda a: self.q(policy, mdp, s, a))

            own.members = [Member((), ("and", ()), self.discount(mdp))]
            yield "Bellman", self.every("s", "==", bellman)
            if len(self.offers) <= MOST_STATES:
                whole = self.every(
                    "s", "==", lambda s: v(s) - self.over("s", lambda t: earned(s, t))
                )
                yield "definition", whole

        if "mix" in policy:
            return added(self.plain(w) * self.value(part, mdp, *at) for w, part in policy["mix"])
        if at and kind_of(policy) in STATIONARY:
            key = self.policy_key(policy), self.key(mdp, "transitions", "rewards")
            return self.symbol("V", key, at, define)
        if "best" in policy:
            return self.from_start(mdp, lambda s: self.value(policy, mdp, s))
        if kind_of(policy) in STATIONARY and not self.labels:
            self.value(policy, mdp, fresh(0))  # Its relations make for shorter proofs.
        pairs = partial(self.visits, policy, mdp, at) if at else partial(self.mu, policy, mdp)
        return self.over("sa", lambda s, a: pairs(s, a) * self.reward(mdp, s, a))

    def q(self, policy: Any, mdp: str, s: int, a: int) -> Sum:
        def define(q: Table, _: Symbol) -> Facts:
            def bellman(s: int, a: int) -> Sum:
                later = self.ahead(mdp, s, a, lambda t: self.value(policy, mdp, t))
                return q(s, a) - self.reward(mdp, s, a) - later

            yield "Bellman", self.every("sa", "==", bellman)

        require(kind_of(policy) in STATIONARY, "claim", "a policy is not stationary")
        key = self.policy_key(policy), self.key(mdp, "transitions", "rewards")
        return self.symbol("Q", key, [s, a], define)
