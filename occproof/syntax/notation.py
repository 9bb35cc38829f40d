"""Write a tree as plain text, which the parser can read back."""

import sys
import unicodedata

from flint import fmpq

from occproof.syntax.names import printed
from occproof.syntax.parser import KEYWORDS, NAME
from occproof.syntax.tree import (
    ENTRY,
    MATRIX,
    OVER,
    SAME_MATRIX,
    Call,
    Expr,
    Label,
    Name,
    Quantity,
    is_call,
    negated,
    rows_of,
)

# How tightly each form binds.
CHOICE, OR, AND, NOT, COMPARISON, SUM, PRODUCT, POWER, ATOM = range(9)
EVERY = Call("every", ())
"""The range of indices whose letters tell whether they are states or actions."""
_USUAL_RANGES = [tuple(map(Name, x.split())) for x in ("s states", "a actions", "s a pairs")]
_PREFIXES = ("sum", "product", "rootsum", "diff", "limit", "sup", "inf", "times a sum")


def printable(words: str) -> str:
    """Return `words` with each character that could steer a terminal spelt out."""
    hidden = {"Cc", "Cf", "Cs", "Zl", "Zp"}
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in hidden else c for c in words)


def fits_str(x: fmpq) -> bool:
    """Return whether Python's own integers could surely print `x`. A digit is over 3 bits."""
    most = sys.get_int_max_str_digits()
    return not most or x.height_bits() <= 3 * most


def is_negative(expr: Expr) -> bool:
    """Return whether `expr` is written with a leading minus, whatever its value."""
    return expr < 0 if isinstance(expr, fmpq) else is_call(expr, "neg")


def binding(expr: Expr) -> int:
    """Return how tightly the outermost form binds, from `CHOICE` to `ATOM`."""
    if isinstance(expr, fmpq):
        return SUM if expr < 0 else ATOM if expr.q == 1 else PRODUCT
    levels = {"or": OR, "and": AND, "not": NOT, "compare": COMPARISON, "+": SUM, "neg": SUM}
    levels |= {"*": PRODUCT, "^": POWER, "if": CHOICE, "@": POWER, SAME_MATRIX: COMPARISON}
    return levels.get(expr.head, ATOM) if isinstance(expr, Call) else ATOM


def is_numeral(label: str) -> bool:
    """Return whether a label is an integer, written as that integer is: 1 is, and 01 is not."""
    return label.isascii() and label.isdecimal() and (label == "0" or label[0] != "0")


class Notation:
    """The layout that all notations share, in the spelling of case files."""

    prefixes = False
    """Whether a sum is a sign before its term, so that it takes in all that follows."""

    minus, gap = "-", " "

    def __call__(self, expr: Expr, at_least: int = CHOICE) -> str:
        """Write `expr`, in brackets if it binds less tightly than `at_least`."""
        written = self._bare(expr)
        level = binding(expr)
        if self.prefixes and isinstance(expr, Call):
            if expr.head in ("all", "any"):
                level = CHOICE
            elif expr.head in _PREFIXES or any(is_call(x, "for") for x in expr.args):
                level = PRODUCT
        return self.bracket(written) if level < at_least else written

    def _bare(self, expr: Expr) -> str:
        match expr:
            case fmpq():
                return self.rational(expr)
            case Name(words):
                return self.name(printed(words))
            case Label(words):
                return self.label(words)
            case Quantity():
                return self.quantity(expr)
            case Call("+", terms):
                return " ".join(self.terms(terms))
            case Call("neg", (operand,)):
                return self.minus + self(operand, PRODUCT)
            case Call("*", factors):
                return self.product(factors)
            case Call("^", (base, exponent)):
                return self.power(base, exponent)
            case Call("compare", parts):
                return " ".join(
                    self.word(part.text) if i % 2 and isinstance(part, Name) else self(part, SUM)
                    for i, part in enumerate(parts)
                )
            case Call(form, sides) if form == SAME_MATRIX:
                return f" {self.word('==')} ".join(self(side, SUM) for side in sides)
            case Call("and" | "or", operands):
                return f" {self.word(expr.head)} ".join(
                    self(x, binding(expr) + 1) for x in operands
                )
            case Call("if", (chosen, test, other)):
                rest = self.word("if"), self(test, OR), self.word("else"), self(other)
                return " ".join([self(chosen, OR), *rest])
            case Call("@", (subject, variant)):
                return f"{self(subject, ATOM)} {self.word('@')} {self(variant)}"
            case Call("for", (body, *clauses)):
                return " ".join([self(body), *map(self, clauses)])
            case Call(form, (body, Call("list", names), *tests)) if form == OVER:
                moved = f"{self(body)} {self.word('for')} {', '.join(map(self, names))}"
                return " ".join([moved, *(f"{self.word('if')} {self(test, OR)}" for test in tests)])
            case Call("in", (Call("list", names), domain, *tests)):
                head = [
                    self.word("for"),
                    ", ".join(map(self, names)),
                    self.word("in"),
                    self(domain),
                ]
                return " ".join([*head, *(f"{self.word('if')} {self(test, OR)}" for test in tests)])
            case Call(form) if form == MATRIX:
                return self.matrix([[*map(self, row)] for row in rows_of(expr)])
            case Call(form, (subject, *place)) if form == ENTRY:
                return f"{self(subject, ATOM)}[{', '.join(map(self, place))}]"
            case Call("member", (body, *_)):
                return self(body)
            case Call("provided", (body, test)):
                return f"{self(body, OR)} {self.word('if')} {self(test, OR)}"
            case Call("truth value", (condition,)):
                return self.square(self(condition))
            case Call("times a sum", (factor, total)):  # The sum needs no brackets, as it is last.
                return f"{self.leading(factor)}{self.before_a_sum()}{self(total)}"
            case Call("not", (operand,)):
                return f"{self.word('not')} {self(operand, NOT)}"
            case Call("oo" | "true" | "false" | "undefined", ()):
                return self.word(expr.head)
        return self.function(expr)

    def terms(self, terms: tuple[Expr, ...]) -> list[str]:
        """Return the terms of a sum, each but the first after its sign."""
        rest = [
            f"{self.minus} {self(negated(term), PRODUCT)}"
            if is_negative(term)
            else f"+ {self(term, PRODUCT)}"
            for term in terms[1:]
        ]
        return [self(terms[0], SUM), *rest]

    def range_of(self, clause: Expr) -> str:
        """Write the clause `for s, a in pairs if test` as it stands under a sign."""
        assert isinstance(clause, Call)
        names, domain, *tests = clause.args
        is_usual = isinstance(names, Call) and (*names.args, domain) in _USUAL_RANGES
        within = [] if is_usual or domain == EVERY else [self.word("∈"), self(domain)]
        conditions = [word for test in tests for word in (self.word(":"), self(test))]
        return " ".join([self(names), *within, *conditions])

    def varied(self, expr: Expr) -> tuple[str, str]:
        """Write `X for p, q if test` as what stands under a sign, and what follows that."""
        assert isinstance(expr, Call)
        body, names, *tests = expr.args
        conditions = [word for test in tests for word in (self.word(":"), self(test))]
        return " ".join([self(names), *conditions]), self(body, PRODUCT)

    def quantified(self, expr: Call) -> str:
        """Write `all` or `any` with the signs ∀ and ∃."""
        [generator] = expr.args
        assert isinstance(generator, Call)
        body, *clauses = generator.args
        sign = self.word("∀" if expr.head == "all" else "∃")
        heads = [self.bracket(f"{sign} {self.range_of(clause)}") for clause in clauses]
        return self.gap.join([*heads, self(body, COMPARISON)])

    def bracket(self, written: str) -> str:
        return f"({written})"

    def square(self, written: str) -> str:
        return f"[{written}]"

    def matrix(self, rows: list[list[str]]) -> str:
        return self.square(", ".join(self.square(", ".join(row)) for row in rows))

    def before_a_sum(self) -> str:
        return self.times()

    def word(self, word: str) -> str:
        """Write a keyword or a relation."""
        return word

    def rational(self, x: fmpq) -> str:
        return str(x)

    def name(self, name: str) -> str:
        return name

    def label(self, label: str) -> str:
        """Write a label, in quotes unless the parser reads it bare."""
        plain = (NAME.fullmatch(label) and label not in KEYWORDS) or is_numeral(label)
        return label if plain else "'" + printable(label).replace("'", "''") + "'"

    def product(self, factors: tuple[Expr, ...]) -> str:
        written = "1" if is_call(factors[0], "inv") else ""
        for factor in factors:
            if is_call(factor, "inv"):
                written += "/" + self(factor.args[0], POWER)
            else:
                written += self.times() + self(factor, POWER) if written else self.leading(factor)
        return written

    def leading(self, factor: Expr) -> str:
        """Write the first of several factors."""
        return self(factor, PRODUCT if binding(factor) == PRODUCT else POWER)

    def times(self) -> str:
        return "*"

    def power(self, base: Expr, exponent: Expr) -> str:
        return f"{self(base, ATOM)}^{self(exponent, ATOM)}"

    def under_a_script(self, base: Expr) -> str:
        """Write a base, in brackets if it has a script or a bar on top already."""
        is_raised = is_call(base, "sqrt") or (isinstance(base, Quantity) and base.upper)
        return self.bracket(self(base, ATOM)) if is_raised else self(base, ATOM)

    def function(self, expr: Call) -> str:
        """Write a call that has no operator's layout."""
        inside = ", ".join(map(self, expr.args))
        if expr.head.endswith(" of"):
            return f"{expr.head.removesuffix(' of')}({inside})"
        if expr.head.endswith("[]"):
            return f"{self.name(printed(expr.head[:-2]))}[{inside}]"
        return f"{expr.head}({inside})"

    def letter(self, letter: str) -> str:
        """Write the letter of a quantity."""
        return letter

    def quantity(self, quantity: Quantity) -> str:
        written = self.letter(printed(quantity.letter))
        if quantity.tilde:
            written += "\N{COMBINING TILDE}"
        if quantity.lower is not None:
            lower = self(quantity.lower, ATOM)
            written += "_" + (self.bracket(lower) if is_call(quantity.lower, "list") else lower)
        if quantity.upper is not None:
            written += "^" + self(quantity.upper, ATOM)
        inside = ", ".join(map(self, quantity.args))
        if quantity.given is not None:
            inside += " | " + self(quantity.given)
        return f"{written}({inside})" if inside else written


text = Notation()
