"""Read a statement into a tree, and write it back.

A tree is a tuple: a head, and then its parts. A head is a function's name, an operator, or one of
#number, #name, #label, #neg, #inv, #compare, #list, #index and #for.
"""

from __future__ import annotations

from fractions import Fraction
from functools import lru_cache
from typing import Any

from .formulas import TOKEN
from .rules import budget, require

Tree = tuple[Any, ...]

RELATIONS = ("==", "!=", "<=", ">=", "<", ">")
PARAMETERS = ("#parameters",)  # The range of a binder that has no "in".
MOST_DIGITS = 100_000
KEYWORDS = ("and", "or", "not", "oo", "if", "else", "for", "in")


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.tokens = text, ["", *reversed(TOKEN.findall(text))]

    def take(self, *wanted: str) -> str:
        return self.tokens.pop() if self.tokens[-1] in wanted else ""

    def expect(self, wanted: str) -> None:
        require(self.tokens.pop() == wanted, "formula", f"cannot read {self.text[:80]}")

    def listed(self, part: Any, separator: str = ",") -> list[Any]:
        found = [part()]
        while self.take(separator):
            found.append(part())
        return found

    def choice(self) -> Tree:
        chosen = self.either()
        if not self.take("if"):
            return chosen
        test = self.either()
        self.expect("else")
        return "if", chosen, test, self.choice()

    def either(self) -> Tree:
        return _joined(
            "or", self.listed(lambda: _joined("and", self.listed(self.denial, "and")), "or")
        )

    def denial(self) -> Tree:
        if self.take("not"):
            return "not", self.denial()
        parts: list[Any] = [self.sum()]
        while relation := self.take(*RELATIONS):
            parts += [relation, self.sum()]
        return _joined("#compare", parts)

    def sum(self) -> Tree:
        terms = [self.product()]
        while sign := self.take("+", "-"):
            terms.append(self.product() if sign == "+" else ("#neg", self.product()))
        return _joined("+", terms)

    def product(self) -> Tree:
        factors = [self.signed()]
        while sign := self.take("*", "/"):
            factors.append(self.signed() if sign == "*" else ("#inv", self.signed()))
        return _joined("*", factors)

    def signed(self) -> Tree:
        if self.take("-"):
            return "#neg", self.signed()
        base = self.atom()
        while self.take("@"):
            base = "@", base, self.atom()
        return ("^", base, self.signed()) if self.take("^") else base

    def name(self) -> str:
        token = self.tokens.pop()
        is_name = token.replace("_", "a")[:1].isalpha() and token not in KEYWORDS
        require(is_name, "formula", f"cannot read {self.text[:80]}")
        return token

    def atom(self) -> Tree:
        found = self.plain()
        while self.take("["):
            found = "#index", found, *self.listed(self.choice)
            self.expect("]")
        return found

    def plain(self) -> Tree:
        if self.take("["):
            entries = self.listed(self.choice)
            self.expect("]")
            return "#list", *entries
        if self.take("("):
            inner = self.choice()
            self.expect(")")
            return inner
        if (token := self.tokens[-1]).isascii() and token.isdecimal():
            require(len(token) <= MOST_DIGITS, "size", f"a number has over {MOST_DIGITS} digits")
            return "#number", Fraction(self.tokens.pop())
        if token.startswith("'") and len(token) > 1:
            return "#label", self.tokens.pop()[1:-1].replace("''", "'")
        if self.take("oo"):
            return ("oo",)
        head = self.name()
        if not self.take("("):
            return "#name", head
        parts = [] if self.tokens[-1] == ")" else self.listed(self.choice)
        clauses = []
        while len(parts) == 1 and self.take("for"):
            names, tests = self.listed(self.name), []
            domain = self.atom() if self.take("in") else PARAMETERS
            while self.take("if"):
                tests.append(self.either())
            clauses.append((tuple(names), domain, tuple(tests)))
        self.expect(")")
        return ("#for", head, parts[0], tuple(clauses)) if clauses else (head, *parts)


def _joined(head: str, parts: list[Any]) -> Tree:
    found: Tree = parts[0] if len(parts) == 1 else (head, *parts)
    return found


@lru_cache(maxsize=4096)
def parse(text: str) -> Tree:
    parser = _Parser(text)
    with budget(0):
        tree = parser.choice()
    parser.expect("")
    return tree


_BINDING = {
    "if": 0,
    "or": 1,
    "and": 2,
    "not": 3,
    "#compare": 4,
    "+": 5,
    "*": 6,
    "#neg": 7,
    "^": 8,
    "@": 9,
}


def shown(tree: Tree, least: int = 0) -> str:
    """Write a tree, in brackets if it binds less tightly than `least`."""
    head, *parts = tree
    level = _BINDING.get(head, 10)

    def part(x: Any, extra: int = 1) -> str:
        return x if isinstance(x, str) else shown(x, level + extra)

    match tree:
        case ("#number" | "#name", x):
            words = str(x)
        case ("#label", x):
            words = "'" + x.replace("'", "''") + "'"
        case ("oo",):
            words = "oo"
        case ("#neg" | "not", x):
            words = ("-" if head == "#neg" else "not ") + part(x)
        case ("if", chosen, test, other):
            words = f"{part(chosen)} if {part(test)} else {part(other, 0)}"
        case ("+", first, *rest):
            signed = (f" - {part(x[1])}" if x[0] == "#neg" else f" + {part(x)}" for x in rest)
            words = part(first) + "".join(signed)
        case ("*", first, *rest):
            words = part(first) + "".join(
                f"/{part(x[1])}" if x[0] == "#inv" else f"*{part(x)}" for x in rest
            )
        case ("and" | "or" | "@" | "^" | "#compare", *_):
            words = {"^": "^", "#compare": " "}.get(head, f" {head} ").join(map(part, parts))
        case ("#index", subject, *place):
            words = part(subject, 0) + shown(("#list", *place))
        case ("#list", *entries):
            words = f"[{', '.join(map(shown, entries))}]"
        case ("#for", name, body, clauses):
            ranges = (
                f" for {', '.join(names)}"
                + ("" if domain == PARAMETERS else f" in {shown(domain)}")
                + "".join(f" if {shown(x, 1)}" for x in tests)
                for names, domain, tests in clauses
            )
            words = f"{name}({shown(body)}{''.join(ranges)})"
        case _:
            words = f"{head}({', '.join(map(shown, parts))})"
    return f"({words})" if level < least else words
