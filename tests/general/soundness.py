"""Give the prover for every MDP true and false claims, and check each proof on written instances.

    python tests/general/soundness.py --claims 10000 --seed 1

Most claims are theorems with a small change. No counterexample is searched for first, so nothing
hides a false proof. A claim that is proved, and is false or undefined on an instance that meets its
assumptions, is a fault. With `--plant NAME` the prover is made unsound, and a fault must be found.
"""

import argparse
import gc
import importlib
import os
import re
import sys
import time
from collections import Counter
from concurrent.futures import as_completed
from contextlib import nullcontext
from fractions import Fraction as F
from pathlib import Path
from random import Random
from unittest import mock

from pebble import ProcessPool

if __name__ in ("__main__", "__mp_main__"):
    sys.path.append(str(Path(__file__).parent.parent))

from differential import TooSlow, time_limit
from helpers import at_point

from occproof import limits
from occproof.claims.theorems import Reading, theorems
from occproof.claims.verdict import by_evaluation
from occproof.errors import InputError, Undecided
from occproof.formats.case import build, with_values
from occproof.formats.claims import read_claim
from occproof.general import tables, terms, theory, translate
from occproof.general.facts import Facts
from occproof.general.tensors import constant

BATCH = 250
"""The claims that share a setting, and so its instances."""
INSTANCES, ENOUGH = 24, 9
"""A proof is checked until enough of its setting's instances have met its assumptions."""
SEARCHES = [(0, 100)] * 15 + [(0, 400)] * 4 + [(1, 1000)]
"""An effort, and a limit on the lines. A false claim takes all that it is given."""

# Theorems

DEFINE = {
    "A(s, a)": "Q(old, s, a) - V(old, s)",
    "lead(s)": "sum(prob(new, s, a)*A(s, a) for a in actions(s))",
    "tv(s)": "sum(abs(prob(new, s, a) - prob(old, s, a)) for a in actions(s))/2",
    "backup(s, a)": "reward(s, a) + gamma*sum(trans(s, a, t)*v(t) for t in states)",
    "best(s, a)": "reward(s, a) + gamma*sum(trans(s, a, t)*best_value(t) for t in states)",
    "error(s, a, t)": "trans(s, a, t) @ hat - trans(s, a, t)",
}
FORMULAS = {
    "shaped": "reward(s, a) + gamma*sum(trans(s, a, t)*u(t) for t in states) - u(s)",
    "twice": "2*reward(s, a)",
    "shifted": "reward(s, a) + theta",
    "ratio": "1/prob(old, s, a)",
}
FREE = {"hat": "transitions", "moved": "start", "paid": "rewards"}
MADE = [
    {"greedy": "Q(old, s, a)"},
    {"greedy": "q(s, a)"},
    {"greedy": "theta*Q(old @ hat, s, a)"},
    {"greedy": "prob(markov(pi), s, a)"},
    {"weights": "q(s, a)"},
    {"weights": "w*prob(old, s, a) + (1 - w)*prob(det, s, a)"},
    {"weights": "(1 - theta)*prob(soft, s, a) + theta*q(s, a)"},
    {"weights": "prob(old, s, a)*exp(A(s, a))"},
    {"weights": "exp(theta*reward(s, a))"},
]
"""What the policy `new` is in some settings."""
VARIANTS = [*FORMULAS, *FREE, "short"]
CLASSES = {"pi": "history", "new": "stationary", "old": "stationary", "det": "deterministic"}
POLICIES = [*CLASSES, "soft", "either", "uniform"]

_ASSUMPTIONS = {
    "unit": "all(0 <= reward(s, a) <= 1 for s, a in pairs)",
    "endless": "all(trans(s, a, end) == 0 for s, a in pairs)",
    "above": "all(v(s) >= backup(s, a) for s, a in pairs)",
    "covering": "all(prob(old, s, a) > 0 for s, a in pairs)",
    "spread": "all(start(s) > 0 for s in states)",
    "greedy": "all(sum(prob(new, s, b)*Q(old, s, b) for b in actions(s)) >= Q(old, s, a) "
    "for s, a in pairs)",
}
_THEOREMS = """
equivalent(pi, markov(pi))
value(pi) == value(markov(pi))
value(markov(pi @ hat)) == value(pi @ hat)
equivalent(markov(markov(either)), either)
realizable(pi) and conserves(pi) and finite(pi)
always_finite()
defined(value(markov(pi)))
mu(pi) <= 1/(1 - gamma)
mu(pi) >= 1
mu(pi) > 0
endless ⊢ mu(pi) == 1/(1 - gamma)
sum(d(pi, s) for s in states) <= 1
(1 - gamma)*mu(pi) + gamma*sum(mu(pi, s, a)*trans(s, a, end) for s, a in pairs) == 1
all(mu(pi, s) >= start(s) for s in states)
any(start(s) > 0 for s in states)
any(mu(pi, s, a) > 0 for s, a in pairs)
all(any(prob(new, s, a) > 0 for a in actions(s)) for s in states)
all(mu(pi, t) == start(t) + gamma*sum(mu(pi, s, a)*trans(s, a, t) for s, a in pairs)
    for t in states)
all(sum(trans(s, a, t) for t in states) <= 1 for s, a in pairs)
all(mu(new, s, a) == mu(new, s)*prob(new, s, a) for s, a in pairs)
all(prob(det, s, a)^2 == prob(det, s, a) for s, a in pairs)
all(prob(det, s, a)*prob(det, s, b) == 0 for s, a in pairs for b in actions(s) if a != b)
all(prob(uniform, s, a) > 0 for s, a in pairs)
all(prob(uniform, s, a)*sum(1 for b in actions(s)) == 1 for s, a in pairs)
all(prob(markov(pi), s, a) >= 0 for s, a in pairs if mu(pi, s) > 0)
all(prob(markov(pi), s, a)*mu(pi, s) == mu(pi, s, a) for s, a in pairs if mu(pi, s) > 0)
spread ⊢ all(prob(markov(new), s, a) <= 1 for s, a in pairs)
spread ⊢ all(V(markov(pi), s) <= best_value(s) for s in states)
spread ⊢ value(markov(pi) @ hat) <= best_value() @ hat
sum(1 for s in states) >= 1
sum(start(s) for s in states if start(s) > 0) == 1
max(start(s) for s in states) <= 1
min(reward(s, a) for s, a in pairs) <= max(reward(s, a) for s, a in pairs if start(s) > 0)
value(pi) == sum(mu(pi, s, a)*reward(s, a) for s, a in pairs)
value(pi) == sum(start(s)*V(pi, s) for s in states)
all(V(new, s) == sum(prob(new, s, a)*Q(new, s, a) for a in actions(s)) for s in states)
all(Q(new, s, a) == reward(s, a) + gamma*sum(trans(s, a, t)*V(new, t) for t in states)
    for s, a in pairs)
all(V(new, s) <= max(Q(new, s, a) for a in actions(s)) for s in states)
value(pi) - value(old) == sum(mu(pi, s, a)*(Q(old, s, a) - V(old, s)) for s, a in pairs)
surrogate(new, old) == sum(mu(old, s)*lead(s) for s in states)
surrogate(old @ hat, old) == 0
value(either) == w*value(new) + (1 - w)*value(old)
all(V(either, s) == w*V(new, s) + (1 - w)*V(old, s) for s in states)
value(either) <= max(value(new), value(old))
value(pi) <= best_value()
all(V(pi, s) <= best_value(s) for s in states)
all(best_value(s) >= best(s, a) for s, a in pairs)
all(best_value(s) == max(best(s, a) for a in actions(s)) for s in states)
best_value() - value(pi) == sum(mu(pi, s, a)*(best_value(s) - best(s, a)) for s, a in pairs)
optimal(pi) ⊢ value(pi) >= value(new)
optimal(pi) ⊢ optimal(markov(pi))
equivalent(pi, new) ⊢ value(pi) == value(new)
unit ⊢ 0 <= value(pi) <= 1/(1 - gamma)
unit ⊢ all(0 <= V(new, s) <= 1/(1 - gamma) for s in states)
unit ⊢ all(Q(new, s, a) >= reward(s, a) for s, a in pairs)
unit ⊢ all(V(new @ short, s) <= V(new, s) for s in states)
unit ⊢ abs(value(pi) - value(old)) <= 2*tv_mu(pi, old)
above ⊢ value(pi) <= sum(start(s)*v(s) for s in states)
above ⊢ all(best_value(s) <= v(s) for s in states)
value(pi) == sum(start(s)*v(s) for s in states)
    + sum(mu(pi, s, a)*(backup(s, a) - v(s)) for s, a in pairs)
all(lead(s) >= 0 for s in states) ⊢ all(V(new, s) >= V(old, s) for s in states)
greedy ⊢ value(new) >= value(old)
all(abs(lead(s)) <= max(abs(A(s, a)) for a in actions(s)) for s in states)
all(0 <= tv(s) <= 1 for s in states)
all(u(s) <= v(s) for s in states) ⊢ sum(mu(pi, s)*(v(s) - u(s)) for s in states) >= 0
any(v(s) > 0 for s in states) ⊢ max(v(s) for s in states) > 0
all(v(s) > 0 or u(s) > 0 for s in states) ⊢ all(max(u(s), v(s)) > 0 for s in states)
0 <= sum(mu(pi, s, a)*q(s, a) for s, a in pairs) <= mu(pi)
covering ⊢ value(old) == sum(mu(old, s, a)*reward(s, a)*prob(old, s, a)/prob(old, s, a)
    for s, a in pairs)
covering ⊢ value(new @ ratio) >= 0
value(pi)/mu(pi)*mu(pi) == value(pi)
all(exp(v(s)) > 0 and sqrt(q(s, a))^2 == q(s, a) for s, a in pairs)
value(new @ hat) - value(new) == gamma*sum(mu(new @ hat, s, a)*error(s, a, t)*V(new, t)
    for s, a in pairs for t in states)
value(new @ moved) == sum(start(s) @ moved*V(new, s) for s in states)
all(V(new @ moved, s) == V(new, s) for s in states)
equivalent(new @ paid, new)
value(new @ paid) == sum(mu(new, s, a)*reward(s, a) @ paid for s, a in pairs)
value(new @ twice) == 2*value(new)
mu(new @ twice) == mu(new)
value(new @ shifted) == value(new) + theta*mu(new)
endless ⊢ best_value() @ shifted == best_value() + theta/(1 - gamma)
all(V(new @ shaped, s) == V(new, s) - u(s) for s in states)
(value(pi) <= best_value()) @ shaped
diff(value(soft), theta) == sum(mu(soft, s)*diff(prob(soft, s, a), theta)*Q(soft, s, a)
    for s, a in pairs)
all(sum(diff(prob(soft, s, a), theta) for a in actions(s)) == 0 for s in states)
endless ⊢ diff(value(new), theta) == 0
diff(value(pi), theta) == 0
diff(best_value(), theta) == 0
diff(value(new @ shifted), theta) == mu(new)
diff(theta*value(soft), theta) == value(soft) + theta*diff(value(soft), theta)
diff(value(new), gamma) == sum(mu(new, s, a)*trans(s, a, t)*V(new, t)
    for s, a in pairs for t in states)
defined(diff(diff(value(new @ shifted), theta), theta) + diff(diff(mu(soft), gamma), theta))
defined(diff(abs(value(new)) + value(soft), theta))
"""
THEOREMS = [
    (that, [_ASSUMPTIONS.get(x, x) for x in assume])
    for line in _THEOREMS.strip().replace("\n    ", " ").splitlines()
    for *assume, that in [line.split(" ⊢ ")]
]

# Changes to a claim

_KINDS = [
    ["<=", ">=", "==", "<", ">", "!="],
    ["+", "-"],
    ["*", "/"],
    ["and", "or"],
    ["all", "any"],
    ["sum", "max", "min"],
    ["abs", "", "-", "sqrt"],
    ["0", "1", "2", "(1/2)", "(-1)", "gamma", "beta", "w", "(1 - gamma)"],
    ["gamma", "beta", "theta", "(gamma^2)", "1"],
    ["s", "t"],
    ["a", "b"],
    ["mu", "d", "prob", "V", "Q"],
    ["value", "mu"],
    ["u", "v", "start", "best_value", "lead"],
    ["reward", "q", "A", "backup", "best"],
    POLICIES,
    VARIANTS,
]
_POLICY = rf"\b({'|'.join(POLICIES)})\b"


def _token_changed(random, words):
    """Replace a word or a sign by another of its kind, in one place or in all."""
    tokens = re.findall(r"\w+|[<>=!]=|.", words)
    kind = random.choice([x for x in _KINDS if not set(x).isdisjoint(tokens)] or [tokens])
    place = random.choice([i for i, x in enumerate(tokens) if x in kind])
    old, new, everywhere = tokens[place], random.choice(kind), random.random() < 0.4
    return "".join(
        new if i == place or (everywhere and x == old) else x for i, x in enumerate(tokens)
    )


def _rewritten(random, words):
    variant = random.choice(VARIANTS)
    pattern, new = random.choice(
        [
            (_POLICY, r"markov(\1)"),
            (_POLICY, rf"(\1 @ {variant})"),
            (r"markov\(", "("),
            (r" @ \w+", ""),
            (r"\b((reward|trans|start|best_value)\([^()]*\))", rf"(\1 @ {variant})"),
            (r"\b(mu|value|reward|trans|start|V|Q)\(", r"(1 + gamma/9)*\1("),
            (r" if [^()]*(\([^()]*\))?[^()]*\)$", ")"),
            (r"(for s(, a)? in (states|pairs))", r"\1 if mu(new, s) > 0"),
            (r"(for s(, a)? in (states|pairs))", r"\1 if v(s) >= 0"),
            (r"^(.*)$", rf"(\1) @ {variant}"),
            (r"^(.*)$", r"not (\1)"),
        ]
    )
    if not (places := [*re.finditer(pattern, words)]):
        return words
    place = random.choice(places)
    return words[: place.start()] + place.expand(new) + words[place.end() :]


def mutated(random, that, assume):
    assume, change = list(assume), random.choice([_token_changed, _token_changed, _rewritten])
    if assume and random.random() < 0.4:
        last = assume.pop()
        return that, assume if random.random() < 0.3 else [*assume, change(random, last)]
    if random.random() < 0.08:
        ends = ["gamma > 0", "gamma == 0", "gamma < 1", "w == 1", "beta == gamma"]
        return that, [*assume, random.choice([*_ASSUMPTIONS.values(), *ends])]
    return change(random, that), assume


# Claims from a grammar

_LAWS = """
X == X
X >= 0
X > 0
X*Y >= 0
X <= max(X, Y)
abs(X + Y) <= abs(X) + abs(Y)
X > Y or X <= Y
(X if X > Y else Y) >= Y
X != 0 and Y/X*X == Y or X == 0
X >= Y ⊢ X + Z >= Y + Z
X > Y ⊢ X*Z >= Y*Z
X > 0 ⊢ Y/X*X == Y
gamma*X >= 0 ⊢ X >= 0
theta*X >= abs(Y) ⊢ X >= 0
w*X == w*Y ⊢ X == Y
X != 0 ⊢ abs(X) > 0
X > Y or Z > 0 ⊢ max(X - Y, Z) > 0
not X < Y ⊢ X >= Y
X == Y ⊢ diff(X, theta) == diff(Y, theta)
diff(X*Y, theta) == X*diff(Y, theta) + Y*diff(X, theta)
diff(X, theta) == 0
""".strip().splitlines()


def _number(random, bound, depth):
    """Return a number in which the indices `bound` may be free."""
    policy, rule = random.choice(POLICIES), random.choice(["new", "old", "det", "soft"])
    if depth and random.random() < 0.7:
        x, y = (_number(random, bound, depth - 1) for _ in "xy")
        forms = [f"({x} + {y})", f"({x} - {y})", f"{x}*{y}", f"{x}/({y})", f"abs({x})"]
        forms += [f"min({x}, {y})", f"({x}) @ {random.choice(VARIANTS)}"]
        index, domain = random.choice([("s", "states"), ("t", "states"), ("a", "actions")])
        body, test = (_number(random, bound + index, depth - 1) for _ in "xy")
        for head in ("sum", "sum", "max", "min"):
            condition = random.choice(["", "", f" if {test} > 0"])
            forms.append(f"{head}({body} for {index} in {domain}{condition})")
        return random.choice(forms)
    s, t = (random.choice([x for x in "st" if x in bound] or "s") for _ in "st")
    leaves = ["gamma", "theta", "1", f"mu({policy})", f"value({policy})", "best_value()"]
    if s in bound:
        leaves += [f"mu({policy}, {s})", f"V({policy}, {s})", f"start({s})", f"v({s})"] * 2
        leaves += [f"(1 if {s} == {t} else 0)", f"mu(markov({policy}), {s})"]
    if s in bound and "a" in bound:
        leaves += [f"{x}({s}, a)" for x in ("reward", "q")] * 3 + [f"trans({s}, a, {t})"] * 3
        leaves += [f"{x}({rule}, {s}, a)" for x in ("mu", "prob", "Q")] * 3
        leaves += [f"prob(markov({policy}), {s}, a)"]
    return random.choice(leaves)


def generated(random):
    bound, clause = random.choice([("", ""), ("s", "s in states"), ("sa", "s, a in pairs")])
    numbers = {x: f"({_number(random, bound, random.choice([0, 1, 1, 2]))})" for x in "XYZ"}
    law = re.sub("[XYZ]", lambda x: numbers[x[0]], random.choice(_LAWS))
    *assume, that = (
        f"{random.choice(['all', 'all', 'any'])}({x} for {clause})" if bound else x
        for x in law.split(" ⊢ ")
    )
    return that, assume


def some_claim(random):
    is_theorem = random.random() < 0.75
    that, assume = random.choice(THEOREMS) if is_theorem else generated(random)
    for _ in range(random.choice([0, 1, 1, 1, 1, 1, 2, 2, 3] if is_theorem else [0, 0, 1])):
        that, assume = mutated(random, that, assume)
    return that, tuple(assume)


# Settings and their instances

DISCOUNTS = {
    "[0, 1)": ["0", "1/10", "1/2", "9/10", "99/100"],
    "(0, 1)": ["1/100", "1/2", "9/10"],
    "[0, 1/2]": ["0", "1/3", "1/2"],
    "[0, 1]": ["0", "1/2", "9/10", "1", "1"],
}
CURVES = ["theta", "theta^2", "((theta - 1/2)*abs(theta - 1/2) + 1/2)"]
"""The last has a derivative, but no second one at 1/2."""
RANGES = {"[0, 1]": ["0", "1/2", "1"], "(0, oo)": ["1/9", "1", "3"], "real": ["-2", "0", "1"]}


def law(random, names, *, full=False):
    weights = [random.choice([1, 1, 2, 7] if full else [0, 0, 0, 1, 2]) for _ in names]
    if not any(weights):
        weights[random.randrange(len(names))] = 1
    return {x: str(F(k, sum(weights))) for x, k in zip(names, weights, strict=True) if k}


def table_formula(entries):
    """Write a function of labels for [define]. Its keys are tuples of them."""
    *cases, (_, last) = entries.items()
    tests = (
        (x, " and ".join(f"{i} == {name}" for i, name in zip("sa", key, strict=False)))
        for key, x in cases
    )
    return "".join(f"({x}) if {test} else " for x, test in tests) + f"({last})"


class Shape:
    """Some states and actions, on which the parts of an MDP are drawn.

    A `lively` one has choices, and policies that react to a reward which the start does pay.
    """

    def __init__(self, random, ending, *, lively=False, ragged=False):
        self.random, self.lively = random, lively
        sizes = [2, 2, 3] if lively else [1, 1, 2, 2, 2, 3]
        self.states = [f"x{i}" for i in range(random.choice(sizes))]
        actions = [f"y{i}" for i in range(random.choice(sizes))]
        self.offers = dict.fromkeys(self.states, actions)
        if ragged:
            self.offers[self.states[-1]] = actions[1:] or actions
        self.pairs = [(s, a) for s in self.states for a in self.offers[s]]
        self.targets = [*self.states, "end"] if ending and random.random() < 0.6 else self.states
        self.amounts = random.choice([["0", "1"], ["0", "1/2", "1"], ["-1", "0", "1", "2"]])
        if not lively and random.random() < 0.4:
            self.amounts = random.choice([["0"], ["0"], ["-1"]])

    def by_pair(self, draw):
        return {s: {a: draw() for a in self.offers[s]} for s in self.states}

    def start(self):
        return law(self.random, self.states, full=self.random.random() < 0.3)

    def transitions(self):
        return self.by_pair(lambda: law(self.random, self.targets))

    def rewards(self):
        def draw():
            first, second = self.random.choices(self.amounts, k=2)
            lottery = [{"value": x, "prob": "1/2"} for x in (first, second)]
            return lottery if first != second and self.random.random() < 0.3 else first

        return self.by_pair(draw)

    def mdp(self):
        return {"discount": "gamma", **{part: getattr(self, part)() for part in FREE.values()}}

    def rule(self, kind="stationary"):
        if kind == "deterministic":
            return {s: self.random.choice(own) for s, own in self.offers.items()}
        full = self.random.random() < 0.4
        return {s: law(self.random, own, full=full) for s, own in self.offers.items()}

    def policy(self, kind, mdp):
        random = self.random
        if kind != "history":
            return {"play": self.rule(kind)}
        first, second = (self.rule(random.choice(["deterministic", "stationary"])) for _ in "12")
        state, action = random.choice(self.pairs)
        switch = random.choice([{"state": state}, {"action": action}, None])
        if self.lively:
            first, second = ({s: own[i] for s, own in self.offers.items()} for i in (0, -1))
            state = next(iter(mdp["start"]))
            paid = mdp["rewards"][state][first[state]]
            switch = {"reward": paid if isinstance(paid, str) else paid[0]["value"]}
        if switch is None:
            return {"phases": [{"steps": 1, "play": first}, {"play": second}]}
        modes = {"first": first, "second": second}
        return {"start": "first", "modes": modes, "switch": [{**switch, "to": "second"}]}

    def smooth(self):
        first, second, x = self.rule(), self.rule(), self.random.choice(CURVES)
        return {
            s: {a: f"{x}*{first[s].get(a, 0)} + (1 - {x})*{second[s].get(a, 0)}" for a in own}
            for s, own in self.offers.items()
        }


class Setting:
    """A case that leaves much free. Mostly it is the one for which the theorems are written."""

    def __init__(self, seed, **given):
        random = Random(f"setting {seed}")

        def mostly(usual, others):
            return usual if random.random() < 0.75 else random.choice(list(others))

        self.seed, self._instances = seed, {}
        self.discounts = given.get("discounts", mostly("[0, 1)", [*DISCOUNTS, "[0, 1]", "[0, 1]"]))
        self.ending = given.get("ending", mostly(True, [False]))
        self.q = mostly("[0, 1]", RANGES)
        self.classes = {name: mostly(kind, CLASSES.values()) for name, kind in CLASSES.items()}
        if self.classes["old"] == "history":  # A variant's rewards need its rows.
            self.classes["old"] = "stationary"
        self.made = {"new": given["made"]} if given.get("made") else {}
        self.shape = None
        if given.get("written"):
            self.shape = Shape(random, self.ending, lively=True, ragged=random.random() < 0.5)
        self.mdp = self.shape and self.shape.mdp()
        if self.mdp and random.random() < 0.25:
            self.mdp["start"] = {"x0": "1/2", "end": "1/2"}
        general = {"kind": "any", "discount": "gamma", "ending": self.ending}
        self.problem = build(
            self._case(
                self.mdp or general,
                {"beta": "[0, gamma]", "w": "[0, 1]"}
                | {"u(s)": "real", "v(s)": "real", "q(s, a)": self.q},
                {name: {"any": kind} for name, kind in self.classes.items()}
                | {"soft": {"any": "stationary", "smooth_in": "theta"}},
                {name: {part: "any"} for name, part in FREE.items()},
                {},
            )
        )

    def _case(self, mdp, parameters, policies, variants, functions):
        return {
            "parameters": {"gamma": self.discounts, "theta": "[0, 1]", **parameters},
            "mdp": mdp,
            "policies": policies | self.made | {"either": {"mix": {"new": "w", "old": "1 - w"}}},
            "variants": {name: {"rewards": x} for name, x in FORMULAS.items()}
            | {"short": {"discount": "beta"}, **variants},
            "define": DEFINE | functions,
        }

    def instance(self, number):
        """Return the data of a written case, its point, and the problem at that point."""
        if number not in self._instances:
            self._instances[number] = self._drawn(Random(f"{self.seed}.{number}"), number % 3 == 0)
        return self._instances[number]

    def _drawn(self, random, lively):
        shape = self.shape or Shape(random, self.ending, lively=lively)
        shape.random, shape.lively = random, lively
        mdp = self.mdp or shape.mdp()
        discounts = DISCOUNTS[self.discounts]
        gamma = random.choice(discounts[1:] if lively else [discounts[0], *discounts])
        policies = {name: shape.policy(kind, mdp) for name, kind in self.classes.items()}
        policies["soft"] = {"play": shape.smooth()}
        u, v = ({(s,): F(random.randint(-2, 3)) for s in shape.states} for _ in "uv")
        if gamma != "1" and not lively and random.random() < 0.6:
            self._favour_assumptions(random, shape, mdp, gamma, policies, v)
        q = {pair: random.choice(RANGES[self.q]) for pair in shape.pairs}
        data = self._case(
            mdp,
            {"beta": str(F(gamma) * random.choice([0, F(1, 2), 1]))}
            | {"w": random.choice(["0", "1/3", "1/2", "1"])},
            policies,
            {name: {part: getattr(shape, part)()} for name, part in FREE.items()},
            {"u(s)": table_formula(u), "v(s)": table_formula(v), "q(s, a)": table_formula(q)},
        )
        point = {"gamma": gamma, "theta": random.choice(["0", "1/2", "1/2", "1"])}
        return data, point, with_values(data, Path(), build(data), point)[1]

    def _favour_assumptions(self, random, shape, mdp, gamma, policies, v):
        """Make `v` an upper bound, and some policies greedy or equal, as chance seldom does."""
        value = at_point({"mdp": mdp, "policies": policies, "define": DEFINE}, gamma=gamma, theta=0)
        shift = random.choice([0, 0, 1])
        v |= {(s,): value(f"best_value({s})") + shift for s in shape.states}

        def greedy(term):
            scores = {(s, a): value(f"{term}({s}, {a})") for s, a in shape.pairs}
            return {
                "play": {s: max(shape.offers[s], key=lambda a: scores[s, a]) for s in shape.states}
            }

        policies["new"] = greedy("A")
        if random.random() < 0.5:
            policies["pi"] = policies["new"] = greedy("best")


def is_proved(setting, claim, effort=0, lines=400):
    try:
        with mock.patch.object(limits, "PROOF_LINES", lines):
            return bool(theorems([Reading(setting.problem, claim)], effort))
    except Undecided:
        return False


def failure(setting, table, tally):
    """Return how a claim fails on an instance, or None. Count the instances that it is about."""
    met = 0
    for number in range(INSTANCES):
        data, point, problem = setting.instance(number)
        decision = by_evaluation(problem, read_claim(table, problem))
        tally["instances tried"] += 1
        if decision is None:
            continue
        if decision.cause:
            return f"{decision.cause} ({decision.reason}) at {point} in {data}"
        if decision.word == "undecided":
            tally["instances undecided"] += 1
        elif (met := met + 1) == ENOUGH:
            break
    tally["instances that met the assumptions"] += met
    if not met:
        tally["proved, with no instance"] += 1
    return None


def batch(seed, claims=BATCH, seconds=None, **given):
    """Try some claims in one setting, up to the first fault. Return counts, and the faults."""
    # An import that is cut short by the time limit leaves a broken module.
    for module in ("z3", "scipy.optimize", "scipy.sparse.csgraph", "scipy.sparse.linalg"):
        importlib.import_module(module)
    random = Random(seed)
    given.setdefault("written", random.random() < 0.15)
    setting, tally, faults, seen = Setting(seed, **given), Counter(), [], set()
    while tally["claims"] < claims and not faults:
        drawn = some_claim(random)
        # In an instance, w and beta are constants, by which nothing can be differentiated.
        if drawn in seen or re.search(r"diff\(.*, \(?(w|beta)\)", str(drawn)):
            continue
        seen.add(drawn)
        table = {"that": drawn[0], "assume": list(drawn[1])}
        if setting.discounts == "[0, 1]" and random.random() < 0.6:
            table["assume"].append("gamma < 1")
        try:
            claim = read_claim(table, setting.problem)
        except InputError:
            continue
        tally["claims"] += 1
        try:
            with time_limit(seconds):
                proved = is_proved(setting, claim, *random.choice(SEARCHES))
            if not proved:
                continue
            tally["proved"] += 1
            with time_limit(seconds and 10 * seconds):
                found = failure(setting, table, tally)
        except TooSlow:
            tally["too slow"] += 1
            continue
        except Exception as error:
            error.add_note(f"batch {seed}: {table}")
            raise
        if found:
            faults.append(f"batch {seed}: {table} is proved, but is {found}")
    return tally, faults


# Unsound changes


def _any_discount(self, mdp):
    return self._vocabulary.formula(mdp.discount)


def _one_occupancy_in_all_variants(self, policy, mdp, s, a, sound=theory.Theory.occupancy):
    dynamics = tables.Part.START, tables.Part.TRANSITIONS
    is_alike = self.tables.key(mdp, *dynamics) == self.tables.key(self.tables.first, *dynamics)
    return sound(self, policy, self.tables.first if is_alike else mdp, s, a)


def _start_plays_no_part(self, mdp, *parts, sound=tables.Tables.key):
    return sound(self, mdp, *(x for x in parts if x is not tables.Part.START))


PLANTS = {
    "discount-of-1": (theory.Theory, "discount", _any_discount),
    "rewards-unread": (theory.Theory, "occupancy", _one_occupancy_in_all_variants),
    "start-ignored": (tables.Tables, "key", _start_plays_no_part),
    "no-endings": (tables.Tables, "ending", lambda *_: constant(0)),
    "always-defined": (translate.Translator, "_need", lambda *_: None),
    "no-missing-rows": (terms.Terms, "require_rows", lambda *_, **__: None),
    "kinks-ignored": (translate.Translator, "_require_constant", lambda *_: None),
    "weak-is-strict": (Facts, "is_positive", Facts.is_nonnegative),
}


def planted(name):
    return mock.patch.object(*PLANTS[name]) if name else nullcontext()


def timed_batch(seed, claims, seconds, plant):
    gc.set_threshold(100_000)  # Collecting less often saves a tenth of the time.
    began = time.process_time()
    made = Random(f"made {seed}").choice([*MADE, *[None] * 2 * len(MADE)])
    with planted(plant):
        tally, faults = batch(seed, claims, seconds, made=made)
    tally["CPU seconds"] = round(time.process_time() - began)
    return tally, faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--claims", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--seconds", type=float, default=1, help="of CPU time for each proof")
    parser.add_argument("--plant", choices=PLANTS)
    options = parser.parse_args()
    total, jobs = Counter(), {}
    with ProcessPool(options.jobs, max_tasks=10) as pool:
        for i, done in enumerate(range(0, options.claims, BATCH)):
            seed, size = f"{options.seed}.{i}", min(BATCH, options.claims - done)
            arguments = [seed, size, options.seconds, options.plant]
            jobs[pool.schedule(timed_batch, arguments, timeout=600)] = seed
        for job in as_completed(jobs):
            if (error := job.exception()) is not None:
                words = getattr(error, "traceback", repr(error))[-3000:]
                tally, faults = Counter(), [f"batch {jobs[job]}: {words}"]
            else:
                tally, faults = job.result()
            total += tally + Counter(faults=len(faults))
            for fault in faults:
                print(f"FAULT: {fault}", flush=True)  # noqa: T201
            print(dict(total), flush=True)  # noqa: T201
            if faults and options.plant:
                pool.stop()
                break
    return 1 if total["faults"] else 0


if __name__ == "__main__":
    sys.exit(main())
