"""The defining relations of an MDP and of its policies. A proof knows nothing else about them.

The state and action before a step are s and a, and the state after it is t. G(s, t) is a policy's
expected discounted number of visits to t from s, so that G = (I − γP_π)⁻¹ if it is stationary.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from occproof.algebra.interval import Sign
from occproof.decide.rules import Rule
from occproof.general.derivatives import EVERY_PARAMETER, Derivatives
from occproof.general.facts import KnownSign
from occproof.general.formula_policies import FormulaPolicies, Score
from occproof.general.hypotheses import assume
from occproof.general.meanings import PLACES, Named
from occproof.general.proofs import Reason, Relation
from occproof.general.tables import MDP, Tables
from occproof.general.tensors import (
    ACTION,
    SIZE,
    STATE,
    TIME,
    Index,
    Sum,
    Symbol,
    added,
    constant,
    fresh,
)
from occproof.general.vocabulary import Outside
from occproof.model.mdp import GeneralMDP, Part
from occproof.model.policy import (
    Free,
    FromFormula,
    Markovianized,
    Mix,
    Policy,
    Unsupported,
    is_stationary,
    name_of,
    within,
)
from occproof.syntax.tree import Expr, Label, call

_ONE = constant(1)
_S, _A, _T = PLACES[:3]
_OCCUPANCY_SIGN = Reason(("the sign of an occupancy",), (Rule.OCCUPANCY_SIGN,))
_BY_FIRST_STATE = Reason(("the average over the first state",), (Rule.FIRST_STATE,))
_MOST_STATES_FOR_G = 6


@dataclass(frozen=True)
class Optimal:
    """A deterministic policy that is optimal from every state."""

    mdp: MDP


Rows = Policy | Optimal


class Theory:
    """Each method returns a quantity at some indices. A new symbol brings its relations."""

    def __init__(self, tables: Tables, derivatives: Derivatives, score: Score) -> None:
        self.formula_policies = FormulaPolicies(tables, derivatives, score)
        self.tables, self._derivatives = tables, derivatives
        self._vocabulary, self._domain = tables.vocabulary, tables.domain
        self.markov_policies: list[tuple[Markovianized, MDP]] = []
        """Those that were met, each with its home. Their occupancy there awaits a lemma."""
        self.run: set[Policy] = set()
        """The Markov policies that are run. Of the others, only the rows are read."""
        self._optima: dict[Hashable, Optimal] = {}

    def _symbol(
        self,
        key: Hashable,
        sorts: Sequence[int],
        meaning: Expr | Named,
        define: Callable[[Symbol], None],
    ) -> Symbol:
        named = meaning if isinstance(meaning, Named) else Named(meaning)
        return self._vocabulary.symbol((self, key), sorts, named, define)

    def _state(self, symbol: Symbol, at: Sequence[Index], x: Sum, reason: Reason) -> None:
        self._vocabulary.identity(symbol, Relation(self._domain.variables(*at), x, reason))

    def discount(self, mdp: MDP) -> Sum:
        """Return γ. Every relation of a policy needs it to be below 1, and no horizon."""
        if mdp.horizon is not None:
            raise Outside("the relations of a policy hold only with no horizon")
        if not self._vocabulary.piece.decide_or_split(
            1 - self._vocabulary.value(mdp.discount), Sign.POSITIVE
        ):
            raise Outside("the relations of a policy need a discount below 1")
        return self._vocabulary.formula(mdp.discount)

    def _name(self, policy: Rows, mdp: MDP | None = None) -> Expr:
        """Return a policy as a claim would name it, if it is run in `mdp`."""
        if not isinstance(policy, Optimal):
            return name_of(policy, mdp)
        own = call("optimal policy", *(Label(x.variant) for x in [policy.mdp] if x.variant))
        return call("@", own, Label(mdp.variant)) if mdp and mdp.variant else own

    def _plainest(self, mdp: MDP, *parts: Part) -> MDP:
        """Return the first MDP if a variant shares these parts, so that a name is the usual one."""
        first = self.tables.first
        return first if self.tables.key(mdp, *parts) == self.tables.key(first, *parts) else mdp

    def _known(self, head: str, policy: Rows, mdp: MDP | None, *at: Index) -> Sum | None:
        """Return a term as a number, if the engines for written MDPs find it."""
        if isinstance(policy, Optimal) or not self._domain.labels:
            return None
        term = call(head, name_of(policy, mdp), *(Label(self._domain.labels[i]) for i in at))
        return self._vocabulary.formula(term) if self._vocabulary.oracle.is_settled(term) else None

    # Policies

    def optimal(self, mdp: MDP) -> Optimal:
        key = self.tables.key(mdp, Part.TRANSITIONS, Part.REWARDS)
        own = Optimal(self._plainest(mdp, Part.TRANSITIONS, Part.REWARDS))
        return self._optima.setdefault(key, own)

    def prob(self, policy: Rows, s: Index, a: Index) -> Sum:
        """Return π(a | s). Where a Markov policy has no row, it is given an arbitrary one."""
        if (known := self._known("prob", policy, None, s, a)) is not None:
            return known
        domain, name = self._domain, self._name(policy)

        def define(pi: Symbol) -> None:
            reason = Reason(("the probabilities of ", _policy(name)), (Rule.PROBABILITIES,))
            self._vocabulary.facts.signs[pi] = KnownSign(reason)
            fact = ("the fact that each row of ", _policy(name), " sums to 1")
            reason = Reason(fact, (Rule.PROBABILITIES,))
            for s in domain.states():
                self._state(pi, [s], domain.over_actions(s, lambda a: pi(s, a)) - _ONE, reason)
            match policy:
                case Free(kind="deterministic"):
                    self._state_deterministic(pi, name)
                case Free(kind="uniform"):
                    self._state_uniform(pi)
                case Free(smooth_in=str(parameter)):
                    self._derivatives.reads[pi] = parameter
                case Markovianized():
                    self._state_markov(pi, policy)
                case FromFormula():
                    self.formula_policies.define(pi, policy)
                case Optimal(mdp):
                    self._state_deterministic(pi, name)
                    self._state_optimal(pi, policy, mdp)
                case Unsupported(reason=words):
                    raise Outside(words)

        introduction = (" is a deterministic policy that is optimal from every state",)
        meaning = Named(
            call("prob", name, _S, _A), introduction if isinstance(policy, Optimal) else ()
        )
        return self._symbol(("prob", policy), [STATE, ACTION], meaning, define)(s, a)

    def _state_deterministic(self, pi: Symbol, name: Expr) -> None:
        reason = Reason((_policy(name), " being deterministic"), (Rule.PROBABILITIES,))
        for s, a in self._domain.pairs():
            for b in self._domain.actions(s):
                self._state(pi, [s, a, b], pi(s, a) * (pi(s, b) - self._domain.same(a, b)), reason)

    def _state_uniform(self, pi: Symbol) -> None:
        if isinstance(first := self.tables.first, GeneralMDP) and first.ragged:
            # Over padded actions it would play the copies, and so be another policy.
            raise Outside("the states of this MDP offer different actions")
        reason = Reason(("the meaning of the uniform policy",), (Rule.PROBABILITIES,))
        share = self._vocabulary.new([], Named(call("*", call("inv", call("size", Label("A"))))))
        self._vocabulary.facts.signs[share] = KnownSign(reason, is_strict=True)
        self._state(pi, [], SIZE[ACTION]() * share() - _ONE, reason)
        for s, a in self._domain.pairs():
            self._state(pi, [s, a], pi(s, a) - share(), reason)

    def _state_markov(self, pi: Symbol, policy: Markovianized) -> None:
        home, name = policy.finite_home or self.tables.first, self._name(policy)
        reason = Reason(("the definition of ", _policy(name)), (Rule.MARKOV_POLICY,))
        for s, a in self._domain.pairs():
            x = self._as_defined(policy.of, home, s, a) - self.visits(policy.of, home, s) * pi(s, a)
            if x:
                self._state(pi, [s, a], x, reason)
        self._derivatives.rough[pi] = "a Markov policy"
        self._derivatives.inputs[pi] |= self._domain.over_states(
            lambda s: self.visits(policy.of, home, s)
        ).symbols
        self.markov_policies.append((policy, home))

    def _state_optimal(self, pi: Symbol, policy: Optimal, mdp: MDP) -> None:
        vocabulary, reason = self._vocabulary, Reason(("optimality",), (Rule.OPTIMAL_POLICY,))
        self._derivatives.rough[pi] = "the optimum"
        for s, a in self._domain.pairs():
            gap = self.value(policy, mdp, s) - self.action_value(policy, mdp, s, a)
            self._derivatives.inputs[pi] |= gap.symbols
            bound = vocabulary.compared(gap, Sign.NONNEGATIVE)
            assume(vocabulary, vocabulary.facts, bound, reason, self._domain.variables(s, a))

    # Occupancies

    def occupancy(self, policy: Rows, mdp: MDP, s: Index, a: Index) -> Sum:
        """Return μ(s, a)."""
        if (known := self._known("mu", policy, mdp, s, a)) is not None:
            return known
        if isinstance(policy, Mix):
            return self._mixed(policy, lambda part: self.occupancy(part, mdp, s, a))
        if isinstance(policy, Optimal) or is_stationary(policy):
            return self.visits(policy, mdp, s) * self.prob(policy, s, a)

        def define(mu: Symbol) -> None:
            self._state_flow(mu, policy, mdp, [], mu, lambda t: self.tables.start(mdp, t))
            self._state_reads_all(mu, policy, mdp)

        # A history holds rewards, so no two variants share this occupancy.
        meaning = call("mu", self._name(policy, mdp), _S, _A)
        return self._symbol(("mu", policy, mdp), [STATE, ACTION], meaning, define)(s, a)

    def visits(self, policy: Rows, mdp: MDP, s: Index) -> Sum:
        """Return μ(s)."""
        if (known := self._known("mu", policy, mdp, s)) is not None:
            return known
        if not (isinstance(policy, Optimal) or is_stationary(policy)):
            return self._domain.over_actions(s, lambda a: self.occupancy(policy, mdp, s, a))
        mdp = self._plainest(mdp, Part.START, Part.TRANSITIONS)

        def define(mu: Symbol) -> None:
            def pairs(s: Index, a: Index) -> Sum:
                return mu(s) * self.prob(policy, s, a)

            self._state_flow(mu, policy, mdp, [], pairs, lambda t: self.tables.start(mdp, t), mu)
            if self._has_resolvent:
                for t in self._domain.states():
                    mean = self._from_start(mdp, lambda s: self._resolvent(policy, mdp, s, t))
                    self._state(mu, [t], mu(t) - mean, _BY_FIRST_STATE)

        name = self._name(policy, mdp)
        key = "mu", policy, self.tables.key(mdp, Part.START, Part.TRANSITIONS)
        return self._symbol(key, [STATE], call("mu", name, _S), define)(s)

    def at_time(self, policy: Policy, mdp: MDP, n: Index, s: Index, a: Index) -> Sum:
        """Return γⁿ times the chance of (s, a) at time n. Its sum over n is at most 1/(1 − γ)."""
        name, by_rows = self._name(policy, mdp), is_stationary(policy)
        sorts = [STATE] if by_rows else [STATE, ACTION]

        def define(now: Symbol) -> None:
            n, at = fresh(TIME), [*map(fresh, sorts)]
            whole = (self.visits if by_rows else self.occupancy)(policy, mdp, *at)
            words = "the definition of ", call("occupancy", name)
            self._state(
                now, at, whole - now(n, *at).summed(n), Reason(words, (Rule.SUM_OVER_TIME,))
            )

        time, state, action = PLACES[:3]
        event = ("being in ", state) if by_rows else ("playing ", action, " in ", state)
        words = (" is the discounted chance of ", *event, " at time ", time)
        if by_rows:
            words += (". As the policy is stationary, its row there gives the next action",)
        meaning = Named(call("occupancy at time", name, *PLACES[: len(sorts) + 1]), words)
        now = self._symbol(("at time", policy, mdp), [TIME, *sorts], meaning, define)
        return now(n, s) * self.prob(policy, s, a) if by_rows else now(n, s, a)

    def _as_defined(self, policy: Policy, mdp: MDP, s: Index, a: Index) -> Sum:
        """Return μ(s, a), without taking for granted that a stationary π has μ(s) π(a | s).

        That would be to assume that π is its own Markov policy, which a claim may be about.
        """
        if not is_stationary(policy) or self._domain.labels or self._vocabulary.varied:
            return self.occupancy(policy, mdp, s, a)
        n = fresh(TIME)
        return self.at_time(policy, mdp, n, s, a).summed(n)

    def _mixed(self, policy: Mix, of_part: Callable[[Policy], Sum]) -> Sum:
        self.tables.cited.add(Rule.MIXTURE)
        return added(self._vocabulary.formula(w) * of_part(part) for w, part in policy.parts)

    def _from_start(self, mdp: MDP, term: Callable[[Index], Sum]) -> Sum:
        return self._domain.over_states(lambda s: self.tables.start(mdp, s) * term(s))

    def inflow(self, mdp: MDP, pairs: Callable[[Index, Index], Sum], t: Index) -> Sum:
        """Return γ Σ μ(s, a) P(t | s, a), for the μ that `pairs` gives."""

        def arriving(s: Index, a: Index) -> Sum:
            chance = self.tables.moves(mdp, s, a, t)
            return chance and pairs(s, a) * chance

        return self.discount(mdp) * self._domain.over_pairs(arriving)

    def _state_flow(
        self,
        symbol: Symbol,
        policy: Rows,
        mdp: MDP,
        fixed: Sequence[Index],
        pairs: Callable[[Index, Index], Sum],
        start: Callable[[Index], Sum],
        states: Callable[[Index], Sum] | None = None,
    ) -> None:
        """State the sign, flow equation and total mass of an occupancy, at each of `fixed`."""
        domain, discount = self._domain, self.discount(mdp)
        own = states or (lambda t: domain.over_actions(t, lambda a: pairs(t, a)))
        name = call("visits" if fixed else "occupancy", self._name(policy, mdp))
        self._vocabulary.facts.signs[symbol] = KnownSign(_OCCUPANCY_SIGN)
        reason = Reason(("the flow equation of ", name), (Rule.FLOW_EQUATION,))
        for t in domain.states():
            self._state(symbol, [*fixed, t], own(t) - start(t) - self.inflow(mdp, pairs, t), reason)
        if not domain.labels:
            ended = domain.over_pairs(lambda s, a: pairs(s, a) * self.tables.ending(mdp, s, a))
            mass = (_ONE - discount) * domain.over_states(own) + discount * ended - _ONE
            self._state(
                symbol, fixed, mass, Reason(("the total mass of ", name), (Rule.TOTAL_MASS,))
            )

    def _state_reads_all(self, symbol: Symbol, policy: Policy, mdp: MDP) -> None:
        """A policy with memory may act on its rewards, so its occupancy can jump as they move."""
        for part in within(policy):
            if isinstance(part, Unsupported):
                raise Outside(part.reason)
        self._derivatives.rough[symbol] = "the occupancy of a policy with memory"
        if isinstance(policy, Free) and not self._domain.labels and self._vocabulary.varied:
            rewards = self._domain.over_pairs(lambda s, a: self.tables.reward(mdp, s, a))
            self._derivatives.inputs[symbol] |= rewards.symbols
        else:
            self._derivatives.reads[symbol] = EVERY_PARAMETER

    @property
    def _has_resolvent(self) -> bool:
        return len(self._domain.states()) <= _MOST_STATES_FOR_G

    def _resolvent(self, policy: Rows, mdp: MDP, s: Index, t: Index) -> Sum:
        """Return G(s, t) for a stationary policy."""
        mdp = self._plainest(mdp, Part.TRANSITIONS)
        domain, name = self._domain, self._name(policy, mdp)

        def define(g: Symbol) -> None:
            reason = Reason(("the first step of ", call("visits", name)), (Rule.FIRST_STEP,))
            for s in domain.states():
                self._state_flow(
                    g,
                    policy,
                    mdp,
                    [s],
                    lambda t, a: g(s, t) * self.prob(policy, t, a),
                    lambda t: domain.same(s, t),
                    lambda t: g(s, t),
                )
                for t in domain.states():
                    later = self._played(
                        policy, s, lambda a: self._next(mdp, s, a, lambda u: g(u, t))
                    )
                    self._state(g, [s, t], g(s, t) - domain.same(s, t) - later, reason)

        words = (" is the expected discounted number of visits to ", _A, " from ", _S)
        key = "G", policy, self.tables.key(mdp, Part.TRANSITIONS)
        return self._symbol(
            key, [STATE, STATE], Named(call("visits", name, _S, _A), words), define
        )(s, t)

    # Values

    def _played(self, policy: Rows, s: Index, term: Callable[[Index], Sum]) -> Sum:
        """Return Σ π(a | s) f(a)."""
        return self._domain.over_actions(s, lambda a: self.prob(policy, s, a) * term(a))

    def _next(self, mdp: MDP, s: Index, a: Index, term: Callable[[Index], Sum]) -> Sum:
        """Return γ Σ P(t | s, a) f(t)."""

        def arriving(t: Index) -> Sum:
            chance = self.tables.moves(mdp, s, a, t)
            return chance and chance * term(t)

        return self.discount(mdp) * self._domain.over_states(arriving)

    def total_value(self, policy: Rows, mdp: MDP) -> Sum:
        """Return Σ μ(s, a) r(s, a), or for the optimum, Σ start(s) V(s)."""
        if isinstance(policy, Optimal):
            return self._from_start(mdp, lambda s: self.value(policy, mdp, s))
        if is_stationary(policy) and not self._domain.labels:
            self.value(policy, mdp, *self._domain.states())  # Proofs are shorter by way of V.
        return self._domain.over_pairs(
            lambda s, a: self.occupancy(policy, mdp, s, a) * self.tables.reward(mdp, s, a)
        )

    def value(self, policy: Rows, mdp: MDP, s: Index) -> Sum:
        """Return V(s)."""
        if (known := self._known("V", policy, mdp, s)) is not None:
            return known
        if isinstance(policy, Mix):
            return self._mixed(policy, lambda part: self.value(part, mdp, s))
        domain, name = self._domain, self._name(policy, mdp)
        if not (isinstance(policy, Optimal) or is_stationary(policy)):
            return domain.over_pairs(
                lambda t, a: self._afresh(policy, mdp, s, t, a) * self.tables.reward(mdp, t, a)
            )

        def define(v: Symbol) -> None:
            self.discount(mdp)
            if not domain.labels:
                self._vocabulary.values[v] = self._vocabulary.value(mdp.discount)
            letter = call("values", name)
            bellman = Reason(("Bellman's equation for ", letter), (Rule.FIRST_STEP,))
            definition = Reason(("the definition of ", letter), (Rule.FIRST_STATE,))
            for s in domain.states():
                mean = self._played(policy, s, lambda a: self.action_value(policy, mdp, s, a))
                self._state(v, [s], v(s) - mean, bellman)
                if self._has_resolvent:
                    earned = domain.over_states(
                        lambda t: (
                            self._resolvent(policy, mdp, s, t)
                            * self._played(policy, t, lambda a: self.tables.reward(mdp, t, a))
                        )
                    )
                    self._state(v, [s], v(s) - earned, definition)

        key = "V", policy, self.tables.key(mdp, Part.TRANSITIONS, Part.REWARDS)
        return self._symbol(key, [STATE], call("V", name, _S), define)(s)

    def action_value(self, policy: Rows, mdp: MDP, s: Index, a: Index) -> Sum:
        """Return Q(s, a) for a stationary policy."""
        if (known := self._known("Q", policy, mdp, s, a)) is not None:
            return known
        name = self._name(policy, mdp)

        def define(q: Symbol) -> None:
            words = "Bellman's equation for ", call("action values", name)
            reason = Reason(words, (Rule.FIRST_STEP,))
            for s, a in self._domain.pairs():
                later = self._next(mdp, s, a, lambda t: self.value(policy, mdp, t))
                self._state(q, [s, a], q(s, a) - self.tables.reward(mdp, s, a) - later, reason)

        key = "Q", policy, self.tables.key(mdp, Part.TRANSITIONS, Part.REWARDS)
        return self._symbol(key, [STATE, ACTION], call("Q", name, _S, _A), define)(s, a)

    def _afresh(self, policy: Policy, mdp: MDP, s: Index, t: Index, a: Index) -> Sum:
        """Return the occupancy of (t, a), when a policy with memory starts in s."""
        domain, name = self._domain, self._name(policy, mdp)

        def define(g: Symbol) -> None:
            for s in domain.states():
                self._state_flow(
                    g,
                    policy,
                    mdp,
                    [s],
                    lambda t, a: g(s, t, a),
                    lambda t: domain.same(s, t),
                )
            self._state_reads_all(g, policy, mdp)
            for t, a in domain.pairs():
                mean = self._from_start(mdp, lambda s: g(s, t, a))
                x = self.occupancy(policy, mdp, t, a) - mean
                self._state(g, [t, a], x, _BY_FIRST_STATE)

        words = (" is the occupancy of ", call("list", _A, _T), " when the episode starts in ", _S)
        meaning = Named(call("visits", name, _S, _A, _T), words)
        return self._symbol(("G", policy, mdp), [STATE, STATE, ACTION], meaning, define)(s, t, a)


def _policy(name: Expr) -> Expr:
    return call("policy", name)
