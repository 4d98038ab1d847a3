"""What all pictures share. Margins are set in inches, which is several times faster than a layout engine."""

from __future__ import annotations

import textwrap
from typing import Any

from matplotlib.figure import Figure

from plot.charts.shapes import Chart
from plot.wording import printable

# These two have one meaning in all pictures. What is slow also gets a hatch or a ▼, for a print in grey.
SLOW, HBM = "#D55E00", "#AA4499"
SLOW_MARKER = "v"
# These mean only what a legend says, and none is like those two. Markers and dashes differ as well.
COLOURS = ("#0072B2", "#009E73", "#000000", "#56B4E9", "#999933", "#332288", "#999999")
MARKERS = "os^DX"
GREY = "#555555"
CHARACTER_INCHES = 0.078


def shortened(text: str, letters: int = 52) -> str:
    return printable(text if len(text) <= letters else f"{text[: letters // 2 - 1]}…{text[-letters // 2 :]}")


def frame(
    chart: Chart, size: tuple[float, float], left: float = 0.85, right: float = 0.3, bottom: float = 0.6
) -> Any:
    """Axes of `size` inches, with margins around them and the titles above."""
    width = max(left + size[0] + right, 5 if chart.is_small else 6.5)
    subtitle = textwrap.wrap(printable(chart.subtitle), int((width - 0.4) / 0.07))[:8]
    bottom += 0.18 if chart.origin else 0
    top = 0.24 if chart.banner else 0
    height = bottom + size[1] + 0.55 + 0.17 * len(subtitle) + top
    figure = Figure(figsize=(width, height))
    axes = figure.add_axes((left / width, bottom / height, size[0] / width, size[1] / height))
    title = shortened(chart.title, int(width / 0.105))
    if chart.banner:
        figure.text(0.2 / width, 1 - 0.12 / height, chart.banner, va="top", weight="bold", style="italic")
    figure.text(0.2 / width, 1 - (top + 0.12) / height, title, va="top", size=11.5, weight="bold")
    figure.text(0.2 / width, 1 - (top + 0.36) / height, "\n".join(subtitle), va="top", size=9, color=GREY)
    if chart.origin:
        figure.text(
            0.2 / width, 0.07 / height, shortened(chart.origin, int(width / 0.062)), size=7.5, color=GREY
        )
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    return axes


def annotate(axes: Any, text: str, at: tuple[Any, float], offset: tuple[int, int], **style: Any) -> None:
    axes.annotate(text, at, xytext=offset, textcoords="offset points", **style)
