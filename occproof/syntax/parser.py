"""Read expressions and claims from text. Nothing is ever executed."""

import re
import unicodedata
from decimal import Decimal, InvalidOperation
from functools import cache, lru_cache
from itertools import accumulate

import lark
from flint import fmpq, fmpz

from occproof import limits
from occproof.errors import InputError, shortened
from occproof.syntax.tree import (
    ENTRY,
    INFINITY,
    MATRIX,
    OVER,
    Call,
    Expr,
    Label,
    Name,
    call,
    negated,
)

NAME = re.compile(r"[^\W\d]\w*")
KEYWORDS = frozenset({"and", "or", "not", "oo", "if", "else", "for", "in"})

_GRAMMAR = rf"""
?start: choice
?choice: either | either "if" either "else" choice -> choose
?either: both | both ("or" both)+ -> any_of
?both: denial | denial ("and" denial)+ -> all_of
?denial: comparison | "not" denial -> deny
?comparison: total | total (RELATION total)+ -> chain
?total: product | product (PLUS_MINUS product)+ -> add
?product: signed | signed (TIMES_OVER signed)+ -> multiply
?signed: power | PLUS_MINUS signed -> sign
?power: located | located _POWER signed -> raise_to
?located: atom | located "@" atom -> locate
?atom: NUMBER -> number
     | NAME -> name
     | ("oo" | "∞") -> infinity
     | LABEL -> label
     | NAME "[" either ("," either)* "]" -> index
     | closed "[" either ("," either)* "]" -> entry
     | closed
?closed: NAME "(" (choice ("," choice)*)? ")" -> apply
     | NAME "(" choice clause+ ")" -> collect
     | NAME "(" choice "for" variables ("if" either)* ")" -> vary
     | "[" row ("," row)* "]" -> matrix
     | "(" choice ")"
row: "[" choice ("," choice)* "]"
clause: "for" variables "in" atom ("if" either)*
variables: NAME ("," NAME)* | "(" NAME ("," NAME)* ")"

RELATION: "==" | "!=" | "<=" | ">=" | "<" | ">" | "≠" | "≤" | "≥"
PLUS_MINUS: "+" | "-" | "−" | "–"
TIMES_OVER: "*" | "/" | "×" | "·"
_POWER.2: "^" | "**"
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?/
NAME: /{NAME.pattern}/
LABEL: /'([^']|'')*'|‘[^’]*’/
%ignore /\s+/
"""
_RELATIONS = {"≠": "!=", "≤": "<=", "≥": ">="}
_HINTS = {
    "=": " Write equality as ==.",
    '"': " Labels go in single quotes.",
    "%": " Write a percentage as a fraction or a decimal.",
    ",": " Decimals are written with a point.",
    "&": " Join claims with 'and'.",
    "|": " Join claims with 'or', and write |x| as abs(x).",
}


def exact_decimal(text: str) -> fmpq:
    """Return the rational that a decimal denotes.

    >>> exact_decimal("0.7"), exact_decimal("25e-3")
    (7/10, 1/40)
    """
    try:
        sign, digits, exponent = Decimal(text).as_tuple()
    except InvalidOperation:
        exponent = limits.EXPONENT + 1
    if isinstance(exponent, str):
        raise InputError(f"{text} is not a finite number.")
    if abs(exponent) > limits.EXPONENT:
        raise InputError(f"{shortened(text)} has an exponent past the limit of {limits.EXPONENT}.")
    return fmpq(fmpz("".join(map(str, digits)))) * fmpq(10) ** exponent * (-1 if sign else 1)


@lark.v_args(inline=True)
class _Builder(lark.Transformer[lark.Token, Expr]):
    """Builds the tree. Each method is named after a rule of the grammar."""

    def number(self, token: str) -> Expr:
        return exact_decimal(token)

    def name(self, token: str) -> Expr:
        return Name(str(token))

    def infinity(self) -> Expr:
        return INFINITY

    def label(self, token: str) -> Expr:
        return Label(token[1:-1].replace("''", "'"))

    def apply(self, head: str, *args: Expr) -> Expr:
        # The tree's own operators are not functions that a user can call.
        reserved = head in {"neg", "inv", "compare", "true", "false", "member", "list", "undefined"}
        return Call(f"{head}()" if reserved else str(head), args)

    def choose(self, chosen: Expr, test: Expr, other: Expr) -> Expr:
        return call("if", chosen, test, other)

    def locate(self, subject: Expr, variant: Expr) -> Expr:
        return call("@", subject, variant)

    def collect(self, head: str, body: Expr, *clauses: Expr) -> Expr:
        return call(str(head), call("for", body, *clauses))

    def vary(self, head: str, *parts: Expr) -> Expr:
        return call(str(head), Call(OVER, parts))

    def clause(self, *parts: Expr) -> Expr:
        return call("in", *parts)

    def variables(self, *names: str) -> Expr:
        return call("list", *(Name(str(name)) for name in names))

    def index(self, head: str, *args: Expr) -> Expr:
        """d[s] may be a utility's variable, which is settled once abbreviations are known."""
        return Call("d[]", args) if head == "d" else self.entry(Name(str(head)), *args)

    def entry(self, subject: Expr, *place: Expr) -> Expr:
        return call(ENTRY, subject, *place)

    def matrix(self, *rows: Expr) -> Expr:
        return Call(MATRIX, rows)

    def row(self, *entries: Expr) -> Expr:
        return Call("list", entries)

    def raise_to(self, base: Expr, exponent: Expr) -> Expr:
        return call("^", base, exponent)

    def sign(self, token: str, operand: Expr) -> Expr:
        return operand if token == "+" else negated(operand)

    def multiply(self, first: Expr, *rest: Expr) -> Expr:
        """Keep each divisor as an "inv", but read a lone fraction such as 1/3 as a rational."""
        factors = [first]
        for operator, factor in zip(rest[::2], rest[1::2], strict=True):
            if str(operator) != "/":
                factors.append(factor)
            elif isinstance(factor, fmpq) and factor and isinstance(first, fmpq) and len(rest) == 2:
                return first / factor
            else:
                factors.append(call("inv", factor))
        return call("*", *factors)

    def add(self, first: Expr, *rest: Expr) -> Expr:
        pairs = zip(rest[::2], rest[1::2], strict=True)
        return call("+", first, *(self.sign(str(operator), term) for operator, term in pairs))

    def chain(self, *parts: Expr | str) -> Expr:
        return call(
            "compare",
            *(Name(_RELATIONS.get(p, str(p))) if isinstance(p, str) else p for p in parts),
        )

    def deny(self, operand: Expr) -> Expr:
        return call("not", operand)

    def all_of(self, *operands: Expr) -> Expr:
        return call("and", *operands)

    def any_of(self, *operands: Expr) -> Expr:
        return call("or", *operands)


@cache
def _parser() -> lark.Lark:
    # The basic lexer reads whole words, so that "order" is never "or" and "der".
    return lark.Lark(_GRAMMAR, parser="lalr", lexer="basic", transformer=_Builder())


@lru_cache(maxsize=4096)
def parse(text: str) -> Expr:
    """Return the tree of an expression or a claim.

    >>> parse("-2^n")
    Call(head='neg', args=(Call(head='^', args=(2, Name(text='n'))),))
    """
    if len(text) > limits.EXPRESSION_LENGTH:
        raise InputError(f"longer than the limit of {limits.EXPRESSION_LENGTH} characters.")
    text = unicodedata.normalize("NFC", text)
    try:
        tree: Expr = _parser().parse(text)  # type: ignore[assignment]
    except lark.UnexpectedInput as error:
        raise InputError(_syntax_error(text, error)) from None
    brackets = accumulate({"(": 1, ")": -1}.get(character, 0) for character in text)
    if max(*brackets, _depth(tree)) > limits.EXPRESSION_DEPTH:
        raise InputError(f"nested deeper than the limit of {limits.EXPRESSION_DEPTH} levels.")
    return tree


def _depth(tree: Expr) -> int:
    """Return how deeply calls nest, without recursion."""
    depth, level = 0, [tree]
    while level := [arg for node in level if isinstance(node, Call) for arg in node.args]:
        depth += 1
    return depth


def _syntax_error(text: str, error: lark.UnexpectedInput) -> str:
    """Say where the text stops making sense, and how the likely slip is put right."""
    shown = repr(shortened(text))
    token = error.token if isinstance(error, lark.UnexpectedToken) else None
    if token is not None and token.type == "$END":
        unclosed = text.count("(") > text.count(")")
        return f"{shown} ends too early{': a bracket is not closed' if unclosed else ''}."
    position = error.pos_in_stream or 0
    found = str(token) if token else text[position]
    hint = _HINTS.get(found, "")
    if text[:position].rstrip().endswith("[") and found != "]":
        hint = " A matrix is written by rows, as in [[1, 2], [3, 4]] or the column [[1], [2]]."
    elif token is not None and token.type in {"NAME", "NUMBER", "LPAR"}:
        hint = " Write a product with *, and put a label with spaces or signs in single quotes."
    return f"cannot read {shown}: unexpected {found!r} at character {position + 1}.{hint}"
