"""A survey as a record of acceptance: the verdict and the machine, then the further evidence."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from plot.charts.survey import gpu_map, node_map, second_page_charts
from plot.model import Estimate, Gpu, Series, Survey, grouped
from plot.report.blocks import Block, Bullets, Code, Fold, Heading, Page, Paragraph, Picture, Table, Verdict
from plot.wording import GPU_PROBLEMS, count_of, figure_text, joined, margin_text

RATES = {"read": "Read", "write": "Write", "copy": "Copy", "stream": "STREAM copy", "triad": "STREAM triad"}
LATENCIES = {"latency": "ns", "read": "One core reads GB/s"}
GPU_RATES = {
    "copy": "Copy",
    "to_host": "To host",
    "from_host": "From host",
    "slowest_peer": "To a peer, at least",
}
RESULTS = {"fail": "FAIL", "not_judged": "not judged"}
CONTRACT_FACTS = ("Product", "Serial", "BIOS", "Microcode", "DIMMs", "EDAC's errors", "doctor's findings")
WIDEST_MARGIN = 0.5


def facts_of(steps: Sequence[Series]) -> dict[str, str]:
    return dict(steps[0].launch.facts if steps[0].launch else ())


def host_of(steps: Sequence[Series]) -> str:
    return facts_of(steps).get("Host", "a machine without a name")


def cell(figure: Estimate | None) -> str:
    if figure and any(
        abs(end - figure.value) > WIDEST_MARGIN * figure.value for end in figure.interval or ()
    ):
        return "too noisy"
    return f"{figure_text(figure.value)} {margin_text(figure.value, figure.interval)}" if figure else ""


def gpu_row(gpu: Gpu) -> dict[str, str]:
    """Without margins, as on the console: with them a row would not fit a printed line."""
    cells = {
        key: "▼" * rate.is_weak + cell(rate).partition(" ±")[0].strip() for key, rate in gpu.rates.items()
    }
    read = gpu.rates.get("read")
    problems = ", ".join(GPU_PROBLEMS.get(kind, kind) for kind in gpu.problems)
    return {
        "GB/s of GPU": f"{gpu.index} {gpu.name}".strip(),
        "Node": "" if gpu.node is None else str(gpu.node),
        "Read": cells.get("read", ""),
        "Of its peak": f"{read.value / gpu.peak_gb_per_s:.0%}" if read and gpu.peak_gb_per_s else "",
        **{title: cells.get(key, "") for key, title in GPU_RATES.items()},
        "Remarks": joined(
            problems and f"▼{problems}", "" if gpu.rates else "not measured", gpu.shared_because
        ),
    }


def headline_table(
    first: str, titles: Mapping[str, str], rows: Sequence[tuple[str, Mapping[str, Estimate]]]
) -> list[Block]:
    cells = [
        {first: name, **{title: cell(figures.get(key)) for key, title in titles.items()}}
        for name, figures in rows
    ]
    return [Table(cells)] if cells else []


def verdict_blocks(survey: Survey) -> list[Block]:
    def listed(lead: str, entries: Sequence[tuple[str, str]]) -> list[Block]:
        lines = [f"{lead}: {message}. Fix: {fix}." for message, fix in entries]
        return [Bullets(lines)] if lines else []

    checks = [
        {"Check": name, "Result": RESULTS.get(result, result), "Finding": message}
        for name, result, message in survey.results
    ]
    return [
        Verdict(survey.verdict, survey.has_failed),
        *([Table(checks)] if checks else []),
        *listed("Problem", survey.problems),
        *listed("Advice", survey.advice),
        *map(Paragraph, survey.normality),
        *headline_table("GB/s of", RATES, survey.rates),
        *headline_table("A read from", LATENCIES, survey.latencies),
        *([Table([*map(gpu_row, survey.gpus)])] if survey.gpus else []),
    ]


def machine_lines(survey: Survey, steps: Sequence[Series]) -> list[str]:
    """Like DIMMs share a line, so an odd one has its own. What a contract needs is named even where it lacks."""
    facts = {**facts_of(steps), "Host": "", "EDAC's errors": survey.memory_errors}
    lines = [f"{name}: {value}" for name, value in facts.items() if value]
    for model, same in grouped(survey.dimms, lambda dimm: dimm[0]).items():
        lines.append(f"{count_of(len(same), 'DIMM')} ({model}): {', '.join(place for _, place in same)}")
    recorded = {**facts, "DIMMs": survey.dimms, "doctor's findings": survey.checks}
    lacking = [name for name in CONTRACT_FACTS if not recorded.get(name)]
    return [*lines, *([f"Not recorded: {', '.join(lacking)}"] if lacking else [])]


def survey_pages(survey: Survey, steps: Sequence[Series], evidence: Sequence[Block]) -> list[Block]:
    launch = steps[0].launch
    doctor = [
        {"Severity": severity, "Check": check, "Finding": text} for severity, check, text in survey.checks
    ]
    first: list[Block] = [
        Heading(1, f"Survey of {host_of(steps)}" + (f", {launch.started}" if launch else "")),
        *verdict_blocks(survey),
        *([Picture((gpu_map if survey.gpus else node_map)(survey))] if survey.gpus or survey.nodes else []),
        Heading(2, "Machine and command"),
        Bullets(machine_lines(survey, steps)),
    ]
    first += [Paragraph(f"Launch {launch.id}:"), Code(launch.command)] if launch else []
    second: list[Block] = [
        Heading(2, "Further measurements"),
        *map(Picture, second_page_charts(survey, steps)),
        *evidence,
    ]
    second += [Heading(2, "The findings of doctor"), Table(doctor)] if doctor else []
    return [Page(first), Page(second, is_signed=True)]


def many_surveys(by_survey: Mapping[Survey, Sequence[Series]]) -> list[Block]:
    """Those with the most problems first. For a host's pictures, name its folder."""
    ordered = sorted(by_survey, key=lambda survey: -len(survey.problems))
    rows = [
        {
            "Host": host_of(by_survey[survey]),
            "Serial": facts_of(by_survey[survey]).get("Serial", ""),
            "Record": by_survey[survey][0].name,
            "Copy GB/s": next(
                (figure_text(rates["copy"].value) for _, rates in survey.rates if "copy" in rates), ""
            ),
            "Verdict": survey.verdict,
        }
        for survey in ordered
    ]
    folds = [
        Fold(
            f"{host_of(by_survey[one])} ({by_survey[one][0].name})",
            [*verdict_blocks(one), Bullets(one.remarks)],
            is_closed=True,
        )
        for one in ordered
    ]
    return [Heading(1, f"{len(ordered)} surveys"), Table(rows), *folds]
