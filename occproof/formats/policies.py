"""Read the policies of a case, each after those that it names."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from typing import assert_never

from occproof import limits
from occproof.algebra.atoms import Parameter
from occproof.algebra.scalar import ONE, ZERO
from occproof.errors import InputError, Undecided
from occproof.formats.diagnostics import Place, spelt
from occproof.formats.learnt import Logs, read_learnt
from occproof.formats.reader import Reader, known_label, label, labelled
from occproof.formats.rules import UNIFORM, read_rule
from occproof.formats.schema import OptionTable, PhaseTable, PolicyTable, SwitchTable
from occproof.formats.spaces import read_interval_rule
from occproof.formats.walks import position, read_walk_rule
from occproof.model.mdp import END, FiniteMDP, GeneralMDP, Transition
from occproof.model.policy import (
    FORMULA_KINDS,
    Clocked,
    DecisionRule,
    FiniteStateController,
    Free,
    FromFormula,
    Markovianized,
    Mix,
    Options,
    Phase,
    Policy,
    Schedule,
    Stationary,
    Switch,
    UniformRule,
    Unsupported,
    free_policy,
    parts_of,
)
from occproof.model.spaces import (
    NO_MDP,
    IntervalMDP,
    Model,
    NoMDP,
    as_finite,
    as_home,
    require_finite,
)
from occproof.model.walk import OTHERS, Walk
from occproof.syntax.tree import Expr, Name, added, call, compare, names_within

# The key that makes a kind of policy, and the others that it may have.
_KINDS = {
    "play": ["clock"],
    "mix": [],
    "phases": ["repeat", "clock"],
    "modes": ["start", "switch"],
    "options": ["choose"],
    "greedy": [],
    "weights": [],
    "clone": ["discounted"],
    "spibb": ["threshold"],
    "any": ["smooth_in"],
    "function": [],
}
_ROUND = "phases_in_round"


def read_policies(
    tables: Mapping[str, PolicyTable],
    mdp: Model,
    reader: Reader,
    logs: Logs,
    from_formulas: Mapping[str, FromFormula],
) -> dict[str, Policy]:
    """A policy that is made from a formula, and is not in `from_formulas` yet, has a stand-in."""
    if isinstance(mdp, NoMDP):
        return {}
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
    builder = _Builder(mdp, reader, logs, [UNIFORM, *tables])
    for name in order:
        with reader.faults.at("policies", name):
            builder.add(name, tables[name], from_formulas.get(name))
    return builder.policies


def _named_by(table: PolicyTable) -> list[str]:
    parts: list[PhaseTable | OptionTable] = [*(table.phases or ()), *(table.options or {}).values()]
    return [*(table.mix or ()), *(part.follow for part in parts if part.follow is not None)]


def _unwrapped(name: str, known: Mapping[str, object]) -> tuple[str, int]:
    """Return the name inside markov(markov(…)), and how deep it lies."""
    depth = 0
    while name not in known and name.startswith("markov(") and name.endswith(")"):
        name, depth = name[len("markov(") : -1].strip(), depth + 1
        if depth > limits.POLICY_DEPTH:
            break
    return name, depth


@dataclass(frozen=True)
class _Times:
    """The times at which a rule is played: `steps` of them from `first`, or all from then on."""

    clock: str
    outer: Reader
    first: Expr = ZERO
    steps: Expr | None = None
    round: str | None = None

    def reader(self) -> Reader:
        time = Name(str(self.clock))
        stop = [] if self.steps is None else [compare(time, "<", added([self.first, self.steps]))]
        try:
            return self.outer.counting(self.clock, [compare(time, ">=", self.first), *stop])
        except InputError as error:
            raise error.at("clock") from None


class _Builder:
    def __init__(self, mdp: Model, reader: Reader, logs: Logs, names: list[str]) -> None:
        self._logs = logs
        self._mdp, self._reader, self._faults = mdp, reader, reader.faults
        # A policy with a fault stays uniform, so that those that name it can be read.
        finite = as_finite(mdp)
        uniform = Stationary(UniformRule(finite)) if finite else self._playing(UNIFORM, ())
        self.policies: dict[str, Policy] = dict.fromkeys(names, replace(uniform, name=UNIFORM))
        self._sizes: dict[Policy, tuple[int, int]] = {}

    def add(self, name: str, table: PolicyTable, from_formula: FromFormula | None) -> None:
        place = ("policies", name)
        keys = sorted(table.model_fields_set)
        kind = next((key for key in _KINDS if key in keys), None)
        if kind is None:
            raise InputError(f"a policy needs one of the keys {', '.join(list(_KINDS)[:-1])}.")
        if others := [key for key in keys if key != kind and key not in _KINDS[kind]]:
            raise InputError(f"{others[0]!r} does not go with {kind!r}.")
        policy: Policy
        if kind == "any":
            policy = self._free(name, table.any, table.smooth_in)
        elif kind in FORMULA_KINDS:
            if not isinstance(self._mdp, FiniteMDP | GeneralMDP):
                raise InputError(f"a policy with {kind!r} needs a finite MDP.")
            policy = from_formula or Unsupported("its formula has not been read")
        elif table.mix is not None:
            parts = [*map(self._named, labelled(table.mix))]
            policy = Mix(
                tuple(zip(self._reader.probabilities(table.mix.values()), parts, strict=True))
            )
            policy = parts[0] if len(parts) == 1 else policy
        elif table.phases is not None:
            policy = self._schedule(table.phases, table.repeat, table.clock, place)
        elif table.modes is not None:
            policy = self._memory(table, labelled(table.modes), place)
        elif kind != "play":
            mdp = require_finite(self._mdp, f"a policy with {kind!r} needs a finite MDP.")
            if table.options is not None:
                policy = self._options(labelled(table.options), table.choose, mdp, place)
            else:
                policy = read_learnt(kind, table, mdp, self._reader, self._logs)
        else:
            policy = self._playing(
                table.play, place, table.clock and _Times(table.clock, self._reader)
            )
        if not isinstance(policy, Markovianized) and not policy.name:
            policy = replace(policy, name=name)
        depth, size = self._size(policy)
        if depth > limits.POLICY_DEPTH:
            raise InputError(f"policies are nested deeper than the limit of {limits.POLICY_DEPTH}.")
        if size > limits.POLICY_PARTS:
            raise InputError(
                f"written out, it has more than the limit of {limits.POLICY_PARTS} parts."
            )
        self.policies[name] = policy

    def _free(self, name: str, kind: str | None, smooth_in: str | None) -> Free:
        if kind is None:
            raise InputError("'any' needs a class: 'history', 'stationary' or 'deterministic'.")
        if not isinstance(self._mdp, FiniteMDP | GeneralMDP):
            raise InputError("a policy with 'any' needs a finite MDP.")
        if smooth_in is not None:
            meaning = self._reader.region.names.get(smooth_in := label(smooth_in))
            if kind != "stationary":
                raise InputError("'smooth_in' goes only with any = \"stationary\".")
            if not isinstance(meaning, Parameter) or meaning.integer:
                raise InputError(
                    f"'smooth_in' needs a real parameter with a range, and {smooth_in!r} is none."
                )
        return free_policy(name, kind, smooth_in)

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
            policy = Markovianized(policy, as_home(self._mdp))
        return policy

    def _rule(self, raw: object, place: Place, reader: Reader) -> DecisionRule:
        match mdp := self._mdp:
            case FiniteMDP():
                return read_rule(raw, place, mdp, reader)
            case GeneralMDP():
                raise InputError(
                    'a general MDP has no states or actions to name. Write any = "stationary", '
                    'or play = "uniform".'
                )
            case NoMDP():
                raise InputError(f"{NO_MDP}.")
            case Walk():
                return read_walk_rule(raw, place, mdp, reader)
            case IntervalMDP():
                return read_interval_rule(raw, place, mdp, reader)
            case _:
                assert_never(mdp)

    def _playing(
        self, raw: object, place: Place, times: _Times | None = None
    ) -> Stationary | Clocked | Unsupported | Free:
        if isinstance(self._mdp, GeneralMDP) and raw == UNIFORM:
            return free_policy("", UNIFORM)
        try:
            rule = self._rule(raw, (*place, "play"), times.reader() if times else self._reader)
        except Undecided as reason:
            return Unsupported(str(reason))
        names = names_within(rule) if times else set()
        if times and times.round in names:
            raise InputError(f"the round number {times.round} may be used only in steps.")
        if times and times.clock in names:
            return Clocked(
                rule, times.clock, times.first, name="" if len(place) == 2 else spelt(place[1:])
            )
        return Stationary(rule)

    def _schedule(
        self, tables: list[PhaseTable], repeat: object, clock: object, place: Place
    ) -> Schedule:
        if not tables:
            raise InputError("a schedule needs at least one phase.")
        # A clock needs the round number even where the file gives it no name.
        counter = (
            _ROUND if repeat is True and clock else None if isinstance(repeat, bool) else repeat
        )
        try:
            reader = self._reader if counter is None else self._reader.counting(counter)
        except InputError as error:
            raise error.at("repeat") from None
        name = None if counter is None else str(counter)
        lengths: list[Expr | None] = []
        for i, table in enumerate(tables):
            with self._faults.at(*place, "phases", i):
                endless = not repeat and i == len(tables) - 1
                if endless and table.steps is not None:
                    raise InputError("the last phase has no steps, unless repeat is set.")
                if not endless and table.steps is None:
                    raise InputError("the key 'steps' is missing.")
                if (table.play is None) == (table.follow is None):
                    raise InputError("a phase needs either play or follow.")
                with self._faults.at(*place, "phases", i, "steps"):
                    lengths.append(None if endless else reader.count(table.steps))
        if len(lengths) < len(tables):
            return Schedule((Phase(None, self.policies[UNIFORM]),))
        steps = [length for length in lengths if length is not None]
        if repeat:
            reader.whole_round(steps)
        earlier = (
            [call("sum", added(steps), Name(name), ZERO, added([Name(name), -ONE]))] if name else []
        )
        phases = []
        for i, (table, length) in enumerate(zip(tables, lengths, strict=True)):
            at = (*place, "phases", i)
            with self._faults.at(*at):
                times = (
                    _Times(str(clock), reader, added([*earlier, *steps[:i]]), length, name)
                    if clock
                    else None
                )
                inner = (
                    self._playing(table.play, at, times)
                    if table.follow is None
                    else self._named(table.follow)
                )
                phases.append(Phase(length, inner))
        return Schedule(tuple(phases), bool(repeat), name)

    def _options(
        self, tables: Mapping[str, OptionTable], choose: object, mdp: FiniteMDP, place: Place
    ) -> Options:
        if not tables or (choose is None and len(tables) > 1):
            raise InputError(
                "it needs options, and with several the key 'choose': a rule over them."
            )
        inner: dict[str, Policy] = {}
        stops: dict[str, dict[str, Expr]] = {}
        for name, table in tables.items():
            with self._faults.at(*place, "options", name):
                if (table.play is None) == (table.follow is None):
                    raise InputError("an option needs either play or follow.")
                inner[name] = (
                    self._playing(table.play, (*place, "options", name))
                    if table.follow is None
                    else self._named(table.follow)
                )
            with self._faults.at(*place, "options", name, "stop"):
                raws = (
                    labelled(table.stop)
                    if isinstance(table.stop, Mapping)
                    else {OTHERS: table.stop}
                )
                stops[name] = dict.fromkeys(mdp.effects, self._reader.unit(raws.pop(OTHERS, 0)))
                stops[name] |= {
                    known_label("state", s, mdp.effects): self._reader.unit(x)
                    for s, x in raws.items()
                }
        # The rule over options is read as a rule for an MDP whose actions they are.
        offering = replace(
            mdp, effects=dict.fromkeys(mdp.effects, dict.fromkeys(tables, Transition({})))
        )
        rule = read_rule(
            UNIFORM if choose is None else choose, (*place, "choose"), offering, self._reader
        )
        return Options(rule, inner, stops)

    def _memory(self, table: PolicyTable, raws: Mapping[str, object], place: Place) -> Policy:
        reader = self._reader
        if self._mdp.has_real_states:
            return Unsupported("on an interval, a policy cannot have modes")
        if table.start is None:
            raise InputError("the key 'start' is missing: it names the first mode.")
        modes = {m: self._rule(raw, (*place, "modes", m), reader) for m, raw in raws.items()}
        switches = []
        for i, switch in enumerate(table.switch or ()):
            with self._faults.at(*place, "switch", i):
                switches.append(self._switch(switch, raws))
        start = {}
        with self._faults.at(*place, "start"):
            start = reader.law(table.start, "mode", modes)
        return FiniteStateController(start, modes, tuple(switches))

    def _switch(self, table: SwitchTable, modes: Mapping[str, object]) -> Switch:
        def optional(kind: str, raw: object, known: Mapping[str, object]) -> str | None:
            return None if raw is None else known_label(kind, raw, known)

        effects: Mapping[str, Mapping[str, object]]
        match mdp := self._mdp:
            case FiniteMDP():
                effects = mdp.effects
            case Walk():
                named = [x for x in (table.state, table.next) if x not in (None, END)]
                effects = dict.fromkeys(map(str, [0, *map(position, named)]), mdp.moves)
            case IntervalMDP() | GeneralMDP() | NoMDP():
                raise InputError("on this kind of MDP, a policy cannot have modes.")
            case _:
                assert_never(mdp)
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
