"""Turn the matrix that Storm has built into an MDP. Each distinct row is validated once."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from flint import fmpq

from occproof.algebra.scalar import ONE, ZERO
from occproof.errors import InputError
from occproof.formats.reader import Reader, label
from occproof.formats.storm_audit import NO_MOVE
from occproof.formats.storm_states import StormStates
from occproof.linear.sparse import (
    Coded,
    Indices,
    Sparse,
    indices,
    numbering,
    offsets_of,
    owners,
    runs,
)
from occproof.model.mdp import END, FiniteMDP, Reward
from occproof.model.numbered import Numbered
from occproof.syntax.tree import Expr

T = TypeVar("T")


def _told_apart(labels: Sequence[str]) -> list[str]:
    """Name the actions of a state. Unless their labels tell them apart, they are numbered.

    >>> _told_apart(["go", "", "go", "stop"])
    ['go_0', '1', 'go_2', 'stop']
    """
    taken, names = set(labels), []
    for k, own in enumerate(labels):
        name = own
        if not own or labels.count(own) > 1:
            name = f"{own}_{k}" if own else str(k)
            while name in taken:
                name += "_"
            taken.add(name)
        names.append(name)
    return names


def _with(vector: Coded[str], places: Indices, words: Sequence[str]) -> Coded[str]:
    """Return a vector with other words at some places."""
    own = {x: len(vector.table) + i for i, x in enumerate(dict.fromkeys(words))}
    codes = vector.codes.copy()
    codes[places] = [*map(own.__getitem__, words)]
    return Coded(codes, [*vector.table, *own])


def _blank(length: int) -> Coded[str]:
    return Coded(np.zeros(length, np.int64), [""])


class StormTables:
    """The tables of the states that are reached and do not end the episode, with numbers as text.

    A stuck state has one pair, a loop with no label and no reward. Its row comes after Storm's.
    """

    def __init__(self, states: StormStates) -> None:
        self._states, self._built = states, states.built["pairs"]
        self._kept = states.reached[~states.ends[states.reached]]
        self._numbers = numbering(self._kept, states.count)
        self._numbers[states.ends] = len(self._kept)
        firsts, is_stuck = np.array(self._built["first_pairs"]), states.stuck[self._kept]
        counts = np.where(is_stuck, 1, np.diff(firsts)[self._kept])
        if not counts.all():
            raise InputError(NO_MOVE)
        self._pairs = runs(np.where(is_stuck, firsts[-1], firsts[self._kept]), counts)
        self._first_pairs = offsets_of(counts)
        self._owners = owners(self._first_pairs)
        self._is_stuck = is_stuck[self._owners]
        self._names = states.names(self._kept)
        self._actions, self._rewards = self._named_actions(), self._paid()

    def _named_actions(self) -> Coded[str]:
        count = len(self._pairs)
        labels = _blank(count)
        for name, pairs in self._built["labels"].items():
            has = np.isin(self._pairs, pairs)
            longer = [f"{x}+{name}" if x else name for x in labels.table]
            labels = Coded(labels.codes + has * len(longer), [*labels.table, *longer]).mapped(label)
        rows = labels.grouped(self._first_pairs).mapped(_told_apart)
        starts = offsets_of(indices(map(len, rows.table)))[rows.codes]
        codes = runs(starts, np.diff(self._first_pairs))
        return Coded(codes, [name for row in rows.table for name in row])

    def _paid(self) -> Coded[str]:
        """Return each pair's reward, or "" for none."""

        def plus(x: str, y: str) -> str:
            return x if y == "0" else f"{x} + {y}" if x else y

        states = self._kept[self._owners]
        paid = _blank(len(states))
        for key, places in (("state_rewards", states), ("pair_rewards", self._pairs)):
            if own := self._built[key]:
                paid = paid.combined(
                    Coded(np.append(own[0], 0).astype(np.int64), own[1])[places], plus
                )
        is_deadlock = self._states.among(self._states.built["deadlocks"])[states]
        deadlocks = np.flatnonzero(is_deadlock & ~self._is_stuck)
        paid = _with(paid, deadlocks, [*map(self._states.deadlock_reward, states[deadlocks])])
        stuck = np.flatnonzero(self._is_stuck)
        return _with(paid, stuck, [""] * len(stuck))

    def _moves(self) -> Sparse[str]:
        codes, words = self._built["chances"]
        lengths = np.bincount(self._states.rows, minlength=self._built["first_pairs"][-1])
        offsets = offsets_of(np.append(lengths, 1))
        chances = Coded(np.append(codes, len(words)).astype(np.int64), [*words, "1"])
        own = Sparse(offsets, np.append(self._built["targets"], 0).astype(np.int64), chances)[
            self._pairs
        ]
        rows, columns, entries = own.owners, self._numbers[own.columns], own.entries
        columns[self._is_stuck[rows]] = self._owners[self._is_stuck]
        is_kept = np.ones(len(columns), bool)
        # The chances of a row's states that meet `until` are added up, in the place of the first.
        ending = np.flatnonzero(columns == len(self._kept))
        firsts = np.flatnonzero(np.diff(rows[ending], prepend=-1))
        sums = entries[ending].grouped(np.append(firsts, len(ending))).mapped(" + ".join)
        is_kept[np.delete(ending, firsts)] = False
        entries = _with(entries, ending[firsts], sums.listed())
        return Sparse(own.offsets, columns, entries).where(is_kept)

    def _read(
        self, by_pair: Coded[Any], key: str, read: Callable[[Any], T], reader: Reader
    ) -> None:
        """Read each distinct entry. A fault is reported at the first pair that has it."""
        for pair in np.sort(np.unique(by_pair.codes, return_index=True)[1]):
            try:
                read(by_pair.table[by_pair.codes[pair]])
            except InputError as error:
                at = indices([pair])
                [state], [action] = (
                    self._names(self._owners[at]),
                    self._actions[at].listed(),
                )
                with reader.faults.at("mdp", key, state, action):
                    raise error from None

    def mdp(self, discount: object, reader: Reader) -> FiniteMDP:
        """Return the MDP, or report its faults."""

        def reward(words: str) -> tuple[Reward, ...]:
            return (Reward(reader.number(words), ONE),) if words else ()

        own: Expr = ZERO
        moves = self._moves()
        with reader.faults.stage():
            with reader.faults.at("mdp", "discount"):
                own = reader.unit(discount)
            laws = moves.entries.grouped(moves.offsets)
            self._read(laws, "transitions", reader.probabilities, reader)
            self._read(self._rewards, "rewards", reward, reader)
        initial = self._numbers[indices(self._states.built["initial"])]
        going = initial[initial < len(self._kept)]
        known = dict(zip(self._names(going), going.tolist(), strict=True))
        start: dict[str, Expr] = dict.fromkeys(known, fmpq(1, len(initial)))
        if ended := len(initial) - len(going):
            start[END] = fmpq(ended, len(initial))
        chances = Sparse(moves.offsets, moves.columns, moves.entries.mapped(reader.unchecked))
        rewards = self._rewards.mapped(reward)
        effects = Numbered(self._first_pairs, self._actions, chances, rewards, self._names, known)
        return FiniteMDP(own, start, effects)
