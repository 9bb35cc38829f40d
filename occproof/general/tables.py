"""The start, transitions and rewards of an MDP and its variants: symbols, or a file's numbers."""

from collections.abc import Callable, Hashable

from occproof.decide.rules import Rule
from occproof.general.domains import Domain
from occproof.general.facts import KnownSign
from occproof.general.meanings import PLACES, Named
from occproof.general.proofs import Reason, Relation
from occproof.general.tensors import ACTION, STATE, Index, Sum, Symbol, added, constant
from occproof.general.vocabulary import Vocabulary
from occproof.model.mdp import END, FiniteMDP, GeneralMDP, Part, replaces
from occproof.syntax.binders import binder_of
from occproof.syntax.tree import Expr, Label, call

MDP = FiniteMDP | GeneralMDP
Translate = Callable[[Expr, dict[str, Index]], Sum]
"""Returns a formula on the first MDP, in which some names stand for these indices."""

_ONE, _ZERO = constant(1), constant(0)
_S, _A, _T = PLACES[:3]
_SIGN = Reason(("the sign of a probability",), (Rule.PROBABILITIES,))


class Tables:
    def __init__(self, vocabulary: Vocabulary, domain: Domain, first: MDP, translate: Translate):
        self.vocabulary, self.domain, self.first = vocabulary, domain, first
        self.cited: set[Rule] = set()
        """The rules by which a term was written out."""
        self._translate = translate
        self._sources: dict[tuple[MDP, Part], MDP] = {}
        self._rewards: dict[tuple[MDP, Index, Index], Sum] = {}

    def _source(self, mdp: MDP, part: Part) -> MDP:
        """Return the MDP that a part comes from: the variant itself, or the first MDP."""
        if (mdp, part) not in self._sources:
            is_own = mdp is self.first or replaces(mdp, self.first, part)
            self._sources[mdp, part] = mdp if is_own else self.first
        return self._sources[mdp, part]

    def key(self, mdp: MDP, *parts: Part) -> Hashable:
        """Return what is equal for two variants only if they share these parts, and their time.

        That is the discount and the horizon.
        """
        return mdp.discount, mdp.horizon, *(self._source(mdp, part) for part in parts)

    def _written(self, mdp: MDP, part: Part) -> FiniteMDP | None:
        source = self._source(mdp, part)
        if isinstance(source, FiniteMDP):
            return source
        return None if part in source.free else source.written

    def _symbol(
        self, mdp: MDP, part: Part, term: Expr, sorts: list[int], define: Callable[[Symbol], None]
    ) -> Symbol:
        source = self._source(mdp, part)
        expr = call("@", term, Label(source.variant)) if source.variant else term
        return self.vocabulary.symbol((self, source, term), sorts, Named(expr), define)

    def start(self, mdp: MDP, s: Index) -> Sum:
        if written := self._written(mdp, Part.START):
            chance = written.start.get(self.domain.labels[s])
            return _ZERO if chance is None else self.vocabulary.formula(chance)

        def define(start: Symbol) -> None:
            self.vocabulary.facts.signs[start] = KnownSign(_SIGN)
            reason = Reason(("the fact that the start sums to 1",), (Rule.PROBABILITIES,))
            self.vocabulary.identity(
                start, Relation((), self.domain.over_states(start) - _ONE, reason)
            )

        return self._symbol(mdp, Part.START, call("start", _S), [STATE], define)(s)

    def _chance(self, mdp: FiniteMDP, s: Index, a: Index, target: str) -> Sum:
        labels = self.domain.labels
        chance = mdp.effects[labels[s]][labels[a]].moves.get(target)
        return _ZERO if chance is None else self.vocabulary.formula(chance)

    def moves(self, mdp: MDP, s: Index, a: Index, t: Index) -> Sum:
        """Return P(t | s, a)."""
        if written := self._written(mdp, Part.TRANSITIONS):
            return self._chance(written, s, a, self.domain.labels[t])

        def define(moves: Symbol) -> None:
            self.vocabulary.facts.signs[moves] = KnownSign(_SIGN)
            reason = Reason(("the fact that transitions sum to 1",), (Rule.PROBABILITIES,))
            for s, a in self.domain.pairs():
                whole = self.domain.over_states(lambda t: moves(s, a, t)) + self.ending(mdp, s, a)
                relation = Relation(self.domain.variables(s, a), whole - _ONE, reason)
                self.vocabulary.identity(moves, relation)

        term = call("trans", _S, _A, _T)
        return self._symbol(mdp, Part.TRANSITIONS, term, [STATE, ACTION, STATE], define)(s, a, t)

    def ending(self, mdp: MDP, s: Index, a: Index) -> Sum:
        """Return the chance that a step ends the episode."""
        if written := self._written(mdp, Part.TRANSITIONS):
            return self._chance(written, s, a, END)
        source = self._source(mdp, Part.TRANSITIONS)
        if isinstance(source, GeneralMDP) and not source.ending:
            return _ZERO

        def define(ending: Symbol) -> None:
            self.vocabulary.facts.signs[ending] = KnownSign(_SIGN)
            self.moves(mdp, s, a, s)  # It brings the relation between the two.

        term = call("trans", _S, _A, Label(END))
        return self._symbol(mdp, Part.TRANSITIONS, term, [STATE, ACTION], define)(s, a)

    def reward(self, mdp: MDP, s: Index, a: Index) -> Sum:
        """Return the mean reward."""
        if written := self._written(mdp, Part.REWARDS):
            if (written, s, a) not in self._rewards:
                outcomes = written.effects[self.domain.labels[s]][self.domain.labels[a]].rewards
                self._rewards[written, s, a] = added(
                    self._translate(x.value, {}) * self.vocabulary.formula(x.prob) for x in outcomes
                )
            return self._rewards[written, s, a]
        source = self._source(mdp, Part.REWARDS)

        def define(reward: Symbol) -> None:
            if isinstance(source, GeneralMDP) and source.reward is not None:
                binder, [pair] = binder_of(source.reward), self.domain.pairs()
                assert binder
                scope = dict(zip(binder.clauses[0].indices, pair, strict=True))
                x = reward(*pair) - self._translate(binder.body, scope)
                reason = Reason(("the definition of the rewards of ", Label(source.variant)))
                self.vocabulary.identity(reward, Relation(pair, x, reason))

        return self._symbol(mdp, Part.REWARDS, call("reward", _S, _A), [STATE, ACTION], define)(
            s, a
        )
