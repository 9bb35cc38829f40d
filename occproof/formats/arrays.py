"""Arrays of transitions and rewards, in the layouts of QuantEcon and pymdptoolbox."""

from dataclasses import dataclass
from itertools import product
from math import inf, prod
from typing import Any

from occproof.errors import InputError, unknown
from occproof.formats.diagnostics import Diagnostics
from occproof.formats.floats import Floats
from occproof.formats.size import refuse_too_many_states

LAYOUTS = {
    "quantecon": "transitions[s, a, next] and rewards[s, a], or, with s_indices and a_indices, "
    "transitions[pair, next] and rewards[pair]",
    "pymdptoolbox": "transitions[a][s, next], and rewards[s], rewards[s, a] or rewards[a][s, next]",
}

Index = tuple[int, ...]


@dataclass(frozen=True)
class _Array:
    """The entries other than 0, by their rows along the last axis."""

    shape: Index
    rows: dict[Index, dict[int, Any]]

    def row(self, index: Index) -> dict[int, Any]:
        return self.rows.get(index, {})

    def entry(self, index: Index) -> Any:
        return self.row(index[:-1]).get(index[-1], 0)


def _as_python(array: Any) -> Any:
    return array.tolist() if hasattr(array, "tolist") else array


def _is_array(x: Any) -> bool:
    return isinstance(x, list | tuple) or bool(getattr(x, "shape", ()))


def _read(array: Any, name: str) -> _Array:
    """Read a dense or sparse array, in a time in proportion to the entries that are stored."""
    if hasattr(array, "tocoo"):  # SciPy's, whose entries may repeat, and then add up.
        array = array.tocoo(copy=True)
        array.sum_duplicates()
        places = zip(*(axis.tolist() for axis in array.coords), strict=True)
        entries = list(zip(places, array.data.tolist(), strict=True))
    elif hasattr(array, "todok"):  # sympy's.
        entries = sorted(array.todok().items())
    else:
        return _read_dense(_as_python(array), name)
    rows: dict[Index, dict[int, Any]] = {}
    for place, x in entries:
        if x != 0:
            rows.setdefault(place[:-1], {})[place[-1]] = x
    return _Array(tuple(array.shape), rows)


def _read_dense(array: Any, name: str) -> _Array:
    if not isinstance(array, list | tuple):
        return _Array((), {})
    if array and not any(map(_is_array, array)):
        return _Array(
            (len(array),), {(): {j: _as_python(x) for j, x in enumerate(array) if x != 0}}
        )
    parts = [_read(part, name) for part in array]
    if len({part.shape for part in parts}) != 1:
        raise InputError(f"{name}: its rows are empty, or differ in length.")
    rows = {(i, *index): row for i, part in enumerate(parts) for index, row in part.rows.items()}
    return _Array((len(parts), *parts[0].shape), rows)


def _last_axis(array: Any) -> int:
    """Return the length of the first row, without reading the array."""
    if getattr(array, "shape", ()) and getattr(array, "dtype", None) != "object":
        return int(array.shape[-1])
    if not _is_array(array) or not len(array):
        return 0
    return _last_axis(array[0]) or len(array)


def _indices(array: Any, name: str, count: int, below: float) -> list[int]:
    """Return `count` integers, each at least 0 and less than `below`."""
    found = _as_python(array)
    if not isinstance(found, list | tuple | range) or len(found) != count:
        raise InputError(f"{name}: it needs an entry for each of the {count} rows of transitions.")
    found = [*map(_as_python, found)]
    for i, x in enumerate(found):
        if type(x) is not int or not 0 <= x < below:
            span = "from 0" if below == inf else f"from 0 to {below - 1}"
            raise InputError(f"{name}[{i}]: expected an integer {span}, not {x!r}.")
    return found


def _listed_pairs(s_indices: Any, a_indices: Any, shape: Index) -> dict[tuple[int, int], Index]:
    """Return the row of each pair in QuantEcon's state-action form. No pair may repeat."""
    states = _indices(s_indices, "s_indices", shape[0], shape[1])
    actions = _indices(a_indices, "a_indices", shape[0], inf)
    places: dict[tuple[int, int], Index] = {}
    for i, pair in enumerate(zip(states, actions, strict=True)):
        if (first := places.setdefault(pair, (i,))[0]) != i:
            raise InputError(f"s_indices and a_indices: entries {first} and {i} are both {pair}.")
    return dict(sorted(places.items()))


def _pairs(
    layout: str, moves: _Array, paid: _Array | None, s_indices: Any, a_indices: Any
) -> dict[tuple[int, int], Index]:
    """Check the shapes, and return the index of each state-action pair's row of transitions."""
    shape, is_listed = moves.shape, s_indices is not None or a_indices is not None
    if is_listed and layout != "quantecon":
        raise InputError("s_indices and a_indices belong to the layout quantecon.")
    if is_listed:
        fits, reward_shapes = len(shape) == 2, [shape[:1]]
    elif layout == "quantecon":
        fits, reward_shapes = len(shape) == 3 and shape[0] == shape[2], [shape[:2]]
    else:
        fits = len(shape) == 3 and shape[1] == shape[2]
        reward_shapes = [shape[1:2], shape[:2][::-1], shape]
    if not fits or (paid is not None and paid.shape not in reward_shapes):
        raise InputError(
            f"the layout {layout} is {LAYOUTS[layout]}, but the shapes are {shape} and "
            f"{paid.shape if paid else ()}."
        )
    if is_listed:
        return _listed_pairs(s_indices, a_indices, shape)
    if layout == "quantecon":
        return {pair: pair for pair in product(range(shape[0]), range(shape[1]))}
    return {(s, a): (a, s) for s, a in product(range(shape[1]), range(shape[0]))}


def _start(start: Any, states: int, floats: Floats) -> Any:
    """Return a state as it is, or a vector as a distribution over `states` states."""
    if not _is_array(start):
        return _as_python(start)
    vector = _read(start, "start")
    if len(vector.shape) > 2 or prod(vector.shape) != states:
        raise InputError(f"it has {prod(vector.shape)} entries, and there are {states} states.")
    width = vector.shape[-1]  # A sympy vector is a matrix.
    return floats.law(
        {sum(i) * width + j: x for i, row in vector.rows.items() for j, x in row.items()}
    )


def tables(
    transitions: Any,
    rewards: Any,
    start: Any,
    layout: str,
    floats: Floats,
    s_indices: Any = None,
    a_indices: Any = None,
) -> dict[str, Any]:
    """Return `start`, `transitions` and `rewards` as a case file has them."""
    if layout not in LAYOUTS:
        raise InputError(unknown("layout", str(layout), LAYOUTS))
    refuse_too_many_states(_last_axis(transitions), "transitions")
    moves = _read(transitions, "transitions")
    paid = None if rewards is None else _read(rewards, "rewards")
    pairs = _pairs(layout, moves, paid, s_indices, a_indices)
    states, faults = moves.shape[-1], Diagnostics()
    found: dict[str, Any] = {"transitions": {s: {} for s in range(states)}, "rewards": {}}

    def add(s: int, a: int, place: Index) -> None:
        if paid is not None and len(paid.shape) == 3:
            found["transitions"][s][a] = [
                {"next": j, "prob": x, "reward": floats.exact(paid.entry((*place, j)))}
                for j, x in floats.law(moves.row(place)).items()
            ]
            return
        if paid is None:
            reward = 0
        elif layout == "quantecon":
            reward = paid.entry(place)
        else:
            reward = paid.entry((s, a)[: len(paid.shape)])
        if layout == "quantecon" and reward == -inf:  # The mark of an action that is not offered.
            return
        found["transitions"][s][a] = floats.law(moves.row(place))
        found["rewards"].setdefault(s, {})[a] = floats.exact(reward)

    with faults.stage():
        for (s, a), place in pairs.items():
            with faults.at("mdp", "transitions", str(s), str(a)):
                add(s, a, place)
        with faults.at("mdp", "start"):
            found["start"] = _start(start, states, floats)
    return found
