"""A matrix as annotated heat maps."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from operator import attrgetter

from plot.charts.shapes import Chart, HeatMap
from plot.model import Series, grouped
from plot.wording import count_of, size_text, value_axis


def heat_map(
    series: Series,
    name: str,
    title: str,
    subtitle: str,
    labels: tuple[str, str],
    cells: Mapping[tuple[int, int], float],
) -> HeatMap:
    rows, columns = (sorted({key[index] for key in cells}) for index in (0, 1))
    hbm = [index for index, node in enumerate(columns) if series.node_kinds.get(node) == "hbm"]
    return HeatMap(
        f"{series.name} {name}",
        title,
        subtitle + ("; HBM is outlined" if hbm else ""),
        labels[1],
        labels[0],
        [f"{node}\n{series.node_kinds.get(node, '').upper()}" for node in columns],
        [f"{node} HBM" if series.node_kinds.get(node) == "hbm" else str(node) for node in rows],
        [[cells.get((row, column)) for column in columns] for row in rows],
        value_axis(series),
        hbm,
        series.is_latency,
    )


def matrix_charts(series: Series, title: str) -> Iterator[Chart]:
    """One for each size, at the largest block count."""
    blocks = max((point.blocks for point in series.points), default=0)
    widest = [point for point in series.points if point.blocks == blocks]
    reads = series.axes["test"] in ("get", "read")
    near_end, far_end = map(attrgetter, ("dst_node", "src_node") if reads else ("src_node", "dst_node"))
    for (size_bytes, _), points in grouped(widest, lambda point: (point.size_bytes, point.ub_kib)).items():
        setting = f"{size_text(size_bytes)}, {count_of(blocks, 'block')}"
        by_route = {point.route: point.value for point in points if point.route}
        by_cores = grouped(by_route, lambda route: route.cpu_node)
        near_ends = {cores: grouped(routes, near_end) for cores, routes in by_cores.items()}
        if any(sum(len(routes) > 1 for routes in near.values()) > 1 for near in near_ends.values()):
            for cores, routes in by_cores.items():
                cells = {(route.src_node, route.dst_node): by_route[route] for route in routes}
                yield heat_map(
                    series,
                    f"{title} cores {cores} {setting}",
                    f"{title}: by node {cores}'s cores",
                    setting,
                    ("Source node", "Destination node"),
                    cells,
                )
            continue
        # Without --full, a row is the routes that share their near end. A lone route within DRAM is not part of it.
        rows = [max(near.values(), key=len) for near in near_ends.values()]
        cells = {(route.cpu_node, far_end(route)): by_route[route] for routes in rows for route in routes}
        yield heat_map(
            series,
            f"{title} {setting}",
            f"{title}: from each CPU node",
            f"{setting}; the other end is the cores' fastest local memory",
            ("CPU node", "Source node" if reads else "Destination node"),
            cells,
        )
