"""The flow equations of the chains that a policy ran, with their solutions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from occproof.algebra.scalar import ONE, ZERO, Infinite, Value
from occproof.backends.finite.controller import Drawn, Mode
from occproof.backends.finite.stages import Stage
from occproof.explain.terms import policy_symbol
from occproof.explain.vocabulary import of_stage
from occproof.model.derivation import Prose, Step, equal, say
from occproof.model.mdp import Pair
from occproof.model.policy import Policy, is_stationary
from occproof.syntax.tree import Expr, Label, Name, Quantity, added, call, multiplied

Show = Callable[[Value], Expr]

_TIME = Name("#t")


@dataclass(frozen=True)
class StageWriter:
    """Writes the flow equations of one stage. `show` gives the closed form of a value."""

    stage: Stage
    number: int
    show: Show

    @property
    def letter(self) -> str:
        return of_stage("x", self.number)

    @cached_property
    def _modes(self) -> dict[Mode, list[Expr]]:
        """Name each mode, unless the states alone tell the nodes apart."""
        nodes = self.stage.chain.nodes
        modes = dict.fromkeys(mode for mode, _ in nodes)
        names = [x.part if isinstance(x, Drawn) and x.inner is None else x for x in modes]
        if all(isinstance(name, str) for name in names):
            return {mode: [Label(str(name))] for mode, name in zip(modes, names, strict=True)}
        needed = len({state for _, state in nodes}) < len(nodes)
        return {mode: [Name(f"#m{k}")] if needed else [] for k, mode in enumerate(modes, 1)}

    def _at(self, i: int, time: Expr | None = None) -> Quantity:
        """Return the unknown of node `i`: its visits, or its mass at a `time`."""
        mode, state = self.stage.chain.nodes[i]
        return Quantity(self.letter, (*self._modes[mode], Label(state)), lower=time)

    def _visits(self, i: int) -> Expr:
        """Return the visits to node `i` during the stage, in terms of the unknowns."""
        if self.stage.steps is None:
            return self._at(i)
        return call("sum", self._at(i, _TIME), _TIME, ZERO, self.show(self.stage.steps - 1))

    def _inflow(self, j: int, time: Expr | None = None) -> list[Expr]:
        """Return the terms γ·P(j | i)·x(i) of the flow into node `j`."""
        stage = self.stage
        return [
            multiplied([self.show(stage.discount * row[j]), self._at(i, time)])
            for i, row in enumerate(stage.chain.moves)
            if j in row and stage.discount
        ]

    def share(self, pair: Pair) -> Iterator[Expr]:
        """Yield this stage's terms in the occupancy of a pair."""
        for i, plays in enumerate(self.stage.chain.plays):
            if pair in plays:
                yield multiplied([self.show(plays[pair]), self._visits(i)])

    def steps(self, subject: Prose, names: Mapping[Policy, str]) -> Iterator[Step]:
        """Write the equations and their solution. `names` has the policies that may be cited."""
        stage = self.stage
        nodes = range(len(stage.chain.nodes))
        where = "each mode and state" if any(self._modes.values()) else "each state"
        rounds = stage.chain.in_rounds
        doing = _doing(stage, names)
        if stage.steps is None:
            counted = (
                "the discounted rounds that start in" if rounds else "the discounted visits to"
            )
            yield say(
                *subject, *doing, " for ever. Let ", Quantity(self.letter), f" count {counted} "
                f"{where}:",
            )  # fmt: skip
            for j in nodes:
                flow = added([self.show(stage.entry.get(j, ZERO)), *self._inflow(j)])
                yield equal(self._at(j), flow)
            if any(stage.chain.moves) and stage.discount:
                yield say(self._uniqueness())
                for j in nodes:
                    yield equal(
                        self._at(j),
                        self.show(Infinite.PLUS if j in stage.trapped else stage.visits[j]),
                    )
            return
        unit = "round" if rounds else "step"
        if stage.steps != ONE:
            unit += "s"
        yield say(
            *subject, *doing, " for ", self.show(stage.steps), f" {unit}. Let ",
            Quantity(self.letter, lower=_TIME), f" be the discounted chance of {where} after ",
            _TIME, " of them:",
        )  # fmt: skip
        for j in nodes:
            yield equal(self._at(j, ZERO), self.show(stage.entry.get(j, ZERO)))
        for j in nodes:
            yield equal(self._at(j, added([_TIME, ONE])), added(self._inflow(j, _TIME)))
        yield say("Its visits, and what it hands on, are")
        for j in stage.visits.numerators:
            yield equal(self._visits(j), self.show(stage.visits[j]))
        for j in stage.left or [0]:
            yield equal(self._at(j, self.show(stage.steps)), self.show(stage.left.get(j, ZERO)))

    def _uniqueness(self) -> str:
        if self.stage.trapped:
            return (
                "A closed class that is reached is visited for ever. Elsewhere these equations "
                "have one solution, checked by substitution:"
            )
        return "These equations have one solution, checked by substitution:"


def _doing(stage: Stage, names: Mapping[Policy, str]) -> Prose:
    """Return the verb phrase for what a stage plays."""
    if stage.chain.in_rounds:
        return (" repeats its round",)
    actions = {action for plays in stage.chain.plays for _, action in plays}
    if len(actions) == 1:
        return " plays ", Label(*actions)
    if stage.policy in names:
        return " follows ", policy_symbol(Label(names[stage.policy]))
    return (" follows its rule" if is_stationary(stage.policy) else " follows its rules",)
