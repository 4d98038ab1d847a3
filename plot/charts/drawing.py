"""Charts into matplotlib figures."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize, to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from plot.charts.canvas import (
    CHARACTER_INCHES,
    COLOURS,
    GREY,
    HBM,
    MARKERS,
    SLOW,
    SLOW_MARKER,
    annotate,
    frame,
    shortened,
)
from plot.charts.gpu_map import draw_gpu_map
from plot.charts.many_drawing import draw_fleet, draw_history
from plot.charts.node_map import draw_node_map, size_of
from plot.charts.shapes import (
    BarChart,
    Chart,
    FleetChart,
    GpuMap,
    HeatMap,
    HistoryChart,
    Line,
    LineChart,
    NodeMap,
)
from plot.wording import figure_text, size_text

STYLE = {
    "text.parse_math": False,  # a dollar sign in a file's name is text
    "text.usetex": False,
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e3e3e3",
    "legend.frameon": False,
    "figure.dpi": 110,
}
DASHES = ("-", "--", "-.", ":")
MOST_MARKERS = 48


def add_scale(axes: Any, scale: Any, label: str) -> Any:
    box, width = axes.get_position(), axes.figure.get_figwidth()
    return axes.figure.colorbar(
        scale, cax=axes.figure.add_axes((box.x1 + 0.2 / width, box.y0, 0.16 / width, box.height)), label=label
    )


def set_line_axes(axes: Any, chart: LineChart) -> None:
    xs = sorted({x for line in chart.lines for x in line.x})
    if chart.x_is_size:
        axes.set_xscale("log", base=2)
        low, high = math.floor(math.log2(xs[0])), math.ceil(math.log2(xs[-1]))
        ticks = [
            2.0**power
            for power in range(high, low - 1, -math.ceil((high - low + 1) / (6 if chart.is_small else 9)))
        ]
        axes.set_xticks(ticks, [size_text(tick) for tick in ticks])
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.xaxis.set_major_locator(
            MaxNLocator(8 if chart.is_small else 10, integer=True, steps=[1, 2, 4, 8, 10])
        )
    if chart.y_is_log and all(y > 0 for line in chart.lines for y in line.y):
        axes.set_yscale("log")
        bottom, top = axes.get_ylim()
        axes.yaxis.set_major_locator(
            LogLocator(subs=(1, 2, 5) if top / bottom < 1000 else (1,)) if top / bottom > 8 else MaxNLocator()
        )
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
        axes.yaxis.set_minor_locator(NullLocator())
    else:
        # A wild band runs off the top, and leaves the curves readable. A small chart's legend needs room.
        highest = max(y for line in chart.lines for part in (line, line.secondary) if part for y in part.y)
        top = min(axes.get_ylim()[1], 1.6 * max(highest, chart.level[0] if chart.level else 0) or math.inf)
        axes.set_ylim(0, top * (1.25 if chart.is_small else 1.05))
    axes.grid()


def draw_line(axes: Any, line: Line, shade: float, hollow: Sequence[int] = (), **style: Any) -> Any:
    (drawn,) = axes.plot(line.x, line.y, **style)
    colour = style["color"]
    if any(line.band):
        low, high = zip(*(ends or (math.nan, math.nan) for ends in line.band))
        axes.fill_between(line.x, low, high, color=colour, alpha=shade, linewidth=0)
        # A band needs two neighbours, so a lone interval gets a bar.
        for x, before, ends, after in zip(line.x, [None, *line.band], line.band, [*line.band[1:], None]):
            if ends and not before and not after:
                axes.vlines(x, *ends, color=colour, alpha=2 * shade, linewidth=4)
    if hollow:
        xs, ys = zip(*((line.x[index], line.y[index]) for index in hollow))
        axes.scatter(xs, ys, style["markersize"] ** 2, "white", style["marker"], edgecolors=colour, zorder=3)
    return drawn


def line_styles(lines: Sequence[Line]) -> Iterator[dict[str, Any]]:
    """Lines that share a colour differ in their dashes."""
    colours, uses = itertools.cycle(COLOURS), Counter[str]()
    for line, marker in zip(lines, itertools.cycle(MARKERS)):
        colour = SLOW if line.is_slow else HBM if line.is_hbm else next(colours)
        yield {
            "color": colour,
            "linestyle": DASHES[uses[colour] % len(DASHES)],
            "linewidth": 1.6,
            "marker": SLOW_MARKER if line.is_slow else marker,
            "markersize": 4.5,
            "markevery": 1 + len(line.x) // MOST_MARKERS,
        }
        uses[colour] += 1


def draw_lines(chart: LineChart) -> Any:
    many = len(chart.lines) > len(COLOURS) and bool(chart.scale_label)
    labels = [shortened(line.label) for line in chart.lines]
    has_secondaries = any(line.secondary for line in chart.lines)
    labels += ["", "streamed", "one at a time"] if has_secondaries else []
    labels += [chart.level[1]] if chart.level else []
    widest_tick = f"{2 * max(y for line in chart.lines for y in line.y):,.0f}"
    axes = frame(
        chart,
        (3.9, 2.3) if chart.is_small else (6.2, 3.4),
        left=max(0.85, 0.5 + CHARACTER_INCHES * len(widest_tick)),
        right=0.3 if chart.is_small else 1.1 if many else 0.8 + CHARACTER_INCHES * max(map(len, labels)),
    )
    ranks = [line.rank for line in chart.lines]
    # Viridis without its pale end, which would vanish on white, and its purple end, which would pass for HBM.
    scale = ScalarMappable(
        Normalize(min(ranks), max(ranks)),
        ListedColormap([matplotlib.colormaps["viridis"](step) for step in range(60, 235)]) if many else None,
    )
    drawn, hollow = [], chart.hollow_points()
    for line, style, noisy in zip(chart.lines, line_styles(chart.lines), hollow):
        shade = 0.18 if len(chart.lines) < 3 else 0.1
        own = (
            {"color": scale.to_rgba(line.rank), "marker": "o", "markersize": 2.5, "linewidth": 1}
            if many
            else style
        )
        drawn.append(draw_line(axes, line, shade, noisy, **own))
        if line.secondary:
            draw_line(axes, line.secondary, shade, color=own["color"], linestyle="--", linewidth=1.6)
    if has_secondaries:
        drawn += [Line2D([], [], color=GREY, linestyle=dashes) for dashes in ("none", "-", "--")]
    if chart.level:
        drawn.append(axes.axhline(chart.level[0], color=GREY, linestyle=":", linewidth=1.3))
    set_line_axes(axes, chart)
    top_edge = ("data", "axes fraction")
    for x, label in chart.marks:
        axes.axvline(x, color=GREY, linestyle=":", linewidth=1.1)
        annotate(axes, label, (x, 1), (0, 2), xycoords=top_edge, ha="center", size=8, color=GREY)
    if many:
        add_scale(axes, scale, chart.scale_label).locator = MaxNLocator(integer=True)
    elif chart.is_small:
        axes.legend(drawn, labels, fontsize=8)
    else:
        axes.legend(drawn, labels, loc="upper left", bbox_to_anchor=(1.01, 1))
    return axes


def draw_intervals(axes: Any, chart: BarChart) -> None:
    """Across horizontal bars. One without an upper end runs to the edge, and ends in an arrow."""
    known = {place: ends for place, ends in enumerate(chart.intervals) if ends}
    reach = [0, *chart.values, *(end for ends in known.values() for end in ends if math.isfinite(end))]
    edge = max(reach) + 0.15 * (max(reach) - min(reach) or 1)
    for place, (low, high) in known.items():
        axes.hlines(place, low, min(high, edge), color="black", linewidth=1.2)
        if math.isinf(high):
            axes.plot(edge, place, ">", color="black", markersize=5)


def draw_bars(chart: BarChart) -> Any:
    labels = [shortened(label, 60) for label in chart.labels]
    places = range(len(labels))
    if chart.horizontal:
        left = 0.4 + CHARACTER_INCHES * max(map(len, labels))
        captions = [shortened(caption, 70) for caption in chart.captions]
        right = 0.3 + CHARACTER_INCHES * max(map(len, captions), default=0)
        axes = frame(chart, (4.8, 0.3 * len(labels) + 0.3), left=left, right=right)
        bars = axes.barh(places, chart.values, height=0.7, color=COLOURS[0])
        axes.set_yticks(places, labels)
        axes.set_ylim(len(labels) - 0.4, -0.6)
        draw_intervals(axes, chart)
        # In a column of their own: at the end of an interval, a figure would read as that end's.
        for place, caption in zip(places, captions):
            annotate(axes, caption, (1, place), (8, 0), xycoords=("axes fraction", "data"), va="center")
    else:
        axes = frame(chart, (6.8, 3.0), right=0.8)
        bars = axes.bar(places, chart.values, width=0.8 if len(labels) <= 100 else 1, color=COLOURS[0])
        step = math.ceil(len(labels) / 20)
        axes.set_xticks(places[::step], labels[::step])
    axes.grid(axis="x" if chart.horizontal else "y")
    for index in chart.controls:
        bars[index].set(facecolor="#c8c8c8")
    for index in chart.slow:
        bars[index].set(facecolor=(*to_rgb(SLOW), 0.5), edgecolor=SLOW, hatch="///", zorder=2)
    if chart.reference:
        value, label = chart.reference
        axes.axhline(value, color=GREY, linestyle="--", linewidth=1)
        annotate(axes, label, (1, value), (4, 0), xycoords=("axes fraction", "data"), va="center", color=GREY)
    return axes


def draw_heat_map(chart: HeatMap) -> Any:
    columns, rows = len(chart.columns), len(chart.rows)
    width, height = min(max(0.44 * columns, 4.2), 18), min(max(0.34 * rows, 2.2), 14)
    if chart.is_small:
        width, height = min(max(0.42 * columns, 2.6), 13.5), min(max(0.22 * rows, 1.2), 4.5)
    column_names = [name if "\n" in name else shortened(name, 24) for name in chart.columns]
    row_names = [shortened(name, 24) for name in chart.rows]
    longest_column = max(len(line) for name in column_names for line in name.split("\n"))
    left = max(1.05, 0.5 + CHARACTER_INCHES * max(map(len, row_names)))
    axes = frame(chart, (width, height), left=left, right=1.2, bottom=max(0.8, 0.5 + 0.055 * longest_column))
    values = [[math.nan if value is None else value for value in row] for row in chart.values]
    colours = "cividis_r" if chart.lower_is_better else "cividis"
    image = axes.imshow(values, cmap=colours, aspect="auto", vmin=0, interpolation="nearest")
    add_scale(axes, image, chart.scale_label)
    across, down = math.ceil(0.42 * columns / width), math.ceil(0.2 * rows / height)
    slant = {"rotation": 45, "ha": "right"} if longest_column > 6 else {}
    axes.set_xticks(range(0, columns, across), column_names[::across], size=8, **slant)
    axes.set_yticks(range(0, rows, down), row_names[::down], size=8)
    for row, column in itertools.product(range(rows), range(columns)) if across == down == 1 else ():
        value = chart.values[row][column]
        signs = "*" * ((row, column) in chart.starred) + "†" * ((row, column) in chart.daggered)
        is_dark = value is not None and (image.norm(value) < 0.55) != chart.lower_is_better
        axes.text(
            column,
            row,
            "–" if value is None else figure_text(value) + signs,
            ha="center",
            va="center",
            size=8 if columns > 9 else 10,
            color="white" if is_dark else "black",
        )
    for _, pairs in itertools.groupby(enumerate(chart.hbm_columns), lambda pair: pair[1] - pair[0]):
        run = [column for _, column in pairs]
        outline = axes.add_patch(Rectangle((run[0] - 0.5, -0.5), len(run), rows))
        outline.set(fill=False, edgecolor=HBM, linewidth=2.5, clip_on=False, zorder=3)
    return axes


def draw(chart: Chart) -> Any:
    """The figure. Its first axes hold the data."""
    matplotlib.rcParams.update({key: value for key, value in STYLE.items() if key in matplotlib.rcParams})
    if isinstance(chart, LineChart):
        return draw_lines(chart).figure
    if isinstance(chart, BarChart):
        return draw_bars(chart).figure
    if isinstance(chart, NodeMap):
        return draw_node_map(frame(chart, size_of(chart), right=0.1, bottom=0.05), chart).figure
    if isinstance(chart, GpuMap):
        return draw_gpu_map(chart).figure
    if isinstance(chart, FleetChart):
        return draw_fleet(chart).figure
    if isinstance(chart, HistoryChart):
        return draw_history(chart).figure
    assert isinstance(chart, HeatMap)
    return draw_heat_map(chart).figure
