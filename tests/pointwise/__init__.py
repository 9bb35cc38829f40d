"""The value of a claim at one point, by the manual's definitions. It imports nothing of ours.

A formula is a tuple (head, arguments…), a name, or a Fraction. Sums are added up term by term, and
a policy is run step by step.
"""

from fractions import Fraction
from functools import lru_cache

from pointwise import calculus, matrices, returns
from pointwise.arithmetic import (
    CLOSE,
    NoValue,
    Unsure,
    add,
    compared,
    divide,
    exp,
    floor,
    is_infinite,
    log,
    mp,
    multiply,
    power,
    real,
)

TERMS_ADDED = 160
INFIX = {"+", "-", "*", "/", "^", "==", "!=", "<", "<=", ">", ">=", "and", "or"}
RELATIONS = {"==": {0}, "!=": {-1, 1}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}


def written(tree):
    if not isinstance(tree, tuple):
        return f"({tree})" if isinstance(tree, Fraction) else tree
    head, *args = tree
    if head == "term":
        return args[0]
    if head == "if":
        return "({} if {} else {})".format(*map(written, args))
    if head in ("sup", "inf"):
        body, name, *conditions = map(written, args)
        return f"{head}({' if '.join([f'{body} for {name}', *conditions])})"
    if head == "list":
        return f"[{', '.join(map(written, args))}]"
    if head == "entry":
        return "{}[{}, {}]".format(*map(written, args))
    if head in matrices.OPERATORS:
        return written((matrices.OPERATORS[head], *args))
    if head in INFIX:
        return f"({written(args[0])} {head} {written(args[1])})"
    return f"({head}({', '.join(map(written, args))}))"


FUNCTIONS = {
    "+": add,
    "-": lambda x, y: add(x, -y),
    "*": multiply,
    "/": divide,
    "^": power,
    "log": log,
    "exp": exp,
    "sqrt": lambda x: power(x, Fraction(1, 2)),
    "abs": abs,
    "floor": floor,
    "min": lambda x, y: x if compared(x, y) <= 0 else y,
    "max": lambda x, y: x if compared(x, y) >= 0 else y,
    **matrices.FUNCTIONS,
}


def value(tree, point):
    """Return a number or a truth value. `point` also maps each term of the model to its value."""
    if not isinstance(tree, tuple):
        return mp.inf if tree == "oo" else point.get(tree, tree)
    head, *args = tree
    if head in FUNCTIONS:
        return FUNCTIONS[head](*(value(arg, point) for arg in args))
    if head in RELATIONS:
        return compared(value(args[0], point), value(args[1], point)) in RELATIONS[head]
    match head:
        case "term":
            return point[args[0]]
        case "sum":
            return summed(tree, point)
        case "limit" | "sup" | "inf":
            free = sorted(names_in(tree) & point.keys())
            found = varied(tree, tuple((name, point[name]) for name in free))
            if isinstance(found, type):
                raise found
            return found
        case "moment":
            return returns.moment(point["model"].at(point, value), *args)
        case "variance":
            return returns.variance(point["model"].at(point, value), *args)
        case "if":
            return value(args[0] if value(args[1], point) else args[2], point)
        case "and":
            return value(args[0], point) and value(args[1], point)
        case "or":
            return value(args[0], point) or value(args[1], point)
        case "not":
            return not value(args[0], point)
    assert head == "defined"
    return outcome(args[0], point) is not None


def outcome(tree, point):
    """Return the value, or None where there is none."""
    try:
        return value(tree, point)
    except NoValue:
        return None


def names_in(tree):
    """Return the names on which the value may depend."""
    match tree:
        case ("term", _):
            return {"n", "p", "g"}
        case ("moment" | "variance", *_):
            return {"x", "p", "g"}
        case ("limit" | "sup" | "inf", body, name, *others):
            return set().union(*map(names_in, [body, *others])) - {name}
        case (_, *args):
            return set().union(*map(names_in, args))
    return {tree} if isinstance(tree, str) else set()


@lru_cache(maxsize=256)
def varied(tree, fixed):
    """Return a limit or an optimum, or a failure's class."""
    head, body, name, *others = tree

    def function(x):
        point = {**dict(fixed), name: x}
        counts = head == "limit" or all(outcome(condition, point) for condition in others)
        return outcome(body, point) if counts else None

    try:
        if head == "limit":
            return calculus.limit(function, calculus.ENDS[name], value(others[0], dict(fixed)))
        return calculus.optimum(function, calculus.ENDS[name], 1 if head == "sup" else -1)
    except (NoValue, Unsure) as failure:
        return type(failure)


def summed(tree, point):
    _, body, index, first, last = tree
    first, last = value(first, point), value(last, point)
    if any(not is_infinite(end) and floor(end) != end for end in (first, last)):
        raise NoValue
    if is_infinite(last):
        own = tuple((name, point[name]) for name in sorted(names_in(body) & point.keys()))
        found = series(body, index, first, own)
        if isinstance(found, type):
            raise found
        return found
    total = Fraction(0)
    for t in range(int(first), int(last) + 1):
        total = add(total, value(body, {**point, index: Fraction(t)}))
    return total


@lru_cache(maxsize=256)
def series(body, index, first, point):
    """Judge a series by its partial sums of odd and even length. Returns a failure's class."""
    try:
        terms = [value(body, {**dict(point), index: first + t}) for t in range(TERMS_ADDED + 2)]
    except (NoValue, Unsure) as failure:
        return type(failure)
    if not any(terms):
        return Fraction(0)
    terms = [*map(real, terms)]
    if all(abs(x) < CLOSE / 10**4 for x in terms[-8:]):
        return mp.fsum(terms)
    # What a late block of terms adds, for the sums of even and of odd length.
    half = TERMS_ADDED // 2
    even, odd = (mp.fsum(terms[half + r : TERMS_ADDED + r]) for r in (0, 1))
    if min(map(abs, terms[-4:])) < abs(terms[half]) / 2 and max(map(abs, terms[-4:])) < 1:
        return Unsure
    trends = [(x > 3) - (x < -3) for x in (even, odd)]
    if trends[0] == trends[1] != 0:
        return trends[0] * mp.inf
    is_settled = all(trend or abs(x) < CLOSE for trend, x in zip(trends, (even, odd), strict=True))
    return NoValue if is_settled else Unsure


def explorer(rule, point):
    """Return the terms of the MDP in `differential.py`, under a rule for the chance to explore."""
    here, visits = Fraction(1), dict.fromkeys(["on", "off"], Fraction(0))
    for t in range(int(point["n"])):
        chance = value(rule, {**point, "t": Fraction(t)})
        on = multiply(here, chance)
        off = multiply(here, add(Fraction(1), -chance))
        visits = {"on": add(visits["on"], on), "off": add(visits["off"], off)}
        here = multiply(point["g"], add(on, off / 2))
    return {
        "mu(pi, s, on)": visits["on"],
        "mu(pi, s, stop)": here,
        "value(pi)": add(visits["on"], multiply(Fraction(-2), visits["off"])),
        "V(pi, s)": add(visits["on"], multiply(Fraction(-2), visits["off"])),
    }
