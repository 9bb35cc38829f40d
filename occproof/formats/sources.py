"""Other sources of a finite MDP. Each is validated as the tables of a case file are."""

from __future__ import annotations

import json
import pickle
import signal
import subprocess
import sys
import warnings
from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from flint import fmpq

from occproof import limits
from occproof.decide import trust
from occproof.decide.provers import point_at
from occproof.decide.rules import Rule
from occproof.errors import InputError, shortened, unknown
from occproof.formats.floats import Floats
from occproof.formats.jani import prepared
from occproof.formats.reader import Reader
from occproof.formats.schema import GymnasiumTable, MDPTable, StormTable
from occproof.formats.size import refuse_too_many_states
from occproof.formats.toml import Decimal, read_text
from occproof.model.mdp import END, FiniteMDP
from occproof.syntax.tree import Expr, Name, names_within

if TYPE_CHECKING:
    from occproof.formats.storm_states import StormStates


@dataclass(frozen=True)
class Imported:
    table: MDPTable | FiniteMDP
    notes: list[str] = field(default_factory=list)


class ImportedOnce(dict[str, Any]):
    """The table `[mdp]` of a PRISM or JANI model, which keeps what Storm builds from it.

    If a constant changes, the model is built again from the same text.
    """

    text: str | None = None
    states: StormStates | None = None
    constants: object = None


def _require(module: str, extra: str, key: str) -> None:
    """Raise an error at `mdp.key` that names the extra to install, if a module is missing."""
    if find_spec(module) is None:
        raise InputError(
            f'mdp.{key}: this needs {module}. In a clone of occproof, run: pip install ".[{extra}]"'
        )


def _as_python(value: Any) -> Any:
    """Return an option with its decimals as floats, which Gymnasium expects."""
    if isinstance(value, list):
        return [*map(_as_python, value)]
    return float(value) if isinstance(value, Decimal) else value


def _environment(table: GymnasiumTable) -> Any:
    """Make a toy-text environment, without its wrappers."""
    import gymnasium

    # A name is looked up, and never handed to `make`, which imports what precedes a colon.
    known = {
        name: spec
        for name, spec in gymnasium.registry.items()
        if str(spec.entry_point).startswith("gymnasium.envs.toy_text") and "Blackjack" not in name
    }
    if table.gymnasium not in known:
        raise InputError(unknown("toy-text table", table.gymnasium, known)).at("mdp.gymnasium")
    options = {key: _as_python(value) for key, value in table.options.items()}
    if options.get("fickle_passenger"):
        raise InputError("mdp.options: a fickle passenger is not in Taxi's table of transitions.")
    if isinstance(lake := options.get("desc"), list):
        cells = sum(len(row) for row in lake if isinstance(row, str | list))
        refuse_too_many_states(cells, "mdp.options.desc")
    try:
        with warnings.catch_warnings(action="ignore"):
            return gymnasium.make(known[table.gymnasium], **options).unwrapped
    except Exception as error:  # The environment's own checks raise all kinds.
        raise InputError(
            f"mdp.options: Gymnasium refuses them: {shortened(str(error), 300)}"
        ) from None


def from_gymnasium(table: GymnasiumTable) -> Imported:
    """Read an environment's table. A terminating transition goes to `end`."""
    _require("gymnasium", "gymnasium", "gymnasium")
    trust.cite(Rule.GYMNASIUM)
    environment, floats = _environment(table), Floats()
    transitions: dict[str, dict[str, Any]] = {}
    for state, row in environment.P.items():
        for action, outcomes in row.items():
            try:
                chances = floats.law({i: outcome[0] for i, outcome in enumerate(outcomes)})
            except InputError as error:
                raise error.at(f"mdp.options: at state {state} and action {action}") from None
            law: Counter[tuple[str, str]] = Counter()
            for i, (_, target, reward, terminates) in enumerate(outcomes):
                law[END if terminates else str(target), str(floats.exact(reward))] += chances[i]
            own = [
                {"next": target, "reward": reward, "prob": str(x)}
                for (target, reward), x in law.items()
            ]
            transitions.setdefault(str(state), {})[str(action)] = own
    try:
        starts = floats.law({s: x for s, x in enumerate(environment.initial_state_distrib) if x})
    except InputError:
        raise InputError("mdp.options: the environment has no start state.") from None
    start = {str(s): str(x) for s, x in starts.items()}
    return Imported(
        MDPTable(discount=table.discount, start=start, transitions=transitions), floats.notes()
    )


def _constants(table: StormTable, reader: Reader) -> tuple[dict[str, str], dict[str, str]]:
    """Return the values that the table gives, and those of the case's own constants."""
    given, values = {}, reader.region.evaluator(point_at())

    def constant(expr: Expr) -> fmpq | None:
        if values.parameters_behind(names_within(expr)):
            return None
        return x if isinstance(x := values.finite(reader.finite(expr)), fmpq) else None

    with reader.faults.stage():
        for name, raw in table.constants.items():
            with reader.faults.at("mdp", "constants", name):
                x = str(raw).lower() if isinstance(raw, bool) else constant(reader.number(raw))
                if x is None:
                    raise InputError(
                        "it must be a rational. To leave it open, declare it in [parameters] alone."
                    )
                given[name] = str(x)
    own = {name: constant(Name(name)) for name, _ in reader.region.constants}
    return given, {name: str(x) for name, x in own.items() if x is not None}


def from_storm(table: StormTable, raw: object, folder: Path, reader: Reader) -> Imported:
    """Read a PRISM or JANI model, and check exactly what Storm decided in floating point."""
    from occproof.formats.storm_tables import StormTables

    once = raw if isinstance(raw, ImportedOnce) else ImportedOnce()
    states = _built_by_storm(table, once, folder, reader)
    trust.cite(Rule.STORM)
    kind = "jani" if table.prism is None else "prism"
    with reader.faults.stage(), reader.faults.at("mdp", kind):
        for words in states.audit():
            reader.finite(reader.number(words))
        tables = StormTables(states)
    unpaid = ["The model has rewards, but `reward` names none, so each is 0."]
    return Imported(tables.mdp(table.discount, reader), unpaid if states.built["unpaid"] else [])


def _built_by_storm(
    table: StormTable, once: ImportedOnce, folder: Path, reader: Reader
) -> StormStates:
    from occproof.formats.storm_states import StormStates

    if (table.prism is None) == (table.jani is None):
        raise InputError("mdp: give either prism or jani.")
    conditions = {"until": table.until or "false"}
    if table.within is not None:
        if not table.until:
            raise InputError("mdp.within: it needs until, the condition that ends the episode.")
        conditions["within"] = table.within
    kind, name = ("jani", table.jani) if table.prism is None else ("prism", table.prism)
    _require("stormpy", "storm", kind)
    try:
        text = once.text = once.text or read_text(folder / str(name))
    except InputError as error:
        raise error.at(f"mdp.{kind}: {name}") from None
    given, known = _constants(table, reader)

    def constants_of(states: StormStates) -> object:
        shared = {*states.built["constants"]}.intersection(reader.region.names)
        return given, {name: known.get(name) for name in shared}

    if once.states and once.constants == constants_of(once.states):
        return once.states
    request = {
        "kind": kind,
        "conditions": conditions,
        "reward": table.reward,
        "constants": given,
        "known": known,
        "parameters": [*reader.region.names],
        "most_states": limits.STATES,
        "most_bytes": limits.IMPORT_BYTES,
    }
    if kind == "jani":
        text = prepared(text)
    states = StormStates(_run_storm(text, str(name), {**request, "stop": True}))
    if states.stopped_too_soon:
        states = StormStates(_run_storm(text, str(name), {**request, "stop": False}))
    if once.states is None:
        once.states, once.constants = states, constants_of(states)
    return states


def _run_storm(text: str, name: str, request: dict[str, Any]) -> dict[str, Any]:
    """Return the answer of `storm_script.py` on a model's text. `name` is its file's."""
    from occproof.formats.storm_audit import refuse_a_start_out_of_range

    kind = request["kind"]
    with TemporaryDirectory() as scratch:
        model, question, answer = (Path(scratch, own) for own in (f"model.{kind}", "in", "out"))
        model.write_text(text, "utf-8", newline="")
        question.write_text(json.dumps({**request, "path": str(model)}), "utf-8")
        script = Path(__file__).with_name("storm_script.py")
        try:
            subprocess.run(
                [sys.executable, "-P", script, question, answer],
                capture_output=True,
                timeout=limits.IMPORT_SECONDS,
                check=True,
            )
        except (subprocess.TimeoutExpired, subprocess.CalledProcessError) as error:
            if getattr(error, "returncode", None) == -signal.SIGFPE:
                raise InputError(f"mdp.{kind}: {name} divides by 0 in some state.") from None
            raise InputError(
                f"mdp.{kind}: Storm did not build {name} within the limits of "
                f"{limits.IMPORT_SECONDS} s and {limits.IMPORT_BYTES // 2**30} GB."
            ) from None
        built: dict[str, Any] = pickle.loads(answer.read_bytes())
    try:
        if built["declared"]:
            refuse_a_start_out_of_range(json.loads(built["declared"], parse_float=Fraction))
    except InputError as error:
        raise error.at(f"mdp.{kind}") from None
    if "fault" in built:
        key, cause = built["fault"]
        words = " ".join(cause.replace(str(model), name).split()).rstrip(".")
        raise InputError(f"mdp.{key}: {shortened(words, 400)}.")
    return built
