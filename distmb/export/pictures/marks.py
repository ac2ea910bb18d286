"""Where on its edge each mark is written: clear of variables, of other marks and of other edges."""

from __future__ import annotations

import numpy as np

from distmb.export.pictures.layout import Box, Layout, Route

SPOTS = np.linspace(0.1, 0.9, 17)  # the shares of an edge's length that are tried
STEP = 4  # points between the samples of a line

# What it costs to cover a box, to cover one sample of another line, and to be at an edge's end.
BOX_COST, LINE_COST, END_COST = 30, 1, 1.5


def mark_size(mark: str) -> complex:
    lines = mark.split("\n")
    return complex(12 if len(mark) == 1 else 4.7 * max(map(len, lines)) + 7, 2 + 10 * len(lines))


def place_marks(layout: Layout, marks: list[str]) -> dict[int, Box]:
    """By the edge's position. Short edges have least choice, so they choose first."""
    lines = [_samples(route) for route in layout.routes]
    samples = np.concatenate([np.empty(0), *lines])
    taken, placed = list(layout.boxes.values()), {}
    for i in sorted(range(len(marks)), key=lambda i: len(lines[i])):
        if not marks[i]:
            continue
        size, spots = mark_size(marks[i]), lines[i][(SPOTS * len(lines[i])).astype(int)]
        if (beside := layout.routes[i].beside) is not None:
            spots = np.full(len(SPOTS), beside)
        centres, sizes = np.array(taken).T
        others = _covered(spots, samples, size + 4 + 4j) - _covered(spots, lines[i], size + 4 + 4j)
        cost = BOX_COST * _covered(spots, centres, sizes + size) + LINE_COST * others
        cost = cost + END_COST * abs(2 * SPOTS - 1)
        placed[i] = Box(spots[cost.argmin()], size)
        taken.append(placed[i])
    return placed


def _covered(spots: np.ndarray, places: np.ndarray, size: np.ndarray | complex) -> np.ndarray:
    """How many of the places lie in a box of that size around each spot."""
    first, last = Box.around(spots).corners
    reach = np.max(np.abs(size))
    near = (places.real > first.real - reach) & (places.real < last.real + reach)
    near &= (places.imag > first.imag - reach) & (places.imag < last.imag + reach)
    gaps, sizes = spots[:, None] - places[near], np.broadcast_to(size, places.shape)[near]
    return ((2 * abs(gaps.real) < sizes.real) & (2 * abs(gaps.imag) < sizes.imag)).sum(axis=1)


def _samples(route: Route) -> np.ndarray:
    """Evenly spaced places along a route."""
    points, t = np.array(route.points), np.linspace(0, 1, 12)
    bernstein = np.array([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
    line = np.concatenate([points[i : i + 4] @ bernstein for i in range(0, len(points) - 1, 3)])
    along = np.append(0, abs(np.diff(line)).cumsum())
    return np.interp(np.linspace(0, along[-1], int(along[-1] / STEP) + 2), along, line)
