"""Lay an MDP out: first its states, then arrows, then labels.

Points are complex numbers, in centimetres.
"""

import cmath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import hypot, pi, sin

from occproof.model.derivation import Diagram, Prose
from occproof.model.mdp import END, Pair
from occproof.render.widths import inline_width
from occproof.syntax.tree import Label

_LETTER, _LINE, _RADIUS = 0.175, 0.42, 0.45
_PLACES = (0.5, 0.38, 0.62, 0.28, 0.72)
_BENDS = (0, 24, -24, 42, -42)
_SIDES = (2.6, 3.2, 3.8, 4.5, 5.3, 6.2, 7.2)
_ON_A_POLYGON = 6
_LARGEST = 30
"""Past this width or height, the labels would be too small to read on a page."""

LEFT_OUT = "The diagram is left out, since it would be too crowded to read."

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


def _polygon(names: Sequence[str]) -> dict[str, complex]:
    """Put the states round a polygon with sides of about 1. The first is on the left."""
    count = len(names)
    first = 1j if count == 1 else -1 if count < 4 else _turned(-1, -180 / count)
    radius = 1 / 2 / sin(pi / max(count, 2))
    ways = {name: _turned(first, -360 * i / count) * radius for i, name in enumerate(names)}
    squash = 0.85 if count > 2 else 1
    return {name: complex(z.real * 1.2, z.imag * squash) for name, z in ways.items()}


def _by_springs(diagram: Diagram, power: float) -> dict[str, complex]:
    """Place the states by Kamada and Kawai's method, which starts from a circle and is not random.

    Two states would like to be (steps between them)^power apart. A power below 1 curls a chain up.
    """
    import networkx as nx

    graph = nx.Graph()
    graph.add_nodes_from(diagram.nodes)
    graph.add_edges_from(diagram.arrows)
    steps = dict(nx.shortest_path_length(graph))
    apart = 1 + max(x for row in steps.values() for x in row.values())
    lengths = {s: {t: steps[s].get(t, apart) ** power for t in graph} for s in graph}
    points = {s: complex(*xy) for s, xy in nx.kamada_kawai_layout(graph, lengths).items()}
    gaps = sorted(min(abs(z - points[t]) for t in graph if t != s) for s, z in points.items())
    # Turn the long axis, or else the first arrow, to lie across the page.
    spread = sum(z * z for z in points.values())
    is_long = abs(spread) > sum(abs(z) ** 2 for z in points.values()) / 5
    edges = (points[t] - points[s] for s, t in diagram.arrows if s != t)
    axis = cmath.sqrt(spread) if is_long else next(edges, 1)
    points = {s: z * abs(axis) / axis / gaps[len(gaps) // 2] for s, z in points.items()}
    flip = -1 if points[diagram.nodes[0]].real > 0 else 1
    return {s: complex(round(flip * z.real, 3), round(0.85 * z.imag, 3)) for s, z in points.items()}


def _clearest(centre: complex, others: Sequence[complex]) -> complex:
    """Return the direction from a node that is furthest from these, or else the most outward."""
    outward = centre or 1j
    ways = [_turned(outward, 15 * k) for k in sorted(range(-11, 13), key=abs)]
    return max(ways, key=lambda way: min([1.9, *(abs(cmath.phase(way / z)) for z in others if z)]))


def _dots(curve: Bezier) -> list[Box]:
    return [(_along(curve, k / 24), 0j) for k in range(25)]


def _routed(diagram: Diagram, nodes: Mapping[str, Box]) -> tuple[int, dict[Pair, Bezier]]:
    """Return the arrows between different states, bent round others, and how many hit one."""
    collisions, curves = 0, {}
    for s, t in diagram.arrows:
        if s != t:
            others = [(z, half * 1.15) for name, (z, half) in nodes.items() if name not in (s, t)]
            bends = (16, 30, 45) if (t, s) in diagram.arrows else _BENDS
            options = [_arrow(nodes[s], nodes[t], 0, bend) for bend in bends]
            clear = (
                c for c in options if not any(_overlap(x, y) for x in _dots(c) for y in others)
            )
            curves[s, t] = (found := next(clear, None)) or options[0]
            collisions += found is None
    return collisions, curves


def _drawn(diagram: Diagram, points: Mapping[str, complex], side: float) -> tuple[int, Drawing]:
    """Return the number of collisions, and the drawing."""
    nodes = {
        name: (z * side, complex(max(_half_size([(Label(name),)]).real + 0.22, _RADIUS), _RADIUS))
        for name, z in points.items()
    }
    collisions, curves = _routed(diagram, nodes)
    entries: list[Bezier] = []
    for name, node in nodes.items():
        used = [
            c[0 if s == name else 3] - node[0] for (s, t), c in curves.items() if name in (s, t)
        ]
        if (name, name) in diagram.arrows:
            used.append(way := _clearest(node[0], used))
            curves[name, name] = _arrow(node, node, way, 0)
        if name in diagram.starts:
            way = _clearest(node[0], used)
            tip = _rim(node, way)
            entries.append((tip + 0.6 * way, tip + 0.4 * way, tip + 0.2 * way, tip))
    arrows = [*curves.values(), *entries]
    taken = [*nodes.values(), *(dot for curve in arrows for dot in _dots(curve))]
    labels: list[tuple[complex, Prose]] = [(nodes[name][0], (Label(name),)) for name in nodes]
    collisions += sum(_overlap(*pair) for pair in combinations(nodes.values(), 2))
    # A loop's label has only one place, so it goes first.
    for (s, t), lines in sorted(diagram.arrows.items(), key=lambda own: own[0][0] != own[0][1]):
        boxes = [*_places(curves[s, t], _half_size(lines), s == t, (t, s) in curves)]
        free = next((x for x in boxes if not any(_overlap(x, other) for other in taken)), None)
        box = free or min(boxes, key=lambda x: sum(_overlap(x, other) for other in taken))
        collisions += free is None
        taken.append(box)
        top = box[0] + 1j * (box[1].imag - _LINE / 2)
        labels += [(top - 1j * _LINE * i, line) for i, line in enumerate(lines)]
    corners = [centre + sign * (half + 0.2 + 0.1j) for centre, half in taken for sign in (1, -1)]
    low, high = (
        complex(f(z.real for z in corners), f(z.imag for z in corners)) for f in (min, max)
    )
    ellipses = [(*node, name == END) for name, node in nodes.items()]
    return collisions, Drawing(ellipses, arrows, labels, low, high)


def _extent(drawing: Drawing) -> float:
    size = drawing.high - drawing.low
    return max(size.real, size.imag)


def laid_out(diagram: Diagram) -> Drawing | None:
    """Return a drawing with the fewest collisions, or None if none could be read."""
    if not diagram.nodes:
        return None
    placings = [_polygon(diagram.nodes)]
    if len(diagram.nodes) > _ON_A_POLYGON:
        placings = [_by_springs(diagram, 1), _by_springs(diagram, 0.7), *placings]
    found: list[tuple[int, Drawing]] = []
    for points in placings:
        for side in _SIDES:
            collisions, drawing = _drawn(diagram, points, side)
            if _extent(drawing) > _LARGEST:
                break
            if not collisions and _extent(drawing) <= _LARGEST * 0.8:
                return drawing
            if collisions <= max(2, len(diagram.arrows) // 8):
                found.append((collisions, drawing))
    return min(found, key=lambda own: (own[0], _extent(own[1])))[1] if found else None
