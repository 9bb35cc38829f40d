"""The LaTeX that only a long document needs: a title, listed sections, tables and panels."""

from collections.abc import Sequence

from occproof.model.derivation import Figure, Prose
from occproof.render.figures import figure_latex, legend_latex
from occproof.render.latex import document, prose
from occproof.render.tex_text import escaped

CONTENTS = "{\\setlength{\\parskip}{0.2em}\\tableofcontents}"
_PREAMBLE = r"""\usepackage{booktabs}
\usepackage[hidelinks,bookmarks=false]{hyperref}
\setcounter{secnumdepth}{0}
\setcounter{tocdepth}{1}
\makeatletter
\renewcommand{\l@section}{\@dottedtocline{1}{0pt}{0pt}}
\makeatother
"""
_IN_A_ROW = 3


def titled(lines: Sequence[str], byline: str, blocks: Sequence[str]) -> str:
    """Return a whole document. The title's `lines` and `byline` are text, and `blocks` LaTeX."""
    title = r"\\".join(map(escaped, lines))
    head = f"\\title{{{title}}}\n\\author{{{escaped(byline)}}}\n\\date{{}}\n"
    return document("\n\n".join(["\\maketitle", *blocks]), _PREAMBLE + head)


def section(words: str, *, new_page: bool = False) -> str:
    """Return a heading that is listed in the contents."""
    heading = f"\\section{{{escaped(words)}}}"
    return f"\\clearpage\n{heading}" if new_page else heading


def table(head: Sequence[str], rows: Sequence[Sequence[Prose]]) -> str:
    lines = [" & ".join(map(prose, row)) + r" \\" for row in [[(x,) for x in head], *rows]]
    return "\n".join(
        [
            f"\\begin{{center}}\\small\\begin{{tabular}}{{{'l' * len(head)}}}\\toprule",
            lines[0],
            "\\midrule",
            *lines[1:],
            "\\bottomrule\\end{tabular}\\end{center}",
        ]
    )


def panels(figures: Sequence[Figure], caption: Prose) -> str:
    """Set figures with the same curves side by side, each under its own caption, with one key."""
    drawings = [figure_latex(figure, prose(figure.caption)) for figure in figures]
    rows = [drawings[i : i + _IN_A_ROW] for i in range(0, len(drawings), _IN_A_ROW)]
    body = " \\\\\n".join(" &\n".join(row) for row in rows)
    return (
        "\\begin{minipage}{\\linewidth}\\centering\\setlength{\\tabcolsep}{2pt}\n"
        f"\\begin{{tabular}}{{{'r' * _IN_A_ROW}}}\n{body}\n\\end{{tabular}}\\par\n"
        f"{legend_latex(figures[0])}\\par\\smallskip\n{{\\small {prose(caption)}\\par}}\n"
        "\\end{minipage}\\bigskip"
    )
