"""What a reader wants first: the conclusions that the records hold."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from plot import curves
from plot.charts.flows import count_cell, memory_text
from plot.model import Curve, Peak, Point, Series, grouped
from plot.report.blocks import Block, Bullets, Paragraph, Table
from plot.wording import count_of, figure_text, label_of, margin_text, range_text, shown_axes, size_text

Row = dict[str, str]


def blocks_text(counts: Sequence[int], point: Point) -> str:
    cores = f" on {count_of(point.cores, 'core')}" if 0 < point.cores < point.blocks else ""
    return range_text(map(str, counts)) + cores


def peak_row(series: Series, label: str, curve: Curve, peak: Peak) -> Row:
    point, waiting = peak.point, curve.waiting
    has_sizes = len({one.size_bytes for one in curve.points}) > 1
    p99s = [
        one.p99_ns
        for one in series.points
        if (one.size_bytes, one.blocks) == (point.size_bytes, point.blocks)
    ]
    return {
        "Test": f"{label}, UB {curve.ub_kib} KiB" if curve.ub_kib else label,
        "Lowest ns" if series.is_latency else "Sustains GB/s": figure_text(point.value),
        "95%": margin_text(point.value, point.interval),
        "All PEs GB/s": figure_text(point.total) if point.total else "",
        "p99 ns": figure_text(max(filter(None, p99s))) if any(p99s) else "",
        "Sizes": range_text(map(size_text, peak.sizes)),
        "Blocks": blocks_text(peak.block_counts, point),
        "One completed transfer": (
            f"{figure_text(waiting.transfer_ns)} ns {margin_text(waiting.transfer_ns, waiting.interval)}"
            f" at {size_text(waiting.size_bytes)}"
            if waiting
            else ""
        ),
        "Half the rate from": waiting.half_from if waiting and has_sizes else "",
        "90% from": waiting.ninety_from if waiting and has_sizes else "",
        "Kernel": point.kernel_used,
        "Remarks": ", ".join(point.marks),
    }


def measured_row(series: Series, label: str) -> Row:
    point = curves.best(series, series.points)
    several_ubs = not series.ignores_ub and len({one.ub_kib for one in series.points}) > 1
    return {
        "Test": label,
        f"{'Lowest' if series.is_latency else 'Highest'} measured {series.unit}": figure_text(point.value),
        "95%": margin_text(point.value, point.interval),
        "All PEs GB/s": figure_text(point.total) if point.total else "",
        "p99 ns": figure_text(point.p99_ns) if point.p99_ns else "",
        "At size": size_text(point.size_bytes),
        "Blocks": blocks_text([point.blocks], point),
        "UB": f"{point.ub_kib} KiB" if several_ubs else "",
        "Kernel": point.kernel_used,
        "Remarks": ", ".join(point.marks),
    }


def peak_tables(sweeps: Sequence[Series]) -> Iterator[Block]:
    pooled = curves.pooled_by_launch(sweeps)
    shown = shown_axes(pooled, ["test"])
    concluded: list[Row] = []
    measured: list[Row] = []
    for one in pooled:
        label = label_of(one.axes, shown)
        concluded += [peak_row(one, label, curve, curve.peak) for curve in one.curves if curve.peak]
        if not one.curves or not all(curve.peak for curve in one.curves):
            measured.append(measured_row(one, label))
    yield from map(Table, grouped([*concluded, *measured], "|".join).values())
    if any(row["Half the rate from"] for row in concluded):
        yield Paragraph(
            "Half and 90% are of the sustained rate, for transfers that each complete before the next."
        )
    if measured:
        lacks = "" if any(row["95%"] for row in measured) else "No intervals are recorded. "
        yield Paragraph(f"{lacks}The best that was measured may only be the luckiest.")


def total_rows(flows: Sequence[Series]) -> list[Row]:
    """The totals at the most PEs. The turns of `pairs` have none in common."""
    shown = shown_axes(flows, ["test"])
    return [
        {
            "Test": label_of(one.axes, shown),
            "Memory": memory_text(one, [point]),
            "PEs": "",
            "GPUs": "",
            **count_cell(one, point),
            "Size": size_text(point.size_bytes),
            "Blocks": str(point.blocks),
            "GB/s of all flows": figure_text(point.value),
            "95%": margin_text(point.value, point.interval),
            "Remarks": ", ".join(dict.fromkeys(point.marks)),
        }
        for one in flows
        if one.points and one.axes.get("pattern") != "pairs"
        for point in max(grouped(one.points, lambda point: point.pes).items())[1]
    ]


def recorded_findings(series: Sequence[Series]) -> list[str]:
    """Every file of a launch repeats them. Those of several launches say whose they are."""
    by_launch = grouped((one for one in series if one.findings), lambda one: one.launch)
    whose: dict[str, dict[str, None]] = {}
    for same in by_launch.values():
        for line in (line for one in same for line in one.findings):
            whose.setdefault(line, {})[same[0].axes["source"] or same[0].name] = None
    return [f"{', '.join(names)}: {line}" if len(by_launch) > 1 else line for line, names in whose.items()]


def finding_blocks(series: Sequence[Series]) -> list[Block]:
    lines = recorded_findings(series)
    tables = peak_tables([one for one in series if one.kind == "sweep" and one.points])
    totals = total_rows([one for one in series if one.kind == "flows"])
    return [*tables, *([Table(totals)] if totals else []), *([Bullets(lines)] if lines else [])]
