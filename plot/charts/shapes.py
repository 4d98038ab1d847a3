"""What a picture shows, as plain data."""

from __future__ import annotations

import statistics
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from plot.model import Gpu, Interval, JudgedHost, MarkedRate, NodeRate, Timeline


@dataclass
class Chart:
    name: str  # its file's, before it is made safe
    title: str
    subtitle: str
    x_label: str
    y_label: str
    is_small = False  # two fit across a printed page
    banner = ""  # a warning above the title
    origin = ""  # its machine and date, at its foot


@dataclass
class Line:
    label: str
    x: Sequence[float]
    y: Sequence[float]
    band: Sequence[Interval | None] = ()
    rank: float = 0  # its place on the colour scale, where there are too many lines for a legend
    noisy: Sequence[int] = ()
    secondary: Line | None = None  # dashed, in the same colour
    is_hbm: bool = False
    is_slow: bool = False


@dataclass
class LineChart(Chart):
    lines: list[Line]
    x_is_size: bool = True
    y_is_log: bool = False
    scale_label: str = ""  # set where the lines have a natural order
    marks: list[tuple[float, str]] = field(default_factory=list)
    level: tuple[float, str] | None = None  # a line across

    def hollow_points(self) -> list[list[int]]:
        """Each line's noisy ones. Where most points are noisy, only those over twice as uncertain as the usual."""
        if 2 * sum(len(line.noisy) for line in self.lines) <= sum(len(line.y) for line in self.lines):
            return [list(line.noisy) for line in self.lines]
        widths = [
            [(band[1] - band[0]) / value if band and value else 0 for value, band in zip(line.y, line.band)]
            for line in self.lines
        ]
        usual = statistics.median(width for own in widths for width in own)
        return [
            [index for index in line.noisy if own[index] > 2 * usual] for line, own in zip(self.lines, widths)
        ]


@dataclass
class BarChart(Chart):
    labels: Sequence[str]
    values: Sequence[float]
    slow: Sequence[int] = ()
    intervals: Sequence[Interval | None] = ()
    reference: tuple[float, str] | None = None
    horizontal: bool = False
    captions: Sequence[str] = ()  # beside horizontal bars
    controls: Sequence[int] = ()  # what the others are held against


@dataclass
class HeatMap(Chart):
    columns: Sequence[str]
    rows: Sequence[str]
    values: Sequence[Sequence[float | None]]
    scale_label: str
    hbm_columns: Sequence[int] = ()
    lower_is_better: bool = False
    starred: Collection[tuple[int, int]] = ()  # row and column
    daggered: Collection[tuple[int, int]] = ()


@dataclass
class NodeMap(Chart):
    nodes: Sequence[NodeRate]


@dataclass
class GpuMap(Chart):
    nodes: Sequence[NodeRate]
    socket_links: Mapping[tuple[int, int], MarkedRate]
    gpus: Sequence[Gpu]


@dataclass
class FleetChart(Chart):
    hosts: Sequence[JudgedHost]  # each with a change, the lowest first
    slow: Sequence[JudgedHost]  # worst first
    least_visible_loss: float | None


@dataclass
class HistoryChart(Chart):
    named: Sequence[Timeline]
    others: Sequence[Timeline]
    labels: Sequence[str] = ()  # of each launch, where those order them
