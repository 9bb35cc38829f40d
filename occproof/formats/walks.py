"""Read walks, their variants, and the rules for them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from flint import fmpq

from occproof import limits
from occproof.algebra.scalar import ZERO
from occproof.decide.provers import point_at
from occproof.errors import InputError
from occproof.formats.diagnostics import Place
from occproof.formats.finite import read_reward
from occproof.formats.reader import Reader, known_label, label, labelled
from occproof.formats.rules import UNIFORM, read_row
from occproof.formats.schema import ANY, VariantEntries, VariantTable, WalkTable, checked, described
from occproof.formulas.evaluate import Evaluator
from occproof.model.mdp import END, Distribution, Transition
from occproof.model.policy import DecisionRule
from occproof.model.walk import OTHERS, Walk, position_of
from occproof.syntax.notation import text
from occproof.syntax.tree import Expr, Name, compare, names_in, sum_of

T = TypeVar("T")

_STEPS = ("-1", "0", "1", END)


def position(raw: object) -> int:
    """Read a constant position."""
    words = label(raw)
    if not (words.isascii() and words.isdecimal() and len(words) < 9):
        raise InputError(f"expected a position such as 0, not {described(raw)}.")
    if int(words) > limits.POSITION:
        raise InputError(f"a position that is named is past the limit of {limits.POSITION}.")
    return int(words)


def _key(raw: object, reader: Reader) -> str:
    """Read a position or a formula in integer parameters. Return it in one spelling."""
    words = label(raw)
    if not any(x.isalpha() for x in words):
        return str(position(raw))
    formula = reader.number(words)
    behind = Evaluator(point_at(), reader.region.names).parameters_behind(names_in(formula))
    if real := sorted(x.name for x in behind if not x.integer):
        raise InputError(
            f"a position is a formula in integer parameters, and {real[0]} is real. Declare it "
            'as "integer >= 0", say.'
        )
    if not behind:
        reader.count(words)
    return text(formula)


def _start(raw: object, reader: Reader) -> Distribution:
    table = raw if isinstance(raw, Mapping) else {raw if type(raw) is str else label(raw): 1}
    shares: dict[str, list[Expr]] = {}
    for key, chance in zip(table, reader.probabilities(table.values()), strict=True):
        shares.setdefault(own := _key(key, reader), []).append(chance)
        reader.count(own)
    return {key: sum_of(parts) for key, parts in shares.items()}


def _by_position(
    table: Mapping[str, T], position: str, reader: Reader
) -> Iterator[tuple[str, T, Reader]]:
    """Yield each entry, `OTHERS` last, with a reader for the positions at which it applies."""
    n, earlier = Name(position), list[Expr]()
    for key, raw in table.items():
        if key != OTHERS:
            own = position_of(key)
            rivals = (x for x in earlier if not (isinstance(x, fmpq) and isinstance(own, fmpq)))
            tests = [compare(n, "==", own), *(compare(n, "!=", x) for x in rivals)]
            yield key, raw, reader.counting(position, tests)
            earlier.append(position_of(key))
    if OTHERS in table:
        others = [compare(n, "!=", x) for x in earlier]
        yield OTHERS, table[OTHERS], reader.counting(position, others)


def _moves(
    table: Mapping[str, Any], place: Place, position: str, reader: Reader
) -> dict[str, Distribution]:
    anywhere, moves = reader.counting(position), dict[str, Distribution]()
    for action, move in labelled(table).items():
        with reader.faults.at(*place, "moves", action):
            shares = move if isinstance(move, Mapping) else {label(move): 1}
            steps = {step.removeprefix("+"): x for step, x in shares.items()}
            moves[action] = anywhere.law(steps, "step", _STEPS)
    return moves


def _with_rewards(
    walk: Walk, table: Mapping[str, Mapping[str, Any]], place: Place, reader: Reader
) -> Walk:
    """Return the walk with more rewards. They come before its own, but for `OTHERS`."""
    raws: dict[str, dict[str, tuple[Place, object]]] = {}
    for typed, row in table.items():
        with reader.faults.at(*place, "rewards", typed):
            key = OTHERS if typed == OTHERS else _key(typed, reader)
            for action in labelled(row):
                with reader.faults.at(*place, "rewards", typed, action):
                    own = raws.setdefault(known_label("action", action, walk.moves), {})
                    own.setdefault(key, ((*place, "rewards", typed, action), labelled(row)[action]))
    rewards = dict(walk.rewards)
    for action, own in raws.items():
        new = {}
        for key, (at, raw), here in _by_position(own, walk.position, reader):
            with reader.faults.at(*at):
                new[key] = read_reward(Transition({}), raw, here).rewards
        rewards[action] = new | {k: x for k, x in rewards.get(action, {}).items() if k not in new}
    return replace(walk, rewards=rewards)


def read_walk(table: WalkTable, reader: Reader) -> Walk:
    faults = reader.faults
    discount: Expr = ZERO
    start: Distribution = {}
    moves: dict[str, Distribution] = {}
    with faults.stage():
        with faults.at("mdp", "discount"):
            discount = reader.unit(table.discount)
        with faults.at("mdp", "start"):
            start = _start(table.start, reader)
        if not table.moves:
            faults.add(("mdp", "moves"), "a walk needs at least one action.")
        with faults.at("mdp", "position"):
            moves = _moves(table.moves, ("mdp",), table.position, reader)
    walk = Walk(discount, table.position, start, moves)
    return _with_rewards(walk, table.rewards, ("mdp",), reader)


def read_walk_variant(name: str, table: VariantTable, walk: Walk, reader: Reader) -> Walk:
    """Read a variant's start, moves and rewards. `walk` has its discount already."""
    place = ("variants", name)
    if table.start == ANY and ANY not in reader.region.names:
        raise InputError("start: 'any' needs a finite MDP.")
    if not isinstance(table.rewards, Mapping):
        raise InputError("rewards: write rewards.POSITION.ACTION. Other forms need a finite MDP.")
    if table.transitions:
        reader.faults.add((*place, "transitions"), "a walk has none. Write moves.ACTION.")
    if table.start is not None:
        with reader.faults.at(*place, "start"):
            walk = replace(walk, start=_start(table.start, reader))
    for action in table.moves:
        with reader.faults.at(*place, "moves", action):
            known_label("action", action, walk.moves)
    walk = replace(walk, moves={**walk.moves, **_moves(table.moves, place, walk.position, reader)})
    entries = checked(VariantEntries, {"rewards": table.rewards}, place, reader.faults)
    return _with_rewards(walk, entries.rewards, place, reader) if entries else walk


def read_walk_rule(raw: object, place: Place, walk: Walk, reader: Reader) -> DecisionRule:
    """Read a rule by positions. Each row is proved valid only at the positions that play it."""
    table = labelled(raw) if isinstance(raw, Mapping) else {OTHERS: raw}
    raws: dict[str, tuple[Place, object]] = {}
    for typed in [key for key in table if key != OTHERS]:
        with reader.faults.at(*place, typed):
            if typed in walk.moves and not typed.isdecimal() and typed not in reader.region.names:
                raise InputError(
                    f"{typed!r} is an action, and a rule's keys are positions. For the same "
                    'distribution everywhere, write { "*" = { … } }.'
                )
            raws.setdefault(_key(typed, reader), ((*place, typed), table[typed]))
    if OTHERS not in table and len(walk.moves) > 1:
        reader.faults.add(place, 'a rule on a walk needs the key "*", for the other positions.')
    has_key = isinstance(raw, Mapping) and OTHERS in table
    raws[OTHERS] = (*place, OTHERS) if has_key else place, table.get(OTHERS, UNIFORM)
    rule: dict[str, Distribution] = {}
    for key, (at, row), here in _by_position(raws, walk.position, reader):
        with reader.faults.at(*at):
            rule[key] = read_row(row, walk.moves, here)
    return rule
