"""Write a tree as LaTeX that needs only amsmath and amssymb. Users' text stays text."""

import re
from collections.abc import Sequence

from flint import fmpq

from occproof.algebra.enclosure import ball_text
from occproof.model.spelling import ACCENTS, Spelling, is_literal
from occproof.render.symbols import decimal, is_numeral, spelling_of
from occproof.render.tex_text import in_math, pieces
from occproof.syntax.letters import stem_and_script
from occproof.syntax.names import printed
from occproof.syntax.notation import ATOM, POWER, PRODUCT, Notation, text
from occproof.syntax.tree import OVER, Call, Expr, Label, Quantity, is_call

_WORDS = {"==": "=", "!=": r"\ne", "<=": r"\le", ">=": r"\ge", "<": "<", ">": ">", "oo": r"\infty"}
_WORDS |= {"∈": r"\in", "∀": r"\forall", "∃": r"\exists", "@": r"\mathbin{@}", ":": ":"}
_FENCES = {
    "abs": (r"\lvert", r"\rvert"),
    "floor": (r"\lfloor", r"\rfloor"),
    "ceil": (r"\lceil", r"\rceil"),
}
_DIGITS_IN_A_ROW = 20
_FACTORS, _FACTOR, _EXPONENT, _SCRIPT = 5, 24, 100, 24


def _word(name: str, font: str) -> str:
    """A long word is set in pieces, between which a line may end."""
    return r"\allowbreak".join(f"\\{font}{{{in_math(piece)}}}" for piece in pieces(name))


def _symbol(name: str, font: str) -> str:
    """Write s1 and s_1 with a subscript, and gamma as a letter."""
    if re.fullmatch(r"[A-Za-z]'{1,3}", name):
        return f"{{{name}}}"
    if len(name) <= _SCRIPT and (parts := stem_and_script(name)):
        stem, lower = in_math(parts[0]), parts[1]
        return f"{stem}_{{{_symbol(lower, 'mathrm')}}}" if lower else stem
    return name if is_numeral(name) else _word(name, font)


def _spelt(own: Spelling) -> str:
    """Write a user's spelling from its checked tree, never from its text."""
    if own.is_word:
        return _word(own.head, "mathit")
    inner = "".join(map(_spelt, own.parts))
    if own.parts[1:] and own.parts[0].head in ACCENTS:
        inner += "{}"  # TeX drops braces round a lone accented letter, and its scripts would clash.
    head = f"\\{own.head} " if len(own.head) > 1 else own.head.strip("{")
    return f"{head}{{{inner}}}" if own.parts or own.head == "{" else head


def _users_symbol(name: str, *, is_label: bool = False) -> str:
    """Return the user's own spelling of a name, or "" if there is none."""
    return _spelt(own) if (own := spelling_of(name, is_label=is_label)) else ""


def _has_slash(factor: Expr) -> bool:
    """A factor that is set right after a/b would be read as part of b."""
    if is_call(factor, "*"):
        return any(map(_has_slash, factor.args))
    return is_call(factor, "inv") or (isinstance(factor, fmpq) and factor.q > 1)


class TeX(Notation):
    """With `breakable`, nothing is stacked or boxed, so TeX can break a line at any sign."""

    prefixes = True
    gap = r"\;"

    def __init__(self, *, breakable: bool = False) -> None:
        self._breakable = breakable

    def _fenced(self, written: str, left: str, right: str) -> str:
        """Put delimiters around a formula. They grow if it is tall."""
        tall = not self._breakable and re.search(r"\\(frac|sum|prod)", written)
        return f"\\left{left}{written}\\right{right}" if tall else left + written + right

    def bracket(self, written: str) -> str:
        return self._fenced(written, "(", ")")

    def square(self, written: str) -> str:
        return self._fenced(written, "[", "]")

    def matrix(self, rows: list[list[str]]) -> str:
        """An array, unlike `pmatrix`, may have more than ten columns."""
        gap = "6pt" if any(r"\frac" in x for row in rows for x in row) else "2pt"
        body = rf" \\[{gap}] ".join(" & ".join(row) for row in rows)
        array = f"\\begin{{array}}{{@{{}}{'c' * len(rows[0])}@{{}}}}{body}\\end{{array}}"
        return f"\\left({array}\\right)"

    def before_a_sum(self) -> str:
        return self.times() if self._breakable else " "

    def word(self, word: str) -> str:
        if word in ("true", "false", "undefined"):
            return f"\\text{{{word}}}"
        spaced = "not " if word == "not" else f" {word} "
        return _WORDS.get(word) or f"\\text{{{spaced}}}\\allowbreak "

    def rational(self, x: fmpq) -> str:
        if self._breakable:
            places = f"([0-9]{{{_DIGITS_IN_A_ROW // 2}}}|/)"
            is_long = len(str(x)) > _DIGITS_IN_A_ROW
            return re.sub(places, r"\1\\allowbreak ", str(x)) if is_long else str(x)
        sign = "-" if x < 0 else ""
        return str(x) if x.q == 1 else f"{sign}\\frac{{{abs(x.p)}}}{{{x.q}}}"

    def name(self, name: str) -> str:
        return _users_symbol(name) or _symbol(name, "mathit")

    def letter(self, letter: str) -> str:
        return _users_symbol(letter, is_label=True) or _symbol(letter, "mathrm")

    def label(self, label: str) -> str:
        if is_literal(label):
            return _users_symbol(label, is_label=True) or _word(label, "mathrm")
        return self.letter(label)

    def _joined(self, factors: list[Expr]) -> str:
        if len(factors) <= 1:
            return self(factors[0]) if factors else "1"
        return self._times(self.leading(factors[0]), factors[1:], len(factors))

    def _times(self, written: str, factors: Sequence[Expr], count: int) -> str:
        """Append factors to what is `written`. The whole product has `count` of them."""
        for factor in factors:
            later = self(factor, PRODUCT if is_call(factor, "*") else POWER)
            # TeX may break a line after a dot, and not at a thin space.
            is_long = self._breakable and (count > _FACTORS or len(later) > _FACTOR)
            # Without a dot, 2 3 reads as 23, and log(x) (y) as the logarithm of a product.
            is_unclear = re.match(r"[0-9]|\\frac", later) or (
                re.match(r"\(|\\left\(", later) and r"\operatorname" in written
            )
            written += (r" \cdot " if is_unclear or is_long else r"\,") + later
        return written

    def product(self, factors: tuple[Expr, ...]) -> str:
        if self._breakable:
            *above, last = factors
            if any(map(_has_slash, above)) or not above:
                return super().product(factors)
            if is_call(last, "inv"):
                numerator = self._joined(above) if above[1:] else self.leading(above[0])
                return f"{numerator}/{self(last.args[0], POWER)}"
            return self._joined(list(factors))
        cut = max((i + 1 for i, factor in enumerate(factors) if is_call(factor, "inv")), default=0)
        if not cut:
            return self._joined(list(factors))
        above = [factor for factor in factors[:cut] if not is_call(factor, "inv")]
        below = [factor.args[0] for factor in factors[:cut] if is_call(factor, "inv")]
        fraction = f"\\frac{{{self._joined(above)}}}{{{self._joined(below)}}}"
        return self._times(fraction, factors[cut:], len(factors))

    def times(self) -> str:
        return r" \cdot "

    def power(self, base: Expr, exponent: Expr) -> str:
        if self._breakable and len(text(exponent)) > _EXPONENT:  # A script cannot be broken.
            return self._with_a_caret(base, exponent)
        return f"{self.under_a_script(base)}^{{{breakable_tex(exponent)}}}"

    def _with_a_caret(self, base: Expr, exponent: Expr) -> str:
        sides = self.under_a_script(base), self.bracket(self(exponent))
        return self.bracket(r" \mathbin{\hat{}} ".join(sides))

    def function(self, expr: Call) -> str:
        match expr.head, expr.args:
            case "sum" | "product", (term, index, first, last):
                ends = f"_{{{self(index)}={self(first)}}}^{{{self(last)}}}"
                return f"\\{expr.head[:4]}{ends} {self(term, PRODUCT)}"
            case "rootsum", (term, _, polynomial) if not self._breakable:
                return f"\\sum_{{{self(polynomial)} = 0}} {self(term, PRODUCT)}"
            case "list", items:
                return ", ".join(map(self, items))
            case "rounded", (value,):
                digits = re.sub(r"e\+?(.*)", r" \\cdot 10^{\1}", decimal(value, 10))
                return digits + r"\text{ (rounded)}"
            case "between", (fmpq() as low, fmpq() as high):
                return re.sub(r"e(.*)", r" \\cdot 10^{\1}", ball_text(low, high)).replace(
                    "±", r"\pm"
                )
            case "sum" | "min" | "max" | "sup" | "inf", (Call("for", (body, *clauses)),):
                signs = (f"\\{expr.head}_{{{self.range_of(clause)}}}" for clause in clauses)
                return " ".join([*signs, self(body, PRODUCT)])
            case "all" | "any", (Call("for"),):
                return self.quantified(expr)
            case "diff", (x, by):
                return f"\\partial_{{{self(by)}}} {self(x, ATOM)}"
            case "limit", (x, by, at):
                return f"\\lim_{{{self(by)} \\to {breakable_tex(at)}}} {self(x, PRODUCT)}"
            case "sup" | "inf", (over,) if is_call(over, OVER):
                return f"\\{expr.head}_{{{breakable_tex.varied(over)[0]}}} {self.varied(over)[1]}"
            case head, place if head.endswith("[]"):
                return f"{self.letter(printed(head[:-2]))}[{', '.join(map(self, place))}]"
            case "set", (x,):
                return self._fenced(self(x), r"\{", r"\}")
            case "lim", (x,):
                return f"\\lim {self(x, PRODUCT)}"
            case "qed", _:
                return r"\square"
            case "sqrt", (x,):
                is_long = self._breakable and len(text(x)) > _FACTOR
                return f"({self(x)})^{{1/2}}" if is_long else f"\\sqrt{{{self(x)}}}"
            case "mod", (x, y):
                return self.bracket(f"{self(x, POWER)} \\bmod {self(y, POWER)}")
            case head, (x,) if head in _FENCES:
                return self._fenced(self(x), *(f"{fence} " for fence in _FENCES[head]))
        name = _users_symbol(expr.head) or _symbol(expr.head, "operatorname")
        return name + self.bracket(", ".join(map(self, expr.args)))

    def quantity(self, quantity: Quantity) -> str:
        written = self.letter(printed(quantity.letter))
        written = (
            f"\\tilde{written if written[0] == '{' else f'{{{written}}}'}"
            if quantity.tilde
            else written
        )
        written = f"{{{written}}}" if "_" in written else written
        for mark, script in (("_", quantity.lower), ("^", quantity.upper)):
            if isinstance(script, Label) and r"\allowbreak" in (own := self(script)):
                written += self.square(own)  # A script cannot be broken.
            elif script is not None:
                written += f"{mark}{{{TeX(breakable=True)(script)}}}"
        inside = ", ".join(map(self, quantity.args))
        if quantity.given is not None:
            inside += f" \\mid {self(quantity.given)}"
        return written + self.bracket(inside) if inside else written


tex = TeX()
breakable_tex = TeX(breakable=True)
