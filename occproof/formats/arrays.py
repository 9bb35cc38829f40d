"""Arrays of transitions and rewards, in the layouts of QuantEcon and pymdptoolbox."""

from collections.abc import Sequence
from itertools import product
from math import inf
from typing import Any

from occproof.errors import InputError, unknown
from occproof.formats.floats import Floats

LAYOUTS = {
    "quantecon": "transitions[s, a, next] and rewards[s, a]",
    "pymdptoolbox": "transitions[a][s, next], and rewards[s], rewards[s, a] or rewards[a][s, next]",
}


def _nested(array: Any) -> Any:
    """Return lists of Python numbers or sympy expressions."""
    array = array.toarray() if hasattr(array, "toarray") else array
    array = array.tolist() if hasattr(array, "tolist") else array
    return [*map(_nested, array)] if isinstance(array, list | tuple) else array


def _shape(array: Any, name: str) -> tuple[int, ...]:
    if not isinstance(array, list):
        return ()
    shapes = {_shape(part, name) for part in array}
    if len(shapes) != 1:
        raise InputError(f"{name}: its rows are empty, or differ in length.")
    return len(array), *shapes.pop()


def tables(
    transitions: Any, rewards: Any, start: Any, layout: str, floats: Floats
) -> dict[str, Any]:
    """Return `start`, `transitions` and `rewards` as a case file has them."""
    if layout not in LAYOUTS:
        raise InputError(unknown("layout", str(layout), LAYOUTS))
    moves, paid, start = _nested(transitions), _nested(rewards), _nested(start)
    shape, paid_shape = _shape(moves, "transitions"), _shape(paid, "rewards")
    by_action = layout == "pymdptoolbox"
    states, actions = shape[:2][:: -1 if by_action else 1] if len(shape) == 3 else (0, 0)
    allowed = [(states, actions), *([(states,), shape] if by_action else [])]
    if shape[2:] != (states,) or (paid is not None and paid_shape not in allowed):
        raise InputError(
            f"the layout {layout} is {LAYOUTS[layout]}, but the shapes are {shape} and "
            f"{paid_shape}."
        )

    def law(row: Sequence[Any]) -> dict[int, Any]:
        return {j: floats.exact(x) for j, x in enumerate(row) if x != 0}

    found: dict[str, Any] = {"transitions": {s: {} for s in range(states)}, "rewards": {}}
    for s, a in product(range(states), range(actions)):
        own = law(moves[a][s] if by_action else moves[s][a])
        if len(paid_shape) == 3:
            found["transitions"][s][a] = [
                {"next": j, "prob": x, "reward": floats.exact(paid[a][s][j])}
                for j, x in own.items()
            ]
            continue
        reward = 0 if paid is None else paid[s] if len(paid_shape) == 1 else paid[s][a]
        if by_action or reward != -inf:  # QuantEcon marks an action that is not offered so.
            found["transitions"][s][a] = own
            found["rewards"].setdefault(s, {})[a] = floats.exact(reward)
    if isinstance(start, list) and len(_shape(start, "start")) == 2:
        start = [x for row in start for x in row]  # A sympy vector is a matrix.
    if isinstance(start, list) and len(start) != states:
        raise InputError(f"start: it has {len(start)} entries, and there are {states} states.")
    return {**found, "start": law(start) if isinstance(start, list) else start}
