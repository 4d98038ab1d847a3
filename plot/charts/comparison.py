"""The pictures of a comparison between two runs."""

from __future__ import annotations

from collections.abc import Iterator

from plot.charts.shapes import BarChart, Chart, Line, LineChart
from plot.model import MOST_CHANGE, Comparison, Interval, Judgement, grouped
from plot.wording import changes_text, count_of, joined, method_text

MOST_BARS = 20
MOST_SERIES = 6


def caption(one: Judgement) -> str:
    cause = f", cause: {one.cause}" if one.cause else ""
    return f"{one.change:+.1%} ({changes_text(one.interval)})  {one.verdict}{cause}"


def band_of(point: Judgement) -> Interval | None:
    if not point.interval or point.change <= -1 or point.interval[1] > MOST_CHANGE:
        return None
    unchanged = point.new / (1 + point.change)
    return unchanged * (1 + point.interval[0]), unchanged * (1 + point.interval[1])


def changes_chart(comparison: Comparison) -> Chart:
    every = comparison.worst_first()
    worst = every[:MOST_BARS]
    return BarChart(
        f"{comparison.name}_changes",
        "Change against the base, worst first",
        joined(
            f"{comparison.sides[1]} against {comparison.sides[0]}",
            f"{len(worst)} of {len(every)} points and series" if len(worst) < len(every) else "",
            "lines are confidence intervals; regressions are hatched",
            method_text(comparison),
        ),
        f"Change in {' or '.join(dict.fromkeys(one.unit for one in worst))} (%)",
        "",
        [one.name for one in worst],
        [100 * one.change for one in worst],
        [index for index, one in enumerate(worst) if one.verdict == "regressed"],
        [one.interval and (100 * one.interval[0], 100 * one.interval[1]) for one in worst],
        horizontal=True,
        captions=[caption(one) for one in worst],
    )


def comparison_pictures(comparison: Comparison) -> Iterator[Chart]:
    """The changes; then both sides of the curves with the worst points, and of series that regressed as a whole."""
    if not comparison.points:
        return
    yield changes_chart(comparison)
    curves = grouped(comparison.points, lambda point: (point.series, point.blocks))
    regressed = {one.series for one in comparison.whole_series if one.verdict == "regressed"}
    of_regressed = [key for key in curves if key[0] in regressed]
    for series, blocks in dict.fromkeys([*of_regressed[:MOST_SERIES], *list(curves)[:MOST_SERIES]]):
        points = sorted(curves[series, blocks], key=lambda point: point.size_bytes)
        sizes = [point.size_bytes for point in points]
        if len(set(sizes)) == len(sizes) > 1:
            lines = [
                Line(f"base: {comparison.sides[0]}", sizes, [point.base for point in points]),
                Line(
                    f"new: {comparison.sides[1]}",
                    sizes,
                    [point.new for point in points],
                    list(map(band_of, points)),
                ),
            ]
            unit = points[0].unit
            yield LineChart(
                f"{comparison.name} {series} {blocks}",
                f"{series}: base and new",
                joined(
                    count_of(blocks, "block"),
                    "the band is the interval of the change, drawn around the new figure",
                    "the series regressed as a whole" if series in regressed else "",
                ),
                "Size of one transfer",
                "GB/s of one PE, one way" if unit == "GB/s" else f"Time ({unit})",
                lines,
                y_is_log=unit != "GB/s",
            )
