"""Figures as pgfplots code, and through matplotlib."""

from __future__ import annotations

from collections.abc import Sequence
from io import BytesIO
from typing import Any

from occproof.model.derivation import Figure
from occproof.render.terminal import pretty, words
from occproof.render.tex_notation import breakable_tex
from occproof.syntax.tree import Expr

# Okabe and Ito's colours, which stay apart under colour blindness.
_COLOURS = ["0072B2", "D55E00", "009E73", "CC79A7", "E69F00", "000000"]
_DASHES = ["solid", "dashed", "dotted", "dashdotted"]


def _style(i: int) -> str:
    """Return the TikZ options of curve number `i`."""
    red, green, blue = bytes.fromhex(_COLOURS[i % len(_COLOURS)])
    return f"color={{rgb,255:red,{red};green,{green};blue,{blue}}}, thick, {_DASHES[i % 4]}"


def figure_latex(figure: Figure, panel: str = "") -> str:
    """Return a pgfplots picture. With `panel`, its title, it is small and has no key."""
    options = [
        f"width=0.345\\linewidth, height=4.6cm, font=\\footnotesize, title={{{panel}}}, "
        "title style={yshift=-1.5ex}, xlabel near ticks"
        if panel
        else f"width=0.7\\linewidth, height=5.5cm, ylabel={{${breakable_tex(figure.y_label)}$}}",
        "unbounded coords=jump, legend pos=outer north east, legend cell align=left",
        "scaled ticks=false, tick label style={/pgf/number format/.cd, fixed, precision=4}",
        f"xlabel={{${breakable_tex(figure.x_label)}$}}",
    ]
    if figure.log_x:
        options.append("xmode=log")
    lines = ["\\begin{tikzpicture}", "\\begin{axis}[" + ",\n  ".join(options) + "]"]
    for i, curve in enumerate(figure.curves):
        has_marks = curve.marks and not panel
        marks = "mark=*, mark size=1.2pt, mark options=solid" if has_marks else "no marks"
        points = "\n".join(f"({x:.6g},{y:.6g})" for x, y in curve.points)
        lines.append(f"\\addplot[{_style(i)}, {marks}] coordinates {{\n{points}\n}};")
        if len(figure.curves) > 1 and not panel:
            lines.append(f"\\addlegendentry{{${breakable_tex(curve.label)}$}}")
    return "\n".join([*lines, "\\end{axis}", "\\end{tikzpicture}"])


def legend_latex(figure: Figure) -> str:
    return "\\quad\n".join(
        f"\\tikz[baseline=-0.5ex]\\draw[{_style(i)}] (0,0) -- (0.7,0);~${breakable_tex(x.label)}$"
        for i, x in enumerate(figure.curves)
    )


def _plain(label: Expr) -> str:
    """Return a label in which matplotlib will see no mathematics."""
    return pretty(label).replace("$", r"\$")


def drawn(figures: Sequence[Figure], *, captions: bool = True) -> Any:
    """Return one matplotlib figure, with a panel for each."""
    from matplotlib.figure import Figure as Plain

    class Sheet(Plain):
        def _repr_png_(self) -> bytes:
            """Jupyter shows a plain figure only once pyplot is in use."""
            self.savefig(buffer := BytesIO(), format="png")
            return buffer.getvalue()

    sheet = Sheet(figsize=(6.4, 3.4 * len(figures)), layout="constrained")
    for figure, [axes] in zip(figures, sheet.subplots(len(figures), squeeze=False), strict=True):
        for i, curve in enumerate(figure.curves):
            axes.plot(
                *zip(*curve.points, strict=True),
                color=f"#{_COLOURS[i % len(_COLOURS)]}",
                linestyle=_DASHES[i % 4].replace("dashdotted", "dashdot"),
                marker="." if curve.marks else "",
                label=_plain(curve.label),
            )
        axes.set(xlabel=_plain(figure.x_label), ylabel=_plain(figure.y_label))
        axes.set_xscale("log" if figure.log_x else "linear")
        if not figure.log_x and all(x.is_integer() for c in figure.curves for x, _ in c.points):
            axes.locator_params("x", integer=True)
        if captions:
            axes.set_title(words(figure.caption), fontsize=9, wrap=True, parse_math=False)
        if len(figure.curves) > 1:
            axes.legend()
    return sheet


def image(figures: Sequence[Figure], kind: str, *, captions: bool = True) -> bytes:
    """Return the content of a file of this `kind`: "pdf", "png" or "svg"."""
    buffer = BytesIO()
    drawn(figures, captions=captions).savefig(buffer, format=kind, dpi=130)
    return buffer.getvalue()
