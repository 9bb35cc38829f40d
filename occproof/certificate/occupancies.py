"""Occupancies in one MDP. A measure maps pairs to values, with None for ∞."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from .cases import Case
from .formulas import Reader, polynomial
from .graphs import reached, transposed
from .leaf import Leaf
from .polynomials import (
    ONE,
    ZERO,
    Poly,
    Ratio,
    Vector,
    cleared,
    combine,
    constant,
    determinant,
    equal,
    gather,
    symbol,
    times,
    total,
)
from .rules import LARGEST, Rejected, Unsure, require, spend

Measure = dict[tuple[str, str], Ratio | None]


def add_measures(*parts: Mapping[Any, Ratio | None]) -> Measure:
    finite = gather((pair, x) for part in parts for pair, x in part.items() if x is not None)
    return {**finite, **{pair: None for part in parts for pair, x in part.items() if x is None}}


class Edge(NamedTuple):
    """One way for a step to go, with its chance. At the end there is no next mode."""

    action: str
    target: str
    reward: Any
    mode: Any
    chance: Ratio


def parts_of(policy: Any) -> list[Any]:
    own = policy.get("mix", policy.get("phases", policy.get("options", {}).values()))
    return [part for _, part in own]


class Replay:
    """One case. With no discount, each entry that a vector keeps is positive all over it."""

    KINDS = frozenset({"play", "modes", "mix", "phases", "options", "markov"})

    def __init__(self, mdp: Any, policies: Any, leaf: Leaf) -> None:
        self.mdp, self.policies, self.leaf = mdp, policies, leaf
        self.names, self.assumed, self.symbols = leaf.names, leaf.assumed, leaf.symbols
        self.nonzero, self.powers = leaf.nonzero, leaf.powers
        self.measures: dict[Any, Measure] = {}
        self.kept: dict[int, Any] = {}
        self.by_mode: dict[Any, dict[Any, list[int]]] = {}
        self.entered: list[Any] = []  # Each closed class that was met, with the chance of it.
        self.discount = self.chance(self.mdp["discount"])
        self.chance(f"1 - ({self.mdp['discount']})")
        self.undiscounted = self.is_zero(ONE - self.discount)
        self.discount = ONE if self.undiscounted else self.discount
        self.horizon = self.horizon_of(mdp)

    def horizon_of(self, mdp: Any) -> Poly | None:
        require("horizon" not in mdp, "scope", "under a horizon only claims are covered")
        return None

    @property
    def case(self) -> Case:
        return self.leaf.case

    def never_zero(self, poly: Poly) -> bool:
        return any(poly.divides(known) for known in self.nonzero) or 0 not in self.case.signs(poly)

    def is_zero(self, x: Ratio) -> bool:
        signs = self.case.signs(x.num)
        if 0 in signs and len(signs) > 1:
            raise Unsure(f"sign: {x.num} may or may not be 0", x.num)
        return 0 in signs

    def number(self, text: str) -> Ratio:
        reader = Reader(text, self.case.values)
        x = reader.whole()
        if not all(map(self.never_zero, reader.divisors)):
            self.assumed[f"{text} is defined"] = None
        return x

    def chance(self, text: str) -> Ratio:
        x = self.number(text)
        signs = {a * b for a in self.case.signs(x.num) for b in self.case.signs(x.den)}
        require(signs != {-1}, "model", f"{text} is negative")
        if -1 in signs:
            self.assumed[f"{text} >= 0"] = None
        return x

    def law(self, table: Iterable[tuple[Any, str]]) -> Vector:
        entries = [(key, self.chance(text)) for key, text in table]
        require(not sum((x for _, x in entries), ZERO) - ONE, "model", "a law does not sum to 1")
        return gather((key, x) for key, x in entries if not (self.undiscounted and self.is_zero(x)))

    def outcomes(self, state: str, action: str) -> Vector:
        """Return the law of the next state and the reward's formula."""
        return self.law(
            ((x["next"], x["reward"]), x["prob"]) for x in self.mdp["outcomes"][state][action]
        )

    def moves(self, pair: tuple[str, str]) -> Vector:
        return gather((target, x) for (target, _), x in self.outcomes(*pair).items())

    # A policy whose phases have constant lengths is a machine: a mode, a rule, and a next mode.

    def first_modes(self, policy: Any, state: str, phase: int = 0) -> Vector:
        if "options" in policy:
            return {
                (name, m): w * x
                for name, w in self.law(policy["choose"][state].items()).items()
                for m, x in self.first_modes(policy["options"][name][1], state).items()
            }
        if "mix" in policy:
            shares = self.law(enumerate(weight for weight, _ in policy["mix"])).items()
            return {
                (i, m): w * x
                for i, w in shares
                for m, x in self.first_modes(policy["mix"][i][1], state).items()
            }
        if "phases" not in policy:
            return self.law(policy["start"].items()) if "modes" in policy else {None: ONE}
        for i in range(phase, phase + len(policy["phases"])):
            steps, part = policy["phases"][i := i % len(policy["phases"])]
            left = None if steps is None else self.steps(steps).value()
            require(
                steps is None or left is not None, "scope", "a symbolic phase lies within another"
            )
            if left != 0:
                return {(i, left, mode): x for mode, x in self.first_modes(part, state).items()}
        raise Rejected("model: a round has no steps")

    def steps(self, text: Any) -> Poly:
        x = self.chance(text)
        require(x.den == ONE.den and self.case.is_whole(x.num), "scope", f"{text} may not be whole")
        return x.num

    def row(self, policy: Any, mode: Any, state: str) -> Vector:
        for kind in policy.keys() & {"mix", "phases", "options"}:
            return self.row(policy[kind][mode[0]][1], mode[-1], state)
        if "markov" in policy:
            own = {a: x for (s, a), x in self.measure(policy).items() if s == state and x}
            mass = sum(own.values(), ZERO)
            require(not self.is_zero(mass), "scope", f"a Markov policy has no row at {state}")
            return {action: x / mass for action, x in own.items()}
        return self.law(
            (policy["modes"][mode] if "modes" in policy else policy["play"])[state].items()
        )

    def switches(self, policy: Any, mode: Any) -> list[Any]:
        """Return, in their order, the switches that are from this mode or from any."""
        if (key := self.key(policy)) not in self.by_mode:
            self.by_mode[key] = {}
            for i, switch in enumerate(policy["switch"]):
                self.by_mode[key].setdefault(switch.get("from"), []).append(i)
        places = sorted(i for x in (mode, None) for i in self.by_mode[key].get(x, ()))
        spend(len(places))
        return [policy["switch"][i] for i in places]

    def next_modes(self, policy: Any, mode: Any, seen: dict[str, str], reward: str) -> Vector:
        if "modes" in policy:
            for switch in self.switches(policy, mode):
                if all(switch.get(key, x) == x for key, x in {**seen, "from": mode}.items()) and (
                    "reward" not in switch
                    or self.is_zero(self.number(reward) - self.number(switch["reward"]))
                ):
                    return self.law(switch["to"].items())
        if "options" in policy:
            (stops, part), target = policy["options"][mode[0]], seen["next"]
            law = self.law([("stop", stops[target]), ("go on", f"1 - ({stops[target]})")])
            going = self.next_modes(part, mode[1], seen, reward) if "go on" in law else {}
            return combine(
                (law.get("go on", ZERO), {(mode[0], m): x for m, x in going.items()}),
                (law.get("stop", ZERO), self.first_modes(policy, target) if "stop" in law else {}),
            )
        if "mix" not in policy and "phases" not in policy:
            return {mode: ONE}
        if "phases" in policy and mode[1] == 1:
            return self.first_modes(policy, seen["next"], mode[0] + 1)
        head = mode[:1] if "mix" in policy else (mode[0], mode[1] and mode[1] - 1)
        part = policy["mix" if "mix" in policy else "phases"][mode[0]][1]
        return {(*head, m): x for m, x in self.next_modes(part, mode[-1], seen, reward).items()}

    def edges(self, policy: Any, mode: Any, state: str) -> Iterator[Edge]:
        for action, x in self.row(policy, mode, state).items():
            for (target, reward), y in self.outcomes(state, action).items():
                seen = {"state": state, "action": action, "next": target}
                modes = (
                    {None: ONE} if target == "end" else self.next_modes(policy, mode, seen, reward)
                )
                spend(10)
                yield from (Edge(action, target, reward, m, x * y * z) for m, z in modes.items())

    def chain(
        self, policy: Any, entries: list[Vector]
    ) -> tuple[list[Any], list[Vector], list[Vector], list[Vector]]:
        """Return the nodes (mode, state), their moves, what each plays, and the entries on them."""
        nodes: list[Any] = []
        numbers: dict[Any, int] = {}

        def number(node: Any) -> int:
            if numbers.setdefault(node, len(nodes)) == len(nodes):
                nodes.append(node)
            require(len(nodes) <= LARGEST, "size", f"a chain has over {LARGEST} nodes")
            return numbers[node]

        starts = [
            {
                number((mode, state)): x * y
                for state, x in entry.items()
                for mode, y in self.first_modes(policy, state).items()
            }
            for entry in entries
        ]
        moves, plays = [], []
        for mode, state in nodes:  # The list grows as nodes are found.
            plays.append(
                {(state, action): x for action, x in self.row(policy, mode, state).items()}
            )
            going = (edge for edge in self.edges(policy, mode, state) if edge.target != "end")
            moves.append(gather((number((x.mode, x.target)), x.chance) for x in going))
        return nodes, moves, plays, starts

    def may_end(self, pairs: Iterable[tuple[str, str]]) -> bool:
        return any("end" in self.moves(pair) for pair in pairs)

    def settle(self, matrix: list[Vector], plays: list[Vector], entry: Vector) -> Measure:
        """Check the visits x = entry + x · matrix, and that no other x solves that."""
        found, trapped = self.leaf.witness("solution", self, matrix, plays, entry), set[int]()
        classes = []
        if self.undiscounted:
            ends, back = [*map(self.may_end, plays)], transposed(matrix)
            for node in found["closed"]:
                own = reached([node], matrix)
                closed = node in range(len(matrix)) and own <= reached([node], back)
                require(
                    closed and not any(ends[i] for i in own),
                    "closed class",
                    f"node {node} is in none",
                )
                classes += [sorted(own)] if node not in trapped else []
                trapped |= own
            rank = found["distance"]
            for i, row in enumerate(matrix):
                nearer = any(j in trapped or rank[j] < rank[i] for j in row)
                require(i in trapped or ends[i] or nearer, "transience", f"node {i} has no way out")
        # The powers of what is left tend to 0, so I - matrix has an inverse at every point.
        left = [{} if i in trapped else row for i, row in enumerate(matrix)]
        visits = self.solution(found, left, entry)
        self.entered += [(total(visits[i] for i in own), matrix, plays, own) for own in classes]
        passing = {i: x for i, x in visits.items() if i not in trapped}
        return add_measures(
            times(passing, plays), {pair: None for i in trapped for pair in plays[i]}
        )

    def solution(
        self, found: Any, matrix: list[Vector], entry: Vector, *, is_column: bool = False
    ) -> Vector:
        """Check x = entry + x · matrix, or x = entry + matrix · x. The powers must tend to 0."""
        below = polynomial(found["denominator"], self.names)
        if not self.never_zero(below):
            self.require_divisor(below, matrix)
        self.nonzero.append(below)
        above = [Ratio(polynomial(text, self.names)) for text in found["numerators"]]
        require(len(above) == len(matrix), "solution", "it has the wrong number of entries")
        scale, entry = cleared(entry)
        visits, matrix = dict(enumerate(above)), transposed(matrix) if is_column else matrix
        error = combine((Ratio(below), entry), (ONE, times(visits, matrix)), (ZERO - ONE, visits))
        require(not error, "solution", "it does not satisfy its flow equation")
        whole = Ratio(below * scale)
        return {i: x / whole for i, x in visits.items()}

    def require_divisor(self, below: Poly, matrix: list[Vector]) -> None:
        require(below.divides(determinant(matrix).num), "denominator", f"{below} may be 0")

    def unrolled(self, moves: list[Vector], entry: Vector, steps: int) -> tuple[Vector, Vector]:
        require(0 <= steps <= LARGEST, "size", f"at most {LARGEST} steps are unrolled")
        visits: Vector = {}
        for _ in range(steps):
            visits = combine((ONE, visits), (ONE, entry))
            entry = combine((self.discount, times(entry, moves)))
        return visits, entry

    def run(
        self, moves: list[Vector], entries: list[Vector], steps: Poly
    ) -> list[tuple[Vector, Vector]]:
        """Return the visits of some steps, and what is left, from each entry.

        After a head, the steps come in k strides, each with matrix Q and discount g. If v m(Q) = 0,
        then v (1 + gQ + … + (gQ)^(k - 1)) is Σ c(j) v Q^j, for the coefficients c of that series
        modulo m. These stay symbols, so what is checked holds for every k.
        """
        if (count := steps.value()) is not None and count <= 64:
            return [self.unrolled(moves, entry, int(count)) for entry in entries]
        found = self.leaf.witness("series", self, moves, entries, steps)
        head, stride = int(found["head"]), int(found["stride"])
        require(0 < stride <= LARGEST, "series", "a stride has at least one step")
        k, g = (steps - constant(head)) * constant(Fraction(1, stride)), self.discount.power(stride)
        least = {1} if self.undiscounted else {0, 1}
        whole = self.case.is_whole(k) and self.case.signs(k) <= least
        require(
            whole or (head, stride, least) == (0, 1, {0, 1}), "series", f"{k} may not be a count"
        )
        matrix = [{i: ONE} for i in range(len(moves))]
        for _ in range(stride):
            matrix = [times(row, moves) for row in matrix]
        modulus = [*map(self.proper, found["modulus"]), ONE]
        series, results = self.series(modulus, g, k, found["roots"]), []
        for entry in entries:
            early, start = self.unrolled(moves, entry, head)
            orbit = [start]
            while len(orbit) < max(len(modulus), 2):
                orbit.append(times(orbit[-1], matrix))
            require(
                not combine(*zip(modulus, orbit, strict=False)),
                "series",
                "the modulus does not annihilate",
            )
            steady = not self.undiscounted or orbit[1].keys() == start.keys()
            require(steady, "series", "the support changes from stride to stride")
            starts = combine(*zip(series, orbit, strict=False))
            left = combine((ONE, start), (g, times(starts, matrix)), (ZERO - ONE, starts))
            results.append(
                (combine((ONE, early), (ONE, self.unrolled(moves, starts, stride)[0])), left)
            )
        return results

    def proper(self, text: str) -> Ratio:
        reader = Reader(text, self.names)
        x = reader.whole()
        require(
            all(map(self.never_zero, reader.divisors)),
            "denominator",
            f"{text[:80]} may be undefined",
        )
        return x

    def fresh(self, name: str) -> str:
        """Return a name for a bound variable, with primes until it is no parameter's."""
        while name in self.case.values or name in self.case.integers:
            name += "'"
        return name

    def series(self, modulus: list[Ratio], g: Ratio, k: Poly, roots: list[str]) -> list[Ratio]:
        def shown(x: Ratio) -> str:
            return f"({x.num})" if x.den == ONE.den else f"({x.num})/({x.den})"

        def at(coefficients: list[Ratio], z: Ratio) -> Ratio:
            return sum((c * z.power(j) for j, c in enumerate(coefficients)), ZERO)

        if len(modulus) == 2 and not g * modulus[0] + ONE:
            return [Ratio(k)]  # Each of the k terms is 1.
        x, t = self.fresh("z"), self.fresh("t")
        words = " + ".join(f"{shown(c)} {x}^{j}" for j, c in enumerate(modulus))
        meaning = f"the sum of ({shown(g)} {x})^{t} over {t} < {k}, modulo {words}"
        stem = "c"
        while any(
            re.fullmatch(stem + r"\d+_\d+", name)
            for name in [*self.case.values, *self.case.integers]
        ):
            stem += "c"
        name = self.symbols.setdefault(meaning, f"{stem}{len(self.symbols) + 1}")
        self.names |= {f"{name}_{j}": symbol(f"{name}_{j}") for j in range(len(modulus) - 1)}
        series = [Ratio(self.names[f"{name}_{j}"]) for j in range(len(modulus) - 1)]
        for z in map(self.proper, roots):
            require(not at(modulus, z), "series", "a root is no root of the modulus")
            self.powers.append((g * z, k, at(series, z)))
        return series

    def phases(self, phases: list[Any], entries: list[Vector]) -> list[tuple[Vector, Vector]]:
        """Return the visits of some phases, and the mass after them, from each entry."""
        done: list[tuple[Vector, Vector]] = [({}, entry) for entry in entries]
        for steps, part in phases:
            if (count := self.steps(steps)) and any(left for _, left in done):
                nodes, moves, plays, starts = self.chain(part, [left for _, left in done])
                done = [
                    (
                        combine((ONE, early), (ONE, times(visits, plays))),
                        gather((nodes[i][1], x) for i, x in left.items()),
                    )
                    for (early, _), (visits, left) in zip(
                        done, self.run(moves, starts, count), strict=True
                    )
                ]
        return done

    def forever(self, policy: Any, entry: Vector) -> Measure:
        if not entry:
            return {}
        if "mix" in policy:
            shares = self.law(enumerate(weight for weight, _ in policy["mix"])).items()
            return add_measures(
                *(self.forever(policy["mix"][i][1], combine((w, entry))) for i, w in shares)
            )
        if "phases" not in policy:
            _, moves, plays, [start] = self.chain(policy, [entry])
            return self.settle([combine((self.discount, row)) for row in moves], plays, start)
        *phases, (steps, last) = policy["phases"]
        if steps is None:
            [(early, left)] = self.phases(phases, [entry])
            return add_measures(early, self.forever(last, left))
        length = sum((self.steps(steps) for steps, _ in policy["phases"]), Poly())
        require(not self.is_zero(Ratio(length)), "model", "a round has no steps")
        states, known = list(entry), list[str]()
        while states != known:  # The chain whose step is one round, on the states that begin one.
            known, done = states, self.phases(policy["phases"], [{state: ONE} for state in states])
            states = [*dict.fromkeys([*known, *(state for _, left in done for state in left)])]
        matrix = [{states.index(s): x for s, x in left.items()} for _, left in done]
        return self.settle(
            matrix, [visits for visits, _ in done], {states.index(s): x for s, x in entry.items()}
        )

    def key(self, policy: Any) -> Any:
        """Tell policies apart without reading their tables. Each is kept, so no id is reused."""
        if "markov" in policy:
            return self.key(policy["markov"]), policy.get("home")
        return id(self.kept.setdefault(id(policy), policy))

    def measure(self, policy: Any) -> Measure:
        """Return μ. That of a Markov policy is checked to be that of the policy it comes from."""
        key = self.key(policy)
        if key not in self.measures:
            self.define(policy)
            start = {s: x for s, x in self.law(self.mdp["start"].items()).items() if s != "end"}
            self.measures[key] = (
                self.of_markov(policy["markov"], start)
                if "markov" in policy
                else self.forever(policy, start)
            )
        return self.measures[key]

    def define(self, policy: Any) -> None:
        """A policy is undefined if a Markov policy in it is, even one with no weight."""
        kinds = policy.keys() & {*self.KINDS, "greedy", "weights"}
        require(len(kinds) == 1, "model", "a policy is of exactly one kind")
        require(kinds <= self.KINDS, "scope", "of a policy from a formula only claims are covered")
        for part in parts_of(policy):
            self.define(part)
            if "markov" in part:
                self.home(part).measure(part)

    def home(self, policy: Any) -> Replay:
        """Return the MDP whose occupancy gives a Markov policy its rows."""
        return self

    def of_markov(self, policy: Any, start: Vector) -> Measure:
        """As μ(s, a) = μ(s) π̃(a | s), this is the flow equation of π̃.

        It has one solution on the states that π̃ reaches, and μ is 0 off those. With a discount
        it is a contraction. With none, π̃'s visits are its least solution, and so are finite as μ
        is. Then no class that π̃ reaches is closed, and the powers of its matrix tend to 0.
        """
        measure = self.measure(policy)
        finite = {pair: x for pair, x in measure.items() if x is not None}
        require(len(finite) == len(measure), "markov", "an occupancy is infinite")
        inflow = times(finite, {pair: self.moves(pair) for pair in finite})
        own = gather((state, x) for (state, _), x in finite.items())
        error = combine((ONE, start), (self.discount, inflow), (ZERO - ONE, own))
        require(
            error.keys() <= {"end"}, "markov", "the occupancy fails the Markov policy's equation"
        )
        # As μ(s) is at least the chance of starting in s:
        self.nonzero += [own[s].num for s, x in start.items() if self.never_zero(x.num)]
        return measure

    def policy(self, label: Any) -> Any:
        if isinstance(label, list):
            [inner] = label
            return {"markov": self.policy(inner)}
        require(label in self.policies, "scope", f"the policy {label} is not in the certificate")
        return self.policies[label]

    def tables(self, name: str, leaf: Any) -> Iterator[str]:
        """Check and yield the occupancy and the Markov policy, as they are written."""
        measure = self.measure(self.policy(name))
        written = {(s, a): text for s, row in leaf["occupancy"].items() for a, text in row.items()}
        require(written.keys() == measure.keys(), "occupancy", "it lists the wrong pairs")
        self.nonzero += [x.den for x in measure.values() if x]
        for (state, action), text in written.items():
            x = None if text == "oo" else self.proper(text)
            require(
                equal(x, measure[state, action]), "occupancy", f"it is wrong at {state}, {action}"
            )
            yield f"mu({state}, {action}) = {text}"
        yield "mu = 0 at every other pair"
        if None in measure.values():
            require(not leaf["markov"], "markov", "an occupancy is infinite")
            yield "so it has no Markov policy"
            return
        self.measure({"markov": self.policy(name)})
        listed = {(s, a): text for s, row in leaf["markov"].items() for a, text in row.items()}
        require(listed.keys() == measure.keys(), "markov", "it lists the wrong pairs")
        for (state, action), text in listed.items():
            reader, part = Reader(text, self.names), measure[state, action] or ZERO
            mass = sum((x or ZERO for (s, _), x in measure.items() if s == state), ZERO)
            right = equal(reader.whole() * mass, part)
            proper = all(poly.divides(mass.num * part.den) for poly in reader.divisors)
            require(right and proper, "markov", f"it is wrong at {state}, {action}")
            yield f"markov({action} | {state}) = {text}, where mu({state}) is not 0"
        yield "the Markov policy has the same occupancy"
