"""Figures as pgfplots code, and through matplotlib."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from io import BytesIO
from itertools import count
from typing import Any, NamedTuple

from occproof.model.derivation import Curve, Figure, Mark
from occproof.render.symbols import spelling_of
from occproof.render.terminal import pretty, words
from occproof.render.tex_notation import breakable_tex
from occproof.syntax.tree import Expr, Name

# Okabe and Ito's colours, which stay apart under colour blindness.
_COLOURS = ["0072B2", "D55E00", "009E73", "CC79A7", "E69F00", "000000"]
_DASHES = ["solid", "dashed", "dotted", "dashdotted"]


class _Marker(NamedTuple):
    """Verdicts differ in shape too, so that they stay apart in grey."""

    colour: str
    pgf: str
    matplotlib: str
    radius: float
    is_filled: bool = True


_MARKERS = {
    Mark.HOLDS: _Marker("0072B2", "*", "o", 1.0),
    Mark.FAILS: _Marker("D55E00", "square*", "s", 1.8),
    Mark.UNDEFINED: _Marker("000000", "x", "x", 2.4),
    Mark.UNDECIDED: _Marker("CC79A7", "triangle", "^", 2.2, is_filled=False),
    Mark.EXCLUDED: _Marker("AAAAAA", "+", "+", 1.6),
    Mark.WITNESS: _Marker("000000", "o", "o", 4.2, is_filled=False),
}


def _colour(code: str) -> str:
    red, green, blue = bytes.fromhex(code)
    return f"color={{rgb,255:red,{red};green,{green};blue,{blue}}}"


def _style(i: int) -> str:
    """Return the TikZ options of curve number `i`."""
    return f"{_colour(_COLOURS[i % len(_COLOURS)])}, thick, {_DASHES[i % 4]}"


def _options(i: int, curve: Curve, *, with_marks: bool) -> str:
    if own := _MARKERS.get(curve.verdict) if curve.verdict else None:
        return f"{_colour(own.colour)}, only marks, mark={own.pgf}, mark size={own.radius}pt"
    has_marks = curve.marks and with_marks
    return (
        f"{_style(i)}, {'mark=*, mark size=1.2pt, mark options=solid' if has_marks else 'no marks'}"
    )


def _is_of_verdicts(figure: Figure) -> bool:
    return any(curve.verdict for curve in figure.curves)


def _whole_ticks(figure: Figure, axis: int) -> list[int]:
    """Return ticks for an axis on which every point is at an integer, and none for another."""
    values = [point[axis] for curve in figure.curves for point in curve.points]
    if not values or figure.log_x or not all(x.is_integer() for x in values):
        return []
    low, high = int(min(values)), int(max(values))
    steps = (m * 10**k for k in count() for m in (1, 2, 5))
    step = next(x for x in steps if high - low <= 7 * x)
    return [*range(-(-low // step) * step, high + 1, step)]


def _frame(figure: Figure) -> list[str]:
    """Return the options of a full-sized axis."""
    if figure.y_label is None:
        return [r"width=0.7\linewidth, height=2.4cm, ytick=\empty, ymin=-1, ymax=1"]
    height = 7.5 if figure.is_plane else 5.5
    label = breakable_tex(figure.y_label)
    return [f"width=0.7\\linewidth, height={height}cm, ylabel={{${label}$}}"]


def figure_latex(figure: Figure, panel: str = "") -> str:
    """Return a pgfplots picture. With `panel`, its title, it is small and has no key."""
    small = (
        f"width=0.345\\linewidth, height=4.6cm, font=\\footnotesize, title={{{panel}}}, "
        "title style={yshift=-1.5ex}, xlabel near ticks"
    )
    options = [
        *([small] if panel else _frame(figure)),
        "unbounded coords=jump, legend pos=outer north east, legend cell align=left",
        f"xlabel={{${breakable_tex(figure.x_label)}$}}",
    ]
    if _is_of_verdicts(figure):
        options.append("scaled ticks=false, enlargelimits=0.05, clip marker paths=false")
        # Above the axes, the key fits in a narrow column too.
        options.append(
            f"legend columns={4 if len(figure.curves) <= 4 else 3}, legend style={{at={{(0.5,1)}}, "
            r"anchor=south, draw=none, fill=none, font=\small, column sep=3pt}"
        )
        for axis, name in enumerate("xy" if figure.is_plane else "x"):
            if ticks := _whole_ticks(figure, axis):
                options.append(f"{name}tick={{{','.join(map(str, ticks))}}}")
        if figure.y_label is not None and not figure.is_plane:
            options.append(
                "extra y ticks=0, extra y tick labels={}, extra y tick style={grid=major}"
            )
    else:
        options.append(
            "scaled ticks=false, tick label style={/pgf/number format/.cd, fixed, precision=4}"
        )
    if figure.log_x:
        options.append("xmode=log")
    lines = ["\\begin{tikzpicture}", "\\begin{axis}[" + ",\n  ".join(options) + "]"]
    for i, curve in enumerate(figure.curves):
        points = "\n".join(f"({x:.6g},{y:.6g})" for x, y in curve.points)
        own = _options(i, curve, with_marks=not panel)
        lines.append(f"\\addplot[{own}] coordinates {{\n{points}\n}};")
        if len(figure.curves) > 1 and not panel:
            words = curve.verdict.value if curve.verdict else f"${breakable_tex(curve.label)}$"
            lines.append(f"\\addlegendentry{{{words}}}")
    return "\n".join([*lines, "\\end{axis}", "\\end{tikzpicture}"])


def legend_latex(figure: Figure) -> str:
    return "\\quad\n".join(
        f"\\tikz[baseline=-0.5ex]\\draw[{_style(i)}] (0,0) -- (0.7,0);~${breakable_tex(x.label)}$"
        for i, x in enumerate(figure.curves)
    )


def _label(label: Expr) -> str:
    """Return a label as text, or as matplotlib's mathematics if the case gives it a symbol."""
    from matplotlib.mathtext import MathTextParser

    if isinstance(label, Name) and (own := spelling_of(label.text)) and not own.is_word:
        with suppress(ValueError):  # It knows most of TeX's commands.
            MathTextParser("path").parse(symbol := f"${breakable_tex(label)}$")
            return symbol
    return pretty(label).replace("$", r"\$")


def _look(i: int, curve: Curve) -> dict[str, Any]:
    """Return matplotlib's options for curve number `i`."""
    if curve.verdict:
        own = _MARKERS[curve.verdict]
        return {
            "color": f"#{own.colour}",
            "linestyle": "",
            "marker": own.matplotlib,
            "markersize": 2.4 * own.radius,
            "fillstyle": "full" if own.is_filled else "none",
            "label": curve.verdict.value,
        }
    return {
        "color": f"#{_COLOURS[i % len(_COLOURS)]}",
        "linestyle": _DASHES[i % 4].replace("dashdotted", "dashdot"),
        "marker": "." if curve.marks else "",
        "label": _label(curve.label),
    }


def drawn(figures: Sequence[Figure], *, captions: bool = True) -> Any:
    """Return one matplotlib figure, with a panel for each."""
    from matplotlib.figure import Figure as Plain

    class Sheet(Plain):
        def _repr_png_(self) -> bytes:
            """Jupyter shows a plain figure only once pyplot is in use."""
            self.savefig(buffer := BytesIO(), format="png")
            return buffer.getvalue()

    heights = [1.4 if x.y_label is None else 4.2 if x.is_plane else 3.4 for x in figures]
    sheet = Sheet(figsize=(6.4, sum(heights)), layout="constrained")
    panels = sheet.subplots(len(figures), squeeze=False, height_ratios=heights)
    for figure, [axes] in zip(figures, panels, strict=True):
        for i, curve in enumerate(figure.curves):
            axes.plot(*zip(*curve.points, strict=True), **_look(i, curve))
        axes.set(xlabel=_label(figure.x_label), xscale="log" if figure.log_x else "linear")
        if figure.y_label is None:
            axes.set_yticks([])
        else:
            axes.set_ylabel(_label(figure.y_label))
        for axis, name in enumerate("xy" if figure.is_plane else "x"):
            if ticks := _whole_ticks(figure, axis):
                axes.set(**{f"{name}ticks": ticks})
        if captions:
            axes.set_title(words(figure.caption), fontsize=9, wrap=True, parse_math=False)
        if _is_of_verdicts(figure):
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
            if figure.y_label is not None and not figure.is_plane:
                axes.axhline(0, color="0.7", linewidth=0.8, zorder=0)
        elif len(figure.curves) > 1:
            axes.legend()
    return sheet


def image(figures: Sequence[Figure], kind: str, *, captions: bool = True) -> bytes:
    """Return the content of a "pdf", "png" or "svg" file, with no date and no random name in it."""
    from matplotlib import rc_context

    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
    with rc_context({"svg.hashsalt": "occproof"}):
        sheet = drawn(figures, captions=captions)
        sheet.savefig(buffer := BytesIO(), format=kind, dpi=130, metadata=undated)
    return buffer.getvalue()
