"""A small graph drawn as boxes on a ring, joined by arrows. Points are complex numbers."""

import cmath
import math
from typing import Any, NamedTuple

from markupsafe import Markup

from ..core.graph import LabelGraph, Terminal
from .matrix import LETTER
from .render import render
from .text import clip, display_width, plain

MAX_NAME = 40  # cells
HALF_HEIGHT = 13  # of a box, in px
HEAD = 10  # The length of an arrow's head, in px.
STEPS = 60  # Straight pieces in a curve.


class Box(NamedTuple):
    """A node's place and name in the picture."""

    centre: complex
    half_width: float
    name: str
    terminal: bool

    def contains(self, point: complex) -> bool:
        """Return whether the point is in the box, or in the small gap around it."""
        offset = point - self.centre
        return abs(offset.real) < self.half_width + 3 and abs(offset.imag) < HALF_HEIGHT + 3


def _curve(a: Box, b: Box) -> list[complex]:
    """Return the points of an arrow between two boxes. It bends left, to keep clear of its opposite."""
    start = a.centre
    end = b.centre
    if a is b:
        out = 1j if start.imag > 0 else -1j
        first = start + out * (70 + 45j)
        second = start + out * (70 - 45j)
    else:
        bend = -26j * (end - start) / abs(end - start)
        first = (2 * start + end) / 3 + bend
        second = (start + 2 * end) / 3 + bend
    points = (
        (1 - t) ** 3 * start + 3 * t * (1 - t) * ((1 - t) * first + t * second) + t**3 * end
        for t in (i / STEPS for i in range(STEPS + 1))
    )
    return [point for point in points if not a.contains(point) and not b.contains(point)]


def _points(points: list[complex]) -> str:
    """Format the points for an SVG `points` attribute."""
    return " ".join(f"{point.real:.1f},{point.imag:.1f}" for point in points)


def draw_arrows(graph: LabelGraph) -> Markup:
    """Draw the graph as an SVG of boxes and arrows, each arrow with its count."""
    names = [clip(plain(str(node)), MAX_NAME) for node in graph.nodes]
    n = len(names)
    widest = LETTER * max(map(display_width, names)) + 20
    tall = 60 + 16 * n
    wide = max(1.5 * tall, (widest + 60) / (2 * math.sin(math.pi / n)) + widest / 2)
    boxes = {}
    for i, (node, name) in enumerate(zip(graph.nodes, names, strict=True)):
        turn = cmath.rect(1, math.pi + 2 * math.pi * (i + 0.5) / n)
        centre = complex(wide * turn.real, tall * turn.imag)
        boxes[node] = Box(centre, LETTER * display_width(name) / 2 + 10, name, isinstance(node, Terminal))
    arrows: list[dict[str, Any]] = []
    most = max(graph.edges.values(), default=1)
    taken = list[complex]()
    for (a, b), count in graph.edges.items():
        points = _curve(boxes[a], boxes[b])
        tip = points[-1]
        line = [point for point in points[:-1] if abs(point - points[-1]) > HEAD - 3]
        back = HEAD * (line[-1] - tip) / abs(line[-1] - tip)
        # The count goes near the middle, where no other is in the way.
        middle = line[len(line) // 2]
        places = line[len(line) // 5 : len(line) - len(line) // 5]
        spot = min(places, key=lambda p: (sum(abs(p - other) < 32 for other in taken), abs(p - middle)))
        taken.append(spot)
        arrows.append(
            {
                "line": _points([*line[:-1:2], line[-1]]),
                "head": _points([tip, tip + back * (1 + 0.5j), tip + back * (1 - 0.5j)]),
                "weight": 1 + 2.5 * math.log(count) / math.log(most + 1),
                "spot": spot,
                "count": f"{count:,}",
                "title": f"{a} → {b}: {count:,}",
            }
        )
    return render("arrows.svg", boxes=boxes.values(), arrows=arrows, x=wide + widest / 2 + 20, y=tall + 70)
