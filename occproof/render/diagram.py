"""Lay a small MDP out on a polygon. Points are complex numbers, in centimetres."""

import cmath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import hypot, pi, sin

from occproof.model.derivation import Diagram, Prose
from occproof.model.mdp import END
from occproof.render.widths import inline_width
from occproof.syntax.tree import Label

_LETTER, _LINE, _RADIUS = 0.175, 0.42, 0.45
_PLACES = (0.5, 0.38, 0.62, 0.28, 0.72)

Bezier = tuple[complex, complex, complex, complex]
Box = tuple[complex, complex]
"""A centre, and half the width and height."""


@dataclass(frozen=True)
class Drawing:
    nodes: list[tuple[complex, complex, bool]]
    """Each ellipse's box, and whether it is the end."""
    arrows: list[Bezier]
    labels: list[tuple[complex, Prose]]
    low: complex
    high: complex


def _half_size(lines: Sequence[Prose]) -> complex:
    """Return half the width and half the height of a label of several lines."""
    return complex(max(map(inline_width, lines)) * _LETTER, len(lines) * _LINE) / 2


def _rim(node: Box, way: complex) -> complex:
    """Return where a ray from the centre of a node, in the direction `way`, leaves its ellipse."""
    return node[0] + way / hypot(way.real / node[1].real, way.imag / node[1].imag)


def _along(curve: Bezier, t: float) -> complex:
    """Return the point of a cubic Bézier curve at `t`, from 0 to 1."""
    a, b, c, d = curve
    return a * (1 - t) ** 3 + 3 * t * (1 - t) * (b * (1 - t) + c * t) + d * t**3


def _overlap(first: Box, second: Box) -> bool:
    gap, room = first[0] - second[0], first[1] + second[1]
    return abs(gap.real) < room.real and abs(gap.imag) < room.imag


def _turned(way: complex, degrees: float) -> complex:
    """Return the unit vector at an angle to `way`, anticlockwise."""
    return way * cmath.rect(1 / abs(way), degrees * pi / 180)


def _arrow(source: Box, target: Box, outward: complex, bend: float) -> Bezier:
    """Return a curve from rim to rim, that leaves at `bend` degrees. A loop points `outward`."""
    if source == target:
        out, back, reach = _turned(outward, 28), _turned(outward, -28), 1.0
    else:
        way = target[0] - source[0]
        out, back, reach = _turned(way, bend), _turned(-way, -bend), abs(way) / 4
    first, last = _rim(source, out), _rim(target, back)
    return first, first + reach * out, last + reach * back, last


def _places(curve: Bezier, half: complex, is_loop: bool, has_twin: bool) -> Iterator[Box]:
    """Yield the places beside an arrow for its label, the best first."""
    for t in _PLACES[: 1 if is_loop else None]:
        left = _turned(_along(curve, t + 0.01) - _along(curve, t - 0.01), 90)
        sides = [left] if is_loop or has_twin else [left, -left]
        for side in sides:
            reach = abs(side.real) * half.real, abs(side.imag) * half.imag
            clearance = (hypot(*reach) if is_loop else sum(reach)) + 0.08
            yield _along(curve, t) + side * clearance, half


def _drawn(diagram: Diagram, side: float) -> tuple[int, Drawing]:
    """Return the number of collisions, and the drawing. The first state is on the left."""
    count = len(diagram.nodes)
    first = 1j if count == 1 else -1 if count < 4 else _turned(-1, -180 / count)
    ways = {name: _turned(first, -360 * i / count) for i, name in enumerate(diagram.nodes)}
    radius = side / 2 / sin(pi / max(count, 2))
    nodes = {
        name: (
            complex(way.real * 1.2, way.imag * (0.85 if count > 2 else 1)) * radius,
            complex(max(_half_size([(Label(name),)]).real + 0.22, _RADIUS), _RADIUS),
        )
        for name, way in ways.items()
    }
    curves = {
        (s, t): _arrow(nodes[s], nodes[t], ways[s], 16 if (t, s) in diagram.arrows else 0)
        for s, t in diagram.arrows
    }
    arrows = [*curves.values()]
    for name in diagram.starts:
        if name in nodes:
            beside_the_loop = -75 if (name, name) in curves else 0
            way = _turned(ways[name], 90 if count == 1 else beside_the_loop)
            tip = _rim(nodes[name], way)
            arrows.append((tip + 0.6 * way, tip + 0.4 * way, tip + 0.2 * way, tip))
    taken = [*nodes.values(), *((_along(c, k / 24), 0j) for c in arrows for k in range(25))]
    labels: list[tuple[complex, Prose]] = [(nodes[name][0], (Label(name),)) for name in nodes]
    collisions = sum(_overlap(*pair) for pair in combinations(nodes.values(), 2))
    for (s, t), lines in diagram.arrows.items():
        boxes = _places(curves[s, t], _half_size(lines), s == t, (t, s) in curves)
        hits, box = min(
            ((sum(_overlap(box, other) for other in taken), box) for box in boxes),
            key=lambda found: found[0],
        )
        collisions += hits
        taken.append(box)
        top = box[0] + 1j * (box[1].imag - _LINE / 2)
        labels += [(top - 1j * _LINE * i, line) for i, line in enumerate(lines)]
    corners = [centre + sign * (half + 0.2 + 0.1j) for centre, half in taken for sign in (1, -1)]
    low, high = (
        complex(f(z.real for z in corners), f(z.imag for z in corners)) for f in (min, max)
    )
    ellipses = [(*node, name == END) for name, node in nodes.items()]
    return collisions, Drawing(ellipses, arrows, labels, low, high)


def laid_out(diagram: Diagram) -> Drawing:
    """Return the smallest drawing with the fewest collisions."""
    found = (_drawn(diagram, side) for side in (2.6, 3.2, 3.8, 4.5, 5.3, 6.2, 7.2))
    return min(found, key=lambda own: own[0])[1]
