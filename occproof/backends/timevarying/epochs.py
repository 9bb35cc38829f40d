"""Growing epochs with no discount, where each growing phase forgets the state it began in.

Such a phase of L steps plays each pair L ν times, to within a constant, for a law ν of its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from flint import fmpq

from occproof.algebra.interval import Sign
from occproof.algebra.present import to_expr
from occproof.algebra.scalar import ONE, ZERO, Infinite, Scalar, total
from occproof.backends.finite.flow import Flow
from occproof.backends.finite.longrun import rates, recurrent_classes
from occproof.backends.timevarying.rounds import along, phase_support, starts_to_try
from occproof.calculus.asymptotics import limit
from occproof.calculus.index import Index, eventually
from occproof.errors import Undecided
from occproof.model.mdp import Pair
from occproof.model.policy import Policy, Schedule
from occproof.syntax.tree import Call, Expr, names_in


@dataclass(frozen=True)
class Epoch:
    """A phase. One of constant length has no `law`, and one that ends the episode an empty one."""

    length: Scalar
    law: dict[Pair, Scalar] | None = None
    aperiodic: bool = False


def _smoothed(length: Expr, name: str) -> Expr:
    """Return a length without the floors that move with `name`, which is off by a constant."""
    if not isinstance(length, Call):
        return length
    moving = [arg for arg in length.args if name in names_in(arg)]
    if length.head in ("floor", "ceil") and moving:
        return _smoothed(moving[0], name)
    if length.head in ("+", "neg") or (length.head == "*" and len(moving) == 1):
        return Call(length.head, tuple(_smoothed(arg, name) for arg in length.args))
    return length


def _law(flow: Flow, policy: Policy, states: Sequence[str]) -> tuple[dict[Pair, Scalar], bool]:
    """Return the long-run rates of a policy, and whether its classes are aperiodic.

    The rates must be the same from all of `states`. They are empty if the episode surely ends.
    """
    laws, aperiodic = [], True
    for state in states:
        own = replace(flow, stages=[])
        own.forever(policy, {state: ONE})
        classes = recurrent_classes(own.stages)
        laws.append(rates(classes))
        aperiodic &= all(each.aperiodic for each in classes)
    first, piece = laws[0], flow.tables.piece
    for law in laws:
        pairs = {**law, **first}
        if not all(
            piece.decide_or_split(law.get(p, ZERO) - first.get(p, ZERO), Sign.ZERO) for p in pairs
        ):
            raise Undecided("the chain of a growing phase has more than one recurrent class")
    if first and not piece.decide_or_split(total(first.values()) - 1, Sign.ZERO):
        raise Undecided("a growing phase may or may not end the episode")
    return first, aperiodic


def epochs_of(
    flow: Flow, policy: Schedule, index: Index, states: Sequence[str]
) -> tuple[int, list[Epoch]]:
    """Return a round from which the lengths have one formula, and the phases from then on."""

    def lengths(first: int) -> tuple[int, list[Scalar]]:
        inner, k = along(flow, index, fmpq(first))
        found = []
        with index.uniformly():
            for _, steps in policy.phases_in_round(k):
                smooth = inner.tables.scalar(_smoothed(steps, index.parameter.name))
                grows = limit(index, smooth) is Infinite.PLUS
                found.append(smooth if grows else inner.tables.scalar(steps))
        return first, found

    first, exact = eventually(starts_to_try(policy), lengths, "the length of a phase")
    found = []
    for phase, length in zip(policy.phases, exact, strict=True):
        if not index.moves(length):
            found.append(Epoch(length))
        elif limit(index, length) is Infinite.PLUS:
            found.append(Epoch(length, *_law(flow, phase.policy, states)))
        else:
            raise Undecided("the length of a phase changes from round to round, but does not grow")
    return first, found


def played_for_ever(reach: Flow, policy: Schedule, epochs: Sequence[Epoch]) -> set[Pair]:
    """Return the pairs of infinite occupancy, when no episode can end.

    A growing phase ends outside its recurrent class with a chance that falls geometrically in its
    length, which is summable. So a pair is played infinitely often just if it is played on the way
    from such a class to the next.
    """

    def onward(i: int, states: set[str]) -> set[Pair]:
        pairs: set[Pair] = set()
        for j in (*range(i + 1, len(epochs)), *range(i + 1)):
            phase = policy.phases[j]
            if epochs[j].law is None:
                phase = replace(phase, steps=to_expr(epochs[j].length))
            played, states = phase_support(reach, policy, phase, states)
            pairs |= played
            if epochs[j].law is not None:
                break
        return pairs

    certain: set[Pair] = set()
    possible: set[Pair] = set()
    for i, epoch in enumerate(epochs):
        if epoch.law:
            ways = [onward(i, {state}) for state in {state for state, _ in epoch.law}]
            possible.update(epoch.law, *ways)
            certain.update(epoch.law, *(ways if epoch.aperiodic else [set.intersection(*ways)]))
    if certain != possible:
        raise Undecided("what is played depends on where a growing phase stops in its cycle")
    return certain
