"""Points as lines and bars, with their intervals and marks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from plot.charts.shapes import Line
from plot.model import NOISY, Point, grouped
from plot.wording import count_of, figure_text, intervals_text, joined, margin_text, marks_text

Labelled = Sequence[tuple[str, Sequence[Point]]]


def line_of(label: str, points: Sequence[Point], x: Sequence[float], rank: float = 0) -> Line:
    values, intervals = [point.value for point in points], [point.interval for point in points]
    noisy = [index for index, point in enumerate(points) if NOISY in point.marks]
    return Line(label, x, values, intervals, rank, noisy)


def size_line(label: str, points: Sequence[Point], rank: float = 0) -> Line:
    return line_of(label, points, [point.size_bytes for point in points], rank)


def both_lines(label: str, points: Sequence[Point]) -> Line:
    """Streamed, and where it was measured one at a time."""
    singly = [
        replace(point, value=point.single, interval=point.single_interval, marks=())
        for point in points
        if point.single is not None
    ]
    return replace(size_line(label, points), secondary=size_line("one at a time", singly) if singly else None)


def line_notes(points: Sequence[Point]) -> str:
    hollow = "the noisiest are hollow" if any(NOISY in point.marks for point in points) else ""
    return joined(intervals_text(points, "bands"), marks_text(points), hollow)


def caption(point: Point) -> str:
    marks = ", ".join(mark for mark in point.marks if mark != NOISY or not point.interval)
    parts = (figure_text(point.value), margin_text(point.value, point.interval), marks)
    return "  ".join(filter(None, parts))


def with_cores(labelled: Labelled) -> tuple[Labelled, str]:
    """Where one block count ran on different numbers of cores, each label has its number, and a note says so."""
    known = [points[0] for _, points in labelled if points[0].cores]
    by_blocks = grouped(known, lambda point: point.blocks)
    unlike = [blocks for blocks, same in by_blocks.items() if len({point.cores for point in same}) > 1]
    if not unlike:
        return labelled, ""
    return [
        (f"{label}, on {count_of(points[0].cores, 'core')}" if points[0].cores else label, points)
        for label, points in labelled
    ], f"not like for like: {count_of(unlike[0], 'block')} ran on different numbers of cores"
