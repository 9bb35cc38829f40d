"""Write a tree as HTML, which breaks like text and needs no script. Users' text stays text."""

import re
import unicodedata
from html import escape

from flint import fmpq

from occproof.algebra.enclosure import ball_text
from occproof.model.spelling import ACCENTS, FONTS, SIGNS, Spelling, is_literal
from occproof.render.symbols import is_numeral, spelling_of
from occproof.render.terminal import Pretty
from occproof.syntax.letters import stem_and_script
from occproof.syntax.names import printed
from occproof.syntax.notation import ATOM, POWER, PRODUCT, printable
from occproof.syntax.tree import OVER, Call, Expr, Quantity, is_call

STYLE = """
.fraction { display: inline-flex; flex-direction: column; vertical-align: middle;
  text-align: center; margin: 0.15em 0.1em; white-space: nowrap }
.fraction > :first-child { border-bottom: 1px solid; padding: 0 0.2em }
.scripts { display: inline-flex; flex-direction: column; vertical-align: middle;
  font-size: 72%; line-height: 1.1; white-space: nowrap }
sub, sup { font-size: 72%; line-height: 0 }
.matrix { display: inline-grid; gap: 0.2em 0.8em; place-items: center; vertical-align: middle;
  margin: 0.15em; padding: 0.1em 0.4em; border: solid; border-width: 0 1px; border-radius: 0.5em }
.root { border-top: 1px solid }
.tilde { position: relative }
.tilde::after { content: "˜"; position: absolute; left: 0.15em; top: 0; line-height: normal }
"""
_FENCES = {"abs": "||", "floor": "⌊⌋", "ceil": "⌈⌉"}
_ALPHABETS = {"mathcal": "SCRIPT", "mathbb": "DOUBLE-STRUCK", "mathsf": "SANS-SERIF"}


def escaped(words: str) -> str:
    return escape(printable(words))


def _in_alphabet(c: str, alphabet: str) -> str:
    """Return Unicode's letter for `c` in an alphabet such as "SCRIPT", or else `c` itself."""
    for prefix in ("MATHEMATICAL ", "") if c.isascii() and c.isalpha() else ():
        try:
            return unicodedata.lookup(f"{prefix}{alphabet} {'CAPITAL' if c < 'a' else 'SMALL'} {c}")
        except KeyError:
            continue
    return escape(c)


def _spelt(own: Spelling, font: str = "mathit") -> str:
    """Write a user's LaTeX spelling as HTML."""
    if own.is_word:
        return f"<i>{escaped(own.head)}</i>"
    inner = "".join(_spelt(x, own.head if own.head in FONTS else font) for x in own.parts)
    if own.head in ("_", "^"):
        return f"<sub>{inner}</sub>" if own.head == "_" else f"<sup>{inner}</sup>"
    if own.head in ACCENTS:
        return re.sub(r"((?:</\w+>)*)$", ACCENTS[own.head] + r"\1", inner, count=1)
    if own.parts or own.head == "{":
        return f"<b>{inner}</b>" if own.head in ("mathbf", "boldsymbol") else inner
    c = SIGNS.get(own.head, own.head)
    if font in _ALPHABETS:
        return _in_alphabet(c, _ALPHABETS[font])
    return f"<i>{c}</i>" if font == "mathit" and len(c) == 1 and c.isalpha() else escape(c)


def _symbol(name: str, italic: bool) -> str:
    """Write s1 with a subscript, and gamma as a letter. `italic` applies to longer words."""
    if parts := stem_and_script(name):
        lower = f"<sub>{_symbol(parts[1], False)}</sub>" if parts[1] else ""
        return f"<i>{escaped(parts[0])}</i>{lower}"
    return f"<i>{escaped(name)}</i>" if italic and not is_numeral(name) else escaped(name)


def _users_symbol(name: str, *, is_label: bool = False) -> str:
    """Return the user's own spelling of a name, or "" if there is none."""
    return _spelt(own) if (own := spelling_of(name, is_label=is_label)) else ""


def _stacked(kind: str, above: str, below: str) -> str:
    """Set one line above another. `kind` is a class of `STYLE`."""
    return f'<span class="{kind}"><span>{above}</span><span>{below}</span></span>'


def _scripts(lower: str, upper: str) -> str:
    if lower and upper:
        return _stacked("scripts", upper, lower)
    return f"<sub>{lower}</sub>" if lower else f"<sup>{upper}</sup>" if upper else ""


class HTML(Pretty):
    """With `breakable`, nothing is stacked."""

    minus = "−"

    def __init__(self, *, breakable: bool = False) -> None:
        self._breakable = breakable

    def word(self, word: str) -> str:
        return escape(super().word(word))

    def rational(self, x: fmpq) -> str:
        if self._breakable or x.q == 1:
            return str(x).replace("-", self.minus)
        fraction = _stacked("fraction", str(abs(x.p)), str(x.q))
        return self.minus + fraction if x < 0 else fraction

    def name(self, name: str) -> str:
        return _users_symbol(name) or _symbol(name, True)

    def letter(self, letter: str) -> str:
        return _users_symbol(letter, is_label=True) or _symbol(letter, False)

    def label(self, label: str) -> str:
        if is_literal(label):
            return _users_symbol(label, is_label=True) or escaped(label)
        return self.letter(label)

    def matrix(self, rows: list[list[str]]) -> str:
        cells = "".join(f"<span>{x}</span>" for row in rows for x in row)
        columns = f"grid-template-columns: repeat({max(map(len, rows))}, auto)"
        return f'<span class="matrix" style="{columns}">{cells}</span>'

    def times(self) -> str:
        return "\N{NARROW NO-BREAK SPACE}·\N{NARROW NO-BREAK SPACE}"

    def product(self, factors: tuple[Expr, ...]) -> str:
        def flat(own: list[Expr]) -> str:
            return (
                Pretty.product(self, tuple(own)) if len(own) > 1 else self(own[0]) if own else "1"
            )

        below = [factor.args[0] for factor in factors if is_call(factor, "inv")]
        if self._breakable or not below:
            return super().product(factors)
        return _stacked(
            "fraction", flat([x for x in factors if not is_call(x, "inv")]), flat(below)
        )

    def power(self, base: Expr, exponent: Expr) -> str:
        written = self.under_a_script(base)
        return f"{written}<sup>{breakable_html(exponent)}</sup>"

    def function(self, expr: Call) -> str:
        match expr.head, expr.args:
            case "sum" | "product", (term, index, first, last):
                ends = _scripts(f"{self(index)}={breakable_html(first)}", breakable_html(last))
                return f"{'∑' if expr.head == 'sum' else '∏'}{ends} {self(term, PRODUCT)}"
            case "sum" | "min" | "max" | "sup" | "inf", (Call("for", (body, *clauses)),):
                sign = "∑" if expr.head == "sum" else expr.head
                signs = (sign + _scripts(self.range_of(clause), "") for clause in clauses)
                return " ".join([*signs, self(body, PRODUCT)])
            case "between", (fmpq() as low, fmpq() as high):
                return ball_text(low, high).replace("-", self.minus)
            case "diff", (x, by):
                return f"∂<sub>{self(by)}</sub>{self(x, ATOM)}"
            case "limit", (x, by, at):
                return f"lim<sub>{self(by)}→{breakable_html(at)}</sub> {self(x, PRODUCT)}"
            case "sup" | "inf", (over,) if is_call(over, OVER):
                below = breakable_html.varied(over)[0]
                return f"{expr.head}<sub>{below}</sub> {self.varied(over)[1]}"
            case head, place if head.endswith("[]"):
                return f"{self.letter(printed(head[:-2]))}[{', '.join(map(self, place))}]"
            case "sqrt", (x,):
                return f'√<span class="root">{breakable_html(x)}</span>'
            case "mod", (x, y):
                return self.bracket(f"{self(x, POWER)} mod {self(y, POWER)}")
            case head, (x,) if head in _FENCES:
                return self(x).join(_FENCES[head])
            case "all" | "any", (Call("for"),):
                return self.quantified(expr)
            case "rootsum" | "list" | "rounded" | "set" | "lim" | "qed", _:
                return super().function(expr)
        name = _users_symbol(expr.head) or _symbol(expr.head, False)
        return name + self.bracket(", ".join(map(self, expr.args)))

    def quantity(self, quantity: Quantity) -> str:
        written = self.letter(printed(quantity.letter))
        written = f'<span class="tilde">{written}</span>' if quantity.tilde else written
        lower, upper = (
            "" if x is None else breakable_html(x) for x in (quantity.lower, quantity.upper)
        )
        inside = ", ".join(map(self, quantity.args))
        inside += "" if quantity.given is None else f" | {self(quantity.given)}"
        return written + _scripts(lower, upper) + (self.bracket(inside) if inside else "")


html = HTML()
breakable_html = HTML(breakable=True)
