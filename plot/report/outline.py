"""The order of a report: findings, overview, machine and command, then detail."""

from __future__ import annotations

from collections.abc import Sequence

from plot.charts.across import charts_across
from plot.charts.comparison import comparison_pictures
from plot.charts.matrix import matrix_charts
from plot.charts.ranking import ranking_charts, rankings
from plot.charts.sweep import series_charts
from plot.model import Point, Series, grouped
from plot.reading.folder import Reading
from plot.report.blocks import Block, Bullets, Code, Fold, Heading, Paragraph, Picture, Table
from plot.report.findings import finding_blocks
from plot.wording import figure_text, label_of, shown_axes, size_text

UNITS = "GB/s is 10^9 bytes of payload a second, counted once and one way, for one PE unless it says all PEs."


def point_row(point: Point, several_ubs: bool) -> list[str]:
    route = point.route
    spread = (
        (point.quartiles[1] - point.quartiles[0]) / 2 / point.value
        if point.quartiles and point.value
        else None
    )
    return [
        size_text(point.size_bytes),
        str(point.blocks),
        f"{point.ub_kib} KiB" if several_ubs else "",
        *(map(str, (route.cpu_node, route.src_node, route.dst_node)) if route else ("", "", "")),
        figure_text(point.value),
        "" if spread is None else f"±{spread:.1%}",
        figure_text(point.total) if point.total else "",
        figure_text(point.p99_ns) if point.p99_ns else "",
        figure_text(point.submit_ns) if point.submit_ns else "",
        "" if point.submitter_free_share is None else f"{point.submitter_free_share:.0%}",
        point.kernel_used,
        ", ".join(dict.fromkeys(warning.partition(":")[0] for warning in point.warnings)),
    ]


def ranking_table(series: Series) -> Table:
    titles = [
        "Strategy",
        "Blocks",
        "Seconds",
        "All PEs GB/s",
        "× local",
        "Waiting s",
        "Memory a PE",
        "Slowest PE",
        "Kernel",
    ]
    rows = [
        [
            entry.label,
            str(entry.point.blocks),
            *(
                "" if value is None else figure_text(value)
                for value in (
                    entry.point.value,
                    entry.delivery.gb_per_s,
                    entry.against_local,
                    entry.delivery.waiting_seconds,
                )
            ),
            "" if entry.delivery.memory_bytes is None else size_text(entry.delivery.memory_bytes),
            "" if entry.delivery.slowest_pe is None else f"{entry.delivery.slowest_pe:.0f}",
            entry.point.kernel_used,
        ]
        for entries in rankings(series)
        for entry in entries
    ]
    return Table(titles, rows, ["Kernel"])


def points_table(series: Series) -> Table:
    if series.kind == "distribute":
        return ranking_table(series)
    several_ubs = len({point.ub_kib for point in series.points}) > 1
    titles = [
        "Size",
        "Blocks",
        "UB",
        "CPU node",
        "From node",
        "To node",
        series.unit,
        "Spread",
        "All PEs GB/s",
        "p99 ns",
        "ns a submission",
        "Submitter free",
        "Kernel",
        "Remarks",
    ]
    return Table(titles, [point_row(point, several_ubs) for point in series.points], ["Kernel", "Remarks"])


def provenance(series: Sequence[Series]) -> list[Block]:
    launches = {
        launch: len(same) for launch, same in grouped(series, lambda one: one.launch).items() if launch
    }
    if not launches:
        return []
    blocks: list[Block] = [Heading(2, "Machine and command")]
    if len(launches) > 1:
        blocks.append(Paragraph(f"These series come from {len(launches)} launches, and all are shown."))
    for facts, on_machine in grouped(
        sorted(launches, key=lambda launch: launch.started), lambda launch: launch.facts
    ).items():
        blocks.append(Bullets([f"{name}: {value}" for name, value in facts]))
        for command, same in grouped(on_machine, lambda launch: launch.command).items():
            blocks += [
                Paragraph(
                    " ".join(
                        f"Launch {one.id}, started {one.started}: {launches[one]} series." for one in same
                    )
                ),
                Code(command),
            ]
    return blocks


def outline(reading: Reading) -> list[Block]:
    series = reading.series
    shown = shown_axes(series)
    sweeps = [one for one in series if one.kind == "sweep" and one.points]
    judged = [chart for one in reading.comparisons for chart in comparison_pictures(one)]
    headline = [Picture(chart) for chart in (*judged, *charts_across(sweeps))]
    folds = []
    for one in series:
        title = label_of(one.axes, shown)
        if one.kind == "matrix":
            headline += map(Picture, matrix_charts(one, title))
        if one.kind == "distribute":
            headline += map(Picture, ranking_charts(one))
        pictures: list[Block] = [
            Picture(chart) for chart in (series_charts(one, title) if one.kind == "sweep" else [])
        ]
        gaps = [Bullets(list(dict.fromkeys(one.gaps)))] if one.gaps else []
        folds.append(
            Fold(f"{title} ({one.name})", [*pictures, *([points_table(one)] if one.points else []), *gaps])
        )
    overview: list[Block] = [*headline[:1]]
    if not overview and folds and folds[0].blocks and isinstance(folds[0].blocks[0], Picture):
        overview.append(folds[0].blocks.pop(0))

    blocks: list[Block] = [
        Heading(1, "Transfer performance"),
        Heading(2, "Findings"),
        *(Bullets(one.findings) for one in reading.comparisons),
        *finding_blocks(series),
        Paragraph(UNITS),
    ]
    if reading.errors or reading.notes:
        blocks += [Heading(2, "Files that are left out"), Bullets([*reading.errors, *reading.notes])]
    blocks += [Heading(2, "Overview"), *overview] if overview else []
    blocks += provenance(series)
    blocks += [Heading(2, "Comparisons"), *headline[1:]] if headline[1:] else []
    blocks += [Heading(2, "Each series"), *folds] if folds else []
    return blocks
