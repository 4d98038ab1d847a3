"""The order of a report: findings, overview, caveats, machine and command, then detail."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import PurePath

from plot.charts.across import charts_across
from plot.charts.comparison import comparison_pictures
from plot.charts.flows import count_cell, flows_charts, slowest_flows
from plot.charts.kernels import kernel_ratio_charts
from plot.charts.latency import latency_charts, probed, route_text
from plot.charts.many import archive_verdict_charts
from plot.charts.matrix import matrix_charts
from plot.charts.overview import overview_charts
from plot.charts.ranking import Entry, ranking_charts, rankings
from plot.charts.shapes import Chart
from plot.charts.sweep import series_charts
from plot.curves import equivalents_among, pool
from plot.model import Comparison, Point, Probe, Series, Survey, grouped
from plot.reading.folder import Reading
from plot.report.blocks import Block, Bullets, Code, Fold, Heading, Paragraph, Picture, Table, pictures_in
from plot.report.caveats import caveats
from plot.report.findings import finding_blocks
from plot.report.survey import many_surveys, survey_pages
from plot.report.verdicts import archive_verdict_blocks, verdict_blocks
from plot.wording import figure_text, joined, label_of, margin_text, origin_text, shown_axes, size_text

UNITS = (
    "GB/s is 10^9 bytes of payload a second, counted once and one way, for one PE unless it says all PEs."
    " A figure is a median, and ± reaches the farther end of its 95% interval."
)
STEPS_OF_ALL_GPUS = {
    "gpu pieces": "GB/s of a read",
    "gpu multiprocessors": "GB/s of a copy, by one multiprocessor after the other",
}


def figure_title(key: str) -> str:
    """Packed GB/s, for packed_gb_per_s."""
    title = key.replace("gb_per_s", "GB/s").replace("_per_s", "/s").replace("_", " ")
    return title[:1].upper() + title[1:]


def figure_cells(point: Point) -> dict[str, str]:
    cells = {}
    for key, figure in point.figures:
        text = str(figure.value) if isinstance(figure.value, int) else figure_text(figure.value)
        cells[figure_title(key)] = f"{text} {margin_text(figure.value, figure.interval)}".strip()
    return cells


def filled_table(rows: Sequence[dict[str, str]]) -> Table:
    """Points differ in which figures they have."""
    titles = [title for row in sorted(rows, key=len, reverse=True) for title in row]
    empty = dict.fromkeys(titles, "")
    return Table([{**empty, **row} for row in rows])


def point_row(series: Series, point: Point, several_ubs: bool) -> dict[str, str]:
    route, unit, test = point.route, series.unit, series.axes["test"]
    return {
        "Size": size_text(point.size_bytes),
        "Blocks": str(point.blocks),
        "UB": f"{point.ub_kib} KiB" if several_ubs else "",
        "GPU": str(point.gpu_route[0]) if point.gpu_route else "",
        "Other end": point.gpu_route[1] if point.gpu_route else "",
        "CPU node": str(route.cpu_node) if route else "",
        "From node": str(route.src_node) if route and test != "write" else "",
        "To node": str(route.dst_node) if route and test != "read" else "",
        unit: figure_text(point.value),
        "95%": margin_text(point.value, point.interval),
        "Mops/s": figure_text(point.value * 1000 / point.size_bytes)
        if unit == "GB/s" and point.size_bytes <= 256
        else "",
        **figure_cells(point),
        "Kernel": point.kernel_used,
        "Remarks": ", ".join(dict.fromkeys(point.marks)),
    }


def ranking_row(entry: Entry) -> dict[str, str]:
    point, delivery = entry.point, entry.delivery
    return {
        "Strategy": entry.label,
        "Size": size_text(point.size_bytes),
        "Blocks": str(point.blocks),
        "Seconds": figure_text(point.value),
        "95%": margin_text(point.value, point.interval),
        "× local": "" if entry.against_local is None else figure_text(entry.against_local),
        "Memory a PE": "" if delivery.memory_bytes is None else size_text(delivery.memory_bytes),
        **figure_cells(point),
        "Kernel": point.kernel_used,
        "Remarks": ", ".join(point.marks),
    }


def flow_rows(series: Series, point: Point) -> list[dict[str, str]]:
    """The total, and then the flows; of many, the slowest."""
    total = {
        **count_cell(series, point),
        "Turn": str(point.turn or ""),
        "Size": size_text(point.size_bytes),
        "Blocks": str(point.blocks),
        "Flow": "total",
        "GB/s": figure_text(point.value),
        "95%": margin_text(point.value, point.interval),
        "Alone": "",
        "Slowdown": "",
        **figure_cells(point),
        "Kernel": point.kernel_used,
        "Remarks": ", ".join(dict.fromkeys(point.marks)),
    }
    return [total] + [
        {
            **dict.fromkeys(total, ""),
            "Flow": label,
            "GB/s": figure_text(flow.gb_per_s),
            "95%": margin_text(flow.gb_per_s, flow.interval),
            "Alone": f"{figure_text(flow.alone)} {margin_text(flow.alone, flow.alone_interval)}"
            if flow.alone
            else "",
            "Slowdown": figure_text(flow.alone / flow.gb_per_s) if flow.alone and flow.gb_per_s else "",
        }
        for label, flow in slowest_flows(point)
    ]


def probe_row(series: Series, point: Point, probe: Probe) -> dict[str, str]:
    return {
        "Route": f"CPUs {probe.cpu} and {probe.peer_cpu}, of {probe.relation}"
        if probe.relation
        else route_text(series, probe),
        "Size": size_text(point.size_bytes) if series.axes.get("mode") == "ladder" else "",
        "Level": probe.level,
        "Load": f"{probe.mix}, {probe.load_percent:g}%" if probe.mix else "",
        "ns": figure_text(point.value),
        "95%": margin_text(point.value, point.interval),
        **figure_cells(point),
        "Remarks": ", ".join(dict.fromkeys(point.marks)),
    }


def points_table(series: Series) -> Table:
    if series.kind == "latency":
        by_route = grouped(probed(series), lambda pair: (route_text(series, pair[1]), pair[1].mix))
        in_order = (sorted(same, key=lambda pair: pair[1].load_percent) for same in by_route.values())
        return filled_table([probe_row(series, point, probe) for same in in_order for point, probe in same])
    if series.kind == "distribute":
        return filled_table([ranking_row(entry) for entries in rankings(series) for entry in entries])
    if series.kind == "flows":
        return filled_table([row for point in series.points for row in flow_rows(series, point)])
    several_ubs = len({point.ub_kib for point in series.points}) > 1
    return filled_table([point_row(series, point, several_ubs) for point in series.points])


def provenance(series: Sequence[Series]) -> list[Block]:
    launches = {
        launch: len(same) for launch, same in grouped(series, lambda one: one.launch).items() if launch
    }
    blocks: list[Block] = []
    if len(launches) > 1:
        blocks.append(Paragraph(f"These series come from {len(launches)} launches, and all are shown."))
    by_start = sorted(launches, key=lambda launch: launch.started)
    for facts, on_machine in grouped(by_start, lambda launch: launch.facts).items():
        blocks.append(Bullets([f"{name}: {value}" for name, value in facts]))
        for command, same in grouped(on_machine, lambda launch: launch.command).items():
            sentences = [f"Launch {one.id}, started {one.started}: {launches[one]} series." for one in same]
            blocks += [Paragraph(" ".join(sentences)), Code(command)]
    return blocks


def with_share(charts: Iterable[Chart], sweeps: Sequence[Series]) -> list[Chart]:
    """So that one route's figure does not pass for the machine's."""
    used = max((point.cores for one in sweeps for point in one.points), default=0)
    machines = {one.launch.cores if one.launch else 0 for one in sweeps}
    is_part = len(machines) == 1 and 0 < used < min(machines)
    note = f"a PE uses at most {used} of the machine's {min(machines)} cores" if is_part else ""
    return [replace(chart, subtitle=joined(chart.subtitle, note)) for chart in charts]


def measured_on(origin: str, charts: Iterable[Chart]) -> list[Chart]:
    stamped = list(charts)
    for chart in stamped:
        chart.origin = origin
    return stamped


def own_pictures(series: Series, title: str) -> list[Block]:
    charts = with_share(series_charts(series, title), [series]) if series.kind == "sweep" else []
    return [*map(Picture, measured_on(origin_text([series]), charts))]


def series_fold(series: Series, title: str, *, is_drawn: bool) -> Fold:
    blocks = own_pictures(series, title) if is_drawn else []
    blocks += [points_table(series)] if series.points else []
    blocks += [Bullets(list(dict.fromkeys(series.gaps)))] if series.gaps else []
    return Fold(f"{title} ({series.name})", blocks)


def series_folds(series: Sequence[Series], shown: Sequence[str]) -> list[Fold]:
    """Equivalents share one, and the pictures of their median: their own would differ only by noise."""
    folds = []
    for equivalents in equivalents_among(series):
        inner = [
            series_fold(one, label_of(one.axes, shown), is_drawn=len(equivalents) == 1) for one in equivalents
        ]
        if len(equivalents) == 1:
            folds += inner
            continue
        label = label_of(
            equivalents[0].axes, [axis for axis in shown if axis not in equivalents[0].no_effect]
        )
        median = replace(pool(equivalents), name=label)
        pictures = own_pictures(median, label_of(median.axes, shown))
        folds.append(
            Fold(
                f"{label}: {len(equivalents)} series that run the same code",
                [*pictures, *inner],
                is_closed=True,
            )
        )
    return folds


def all_gpus_table(steps: Sequence[Series]) -> Table:
    """For points in which each GPU works in its own memory."""
    return filled_table(
        [
            {
                "Flows": one.axes.get("flows", ""),
                "Size": size_text(point.size_bytes),
                **{
                    flow.gpu: f"{figure_text(flow.gb_per_s)} {margin_text(flow.gb_per_s, flow.interval)}"
                    for flow in point.flows
                },
                "Remarks": ", ".join(dict.fromkeys(point.marks)),
            }
            for one in steps
            for point in one.points
        ]
    )


def survey_blocks(survey: Survey, steps: Sequence[Series], expected: Sequence[Comparison]) -> list[Block]:
    shown = ["step", "test", "flows", "engine"]
    points: list[Block] = []
    for step, same in grouped(
        (one for one in steps if one.points), lambda one: one.axes.get("step", "")
    ).items():
        if step in STEPS_OF_ALL_GPUS:
            points += [Heading(3, f"{step}: {STEPS_OF_ALL_GPUS[step]}"), all_gpus_table(same)]
            continue
        for one in same:
            points += [Heading(3, label_of(one.axes, shown)), points_table(one)]
    units = UNITS.replace(", for one PE unless it says all PEs", "")
    evidence: list[Block] = [Bullets([*survey.remarks, *caveats(steps), units])]
    for comparison in expected:
        evidence += [Heading(2, "Against the expected surveys"), *verdict_blocks(comparison)]
    return [*survey_pages(survey, steps, evidence), Fold("Every point", points, is_closed=True)]


def is_of_a_survey(comparison: Comparison, series: Sequence[Series]) -> bool:
    """As that of --expect is, which lies with the survey that it judged."""
    return any(
        one.survey
        and one.launch
        and one.launch.id in comparison.new_launches
        and PurePath(comparison.name).parent in PurePath(one.name).parents
        for one in series
    )


def with_origin(blocks: list[Block], series: Sequence[Series]) -> list[Block]:
    """Pictures travel without their report, so each one says where it is from, and whether it is modelled."""
    for picture in pictures_in(blocks):
        picture.chart.origin = picture.chart.origin or origin_text(series)
    modelled = [bool(one.launch and one.launch.is_modelled) for one in series]
    if not any(modelled):
        return blocks
    banner = "MODELLED, not measured" if all(modelled) else "Some of this report is MODELLED, not measured"
    for picture in pictures_in(blocks):
        picture.chart.banner = banner
    return [Paragraph(f"{banner}: a model's figures say nothing of real hardware."), *blocks]


def outline(reading: Reading) -> list[Block]:
    by_survey = {
        survey: steps for survey, steps in grouped(reading.series, lambda one: one.survey).items() if survey
    }
    # A survey has one verdict, which is in its record.
    comparisons = grouped(reading.comparisons, lambda one: is_of_a_survey(one, reading.series))
    expected = [replace(one, verdict="") for one in comparisons.get(True, [])]
    is_many = len(by_survey) > 1
    blocks = (
        many_surveys(by_survey)
        if is_many
        else [block for pair in by_survey.items() for block in survey_blocks(*pair, expected)]
    )
    rest = replace(
        reading,
        series=[one for one in reading.series if not one.survey],
        comparisons=[*comparisons.get(False, []), *(expected if is_many else [])],
    )
    has_rest = rest.series or rest.comparisons or rest.archive_verdicts or rest.errors or not blocks
    return with_origin([*blocks, *(series_outline(rest) if has_rest else [])], reading.series)


def series_outline(reading: Reading) -> list[Block]:
    series = reading.series
    shown = shown_axes(series)
    sweeps = [one for one in series if one.kind == "sweep" and one.points]
    charts = [
        chart
        for archive_verdict in reading.archive_verdicts
        for chart in measured_on(archive_verdict.origin, archive_verdict_charts(archive_verdict))
    ]
    charts += [
        chart for one in reading.comparisons for chart in measured_on(one.origin, comparison_pictures(one))
    ]
    charts += with_share(
        [*kernel_ratio_charts(sweeps), *overview_charts(sweeps), *charts_across(sweeps)], sweeps
    )
    for one in series:
        if one.kind == "matrix":
            charts += matrix_charts(one, label_of(one.axes, shown))
        if one.kind == "distribute":
            charts += ranking_charts(one)
        if one.kind == "latency":
            charts += latency_charts(one, label_of(one.axes, [axis for axis in shown if axis != "datatype"]))
        if one.kind == "flows":
            charts += flows_charts(one, label_of(one.axes, shown))
    headline: list[Block] = [*map(Picture, charts)]
    folds = series_folds(series, shown)
    if not headline and folds and folds[0].blocks and isinstance(folds[0].blocks[0], Picture):
        headline.append(folds[0].blocks.pop(0))
    left_out = [*reading.errors, *reading.notes]
    sections: dict[str, Sequence[Block]] = {
        "Findings": [
            *(block for one in reading.archive_verdicts for block in archive_verdict_blocks(one)),
            *(block for one in reading.comparisons for block in verdict_blocks(one)),
            *finding_blocks(series),
        ],
        "Overview": headline[:1],
        "Caveats": [Bullets([*caveats(series), UNITS])] if series else [],
        "Files that are left out": [Bullets(left_out)] if left_out else [],
        "Machine and command": provenance(series),
        "Comparisons": headline[1:],
        "Each series": folds,
    }
    blocks: list[Block] = [Heading(1, "Transfer performance")]
    for title, section in sections.items():
        blocks += [Heading(2, title), *section] if section else []
    return blocks
