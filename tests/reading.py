"""Read printed formulas back, as a reader with a calculator would. Only the parser is ours."""

import math
import operator
import re
from fractions import Fraction
from functools import lru_cache

import numpy as np

from occproof.syntax.letters import GREEK
from occproof.syntax.parser import parse
from occproof.syntax.tree import Call, Name, names_in

TERMS = 40
"""A series is cut here, so its terms must fall at least like 1/2^t."""

RELATIONS = {
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt,
    ">=": operator.ge,
}  # fmt: skip
FUNCTIONS = {
    "+": lambda *xs: sum(xs), "*": lambda *xs: math.prod(xs), "neg": operator.neg,
    "inv": lambda x: 1 / x, "^": operator.pow, "mod": operator.mod, "sqrt": math.sqrt,
    "log": math.log, "exp": math.exp, "abs": abs, "min": min, "max": max, "oo": lambda: math.inf,
    "floor": lambda x: Fraction(math.floor(x)), "ceil": lambda x: Fraction(math.ceil(x)),
}  # fmt: skip


class Unknown(LookupError):
    """Nothing gives a meaning to a name."""


def _roots(at):
    """Return the roots of a polynomial of degree under 8, given as a function."""
    xs = [Fraction(x) for x in range(8)]
    whole = np.polyfit([*map(float, xs)], [float(at(x)) for x in xs], 7)
    return [complex(z) for z in np.roots(np.trim_zeros(whole.round(10), "f"))]


@lru_cache(maxsize=4096)
def _product(term, i, first, last, names):
    if last < first:
        return 1.0
    return _product(term, i, first, last - 1, names) * value(term, {**dict(names), i: float(last)})


def value(tree, names, other=None):
    """`other` is given each call that is not arithmetic, and the names."""

    def inner(x, /, **more):
        return value(x, {**names, **more} if more else names, other)

    match tree:
        case Name(name):
            if name not in names:
                raise Unknown(name)
            return names[name]
        case Call("product", (term, Name(i), first, last)):
            own = frozenset((x, names[x]) for x in names_in(term) & names.keys() - {i})
            return _product(term, i, int(inner(first)), min(inner(last), 2 * TERMS), own)
        case Call("sum", (term, Name(i), first, last)):
            first, last = int(inner(first)), inner(last)
            indices = range(first, first + TERMS if last == math.inf else int(last) + 1)
            kind = float if last == math.inf else Fraction  # For speed.
            return sum((inner(term, **{i: kind(k)}) for k in indices), Fraction(0))
        case Call("rootsum", (term, *shown, polynomial)):
            [z] = [x.text for x in shown] or names_in(polynomial) - names.keys()
            roots = _roots(lambda x: inner(polynomial, **{z: x}))
            return sum(inner(term, **{z: root}) for root in roots).real
        case Call("compare", parts):
            sides = [*map(inner, parts[::2])]
            return all(
                RELATIONS[r.text](x, y)
                for r, x, y in zip(parts[1::2], sides, sides[1:], strict=False)
            )
        case Call(head, args):
            return FUNCTIONS[head](*map(inner, args)) if head in FUNCTIONS else other(tree, names)
    return Fraction(int(tree.p), int(tree.q))


def _end_of_term(words, start):
    depth = 0
    for i in range(start, len(words)):
        if not depth and re.match(r"[),]| [-+=<>≤≥≠] ", words[i : i + 3]):
            return i
        depth += (words[i] == "(") - (words[i] == ")")
    return len(words)


def as_typed(words, occupancy="μ"):
    """Turn a formula of a derivation into the notation of case files."""
    words = re.sub(rf"(?<!\w){occupancy}\^[^(]+\(", "OCCUPANCY(", words)
    words = re.sub(r"[\w‘’]+\N{COMBINING TILDE}\((\S+) \| (\S+?)\)", r"ROW(\2, \1)", words)
    words = re.sub(r"(?<!\w)([^\W_]+)_(\w*\(.*?\))\(", r"AT(\1, \2, ", words)
    words = re.sub(r"(?<!\w)([^\W_]+)_(\w+)\(", r"AT(\1, \2, ", words)
    while signs := [*re.finditer(r"([ΣΠ])\[([^][]*?) = ([^][]*)\] ", words)]:
        sign, end = signs[-1], _end_of_term(words, signs[-1].end())
        head, ends = {"Σ": "sum", "Π": "product"}[sign[1]], ", " + sign[3].replace("..", ", ")
        head, ends = (head, ends) if ".." in sign[3] else ("rootsum", "")
        inside = f"{words[sign.end() : end]}, {sign[2]}{ends}"
        words = f"{words[: sign.start()]}{head}({inside}){words[end:]}"
    return parse(words.replace(" = ", " == "))


def as_printed(point, taken):
    """A derivation prints gamma as γ, unless there is a γ as well."""
    return {GREEK[x] if GREEK.get(x, x) not in taken else x: y for x, y in point.items()}


def equations(derivation, names):
    """Yield the chains of equal sides in the case that holds here, each with its least index."""
    occupancy = re.search(r"Here (\w+) stands for occupancy", derivation)
    holds, least = True, 0
    words = derivation[derivation.index("\nThe policy ") :]
    # Letters are defined after their first use, and for all the cases.
    defined = re.findall(r"\nwhere\n\n((?:    .*\n)+)", words + "\n")
    pending = [as_typed(x.strip()).args[::2] for block in defined for x in block.splitlines()]
    while pending:
        letters = {letter.text for letter, _ in pending}
        ready = next(x for x in pending if not names_in(x[1]) & letters)
        pending.remove(ready)
        yield ready, 0
    for line in re.sub(r"\nwhere\n\n(    .*\n)+", "", words + "\n").splitlines():
        if case := re.fullmatch(r"Case \d+: (.*)", line):
            conditions = re.split(r"(?:, | and )(?![^(]*\))", case[1])
            holds = all(value(as_typed(x), names) for x in conditions)
        elif later := re.search(
            r"(?:In round|At time) \w+(?: since it began)?(?:, for \w+ ≥ (\d+))?,", line
        ):
            least = int(later[1] or 0)
        elif line.startswith("    ") and holds:
            chain = as_typed(line.strip().split("   (")[0], occupancy[1] if occupancy else "μ")
            yield chain.args[::2], least
