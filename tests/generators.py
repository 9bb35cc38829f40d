"""Random claims for `differential.py`: a family for each engine."""

from fractions import Fraction

import pointwise
from pointwise import outcome, returns, written
from pointwise.arithmetic import add, floor, is_infinite, multiply

HALF, ONE, TWO = Fraction(1, 2), Fraction(1), Fraction(2)
CONSTANTS = [*map(Fraction, [0, 1, 1, 2, 3, -1, -2]), HALF, -HALF, Fraction(1, 3)]
RANGES = {"x": "[-2, 2]", "p": "[0, 1]", "g": "[0, 1]", "n": "integer >= 0"}
GRID = {
    "x": [*map(Fraction, [-2, -1, 0, 1, 2]), HALF, -HALF],
    "p": [Fraction(0), HALF, ONE],
    "g": [Fraction(0), HALF, ONE],
    "n": [*map(Fraction, [0, 1, 2, 3, 6])],
}
RULES = [
    "p",
    ("^", "p", "t"),
    ("exp", ("*", ("*", -ONE, "p"), "t")),
    ("/", "p", ("^", TWO, "t")),
    ("/", ONE, ("+", "t", ONE)),
]
TERMS = ["mu(pi, s, on)", "mu(pi, s, stop)", "value(pi)", "V(pi, s)"]


class Generator:
    """Claims about the quantities that a subclass makes, in a case with no MDP."""

    setting = ""
    """What a report of a fault must say of the case."""

    def __init__(self, random):
        self.pick, self.chance = random.choice, random.random

    def case(self):
        return {"parameters": RANGES}

    def complete(self, point):
        """Return a point with what else `pointwise` must know there."""
        return point

    def line(self, name):
        """Return a simple formula that has a zero, or passes 1, at a point of the grid."""
        c = self.pick(CONSTANTS)
        return self.pick([name, name, ("+", name, c), ("*", c, name), ("-", ONE, name)])

    def simple(self, name, depth=2):
        if not depth:
            return self.pick([self.line(name), self.line(name), "n", self.pick(CONSTANTS)])
        first, second = (self.simple(name, self.pick(range(depth))) for _ in range(2))
        exponent = self.pick([TWO, -ONE, HALF, "n", ("-", "n", ONE), ("/", "n", TWO), name])
        return self.pick(
            [
                (self.pick(["+", "-", "*", "/", "/", "min", "max"]), first, second),
                (self.pick(["log", "exp", "sqrt", "abs"]), first),
                ("^", self.line(name), exponent),
                ("floor", ("/", "n", self.pick([TWO, Fraction(3)]))),
                ("if", first, ("<", name, self.pick(CONSTANTS)), second),
            ]
        )

    def true_at(self, quantity, point):
        """Return a statement about a quantity that is true at a point."""
        x = outcome(quantity, point)
        if x is None:
            return "not", ("defined", quantity)
        if is_infinite(x):
            return ("==", quantity, "oo") if x > 0 else ("<", quantity, Fraction(-9))
        below = floor(add(x, Fraction(-1, 7)))
        exact = [(self.pick(["==", "<=", ">="]), quantity, x)] if isinstance(x, Fraction) else []
        return self.pick([("defined", quantity), (">", quantity, below), *exact])

    def claim(self, points):
        """Return assumptions and a statement."""
        name, point = self.pick("xp"), self.pick(points)
        first, second = self.quantity(name), self.quantity(name)
        kind = self.chance()
        if kind < 0.4:
            elsewhere = ("or", ("!=", name, point[name]), ("!=", "n", point["n"]))
            return [self.true_at(first, point)], self.pick([elsewhere, elsewhere[1]])
        if kind < 0.55:
            return [self.true_at(first, point)], ("not", self.true_at(second, point))
        if kind < 0.8:
            fixed = [("==", own, point[own]) for own in (name, "n", "g") if self.chance() < 0.6]
            return fixed, self.true_at(first, point)
        if kind < 0.9:
            return [], self.true_at(first, point)
        relations = list(pointwise.RELATIONS)
        assumption = (self.pick(relations), first, self.pick(CONSTANTS))
        return [assumption], (self.pick(relations), second, self.pick([first, *CONSTANTS]))


class Sums(Generator):
    """Sums and powers, and the visits of `pi`, which plays a rule for n steps and then stops."""

    def __init__(self, random):
        super().__init__(random)
        self.rule = self.pick(RULES)
        self.setting = f"rule {written(self.rule)}"

    def case(self):
        play = {"s": {"on": written(self.rule), "off": f"1 - {written(self.rule)}"}}
        return {
            "parameters": RANGES,
            "mdp": {
                "discount": "g",
                "start": "s",
                "transitions": {"s": {"on": "s", "off": {"s": "1/2", "end": "1/2"}, "stop": "end"}},
                "rewards": {"s": {"on": 1, "off": -2}},
            },
            "policies": {
                "pi": {"clock": "t", "phases": [{"steps": "n", "play": play}, {"play": "stop"}]}
            },
        }

    def complete(self, point):
        return {**point, **pointwise.explorer(self.rule, point)}

    def ratio(self, name, index):
        """Return the t-th power of something, in one of the ways to write that."""
        base = self.line(name)
        return self.pick(
            [
                ("^", base, index),
                ("^", base, ("+", index, self.pick([ONE, -ONE]))),
                ("^", self.pick([-ONE, HALF, TWO, -HALF, -TWO]), index),
                ("exp", ("*", base, index)),
                ("exp", ("*", base, ("/", index, TWO))),
                ("^", self.pick([TWO, HALF]), ("*", base, index)),
                ("/", ("^", base, index), ("^", TWO, index)),
            ]
        )

    def summand(self, name, index):
        shifted = ("+", index, self.pick([ONE, TWO, Fraction(0), name]))
        weight = self.pick(
            [
                ONE,
                ONE,
                index,
                shifted,
                self.line(name),
                ("/", ONE, ("*", shifted, ("+", shifted, ONE))),
                ("abs", ("-", index, TWO)),
            ]
        )
        term = ("*", weight, self.ratio(name, index)) if self.chance() < 0.8 else weight
        if self.chance() < 0.25:
            return self.pick("+-"), term, self.pick([ONE, index, self.ratio(name, index)])
        return term

    def sum(self, name):
        first = self.pick([Fraction(0), Fraction(0), ONE])
        last = self.pick(["n", "n", "n", ("-", "n", ONE), Fraction(4), Fraction(45), "oo"])
        return "sum", self.summand(name, "t"), "t", first, last

    def quantity(self, name):
        kind = self.chance()
        if kind < 0.05:
            return "term", self.pick(TERMS)
        if kind < 0.33:
            return self.sum(name)
        if kind < 0.37:
            return self.pick(["*", "/", "-"]), self.simple(name, 1), self.sum(name)
        return self.simple(name)


class Bracketed(Generator):
    """Claims that pin a quantity down to a thousandth, so that a slightly wrong value shows."""

    def true_at(self, quantity, point):
        x = outcome(quantity, point)
        if x is None or is_infinite(x) or self.chance() < 0.3:
            return super().true_at(quantity, point)
        below = floor(add(multiply(Fraction(1000), x), Fraction(-1, 7))) / 1000
        return "and", (">", quantity, below), ("<", quantity, below + Fraction(2, 1000))

    def smooth(self, name):
        """Return a formula in exp, log and powers, of the kind that side lemmas have."""
        u, v = self.line(name), self.line(self.pick([name, name, "g"]))
        return self.pick(
            [
                ("exp", u),
                ("exp", ("*", u, v)),
                ("log", u),
                ("log", ("+", ONE, ("*", u, v))),
                ("log", ("+", ONE, ("exp", u))),
                ("*", v, (self.pick(["exp", "log", "sqrt"]), u)),
                ("*", u, ("log", ("/", u, v))),
                ("/", ("log", ("+", ONE, u)), u),
                ("/", ("-", ("exp", u), ONE), u),
                ("^", u, self.pick([HALF, Fraction(3, 2), Fraction(3), "n", "g", v])),
                ("^", self.pick([TWO, HALF]), u),
                ("*", u, ("*", v, self.line(name))),
            ]
        )


class Lemmas(Bracketed):
    """Inequalities that are tight at a point, or that miss by little."""

    def quantity(self, name):
        other = self.pick([self.line(name), self.smooth(name), ONE])
        return self.pick("+--*"), self.smooth(name), other

    def tight(self, name):
        """Return two sides that touch, for some constants from one side only."""
        u, c = self.line(name), self.pick([*CONSTANTS, Fraction(49, 100), Fraction(201, 100)])
        square, gap = ("*", c, ("^", u, TWO)), ("-", name, "g")
        exponent = self.pick(["n", "g", HALF, Fraction(3)])
        return self.pick(
            [
                (("exp", u), ("+", ("+", ONE, u), square)),
                (("log", ("+", ONE, u)), ("-", u, square)),
                (("log", ("+", ONE, u)), ("/", u, ("+", ONE, ("*", c, u)))),
                (("*", u, ("log", u)), ("*", c, ("-", u, ONE))),
                (("^", ("+", ONE, u), exponent), ("+", ONE, ("*", exponent, u))),
                (("^", ("-", ONE, u), exponent), ("exp", ("*", ("*", c, exponent), u))),
                (("+", ("exp", u), ("exp", ("*", -ONE, u))), ("*", TWO, ("exp", square))),
                (("*", name, ("log", ("/", name, "g"))), ("+", gap, ("*", c, ("^", gap, TWO)))),
            ]
        )

    def claim(self, points):
        name, kind = self.pick("xp"), self.chance()
        if kind < 0.3:
            return super().claim(points)
        if kind < 0.65:
            left, right = self.tight(name)
        else:  # A bound near the least or the greatest value that is seen.
            left = self.quantity(name)
            values = [outcome(left, x) for x in distinct(points, [left])]
            extreme = self.pick([min, max])(
                (x for x in values if x is not None), key=float, default=ONE
            )
            right = floor(add(multiply(Fraction(50), extreme), Fraction(1, 7)))
            right = (right + self.pick([-1, 0, 0, 1, 1, 2])) / 50
        assumptions = [("defined", ("-", left, right))] if self.chance() < 0.8 else []
        if self.chance() < 0.4:
            side = self.pick([name, self.smooth(name)])
            assumptions.append((self.pick(["<", ">="]), side, self.pick(CONSTANTS)))
        return assumptions, (self.pick(["<=", ">=", "<=", ">=", "<", ">"]), left, right)


class Limits(Bracketed):
    """Limits at ends, poles and jumps, and as n grows. The result depends on p or x, and g."""

    def sequence(self, name):
        u = self.line(name)
        return self.pick(
            [
                ("^", u, "n"),
                ("^", ("+", ONE, ("/", u, "n")), "n"),
                ("*", "n", ("log", ("+", ONE, ("/", u, "n")))),
                ("/", ("+", ("*", u, "n"), ONE), ("+", ("*", self.line(name), "n"), TWO)),
                ("exp", ("*", u, "n")),
                ("-", ("sqrt", ("+", ("^", "n", TWO), ("*", u, "n"))), "n"),
                ("/", ("floor", ("/", "n", TWO)), "n"),
                self.pick(["n", ("log", "n"), ("^", -ONE, "n"), u]),
            ]
        )

    def quantity(self, name):
        if self.chance() < 0.35:
            body = self.sequence(name)
            if self.chance() < 0.5:
                body = self.pick("+-*/"), body, self.sequence(name)
            return "limit", body, "n", "oo"
        by = "p" if name == "x" else "x"
        at = self.pick([Fraction(0), Fraction(0), ONE, self.pick(GRID[by]), "g"])
        top = self.pick([self.smooth(by), self.smooth(by), self.simple(by, 1)])
        top = self.pick([top, ("-", top, self.pick([ONE, name])), ("*", self.line(name), top)])
        gap = ("-", by, at)
        return (
            "limit",
            ("/", top, self.pick([ONE, gap, gap, ("abs", gap), self.smooth(by)])),
            by,
            at,
        )


class Optima(Bracketed):
    """Suprema and infima over x or p, of formulas that hold the other as well."""

    def quantity(self, name):
        by = "p" if name == "x" else "x"
        u, v = self.line(by), self.line(by)
        body = self.pick(
            [
                ("*", u, v),
                ("*", u, ("^", v, TWO)),
                ("/", u, self.pick([v, ("+", ONE, ("^", v, TWO))])),
                (self.pick(["min", "max"]), u, v),
                ("if", u, (self.pick(["<", "<=", "=="]), by, self.pick(CONSTANTS)), v),
                ("abs", u),
                ("*", u, (self.pick(["exp", "log", "sqrt"]), self.pick([u, v]))),
            ]
        )
        body = self.pick([body, ("*", self.line(name), body), ("-", body, ("*", name, by))])
        bound = (self.pick(["<", "<=", ">", "!="]), by, self.pick(CONSTANTS))
        return self.pick(["sup", "inf"]), body, by, *([bound] if self.chance() < 0.3 else [])


class Returns(Bracketed):
    """Moments on a random MDP with two states, with and without importance sampling."""

    def __init__(self, random):
        super().__init__(random)
        rewards = [Fraction(0), Fraction(0), ONE, ONE, TWO, *self.pick([[], [-ONE, "x"]])]
        outcomes = []
        for s in returns.STATES:
            for a in returns.ACTIONS:
                chance = self.pick([HALF, HALF, Fraction(1, 4), Fraction(3, 4), ONE, "p"])
                nexts = self.pick(returns.STATES), self.pick([*returns.STATES, "end", "end", "end"])
                for after, x in zip(nexts, [chance, ("-", ONE, chance)], strict=True):
                    outcomes.append((s, a, after, self.pick(rewards), x))
        chances = [Fraction(0), ONE, HALF, HALF, Fraction(1, 4), "p"]
        rules = [(self.pick(chances), self.pick(chances)) for _ in range(2)]
        self.model = returns.Model(self.pick(["g", "g", ONE, HALF]), tuple(outcomes), *rules)
        self.setting = str(self.case())

    def case(self):
        table = {s: {a: [] for a in returns.ACTIONS} for s in returns.STATES}
        for s, a, after, reward, chance in self.model.outcomes:
            table[s][a].append({"next": after, "reward": written(reward), "prob": written(chance)})
        policies = {
            name: {
                "play": {
                    s: {"a": written(x), "b": written(("-", ONE, x))}
                    for s, x in zip(returns.STATES, getattr(self.model, name), strict=True)
                }
            }
            for name in ("target", "behaviour")
        }
        phases = [{"steps": returns.PREFIX, **policies["target"]}, policies["behaviour"]]
        policies["phased"] = {"phases": phases}
        policies["mixed"] = {"mix": {"target": "1/2", "behaviour": "1/2"}}
        mdp = {"discount": written(self.model.discount), "start": "s", "transitions": table}
        return {"parameters": RANGES, "mdp": mdp, "policies": policies}

    def complete(self, point):
        return {**point, "model": self.model}

    def quantity(self, name):
        policy, *sampler = self.pick(
            [["target"], ["phased"], ["mixed"], *[["target", "behaviour"]] * 3]
        )
        if self.chance() < 0.4:
            return "variance", policy, *sampler
        return "moment", policy, self.pick([ONE, TWO, TWO, Fraction(3)]), *sampler


class Matrices(Bracketed):
    """Small matrices, which are singular or have a repeated eigenvalue at points of the grid."""

    def matrix(self, name, size, depth=1):
        if not depth or self.chance() < 0.5:
            entries = [*CONSTANTS, *[Fraction(0)] * 2 * size, self.line(name), name, name, "g"]
            rows = [[self.pick(entries) for _ in range(size)] for _ in range(size)]
            rows[self.pick(range(size))][self.pick(range(size))] = self.line(name)
            return "list", *(("list", *row) for row in rows)
        m, other = (self.matrix(name, size, depth - 1) for _ in range(2))
        return self.pick(
            [
                ("inverse", m),
                (self.pick(["plus", "times"]), m, self.pick([other, ("transpose", m)])),
                ("power", m, self.pick([TWO, Fraction(3), -ONE, Fraction(0)])),
                ("plus", m, ("scaled", self.line(name), ("identity", Fraction(size)))),
            ]
        )

    def quantity(self, name):
        size = self.pick([2, 2, 3])
        m, shift = self.matrix(name, size), ("identity", Fraction(size))
        if self.chance() < 0.25:
            symmetric = (self.pick(["plus", "times"]), m, ("transpose", m))
            shifted = ("plus", symmetric, ("scaled", self.line(name), shift))
            return "if", ONE, ("psd", self.pick([m, symmetric, shifted, shifted])), Fraction(0)
        if self.chance() < 0.2:
            return "entry", ("inverse", m), self.pick([ONE, TWO]), self.pick([ONE, TWO])
        return self.pick(["det", "trace", "abscissa", "abscissa", "radius", "radius"]), m


def distinct(points, trees):
    """Return one point for each value of the parameters that the formulas hold."""
    used = sorted(set().union(*map(pointwise.names_in, trees)) & GRID.keys())
    return [*{tuple(point[name] for name in used): point for point in points}.values()]


FAMILIES = {x.__name__.lower(): x for x in (Sums, Lemmas, Limits, Optima, Returns, Matrices)}
