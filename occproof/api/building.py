"""Parameters, MDPs and policies, written in Python. Each mirrors its table in a case file."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from occproof.api.data import (
    HistoryFunction,
    Symbols,
    declarations,
    listed,
    name_of,
    plain,
    python_wording,
    refuse_truth_values,
)
from occproof.errors import InputError
from occproof.formats import arrays
from occproof.formats.case import build
from occproof.formats.diagnostics import Diagnostics
from occproof.formats.export import mdp_table
from occproof.formats.floats import TOLERANCE, Floats
from occproof.formats.parameters import read_region
from occproof.formats.size import refuse_too_many_states
from occproof.formats.sources import ImportedOnce
from occproof.gc_pause import no_collection
from occproof.model.spaces import as_finite


def _declared(name: str, declaration: str) -> Any:
    from occproof.formulas.symbolic import Declared

    read_region({name: declaration}, [], Diagnostics())
    return Declared(name, declaration)


def real(name: str, interval: str = "(-oo, oo)") -> Any:
    """Return a sympy symbol that ranges over an interval, such as "[0, 1)"."""
    return _declared(name, "real" if interval == "real" else f"real in {interval}")


def integer(name: str, *, at_least: int | None = None, at_most: int | None = None) -> Any:
    """Return a sympy symbol that ranges over integers."""
    low, high = "-oo" if at_least is None else at_least, "oo" if at_most is None else at_most
    return _declared(name, f"integer in [{low}, {high}]")


class MDP:
    """A finite MDP, validated over the whole region of its parameters.

    `transitions[state][action]` is a state, `END`, a mapping from those to probabilities, or a list
    of joint outcomes. `parameters` declares the names that strings use, and `assume` narrows them.
    With a `horizon` H, only the times t < H count.
    """

    def __init__(
        self,
        transitions: Mapping[Any, Mapping[Any, object]],
        *,
        start: object,
        discount: object,
        horizon: object = None,
        rewards: Mapping[Any, Mapping[Any, object]] | None = None,
        parameters: Mapping[str, object] | None = None,
        assume: Sequence[object] = (),
    ) -> None:
        table = {
            "discount": discount,
            "start": start,
            "transitions": transitions,
            "rewards": rewards or {},
        }
        self._declare(table, horizon, parameters, assume)

    @classmethod
    def from_arrays(
        cls,
        transitions: object,
        rewards: object = None,
        *,
        layout: str,
        start: object,
        discount: object,
        horizon: object = None,
        s_indices: object = None,
        a_indices: object = None,
        tolerance: float = TOLERANCE,
        assume: Sequence[object] = (),
    ) -> MDP:
        """Read arrays or sympy matrices, in the layout "quantecon" or "pymdptoolbox".

        With `s_indices` and `a_indices`, as in QuantEcon's `DiscreteDP`, each row is one
        state-action pair. A float becomes the simplest fraction within a relative `tolerance`. A
        row that then misses 1 is normalised, if its floats miss 1 by at most `tolerance`. `notes`
        says what was done.
        """
        floats = Floats(tolerance)
        with no_collection():
            table = arrays.tables(transitions, rewards, start, layout, floats, s_indices, a_indices)
        table["discount"] = floats.exact(discount)
        try:
            mdp = cls.__new__(cls)._declare(table, horizon, None, assume)
        except InputError as error:
            raise InputError(*error.faults, *floats.notes()) from None
        mdp.notes = tuple(floats.notes())
        return mdp

    @classmethod
    def from_source(
        cls,
        *,
        discount: object,
        horizon: object = None,
        parameters: Mapping[str, object] | None = None,
        assume: Sequence[object] = (),
        **keys: object,
    ) -> MDP:
        """Read a model by the keys of `[mdp]`, such as `gymnasium="Taxi-v4"` or `prism=path`."""
        return cls.__new__(cls)._declare(
            {**keys, "discount": discount}, horizon, parameters, assume
        )

    @classmethod
    def walk(
        cls,
        moves: Mapping[Any, object],
        *,
        start: object,
        discount: object,
        rewards: Mapping[Any, Mapping[Any, object]] | None = None,
        horizon: object = None,
        position: str = "n",
        parameters: Mapping[str, object] | None = None,
        assume: Sequence[object] = (),
    ) -> MDP:
        """Return a walk on 0, 1, 2, …. A move is -1, 0, 1, or a law on those and `END`.

        `rewards` is by position, and then by action.
        """
        table = {"kind": "walk", "discount": discount, "position": position, "start": start}
        table |= {"rewards": rewards} if rewards else {}
        return cls.__new__(cls)._declare({**table, "moves": moves}, horizon, parameters, assume)

    @classmethod
    def interval(
        cls,
        *,
        states: str,
        actions: str,
        start: object,
        next: object,
        discount: object,
        horizon: object = None,
        parameters: Mapping[str, object] | None = None,
        assume: Sequence[object] = (),
    ) -> MDP:
        """Return an MDP with real states `s` and actions `a`, in intervals such as "[0, 1)"."""
        table = {"kind": "interval", "discount": discount, "states": states, "actions": actions}
        return cls.__new__(cls)._declare(
            {**table, "start": start, "next": next}, horizon, parameters, assume
        )

    @classmethod
    def any(
        cls,
        *,
        discount: object,
        horizon: object = None,
        ending: bool = True,
        parameters: Mapping[str, object] | None = None,
        assume: Sequence[object] = (),
    ) -> MDP:
        """Return every finite MDP with this discount. Without `ending`, no episode ends."""
        table = {"kind": "any", "discount": discount, "ending": ending}
        return cls.__new__(cls)._declare(table, horizon, parameters, assume)

    def _declare(
        self,
        table: Mapping[str, object],
        horizon: object,
        parameters: Mapping[str, object] | None,
        assume: Sequence[object],
    ) -> MDP:
        """Validate the table `[mdp]`, and become that MDP."""
        table = table if horizon is None else {**table, "horizon": horizon}
        if isinstance(transitions := table.get("transitions"), Mapping):
            refuse_too_many_states(len(transitions), "mdp.transitions")
        refuse_truth_values(*listed(assume))
        self._assume = listed(assume)
        self._symbols: dict[str, Any] = {}
        self._data = plain(
            {"mdp": table, "parameters": parameters or {}, "assume": self._assume}, self._symbols
        )
        if table.keys() & {"prism", "jani"}:
            self._data["mdp"] = ImportedOnce(self._data["mdp"])
        with python_wording(self._symbols):
            problem = build(with_declarations(self._data, self._symbols))
        self.notes: tuple[str, ...] = problem.notes
        self._model = as_finite(problem.mdp)
        if self._model and table.keys() & {"gymnasium", "data"}:
            self._data["mdp"] = mdp_table(self._model)  # So that it is imported only once.
        return self

    @cached_property
    def _labels(self) -> tuple[Sequence[str], Sequence[tuple[str, str]]]:
        """They are listed on request, since an imported model may have many."""
        return (list(self._model.effects), self._model.pairs()) if self._model else ((), ())

    @property
    def states(self) -> Sequence[str]:
        """The states of a finite MDP, without `END`. Any other kind lists none."""
        return self._labels[0]

    @property
    def pairs(self) -> Sequence[tuple[str, str]]:
        return self._labels[1]


def with_declarations(data: Mapping[str, Any], symbols: Symbols) -> dict[str, Any]:
    """Return the data of a case, with the ranges that its symbols carry among its parameters."""
    own = declarations(symbols)
    if twice := own.keys() & data["parameters"].keys():
        raise InputError(f"parameters: {min(twice)} is declared twice, here and by its symbol.")
    return {**data, "parameters": {**own, **data["parameters"]}}


@dataclass(frozen=True, eq=False, repr=False)
class Policy:
    """A policy, for any MDP with its states and actions. The functions beside it make one."""

    _table: Mapping[str, Any]

    def __repr__(self) -> str:
        return f"Policy({dict(self._table)!r})"


def _policy(policy: object) -> Policy:
    """Return a policy as it is, and a bare rule as the stationary policy that plays it."""
    return policy if isinstance(policy, Policy) else stationary(policy)


def stationary(rule: object) -> Policy:
    """Always play a rule: an action, "uniform", or a mapping from states to distributions."""
    return Policy({"play": rule})


def any_policy(kind: str, *, smooth_in: object = None) -> Policy:
    """Return every "history", "stationary" or "deterministic" policy.

    A stationary one may be any differentiable function of the parameter `smooth_in`.
    """
    if smooth_in is None:
        return Policy({"any": kind})
    name_of(smooth_in)  # It stays a symbol, which may carry its range.
    return Policy({"any": kind, "smooth_in": smooth_in})


def phases(
    *steps: tuple[object, object],
    then: object = None,
    repeat: bool | str = False,
    clock: str | None = None,
) -> Policy:
    """Play each (length, rule or policy) in turn; then `then` for ever, or else `repeat`.

    A name for `repeat` is the round number, and `clock` names the time, for use in rules.
    """

    def phase(what: object) -> dict[str, object]:
        return {"follow" if isinstance(what, Policy) else "play": what}

    if (then is None) != bool(repeat):
        raise InputError("a schedule needs either then or repeat.")
    if not all(isinstance(step, tuple | list) and len(step) == 2 for step in steps):
        raise InputError("each phase is a pair of a length and a rule or policy.")
    tables = [{"steps": length, **phase(what)} for length, what in steps]
    table = {"phases": tables, "repeat": repeat} if repeat else {"phases": [*tables, phase(then)]}
    return Policy({**table, "clock": clock} if clock else table)


def mix(*parts: tuple[object, object]) -> Policy:
    """Draw one of the (weight, rule or policy) pairs at the start of each episode."""
    if not all(isinstance(part, tuple | list) and len(part) == 2 for part in parts):
        raise InputError("each part of a mixture is a pair of a weight and a rule or policy.")
    return Policy({"mix": [(weight, _policy(what)) for weight, what in parts]})


def memory(
    modes: Mapping[Any, object], *, start: object, switch: Sequence[Mapping[str, object]] = ()
) -> Policy:
    """Play the rule of the current mode. After a step, the first matching switch draws the next."""
    return Policy({"modes": modes, "start": start, "switch": listed(switch)})


def options(inner: Mapping[Any, tuple[object, object]], *, choose: object = None) -> Policy:
    """Run the option that the rule `choose` draws, until it stops. Each is (rule or policy, stop).

    `stop` is the chance of stopping in each state reached: one number, or a mapping from states.
    """
    if not all(isinstance(x, tuple | list) and len(x) == 2 for x in inner.values()):
        raise InputError("each option is a pair of a rule or policy, and its chance of stopping.")
    tables = {name: {"follow": _policy(what), "stop": stop} for name, (what, stop) in inner.items()}
    return Policy({"options": tables, **({} if choose is None else {"choose": choose})})


def from_history(function: Callable[[tuple[Any, ...]], object]) -> Policy:
    """Play what `function` returns for the history (s0, a0, r0, s1, …): an action, or a law."""
    if not callable(function):
        raise InputError("a function of the history is needed.")
    return Policy({"function": HistoryFunction(function)})


def greedy(formula: object) -> Policy:
    """Play uniformly among the actions `a` that maximise a formula at the state `s`.

    The formula is text, such as "Q(pi, s, a)", and names the other policies of its case.
    """
    return Policy({"greedy": formula})


def weights(formula: object) -> Policy:
    """Play `a` in `s` with a chance in proportion to a formula, such as "exp(Q(pi, s, a))"."""
    return Policy({"weights": formula})


def markov(policy: Policy) -> Policy:
    """Return π̃, the stationary policy μ(s, a) / μ(s)."""
    return Policy({"markov": _policy(policy)})


def policy_tables(named: Mapping[str, object]) -> dict[str, object]:
    """Return the `[policies]` table, in which each inner policy has got a name."""
    tables: dict[str, object] = {}
    outer = {name: _policy(policy) for name, policy in named.items()}
    names = {policy: name for name, policy in outer.items()}

    def inner_name(policy: Policy, place: str, anew: bool = False) -> str:
        """Return the name of an inner policy. If it has none, or `anew`, call it `place`."""
        if anew or policy not in names:
            while place in outer or place in tables:
                place += "'"
            tables[place] = {}
            tables[place] = table_of(policy, place)
            names.setdefault(policy, place)
            return place
        return names[policy]

    def table_of(policy: Policy, place: str) -> Mapping[str, object]:
        table = policy._table
        if "markov" in table:
            return {"mix": {f"markov({inner_name(table['markov'], f'{place}.of')})": 1}}
        if "mix" in table:
            shares: dict[str, object] = {}
            for i, (weight, part) in enumerate(table["mix"], 1):
                shares[inner_name(part, f"{place}.{i}", anew=names.get(part) in shares)] = weight
            return {"mix": shares}
        if "options" in table:
            own = {
                name: {**x, "follow": inner_name(x["follow"], f"{place}.{name}")}
                for name, x in table["options"].items()
            }
            return {**table, "options": own}
        if "phases" in table:
            found = [
                {**phase, "follow": inner_name(phase["follow"], f"{place}.{i}")}
                if "follow" in phase
                else phase
                for i, phase in enumerate(table["phases"], 1)
            ]
            return {**table, "phases": found}
        return table

    return {name: table_of(policy, name) for name, policy in outer.items()} | tables
