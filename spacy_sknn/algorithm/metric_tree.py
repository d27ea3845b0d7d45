"""A tree of nested balls that lists elements by their distance from a query, under any true metric."""

import math
from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from typing import Any, NamedTuple

import numpy as np

# Bounds are loosened by this fraction of their distances, to allow for a metric that rounds to float32.
SLACK = 1e-6

# A split that halves neither a ball's radius nor its size has stalled. After this many on one branch the
# elements are listed flat: with no structure to find, splitting on would measure every pair.
_MAX_STALLS = 3

_ELEMENT, _MEASURED_BALL, _BALL = range(3)


class Ball(NamedTuple):
    centre: int  # An element's index.
    offset: float  # From the parent's centre.
    radius: float
    children: list[int]  # Indices, not nested balls, so that pickle does not recurse through a deep tree.


class MetricTree:
    """A tree in which each ball is covered by balls of half its radius, and tends to hold whole clusters."""

    def __init__(self, elements: np.ndarray, distance: Callable[[Any, Any], float]) -> None:
        self.elements = elements
        self.distance = distance
        members = np.arange(1, len(elements))
        distances = self._measure(0, members)
        self.balls = [Ball(0, 0.0, float(distances.max(initial=0)), [])]
        pending = [(self.balls[0], members, distances, 0)]
        while pending:
            ball, members, distances, n_stalls = pending.pop()
            if ball.radius == 0 or n_stalls == _MAX_STALLS:
                for member, offset in zip(members.tolist(), distances.tolist(), strict=True):
                    self._add_child(ball, Ball(member, offset, 0.0, []))
                continue
            for child, inside, from_child in self._split(ball, members, distances):
                self._add_child(ball, child)
                stalled = child.radius > ball.radius / 2 and len(inside) > len(members) / 2
                pending.append((child, inside, from_child, n_stalls + stalled))

    def _split(
        self, ball: Ball, members: np.ndarray, offsets: np.ndarray
    ) -> Iterator[tuple[Ball, np.ndarray, np.ndarray]]:
        """Yield each child of a ball, with its members and their distances from its centre.

        The farthest member repeatedly becomes a new centre, and each member goes to its nearest centre.
        """
        centres = [ball.centre]
        centre_offsets = [0.0]
        owners = np.zeros(len(members), dtype=np.intp)
        distances = offsets.copy()
        while distances.max() > ball.radius / 2 and len(centres) <= 2 * math.isqrt(len(members)):
            farthest = distances.argmax()
            centre = int(members[farthest])
            owners[farthest] = len(centres)
            distances[farthest] = 0.0
            between = np.append(self._measure(centre, np.array(centres)), 0.0)
            # A member within half the way from its centre to the new one cannot be nearer to the new one.
            candidates = np.flatnonzero(2 * distances > between[owners])
            measured = self._measure(centre, members[candidates])
            nearer = measured < distances[candidates]
            owners[candidates[nearer]] = len(centres)
            distances[candidates[nearer]] = measured[nearer]
            centres.append(centre)
            centre_offsets.append(float(offsets[farthest]))
        for owner, (centre, offset) in enumerate(zip(centres, centre_offsets, strict=True)):
            inside = (owners == owner) & (members != centre)
            radius = float(distances[inside].max(initial=0))
            yield Ball(centre, offset, radius, []), members[inside], distances[inside]

    def _add_child(self, parent: Ball, child: Ball) -> None:
        parent.children.append(len(self.balls))
        self.balls.append(child)

    def _measure(self, centre: int, members: np.ndarray) -> np.ndarray:
        return np.array([self.distance(self.elements[centre], other) for other in self.elements[members]])


class NearestFirst:
    """A resumable best-first search from one query."""

    def __init__(self, tree: MetricTree, query: Any) -> None:
        self.tree = tree
        self.query = query
        self.n_measured = 0
        # Entries are (least possible distance, kind, index, distance to the centre if it is known).
        self._heap = [(0.0, _BALL, 0, math.nan)]

    @property
    def horizon(self) -> float:
        """A lower bound on the distance of every element not yet yielded."""
        return self._heap[0][0] if self._heap else math.inf

    def advance(self, budget: int, is_wanted: Callable[[int], bool]) -> Iterator[tuple[int, float]]:
        """Yield the next wanted elements' indices and distances, measuring at most `budget` more."""
        limit = self.n_measured + budget
        while self._heap and (self.n_measured < limit or self._heap[0][1] != _BALL):
            bound, kind, index, distance = heappop(self._heap)
            if kind == _ELEMENT:
                if is_wanted(index):
                    yield index, distance
            elif kind == _MEASURED_BALL:
                self._open(self.tree.balls[index], bound, distance)
            elif (ball := self.tree.balls[index]).children or is_wanted(ball.centre):
                self.n_measured += 1
                distance = self.tree.distance(self.query, self.tree.elements[ball.centre])
                heappush(self._heap, (distance, _ELEMENT, ball.centre, distance))
                self._push_measured(index, bound, distance)

    def _open(self, ball: Ball, bound: float, distance: float) -> None:
        """Queue the children of a ball whose centre is at this distance from the query."""
        for index in ball.children:
            child = self.tree.balls[index]
            if child.offset == 0:  # The parent's centre, or a duplicate of it.
                if child.centre != ball.centre:
                    heappush(self._heap, (distance, _ELEMENT, child.centre, distance))
                self._push_measured(index, bound, distance)
            else:
                least = abs(distance - child.offset) - child.radius - SLACK * (distance + child.offset)
                heappush(self._heap, (max(bound, least), _BALL, index, math.nan))

    def _push_measured(self, index: int, bound: float, distance: float) -> None:
        """Queue a ball for opening, now that the distance to its centre is known."""
        ball = self.tree.balls[index]
        if ball.children:
            least = distance * (1 - SLACK) - ball.radius
            heappush(self._heap, (max(bound, least), _MEASURED_BALL, index, distance))
