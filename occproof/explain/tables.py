"""A written MDP as a table, and as a diagram."""

from collections.abc import Iterator, Mapping

from occproof.algebra.scalar import ONE, ZERO
from occproof.model.derivation import Diagram, Prose, Table, joined
from occproof.model.mdp import END, Distribution, Pair, Transition
from occproof.model.problem import Problem
from occproof.model.spaces import as_finite
from occproof.syntax.notation import text
from occproof.syntax.tree import Expr, Label, Quantity

MOST_ROWS = 64
_MOST_NODES, _MOST_MOVES, _MOST_LINES, _LONGEST = 20, 60, 4, 14
_REWARD = Quantity("#r")


def _law(law: Distribution) -> Prose:
    if [*law.values()] == [ONE]:
        return (Label(*law),)
    return joined(((Label(key), ": ", x) for key, x in law.items()), "; ")


def _rewards(effect: Transition) -> Prose:
    def outcome(value: Expr, chance: Expr, target: str | None) -> Prose:
        when = (
            () if target is None or len(effect.moves) == 1 else (" and a move to ", Label(target))
        )
        return value, *when, *(() if chance == ONE else (" with chance ", chance))

    values = {x.value for x in effect.rewards} or {ZERO}
    return (*values,) if len(values) == 1 else joined((outcome(*x) for x in effect.rewards), "; ")


def transitions(effects: Mapping[Pair, Transition], *, with_rewards: bool) -> Table:
    """Return a row for each pair. A state is named only in the first of its rows."""
    is_random = any(len(effect.moves) > 1 for effect in effects.values())
    head = ["State", "Action", "Next state: chance" if is_random else "Next state"]
    head += ["Reward"] if with_rewards else []
    rows, last = [], None
    for (state, action), effect in effects.items():
        place: Prose = () if state == last else (Label(state),)
        row = place, (Label(action),), _law(effect.moves), _rewards(effect)
        rows.append(row[: len(head)])
        last = state
    return Table(tuple((x,) for x in head), tuple(rows))


def decision_rule(rule: Mapping[str, Distribution]) -> Table:
    is_random = any(len(law) > 1 for law in rule.values())
    head = ("State",), ("Action: chance" if is_random else "Action",)
    return Table(head, tuple(((Label(state),), _law(law)) for state, law in rule.items()))


def _if_short(*values: Expr) -> Prose:
    is_short = sum(len(text(x)) + 2 for x in values) <= _LONGEST + 2
    return joined(((x,) for x in values), " or ") if is_short else ("…",)


def _label(action: str, effect: Transition, target: str) -> Prose:
    """Write an action, its chance of this move, and the rewards that may come with the move."""
    chance = effect.moves[target]
    paid = [*dict.fromkeys(x.value for x in effect.rewards if x.next in (None, target))]
    return (
        Label(action),
        *(() if chance == ONE else (": ", *_if_short(chance))),
        *(() if paid in ([], [ZERO]) else (", ", _REWARD, " = ", *_if_short(*paid))),
    )


def diagram(problem: Problem) -> Iterator[Diagram]:
    """Yield the diagram of an MDP that has a table. It is empty if it could not be read."""
    mdp = as_finite(problem.mdp)
    if mdp is None or not 0 < len(mdp.pairs()) <= MOST_ROWS:
        return
    arrows: dict[Pair, list[Prose]] = {}
    for state, action in mdp.pairs():
        effect = mdp.effects[state][action]
        for target in effect.moves:
            arrows.setdefault((state, target), []).append(_label(action, effect, target))
    labels = {
        ends: (joined(own, ", "),) if len(own) == 2 == sum(map(len, own)) else tuple(own)
        for ends, own in arrows.items()
    }
    lines = [line for own in arrows.values() for line in own]
    if (
        len(mdp.effects) > _MOST_NODES
        or len(lines) > _MOST_MOVES
        or max(map(len, labels.values())) > _MOST_LINES
        or max(map(len, mdp.labels)) > _LONGEST
    ):
        yield Diagram((), (), {})
        return
    caption: Prose = ("Each arrow has its action",)
    if any(": " in line for line in lines):
        caption += (", and after a colon its chance, unless that is 1",)
    if any(_REWARD in line for line in lines):
        caption += (". The reward is ", _REWARD, ", and 0 where none is shown")
    caption += (". An arrow from nowhere marks a start.",)
    nodes = [*mdp.effects, *([END] if any(target == END for _, target in arrows) else [])]
    yield Diagram(tuple(nodes), tuple(mdp.start), labels, caption)
