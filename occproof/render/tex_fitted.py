"""Write a tree as LaTeX that can be broken into lines of a given width."""

import re

from flint import fmpq

from occproof.render.tex_lines import broken
from occproof.render.tex_notation import TeX, breakable_tex, tex
from occproof.render.tex_widths import points
from occproof.syntax.notation import CHOICE, POWER
from occproof.syntax.tree import Call, Expr, is_call

MARGIN = 32
"""What a part leaves of a line, for an indent, an operator and a bracket."""
_BAR, _MOST_LINES = 6, 5


def _in_lines(lines: list[str]) -> str:
    """Return one side of a fraction, in braces."""
    if len(lines) == 1:
        return f"{{{lines[0]}}}"
    body = r" \\ ".join(x.replace(r"\quad ", r"\quad{} ", 1) for x in lines)
    return rf"{{\begin{{array}}{{@{{}}l@{{}}}}{body}\end{{array}}}}"


class Fitted(TeX):
    """Stacks what is no wider than `room`. A line may end between all the other parts."""

    def __init__(self, room: float) -> None:
        super().__init__()
        self._room = room

    def _fits(self, written: str, share: float = 1) -> bool:
        return len(written) < 40 * self._room and points(written) <= share * self._room

    def _fenced(self, written: str, left: str, right: str) -> str:
        if self._fits(written, 0.5):
            return super()._fenced(written, left, right)
        size = "bigg" if re.search(r"\\(frac|sum|prod)", written) else "big"
        return f"\\{size}l{left}{written}\\{size}r{right}"

    def rational(self, x: fmpq) -> str:
        return own if self._fits(own := super().rational(x)) else breakable_tex(x)

    def leading(self, factor: Expr) -> str:
        is_slashed = isinstance(factor, fmpq) and not self._fits(tex(factor))
        return self(factor, POWER) if is_slashed else super().leading(factor)

    def product(self, factors: tuple[Expr, ...]) -> str:
        """A fraction that is too wide has several lines above or below its bar, if a few will do.

        Otherwise it is 1/b times a, or else a times b to the power -1.
        """
        cut = max((i + 1 for i, factor in enumerate(factors) if is_call(factor, "inv")), default=0)
        if not cut:
            return self._joined(list(factors))
        if self._fits(fraction := tex.product(factors[:cut])):
            return self._times(fraction, factors[cut:], len(factors))
        over = self._joined([x for x in factors[:cut] if not is_call(x, "inv")])
        under = self._joined([x.args[0] for x in factors[:cut] if is_call(x, "inv")])
        sides = [broken(x, self._room - _BAR) for x in (over, under)]
        if sum(map(len, sides)) <= _MOST_LINES and all(self._fits(x) for own in sides for x in own):
            return self._times(
                "\\frac" + "".join(map(_in_lines, sides)), factors[cut:], len(factors)
            )
        above = [x for x in factors if not is_call(x, "inv") and x != 1]
        below = tuple(x for x in factors if is_call(x, "inv"))
        if self._fits(fraction := tex.product(below)):
            return self._times(fraction, above, len(factors))
        inverses = (Call("^", (x.args[0], fmpq(-1))) for x in below)
        return self._joined([*above, *inverses])

    def power(self, base: Expr, exponent: Expr) -> str:
        if self._fits(breakable_tex(exponent)):
            return super().power(base, exponent)
        return self._with_a_caret(base, exponent)

    def function(self, expr: Call) -> str:
        match expr.head, expr.args:
            case "sqrt", (x,):
                return own if self._fits(own := tex(expr)) else f"{self.bracket(self(x))}^{{1/2}}"
            case "rootsum", (_, _, polynomial) if not self._fits(tex(polynomial)):
                return r"\operatorname{rootsum}" + self.bracket(self(Call("list", expr.args)))
        return super().function(expr)


def fitted(expr: Expr, room: float, at_least: int = CHOICE) -> str:
    """Write a formula so that it can be `broken` to this width."""
    return Fitted(room - MARGIN)(expr, at_least)
