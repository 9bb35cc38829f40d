"""The Markov chain of a policy with finitely many modes, on the (mode, state) pairs it reaches."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from occproof import limits
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import Scalar
from occproof.backends.finite.controller import Controller, Memoryless, Node, deadlines
from occproof.backends.finite.instantiated import Weights
from occproof.errors import TooLarge, Undecided
from occproof.linear.vector import Row, gathered
from occproof.model.mdp import END, Pair


@dataclass(frozen=True)
class Chain:
    nodes: list[Node]
    moves: list[dict[int, Scalar]]
    """The law of the next node. What a row lacks of 1 is the chance that the episode ends."""
    plays: list[dict[Pair, Scalar]]
    """What one visit to a node adds to the occupancy."""
    in_rounds: bool = False
    """Whether one move is a whole round of a schedule, with the discount inside it."""

    def by_state(self, vector: Row) -> dict[str, Scalar]:
        """Add up a vector on the nodes over the modes."""
        return gathered((self.nodes[i][1], x) for i, x in vector.items())


def _memoryless(controller: Memoryless, entries: Sequence[Weights]) -> tuple[Chain, list[Row]]:
    """The same as `chain_of` with no modes to carry, in a tight loop for large models."""
    states = [*dict.fromkeys(state for entry in entries for state in entry)]
    numbers = {state: i for i, state in enumerate(states)}
    rule, law, effects = controller.rule, controller.tables.law, controller.tables.mdp.effects
    moves, plays = [], []
    for state in states:  # The list grows as states are found.
        row: dict[int, Scalar] = {}
        own, actions, offered = {}, rule(state), effects[state]
        certain = len(actions) == 1
        for action, x in actions.items():
            own[state, action] = x
            for target, y in law(offered[action].moves).items():
                if (j := numbers.get(target)) is None:
                    if target == END:
                        continue
                    j = numbers[target] = len(states)
                    states.append(target)
                row[j] = y if certain else row[j] + x * y if j in row else x * y
        moves.append(row)
        plays.append(own)
    starts: list[Row] = [{numbers[state]: x for state, x in entry.items()} for entry in entries]
    return Chain([(None, state) for state in states], moves, plays), starts


def chain_of(
    controller: Controller,
    entries: Sequence[Weights],
    *,
    moving: bool = True,
    steps: Scalar | None = None,
) -> tuple[Chain, list[Row]]:
    """Return the chain that is reached from some entries, and each entry on its nodes.

    Unless `moving`, the chain stops after its first action, as a discount of 0 does. With
    `steps` it serves for only so many: a node that is not reached before then plays nothing, and
    the policy is not asked for its row.
    """
    if isinstance(controller, Memoryless) and moving and steps is None:
        return _memoryless(controller, entries)
    chain = Chain([], [], [])
    numbers: dict[Node, int] = {}
    most = limits.HISTORIES if controller.is_unbounded else limits.CHAIN_NODES

    def number(node: Node) -> int:
        if node not in numbers:
            if any(True for _ in deadlines(node[0])):
                raise Undecided("this needs phases of constant length")
            if len(numbers) == most:
                raise TooLarge(f"a chain has more than the limit of {most} nodes")
            numbers[node] = len(numbers)
            chain.nodes.append(node)
        return numbers[node]

    starts: list[Row] = [
        {
            number((mode, state)): x * y
            for state, x in entry.items()
            for mode, y in controller.enter(state).items()
        }
        for entry in entries
    ]
    time, next_level, is_over = 0, 0, False
    for i, (mode, state) in enumerate(chain.nodes):  # The list grows, in order of the first time.
        if steps is not None and i == next_level:
            is_over = controller.tables.piece.decide_or_split(steps - time, Sign.ZERO)
            time, next_level = time + 1, len(chain.nodes)
        row = {} if is_over else controller.row(mode, state)
        chain.plays.append({(state, action): x for action, x in row.items()})
        chain.moves.append(
            gathered(
                (number(node), x * y)
                for action, x in (row.items() if moving else ())
                for node, y in controller.after(mode, state, action).items()
                if node[1] != END
            )
        )
    return chain, starts
