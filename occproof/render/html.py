"""Derivations as one HTML page that needs nothing else."""

from base64 import b64encode
from collections.abc import Iterator, Sequence

from occproof.model.derivation import (
    Diagram,
    Display,
    Equation,
    Figure,
    Heading,
    Listing,
    Paragraph,
    Prose,
    Statement,
    Step,
    Table,
)
from occproof.render import mathml
from occproof.render.diagram import LEFT_OUT, Drawing, laid_out
from occproof.render.figures import image
from occproof.render.mathml import escaped, flat, math, stacked
from occproof.render.terminal import words
from occproof.syntax.notation import SUM

_STYLE = """
body { max-width: 46em; margin: 2em auto; padding: 0 1em; color: #1a1a1a; background: #fff;
  font: 18px/1.5 "STIX Two Text", Cambria, "Latin Modern Roman", "Times New Roman", serif;
  overflow-wrap: anywhere }
h1, h2, h3, h4 { line-height: 1.25; margin: 1.5em 0 0.5em }
h1 { font-size: 1.6em } h2 { font-size: 1.25em } h3 { font-size: 1.1em }
.equation { margin: 0 0 0 1.5em; text-indent: -2em; overflow: auto hidden;
  padding: 0.25em 0 0.25em 2em }
.equation * { text-indent: 0 } .equation > math { margin: 0.15em 0 }
.reason { color: #555; margin-left: 1.5em }
.claim { border-left: 4px solid #777; padding: 0.1em 0.8em; margin: 1.6em 0 0.8em;
  background: #f7f7f7 }
.claim p { margin: 0.3em 0 }
.proved { border-color: #009e73 } .refuted, .undefined { border-color: #d55e00 }
.unexpected { background: #fdebe3 }
pre { margin-left: 1.5em; font-size: 80%; white-space: pre-wrap }
figure { margin: 1em 0; text-align: center } img, svg { max-width: 100%; height: auto }
.table { overflow-x: auto }
table { margin: 0.5em auto; border-collapse: collapse; border: solid; border-width: 2px 0 }
th, td { padding: 0.15em 0.7em; text-align: left; vertical-align: baseline;
  overflow-wrap: break-word }
th { border-bottom: 1px solid }
figcaption { font-size: 90% }
p { margin: 0.6em 0 }
"""
_MATHML = "http://www.w3.org/1998/Math/MathML"
_PIXELS = 44  # To a centimetre of a diagram.


def _prose(prose: Prose) -> str:
    return "".join(escaped(x) if isinstance(x, str) else math(flat(x)) for x in prose)


def _displayed(written: str, note: str = "") -> str:
    return f'<div class="equation">{math(written, display=True)}{note}</div>'


def diagram_svg(drawing: Drawing) -> str:
    def at(z: complex) -> str:
        return f"{z.real * _PIXELS:.1f} {-z.imag * _PIXELS:.1f}"

    parts = [
        '<marker id="tip" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" markerHeight="8" '
        'orient="auto"><path d="M0 0L8 4L0 8z" fill="#000" stroke="none"/></marker>'
    ]
    for centre, half, is_end in drawing.nodes:
        x, y = at(centre).split()
        size = f'rx="{half.real * _PIXELS:.1f}" ry="{half.imag * _PIXELS:.1f}"'
        parts.append(f'<ellipse cx="{x}" cy="{y}" {size} fill="{"#ddd" if is_end else "#fff"}"/>')
    for first, *others in drawing.arrows:
        path = f"M{at(first)}C{' '.join(map(at, others))}"
        parts.append(f'<path d="{path}" fill="none" marker-end="url(#tip)"/>')
    for centre, prose in drawing.labels:
        x, y = at(centre + complex(-4, 0.3)).split()
        # The drawing may be an image of its own, which is XML.
        label = _prose(prose).replace("<wbr>", "").replace("<math", f'<math xmlns="{_MATHML}"')
        parts.append(
            f'<foreignObject x="{x}" y="{y}" width="{8 * _PIXELS}" height="{0.7 * _PIXELS}">'
            '<div xmlns="http://www.w3.org/1999/xhtml" style="text-align: center; '
            f'font-size: 15px; line-height: {0.6 * _PIXELS}px">{label}</div>'
            "</foreignObject>"
        )
    corner = at(complex(drawing.low.real, drawing.high.imag))
    across, down = at((drawing.high - drawing.low).conjugate()).split()
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{corner} {across} {down}" '
        f'width="{across}" height="{down}" stroke="#000" style="background: #fff" role="img" '
        f'aria-label="The MDP">{"".join(parts)}</svg>'
    )


def _statement(step: Statement) -> Iterator[str]:
    yield f'<div class="claim {step.verdict} {step.status}">'
    yield f"<p><b>{step.lead}</b> {_prose(step.head)}</p>"
    for i, formula in enumerate(step.formulas):
        yield _displayed((stacked.word("and") if i else "") + stacked(formula, step.binding))
    yield f"<p>{_prose(step.remark)}</p></div>" if step.remark else "</div>"


def _table(table: Table) -> Iterator[str]:
    def line(row: Sequence[Prose], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{_prose(cell)}</{tag}>" for cell in row) + "</tr>"

    yield f'<div class="table"><table><thead>{line(table.head, "th")}</thead><tbody>'
    yield from (line(row, "td") for row in table.rows)
    yield "</tbody></table></div>"


def body_html(steps: Sequence[Step]) -> str:
    parts = []
    for step in steps:
        match step:
            case Heading(level, prose):
                parts.append(f"<h{level + 1}>{_prose(prose)}</h{level + 1}>")
            case Paragraph(prose):
                parts.append(f"<p>{_prose(prose)}</p>")
            case Equation(sides, reason):
                note = f' <span class="reason">({_prose(reason)})</span>' if reason else ""
                parts.append(
                    _displayed(stacked.word("==").join(stacked(x, SUM) for x in sides), note)
                )
            case Display(formula):
                parts.append(_displayed(stacked(formula)))
            case Listing():
                parts.append("<pre>" + "\n".join(map(escaped, step.lines)) + "</pre>")
            case Figure(caption):
                picture = b64encode(image([step], "svg", captions=False)).decode()
                parts.append(
                    f'<figure><img alt="{escaped(words(caption))}" '
                    f'src="data:image/svg+xml;base64,{picture}">'
                    f"<figcaption>{_prose(caption)}</figcaption></figure>"
                )
            case Table():
                parts += _table(step)
            case Diagram(caption=caption) if drawing := laid_out(step):
                parts.append(
                    f"<figure>{diagram_svg(drawing)}"
                    f"<figcaption>{_prose(caption)}</figcaption></figure>"
                )
            case Diagram():
                parts.append(f"<p>{LEFT_OUT}</p>")
            case Statement():
                parts += _statement(step)
    return "\n".join(parts)


def page(title: str, body: str) -> str:
    """Return a whole document. `title` is plain text, and `body` is HTML."""
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escaped(title)}</title>\n<style>{_STYLE}{mathml.STYLE}</style>\n"
        f"</head>\n<body>\n{body}\n</body>\n</html>"
    )
