"""The width of a formula that we wrote, in points, by the metrics of 10-point Computer Modern."""

import re
from functools import lru_cache

TOKEN = re.compile(r"\\(?:begin|end)\{\w+\}|\\[A-Za-z]+|\\.|.", re.DOTALL)

_SCRIPT = 0.79  # 7-point letters are wide for their size.
_USUAL, _CAPITAL, _SMALL_GREEK = 5.1, 8.1, 5.8
_ITALIC = {
    "m": 8.8, "w": 7.4, "n": 6.0, "u": 5.7, "x": 5.7, "h": 5.8, "f": 6.0, "k": 5.5, "i": 3.4,
    "l": 3.2, "t": 3.6, "s": 4.7, "e": 4.7, "c": 4.3, "b": 4.3, "M": 10.8, "W": 10.8, "N": 9.1,
}  # fmt: skip
_ROMAN = {
    **dict.fromkeys("iljf", 2.9), **dict.fromkeys("trs", 3.9), **dict.fromkeys("ecz", 4.4),
    **dict.fromkeys("nuhdbp", 5.6), "m": 8.3, "w": 7.2, "M": 9.2, "W": 10.3, " ": 3.3, "-": 3.3,
    "+": 7.8, "I": 3.6,
}  # fmt: skip
_FIXED = {
    **dict.fromkeys("()", 3.9), **dict.fromkeys("[]|.'`", 2.8), ",": 4.4, r"\,": 1.7, r"\;": 2.8,
    r"\ ": 3.3, r"\quad": 10, r"\qquad": 20, r"\lvert": 2.8, r"\rvert": 2.8, r"\infty": 10,
    r"\sqrt": 9.2, r"\left": 3.2, r"\right": 3.2, r"\%": 8.3, r"\&": 7.8, r"\#": 8.3,
    r"\biggl": 3.5, r"\biggr": 3.5, r"\bigl": 0.7, r"\bigr": 0.7, r"\bmod": 24.7,
}  # fmt: skip
# A sign's own width, and the space on each side of it outside scripts.
_SPACED = {
    **dict.fromkeys(["+", "-", r"\times", r"\pm"], (7.8, 2.2)), r"\cdot": (2.8, 2.2),
    **dict.fromkeys(["=", "<", ">", r"\le", r"\ge", r"\ne", r"\in"], (7.8, 2.8)),
    r"\mid": (2.8, 2.8), ":": (2.8, 2.8), r"\to": (10, 2.8),
}  # fmt: skip
_WITH_LIMITS = {
    r"\sum": 14.4, r"\prod": 12.8, r"\max": 18.6, r"\min": 16.7, r"\sup": 15.1, r"\inf": 11.4,
    r"\lim": 13.9,
}  # fmt: skip
_UPRIGHT = {r"\mathrm", r"\mathit", r"\text", r"\operatorname"}
_UNSEEN = re.compile(
    r"\\(allowbreak|math.*|boldsymbol|(wide)?(hat|tilde)|bar|overline|d?dot|check|acute|grave|"
    r"breve|ensuremath|displaystyle|phantom|[uvHrcdb'`^~=.\"])"
)
# Letters that were put together, or come from another font, count as one letter.
_MADE = re.compile(r"\{\\leavevmode\\ooalign.*?\\crcr\}\}|\{\\usefont.*?\\char\d+\}")
_LAYOUT = re.compile(r"(?<=\\begin\{array\})\{@\{\}[cl]*@\{\}\}|(?<=\\\\)\[\w+\]|\\hspace\{0pt\}")


class _Reader:
    def __init__(self, written: str) -> None:
        self._tokens = TOKEN.findall(_LAYOUT.sub("", _MADE.sub("o", written)))[::-1]

    def _next_is(self, *tokens: str) -> bool:
        return bool(self._tokens) and self._tokens[-1] in tokens

    def row(self, *, small: bool = False, upright: bool = False) -> float:
        """Read up to the end of a group or of a cell."""
        total = 0.0
        while self._tokens and not self._next_is("}", "&", "\\\\", r"\end{array}"):
            if self._next_is(" ") and not upright:
                self._tokens.pop()
                continue
            has_limits = self._tokens[-1] in _WITH_LIMITS
            base, script = self._atom(small, upright), 0.0
            while self._next_is("_", "^"):
                self._tokens.pop()
                script = max(script, _SCRIPT * self._atom(True, upright) + 0.5)
            total += max(base, script) + 3.3 if has_limits and not small else base + script
        return total

    def _atom(self, small: bool, upright: bool) -> float:
        token = self._tokens.pop() if self._tokens else ""
        if token == "{":
            inside = self.row(small=small, upright=upright)
            del self._tokens[-1:]
            return inside
        if token == r"\frac":
            return max(self._atom(small, upright), self._atom(small, upright)) + 2.4
        if token == r"\begin{array}":
            return self._array()
        if token in _UPRIGHT:
            return self._atom(small, True) + (1.7 if token == r"\operatorname" else 0)
        if upright and token in _ROMAN:
            return _ROMAN[token]
        if token in _SPACED:
            own, space = _SPACED[token]
            return own if small else own + 2 * space
        if known := _FIXED.get(token) or _WITH_LIMITS.get(token) or _ITALIC.get(token):
            return known
        if token.startswith("\\"):
            is_capital = token[1].isupper()
            return 0 if _UNSEEN.fullmatch(token) else _CAPITAL if is_capital else _SMALL_GREEK
        return _CAPITAL if token.isupper() else _USUAL

    def _array(self) -> float:
        columns: dict[int, float] = {}
        place = 0
        while self._tokens:
            columns[place] = max(columns.get(place, 0), self.row())
            if (token := self._tokens.pop()) == r"\end{array}":
                break
            place = place + 1 if token == "&" else 0
        return sum(columns.values()) + 10 * (len(columns) - 1)


@lru_cache(maxsize=4096)
def points(written: str) -> float:
    """Estimate the width of one line of a display.

    >>> round(points("1 + 1")), round(points(r"\\frac{1}{100}"))
    (22, 18)
    """
    return _Reader(written).row()
