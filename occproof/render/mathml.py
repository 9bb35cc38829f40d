"""Write a tree as MathML Core, which browsers set with no script. Users' text stays text.

The layout that all notations share joins elements by bare signs, such as "+" and ",". `math`
makes each of those an operator.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from html import escape

from flint import fmpq

from occproof.algebra.enclosure import ball_text
from occproof.model.spelling import FONTS, SIGNS, Spelling, is_literal
from occproof.render.symbols import decimal, is_numeral, spelling_of
from occproof.render.terminal import Pretty
from occproof.syntax.letters import stem_and_script
from occproof.syntax.names import printed
from occproof.syntax.notation import ATOM, POWER, PRODUCT, Notation, printable
from occproof.syntax.sizes import size
from occproof.syntax.tree import OVER, Call, Expr, Quantity, is_call

STYLE = """
math { font-family: "STIX Two Math", "Cambria Math", "Latin Modern Math", math }
mi.word { font-style: italic } .bold { font-weight: bold }
mtd { padding: 0.2em 0.4em } mover > mo { padding-bottom: 0.12em; font-weight: bold }
"""
_FENCES = {"abs": "||", "floor": "⌊⌋", "ceil": "⌈⌉", "set": "{}"}
_ALPHABETS = {"mathcal": "SCRIPT", "mathbb": "DOUBLE-STRUCK", "mathsf": "SANS-SERIF"}
_ACCENTS = {"hat": "ˆ", "tilde": "˜", "bar": "¯", "overline": "¯", "dot": "˙", "check": "ˇ"}
_WIDEST, _LONGEST_WHOLE = 56, 24
"""In characters: the widest fraction or bracket, and the longest formula that is never cut."""
_THIN, _SPACE = '<mspace width="0.17em"></mspace>', '<mspace width="0.33em"></mspace>'
_TIMES = '<mo lspace="0" rspace="0.17em">&#x2062;</mo>'
_TOKEN = re.compile(r"<(mi|mn|mo|mtext|mspace)\b[^>]*>[^<]*</\1>|<[^>]*>|\S")


def escaped(words: str) -> str:
    return escape(printable(words))


def _element(tag: str, *parts: str, attributes: str = "") -> str:
    """Return an element with a child for each part."""
    children = (x if _TOKEN.fullmatch(x) else f"<mrow>{x}</mrow>" for x in parts)
    return f"<{tag}{attributes}>{''.join(children)}</{tag}>"


def _infix(sign: str) -> str:
    """It keeps its spaces at the start of a line too."""
    return f'<mo form="infix">{escape(sign)}</mo>'


def _upright(word: str) -> str:
    if is_numeral(word):
        return f"<mn>{word}</mn>"
    variant = ' mathvariant="normal"' if len(word) == 1 else ""
    return f"<mi{variant}>{escaped(word)}</mi>"


def _italic(word: str) -> str:
    """A browser slants a single letter by itself."""
    kind = "" if len(word) == 1 else ' class="word"'
    return f"<mi{kind}>{escaped(word)}</mi>"


def _scripted(base: str, lower: str = "", upper: str = "") -> str:
    if lower and upper:
        return _element("msubsup", base, lower, upper)
    return _element("msub" if lower else "msup", base, lower or upper) if lower or upper else base


def _accented(base: str, accent: str) -> str:
    mark = f'<mo stretchy="false">{_ACCENTS[accent.removeprefix("wide")]}</mo>'
    return _element("mover", base, mark, attributes=' accent="true"')


def _in_alphabet(c: str, alphabet: str) -> str:
    """Return Unicode's letter for `c` in an alphabet such as "SCRIPT", or else `c` itself."""
    for prefix in ("MATHEMATICAL ", "") if c.isascii() and c.isalpha() else ():
        try:
            return unicodedata.lookup(f"{prefix}{alphabet} {'CAPITAL' if c < 'a' else 'SMALL'} {c}")
        except KeyError:
            continue
    return c


def _spelt(own: Spelling, font: str = "mathit") -> str:
    """Write a user's LaTeX spelling."""
    if own.is_word:
        return _italic(own.head)
    if not own.parts and own.head != "{":
        c = SIGNS.get(own.head, own.head)
        c = _in_alphabet(c, _ALPHABETS[font]) if font in _ALPHABETS else c
        is_italic = font in ("mathit", "boldsymbol") and len(c) == 1 and c.isalpha()
        return _italic(c) if is_italic else _upright(c)
    font = own.head if own.head in FONTS else font
    atoms: list[dict[str, str]] = []
    for part in own.parts:
        if part.head in ("_", "^") and not part.is_word:
            atoms[-1][part.head] = _spelt(part, font)
        else:
            atoms.append({"": _spelt(part, font)})
    inner = "".join(_scripted(x[""], x.get("_", ""), x.get("^", "")) for x in atoms)
    if own.head.removeprefix("wide") in _ACCENTS:
        return _accented(inner, own.head)
    return f'<mrow class="bold">{inner}</mrow>' if own.head in ("mathbf", "boldsymbol") else inner


def _symbol(name: str, *, italic: bool) -> str:
    """Write s1 with a subscript, and gamma as a letter. `italic` applies to longer words."""
    if parts := stem_and_script(name):
        return _scripted(_italic(parts[0]), parts[1] and _symbol(parts[1], italic=False))
    return _italic(name) if italic and not is_numeral(name) else _upright(name)


def _users_symbol(name: str, *, is_label: bool = False) -> str:
    """Return the user's own spelling of a name, or "" if there is none."""
    return _spelt(own) if (own := spelling_of(name, is_label=is_label)) else ""


def _length(written: str) -> int:
    """Estimate a width in characters. A fraction is as wide as about half of them."""
    letters = len(re.sub(r"<[^>]*>|&[^;]*;|\s", "", written))
    return letters * 2 // 3 if "<mfrac" in written else letters


def _fenced(written: str, left: str, right: str) -> str:
    """Put delimiters round a formula. They grow with a tall one, unless a line may end inside."""
    is_long = _length(written) > _WIDEST and "<mtable" not in written
    grows = not is_long and re.search("<(mfrac|munder|mtable)", written)
    fixed = "" if grows else ' stretchy="false"'
    ends = (("prefix", left), ("postfix", right))
    opening, closing = (f'<mo form="{form}"{fixed}>{sign}</mo>' for form, sign in ends)
    whole = opening + written + closing
    return (
        whole
        if is_long or (not grows and _length(written) > _LONGEST_WHOLE)
        else f"<mrow>{whole}</mrow>"
    )


def _decimals(words: str) -> str:
    """Write numbers such as 1.5e-3, and the signs between them."""

    def number(found: re.Match[str]) -> str:
        power = _scripted("<mn>10</mn>", upper=f"<mn>{int(found[2])}</mn>") if found[2] else ""
        return f"<mn>{found[1]}</mn>" + (power and _infix("⋅") + power)

    return re.sub(r"([0-9.]+)(?:e([-+]?[0-9]+))?", number, words).replace("-", "−")


class MathML(Notation):
    """With `flat`, nothing is stacked, as suits a line of text or a script."""

    prefixes, minus, gap = True, "−", _SPACE

    def __init__(self, *, flat: bool = False) -> None:
        self._flat = flat

    def terms(self, terms: tuple[Expr, ...]) -> list[str]:
        first, *others = super().terms(terms)
        return [first, *(_infix(x[0]) + x[1:] for x in others)]

    def bracket(self, written: str) -> str:
        return _fenced(written, "(", ")")

    def square(self, written: str) -> str:
        return _fenced(written, "[", "]")

    def matrix(self, rows: list[list[str]]) -> str:
        lines = ("".join(f"<mtd>{x}</mtd>" for x in row) for row in rows)
        return self.bracket(f"<mtable>{''.join(f'<mtr>{x}</mtr>' for x in lines)}</mtable>")

    def word(self, word: str) -> str:
        sign = Pretty().word(word)
        if sign.isalpha():
            before = "" if word == "not" else _SPACE
            return f"{before}<mtext>{sign}</mtext>{_SPACE}"
        if sign == "∞":
            return _upright(sign)
        return f"<mo>{sign}</mo>" if sign in "∀∃" else _infix(sign)

    def rational(self, x: fmpq) -> str:
        sign, above, below = self.minus if x < 0 else "", f"<mn>{abs(x.p)}</mn>", f"<mn>{x.q}</mn>"
        if x.q == 1:
            return sign + above
        return sign + (f"{above}/{below}" if self._flat else _element("mfrac", above, below))

    def name(self, name: str) -> str:
        return _users_symbol(name) or _symbol(name, italic=True)

    def letter(self, letter: str) -> str:
        return _users_symbol(letter, is_label=True) or _symbol(letter, italic=False)

    def label(self, label: str) -> str:
        if is_literal(label):
            return _users_symbol(label, is_label=True) or _upright(label)
        return self.letter(label)

    def times(self) -> str:
        return _infix("⋅")

    def before_a_sum(self) -> str:
        return self.times() if self._flat else _TIMES

    def _side_by_side(self, factors: Sequence[Expr], written: str = "") -> str:
        """Append factors to what is written, with a dot wherever they could be misread."""
        if not written and len(factors) <= 1:
            return self(factors[0]) if factors else "<mn>1</mn>"
        for factor in factors:
            if not written:
                written = self.leading(factor)
                continue
            own = self(factor, POWER)
            first = re.sub(r"<[^>]*>", "", own)[:1]
            # Without a dot, 2 3 reads as 23, a/b c as a/(b c), and f(x) (y) as f of a product.
            is_unclear = first.isdigit() or "/" in re.sub(r"<[^>]*>", "", written)
            is_unclear |= first == "(" and bool(re.search(r"<mi[^>]*>[^<]{2}", written))
            is_long = _length(written + own) > _WIDEST
            written += (self.times() if is_unclear or is_long else _TIMES) + own
        return written

    def product(self, factors: tuple[Expr, ...]) -> str:
        cut = max((i + 1 for i, x in enumerate(factors) if is_call(x, "inv")), default=0)
        if not cut:
            return self._side_by_side(factors)
        if self._flat or size(Call("*", factors[:cut])) > _WIDEST:
            return super().product(factors)
        above = [x for x in factors[:cut] if not is_call(x, "inv")]
        below = [x.args[0] for x in factors[:cut] if is_call(x, "inv")]
        fraction = _element("mfrac", self._side_by_side(above), self._side_by_side(below))
        return self._side_by_side(factors[cut:], fraction)

    def power(self, base: Expr, exponent: Expr) -> str:
        return _scripted(self.under_a_script(base), upper=flat(exponent))

    def _operator(self, name: str, lower: str, upper: str = "") -> str:
        """Write a sign such as ∑ or max, with its limits."""
        sign = f"<mo>{name}</mo>" if len(name) == 1 else f"<mi>{name}</mi>"
        if self._flat:
            return _scripted(sign, lower, upper) + _THIN
        parts = (sign, lower, upper) if upper else (sign, lower)
        return _element("munderover" if upper else "munder", *parts) + _THIN

    def function(self, expr: Call) -> str:
        match expr.head, expr.args:
            case "sum" | "product", (term, index, first, last):
                sign, start = "∑" if expr.head == "sum" else "∏", f"{flat(index)}={flat(first)}"
                return self._operator(sign, start, flat(last)) + self(term, PRODUCT)
            case "rootsum", (term, _, polynomial) if size(polynomial) <= _WIDEST:
                return self._operator("∑", f"{flat(polynomial)}=<mn>0</mn>") + self(term, PRODUCT)
            case "sum" | "min" | "max" | "sup" | "inf", (Call("for", (body, *clauses)),):
                sign = "∑" if expr.head == "sum" else expr.head
                signs = (self._operator(sign, flat.range_of(clause)) for clause in clauses)
                return "".join(signs) + self(body, PRODUCT)
            case "sup" | "inf", (over,) if is_call(over, OVER):
                return self._operator(expr.head, flat.varied(over)[0]) + self.varied(over)[1]
            case "limit", (x, by, at):
                return self._operator("lim", f"{flat(by)}→{flat(at)}") + self(x, PRODUCT)
            case "lim", (x,):
                return f"<mi>lim</mi>{_THIN}{self(x, PRODUCT)}"
            case "diff", (x, by):
                return _scripted("<mi>∂</mi>", flat(by)) + self(x, ATOM)
            case "all" | "any", (Call("for"),):
                return self.quantified(expr)
            case "between", (fmpq() as low, fmpq() as high):
                return _decimals(ball_text(low, high))
            case "rounded", (value,):
                return f"{_decimals(decimal(value, 10))}{_SPACE}<mtext>(rounded)</mtext>"
            case "list", items:
                return ",".join(map(self, items))
            case "qed", _:
                return _upright("∎")
            case head, place if head.endswith("[]"):
                return self.letter(printed(head[:-2])) + self.square(",".join(map(self, place)))
            case "sqrt", (x,):
                return f"<msqrt>{self(x)}</msqrt>"
            case "mod", (x, y):
                return self.bracket(self(x, POWER) + self.word("mod") + self(y, POWER))
            case head, (x,) if head in _FENCES:
                return _fenced(self(x), *_FENCES[head])
        name = _users_symbol(expr.head) or _symbol(expr.head, italic=False)
        return name + self.bracket(",".join(map(self, expr.args)))

    def quantity(self, quantity: Quantity) -> str:
        letter = self.letter(printed(quantity.letter))
        lower, upper = ("" if x is None else flat(x) for x in (quantity.lower, quantity.upper))
        written = _scripted(_accented(letter, "tilde") if quantity.tilde else letter, lower, upper)
        inside = ",".join(map(self, quantity.args))
        if quantity.given is not None:
            inside += f'<mo stretchy="false">∣</mo>{self(quantity.given)}'
        return written + self.bracket(inside) if inside else written


stacked, flat = MathML(), MathML(flat=True)


def _tokens(written: str) -> Iterator[tuple[str, bool]]:
    """Yield each tag or leaf, and whether a line may end before it."""
    depth = 0
    for found in _TOKEN.finditer(written):
        token = found[0]
        if token == "/":
            token = '<mo lspace="0" rspace="0" stretchy="false">/</mo>'
        elif token == "−":  # Between terms, it is an element already.
            token = '<mo form="prefix">−</mo>'
        elif len(token) == 1:
            token = f"<mo>{token}</mo>"
        yield token, depth == 0 and token.startswith(('<mo form="infix"', "<mtext"))
        if not found[1] and len(found[0]) > 1:
            depth += -1 if token.startswith("</") else 1


def math(written: str, *, display: bool = False) -> str:
    """Return a formula as HTML. Browsers break no <math>, so a long one is cut into several."""
    parts = [""]
    for token, may_break in _tokens(written):
        if (
            may_break
            and _length(parts[-1]) > _LONGEST_WHOLE // 3
            and _length(written) > _LONGEST_WHOLE
        ):
            parts.append("")
        parts[-1] += token
    opening = '<math displaystyle="true">' if display else "<math>"
    return "<wbr>".join(f"{opening}{part}</math>" for part in parts)
