"""A printed formula, read back, has the value that is found afresh, whatever things are named."""

import re
from collections import defaultdict
from fractions import Fraction
from functools import cache
from itertools import count, islice
from typing import NamedTuple

import pytest
from hypothesis import example, given, note, settings
from hypothesis import strategies as st
from reading import TERMS, Unknown, as_printed, equations, value

import occproof as op
from occproof.syntax.parser import parse
from occproof.syntax.tree import Call, Name, is_call, names_in, walk

NAMES = [*"ijltkxysaDLNPζγξ", "zeta", "gamma", "mu", "pi", "D1", "x_0"]
STATES = ["s", "a", "x", "i", "t", "m1"]
DISCOUNTS = ["{g}", "{g}", "1/2", "1/({n} + 2)", "1/2 - 1/({n} + 3)"]
CHANCES = ["0", "1", "1/2", "1/3", "{p}", "1 - {p}"]
LENGTHS = ["{n}", "{n} + 1", "floor({n}/2)", "ceil({n}/3)", "mod({n}, 2)", "2*{n}", "1", "15"]
ROUNDS = ["{t} + 1", "floor({t}/2) + 1", "2"]
CLOCKED = ["1/({t} + 2)", "1/({t}^2 + 3)", "(1/2)^{t}", "{p}/({t} + 1)", "1/2"]
POINTS = [("1/2", "1/3", 0), ("2/5", "1", 1), ("0", "2/7", 2), ("1/3", "0", 3), ("3/7", "3/5", 4)]
POINTS += [("1/2", "1/4", 7)]


class Model(NamedTuple):
    """The action "go" leads to the next state of a ring, or stays. "no" stays, or ends."""

    names: dict
    states: list
    discount: str
    forward: list
    ends: list
    phases: list
    """Of `pi`: each length, or None, and the chance of "go" in each state."""
    repeats: bool = False
    shared_clock: bool = False
    """Whether the clock runs from the start, and not from that of its phase."""

    def toml(self):
        def law(first, x, second):
            table = {first: x, second: f"1 - ({x})"} if first != second else {first: "1"}
            return "{ " + ", ".join(f'"{key}" = "{x}"' for key, x in table.items()) + " }"

        def rule(chances):
            rows = zip(self.states, chances, strict=True)
            return "{ " + ", ".join(f"{s} = {law('go', x, 'no')}" for s, x in rows) + " }"

        lines = ["[parameters]", '"{g}" = "[0, 1/2]"', '"{p}" = "[0, 1]"', '"{n}" = "integer >= 0"']
        lines += ["[mdp]", f'discount = "{self.discount}"', f'start = "{self.states[0]}"']
        for i, s in enumerate(self.states):
            go = law(self.states[(i + 1) % len(self.states)], self.forward[i], s)
            lines += [f"transitions.{s} = {{ go = {go}, no = {law('end', self.ends[i], s)} }}"]
        phases = []
        for steps, chances in self.phases:
            if any("{t}" in x for x in chances) and not self.shared_clock:
                lines += ["[policies.timed]", 'clock = "{t}"', f"play = {rule(chances)}"]
                phases.append('{ follow = "timed" }')
            else:
                length = f'steps = "{steps}", ' if steps else ""
                phases.append(f"{{ {length}play = {rule(chances)} }}")
        lines += ["[policies.pi]", f"phases = [{', '.join(phases)}]"]
        lines += ['repeat = "{t}"'] if self.repeats else []
        lines += ['clock = "{t}"'] if self.shared_clock else []
        return re.sub(r"\{(\w)\}", lambda x: self.names[x[1]], "\n".join(lines))

    def number(self, words, point, time=0):
        return value(parse(re.sub("[{}]", "", words)), {**point, "t": Fraction(time)})

    def rules(self, phases, point, time):
        """Yield, step by step, the chance of "go" in each state."""
        for k in count():
            for steps, chances in phases:
                time = time if self.shared_clock else 0
                for _ in range(int(self.number(steps, point, k))) if steps else count():
                    yield [float(self.number(x, point, time)) for x in chances]
                    time += 1

    def visits(self, point, phases=None, start=None, time=0, horizon=TERMS):
        here, found = start or {self.states[0]: 1}, defaultdict(float)
        discount = float(self.number(self.discount, point))
        forward, ends = ([self.number(x, point) for x in xs] for xs in (self.forward, self.ends))
        for rule in islice(self.rules(phases or self.phases, point, time), horizon):
            later = defaultdict(float)
            for i, s in enumerate(self.states):
                go, no = here.get(s, 0) * rule[i], here.get(s, 0) * (1 - rule[i])
                for place, x in {(s, "go"): go, (s, "no"): no, (s,): go + no}.items():
                    found[place] += x
                later[self.states[(i + 1) % len(self.states)]] += discount * go * forward[i]
                later[s] += discount * (go * (1 - forward[i]) + no * (1 - ends[i]))
            here = later
        return found


@st.composite
def models(draw):
    def some(pool, size):
        return [draw(st.sampled_from(pool)) for _ in range(size)]

    names = dict(zip("gpnt", draw(st.permutations(NAMES)), strict=False))
    kind = draw(st.sampled_from(["phases", "phases", "clock", "rounds"]))
    size = draw(st.integers(1, 3 if kind == "phases" else 2))
    chances = CHANCES if size < 3 else ["0", "1", "1", "1/2"]
    lengths = some(ROUNDS, 2) if kind == "rounds" else [*some(LENGTHS, 1), None]
    phases = [(steps, some(["0", "1", "1", "1/3"], size)) for steps in lengths]
    if kind == "clock":
        phases = [*phases[: draw(st.integers(0, 1))], (None, some(CLOCKED, size))]
    shared = kind == "clock" and draw(st.booleans())
    states = draw(st.permutations(STATES))[:size]
    [discount], forward, ends = some(DISCOUNTS, 1), some(chances, size), some(chances, size)
    return Model(names, states, discount, forward, ends, phases, kind == "rounds", shared)


class Reader:
    """Gives each quantity its value at a point: by the model, or by the lines that define it."""

    def __init__(self, model, point):
        self.model, self.point, self.visits = model, point, model.visits(point)
        self.names = {model.names[role]: x for role, x in point.items()}
        self.definitions = defaultdict(list)
        self._defined, self._series = cache(self._defined), cache(self._series)

    def __call__(self, tree, names):
        labels = tuple(getattr(x, "text", x) for x in tree.args)
        if tree.head == "OCCUPANCY":
            return self.visits[labels]
        if tree.head == "ROW":
            return self.visits[labels] / self.visits[labels[:1]]
        if tree.head == "visits":
            return self._series(tree.args[0], tree.args[3:])[labels[1:3]]
        if tree.head == "AT":
            return self._defined((labels[0], *labels[2:]), value(tree.args[1], names, self))
        return self._defined((tree.head, *labels), None)

    def _series(self, policy, details):
        """Return the visits of a policy or of its last phase, from the start that is printed."""
        given = {x.args[:-1]: value(x.args[-1], self.names, self) for x in details}
        start = {place[0].text: float(x) for place, x in given.items() if place}
        phases = None if policy.text == "pi" else self.model.phases[-1:]
        return self.model.visits(self.point, phases, start, given.get((), 0))

    def define(self, left, right):
        labels = tuple(getattr(x, "text", x) for x in left.args)
        if left.head == "AT":
            self.definitions[labels[0], *labels[2:]].append((left.args[1], right))
        else:
            self.definitions[left.head, *labels].insert(0, (None, right))

    def _defined(self, key, time):
        """The first of x_0 = …, x_t = … and x_(t + 1) = … that fits, or the last of x = …."""
        for script, right in self.definitions[key]:
            if script is None:
                return value(right, self.names, self)
            free = free_names(script, self.names)
            for shift in (0, 1):
                names = self.names | dict.fromkeys(free, time - shift)
                if time >= shift and value(script, names) == time:
                    return value(right, names, self)
        raise Unknown(key)


def free_names(script, known):
    return names_in(script) - known.keys()


def points():
    return [dict(zip("gpn", map(Fraction, point), strict=True)) for point in POINTS]


def check_closed_form(model, case):
    """Return whether every branch has a value."""
    state = model.states[-1]
    branches = case.eval(f"mu('pi', '{state}', 'go')").as_json()
    for point in points():
        reader = Reader(model, point)
        [branch] = [
            x for x in branches if all(value(parse(c), reader.names) for c in x["conditions"])
        ]
        note(f"{branch} at {reader.names}")
        if branch["value"] is not None:
            found = value(parse(branch["value"]), reader.names, reader)
            assert found == pytest.approx(reader.visits[state, "go"], abs=1e-7)
    return all(x["value"] is not None for x in branches)


def check_rounds(model, point, derivation, line, reader):
    """L_j is the length of phase j in a round, and N_j(s, a) counts the visits up to its end."""
    (left, right), least = line
    index = re.search(r"In round (\w+)", derivation)[1]
    assert index not in reader.names
    for k in range(least, least + 3):
        lengths = [model.number(x, point, i) for i in range(k + 1) for x, _ in model.phases]
        found = value(right, reader.names | {index: Fraction(k)}, reader)
        if isinstance(left, Name):
            assert found == lengths[2 * k + int(left.text[-1]) - 1]
        else:
            _, phase, *pair = left.args
            visits = model.visits(point, horizon=int(sum(lengths[: 2 * k + int(phase)])))
            assert found == pytest.approx(visits[tuple(x.text for x in pair)], abs=1e-7)


def check_line(sides, least, reader):
    rows = (x for side in sides for x in walk(side) if is_call(x, "ROW"))
    if any(reader.visits[x.args[0].text,] < 1e-4 for x in rows):
        return  # A state without visits has no row, and one with few has no accurate ratio here.
    free = free_names(sides[0].args[1], reader.names) if is_call(sides[0], "AT") else ()
    for index in range(least, least + (3 if free else 1)):
        names = reader.names | dict.fromkeys(free, Fraction(index))
        first, *others = (value(side, names, reader) for side in sides)
        assert others == pytest.approx([first] * len(others), abs=1e-7), (sides, names)


def check_derivation(model, case):
    """Return whether all of the derivation is decided."""
    derivation = case.derive("pi").text(10**6)
    note(derivation)
    for point in points():
        reader, lines = Reader(model, point), []
        reader.names = as_printed(reader.names, re.findall(r"\w+", model.toml()))
        for line in equations(derivation, reader.names):
            (left, *_, right), _ = line
            is_length = isinstance(left, Name) and re.fullmatch(r"[LΛ]_\d", left.text)
            if is_length or (is_call(left, "AT") and left.args[0].text in ("N", "M")):
                check_rounds(model, point, derivation, line, reader)
            elif isinstance(left, Name):
                assert left.text not in reader.names
                reader.names[left.text] = value(right, reader.names, reader)
            else:
                lines.append(line)
                if isinstance(left, Call):
                    reader.define(left, right)
        assert lines or "Undecided" in derivation
        for sides, least in lines:
            check_line(sides, least, reader)
    return "Undecided" not in derivation


def loaded(model, folder):
    note(model.toml())
    (folder / "case.toml").write_text(model.toml(), "utf-8")
    return op.load(folder / "case.toml")


def named(*names):
    return dict(zip("gpnt", names, strict=True))


@settings(max_examples=settings().max_examples // 4)
@given(models())
# A long geometric sum, a sum over roots, and a power of a residue.
@example(
    Model(named("i", "j", "l", "t"), ["s"], "{g}", ["1"], ["1"], [("15", ["1"]), (None, ["0"])])
)
@example(
    Model(
        named("ζ", "ξ", "zeta", "t"), ["s", "a", "x"], "1/2", ["1/2", "1", "1"], ["1"] * 3,
        [("{n}", ["1"] * 3), (None, ["0"] * 3)],
    )
)  # fmt: skip
@example(
    Model(
        named("gamma", "γ", "k", "t"), ["t"], "1/({n} + 2)", ["1"], ["1"],
        [("floor({n}/2)", ["1"]), (None, ["0"])],
    )
)  # fmt: skip
# A series after a phase of symbolic length, and visits with no closed form from another start.
@example(
    Model(
        named("j", "l", "mu", "i"), ["s"], "1/2", ["1"], ["1"],
        [("{n}", ["1"]), (None, ["1/({t}^2 + 3)"])],
    )
)  # fmt: skip
@example(
    Model(
        named("D", "x", "L", "t"), ["s", "a"], "1/2", ["1", "1"], ["0", "0"],
        [("1", ["1", "1"]), (None, ["1/({t} + 2)", "1/({t}^2 + 3)"])], shared_clock=True,
    )
)  # fmt: skip
def test_closed_forms_and_the_lines_of_derivations_are_true(tmp_path, decided, model):
    case = loaded(model, tmp_path)
    decided.append(check_closed_form(model, case))
    decided.append(check_derivation(model, case))
