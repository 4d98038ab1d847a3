"""What a survey's record holds beside its points."""

from __future__ import annotations

from plot.model import Estimate, NodeRate, Soak, Survey
from plot.reading.fields import Fields
from plot.wording import size_text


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


def soaks_of(record: Fields) -> list[Soak]:
    """A fade that names no kind of memory is one of all."""
    faded = {
        one.text("memory_type", "") for one in record.children("problems") if one.text("kind", "") == "fade"
    }
    soak = record.child("soak")
    return [
        Soak(
            kind,
            [one.number("seconds") for one in moments],
            [one.number("gb_per_s") for one in moments],
            not faded.isdisjoint(("", kind)),
        )
        for kind in soak.values
        if (moments := soak.children(kind))
    ]


def dimm_of(module: Fields) -> tuple[str, str]:
    def told(form: str, key: str) -> str:
        return form.format(module.label(key)) if module.label(key) else ""

    model = [
        size_text(module.number("bytes")) if module.has("bytes") else "",
        f"{module.label('maker')} {module.label('part')}".strip(),
        told("at {} MT/s", "mt_per_s"),
        told("rated {} MT/s", "rated_mt_per_s"),
        told("socket {}", "socket"),
    ]
    return ", ".join(filter(None, model)), (module.label("slot") or "no slot") + told(" ({})", "serial")


def survey_of(record: Fields) -> Survey:
    page, memory = record.child("first_page"), record.child("memory")
    edac = memory.child("edac")
    return Survey(
        record.text("verdict", "This survey did not end, so it has no verdict."),
        record.text("result", "") == "fail",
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
        soaks_of(record),
        [*map(dimm_of, memory.children("modules"))],
        ", ".join(f"{edac.whole(key)} {key}" for key in ("corrected", "uncorrected") if edac.has(key)),
    )
