"""Read the policies of a case, each after those that it names."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter

from occproof import limits
from occproof.algebra.atoms import Parameter
from occproof.algebra.parser import KEYWORDS, NAME
from occproof.algebra.scalar import ZERO
from occproof.algebra.syntax import Name, compare
from occproof.errors import InputError
from occproof.formats.faults import Place
from occproof.formats.reader import Reader, known_label, label, labelled
from occproof.formats.rules import UNIFORM, read_rule, uniform_rule
from occproof.formats.schema import PhaseTable, PolicyTable, SwitchTable, described
from occproof.model.mdp import END, FiniteMDP
from occproof.model.policy import (
    Markov,
    Memory,
    Mix,
    Phase,
    Policy,
    Schedule,
    Stationary,
    Switch,
    parts_of,
)

# The key that makes a kind of policy, and the others that it may have.
_KINDS = {"play": [], "mix": [], "phases": ["repeat"], "modes": ["start", "switch"]}


def read_policies(
    tables: Mapping[str, PolicyTable], mdp: FiniteMDP, reader: Reader
) -> dict[str, Policy]:
    tables = {label(name): table for name, table in tables.items()}
    if UNIFORM in tables:
        raise InputError("policies.uniform: this policy always exists. Choose another name.")
    uses = {
        name: [_unwrapped(label(other), tables)[0] for other in _named_by(table)]
        for name, table in tables.items()
    }
    try:
        order = [name for name in TopologicalSorter(uses).static_order() if name in tables]
    except CycleError as cycle:
        names = cycle.args[1][::-1]
        raise InputError(
            f"policies.{names[0]}: it is defined in a circle: {' → '.join(names)}."
        ) from None
    builder = _Builder(mdp, reader, [UNIFORM, *tables])
    for name in order:
        with reader.faults.at("policies", name):
            builder.add(name, tables[name])
    return builder.policies


def _named_by(table: PolicyTable) -> list[str]:
    return [*(table.mix or ()), *(p.follow for p in table.phases or () if p.follow is not None)]


def _unwrapped(name: str, known: Mapping[str, object]) -> tuple[str, int]:
    """Return the name inside markov(markov(…)), and how deep it lies."""
    depth = 0
    while name not in known and name.startswith("markov(") and name.endswith(")"):
        name, depth = name[len("markov(") : -1].strip(), depth + 1
        if depth > limits.POLICY_DEPTH:
            break
    return name, depth


class _Builder:
    def __init__(self, mdp: FiniteMDP, reader: Reader, names: list[str]) -> None:
        self._mdp, self._reader, self._faults = mdp, reader, reader.faults
        # A policy with a fault stays uniform, so that those that name it can be read.
        self.policies: dict[str, Policy] = dict.fromkeys(names, Stationary(uniform_rule(mdp)))
        self._sizes: dict[Policy, tuple[int, int]] = {}

    def add(self, name: str, table: PolicyTable) -> None:
        place = ("policies", name)
        keys = sorted(table.model_fields_set)
        kind = next((key for key in _KINDS if key in keys), None)
        if kind is None:
            raise InputError(f"a policy needs one of the keys {', '.join(_KINDS)}.")
        if others := [key for key in keys if key != kind and key not in _KINDS[kind]]:
            raise InputError(f"{others[0]!r} does not go with {kind!r}.")
        policy: Policy
        if table.mix is not None:
            parts = [*map(self._named, labelled(table.mix))]
            policy = Mix(
                tuple(zip(self._reader.probabilities(table.mix.values()), parts, strict=True))
            )
            policy = parts[0] if len(parts) == 1 else policy
        elif table.phases is not None:
            policy = self._schedule(table.phases, table.repeat, place)
        elif table.modes is not None:
            policy = self._memory(table, labelled(table.modes), place)
        else:
            policy = self._stationary(table.play, place)
        depth, size = self._size(policy)
        if depth > limits.POLICY_DEPTH:
            raise InputError(f"policies are nested deeper than the limit of {limits.POLICY_DEPTH}.")
        if size > limits.POLICY_PARTS:
            raise InputError(
                f"written out, it has more than the limit of {limits.POLICY_PARTS} parts."
            )
        self.policies[name] = policy

    def _size(self, policy: Policy) -> tuple[int, int]:
        if policy not in self._sizes:
            sizes = [*map(self._size, parts_of(policy))]
            depth = max((depth for depth, _ in sizes), default=0)
            self._sizes[policy] = depth + 1, 1 + sum(size for _, size in sizes)
        return self._sizes[policy]

    def _named(self, words: str) -> Policy:
        name, depth = _unwrapped(label(words), self.policies)
        policy = self.policies[known_label("policy", name, self.policies)]
        for _ in range(depth):
            policy = Markov(policy)
        return policy

    def _stationary(self, raw: object, place: Place) -> Stationary:
        return Stationary(read_rule(raw, (*place, "play"), self._mdp, self._reader))

    def _counter(self, name: object, key: str) -> Reader:
        """Return a reader that also knows `name`, as an integer from 0."""
        region = self._reader.region
        if type(name) is not str or not NAME.fullmatch(name) or name in KEYWORDS:
            raise InputError(f'{key}: expected a name such as "k", not {described(name)}.')
        if name in region.names:
            raise InputError(f"{key}: {name} is already a parameter. Choose another name.")
        wider = region.narrowed([compare(Name(name), ">=", ZERO)], [Parameter(name, integer=True)])
        return Reader(wider, self._faults)

    def _schedule(self, tables: list[PhaseTable], repeat: object, place: Place) -> Schedule:
        if not tables:
            raise InputError("a schedule needs at least one phase.")
        counter = None if repeat is None or isinstance(repeat, bool) else repeat
        reader = self._reader if counter is None else self._counter(counter, "repeat")
        phases = []
        for i, table in enumerate(tables):
            at = (*place, "phases", i)
            with self._faults.at(*at):
                endless = not repeat and i == len(tables) - 1
                if endless and table.steps is not None:
                    raise InputError("the last phase has no steps, unless repeat is set.")
                if not endless and table.steps is None:
                    raise InputError("the key 'steps' is missing.")
                if (table.play is None) == (table.follow is None):
                    raise InputError("a phase needs either play or follow.")
                inner = (
                    self._stationary(table.play, at)
                    if table.follow is None
                    else self._named(table.follow)
                )
                with self._faults.at(*at, "steps"):
                    phases.append(Phase(None if endless else reader.count(table.steps), inner))
        if repeat and len(phases) == len(tables):
            reader.whole_round([phase.steps for phase in phases if phase.steps is not None])
        return Schedule(tuple(phases), bool(repeat), None if counter is None else label(counter))

    def _memory(self, table: PolicyTable, raws: Mapping[str, object], place: Place) -> Memory:
        reader = self._reader
        if table.start is None:
            raise InputError("the key 'start' is missing: it names the first mode.")
        modes = {
            m: read_rule(raw, (*place, "modes", m), self._mdp, reader) for m, raw in raws.items()
        }
        switches = []
        for i, switch in enumerate(table.switch or ()):
            with self._faults.at(*place, "switch", i):
                switches.append(self._switch(switch, raws))
        start = {}
        with self._faults.at(*place, "start"):
            start = reader.law(table.start, "mode", modes)
        return Memory(start, modes, tuple(switches))

    def _switch(self, table: SwitchTable, modes: Mapping[str, object]) -> Switch:
        effects = self._mdp.effects

        def optional(kind: str, raw: object, known: Mapping[str, object]) -> str | None:
            return None if raw is None else known_label(kind, raw, known)

        state = optional("state", table.state, effects)
        rows = effects.values() if state is None else [effects[state]]
        return Switch(
            self._reader.law(table.to, "mode", modes),
            optional("mode", table.mode, modes),
            state,
            optional("action", table.action, {action: None for row in rows for action in row}),
            None if table.reward is None else self._reader.number(table.reward),
            optional("state", table.next, {**effects, END: None}),
        )
