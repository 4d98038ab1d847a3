"""What a survey's record holds beside its points."""

from __future__ import annotations

from plot.model import Estimate, NodeRate, Survey
from plot.reading.fields import Fields


def kind_of_step(point: Fields) -> str:
    """The command whose planner made the point."""
    test = point.text("test")
    return (
        test if test in ("flows", "latency") else "sweep" if point.text("step", "") == "engines" else "matrix"
    )


def estimate_of(figure: Fields) -> Estimate:
    return Estimate(figure.number("value"), figure.interval("interval"))


def rows_of(page: Fields, key: str, columns: tuple[str, ...]) -> list[tuple[str, dict[str, Estimate]]]:
    return [
        (row.text("name"), {column: estimate_of(row.child(column)) for column in columns if row.has(column)})
        for row in page.children(key)
    ]


def node_rate_of(node: Fields) -> NodeRate:
    socket, cpu_node, cores, memory_node = map(node.whole, ("socket", "cpu_node", "cores", "memory_node"))
    test = "read" if node.has("read") else "copy"
    return NodeRate(
        socket,
        cpu_node,
        cores,
        memory_node,
        node.text("kind"),
        test,
        estimate_of(node.child(test)),
        node.flag("alone"),
        node.flag("weak"),
    )


def survey_of(record: Fields) -> Survey:
    page = record.child("first_page")
    return Survey(
        record.text("verdict", "This survey did not end, so it has no verdict."),
        [(problem.text("message"), problem.text("fix")) for problem in record.children("problems")],
        page.texts("normality"),
        page.texts("remarks"),
        rows_of(page, "rates", ("read", "write", "copy", "stream", "triad")),
        rows_of(page, "latencies", ("latency", "read")),
        [*map(node_rate_of, page.children("nodes"))],
        [
            (one.text("severity"), one.text("check"), f"{one.text('subject')}: {one.text('message')}")
            for one in record.children("doctor")
        ],
        [(one.text("name"), one.text("result"), one.text("message")) for one in record.children("checks")],
        [(one.text("message"), one.text("fix")) for one in record.children("advice")],
    )
