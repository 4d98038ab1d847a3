"""A survey's two pages: the verdict and the headline figures, then the pictures."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from plot.charts.survey import node_map, second_page_charts
from plot.model import Estimate, Series, Survey
from plot.report.blocks import Block, Bullets, Fold, Heading, Page, Paragraph, Picture, Table
from plot.wording import figure_text, margin_text

RATES = {"read": "Read", "write": "Write", "copy": "Copy", "stream": "STREAM copy", "triad": "STREAM triad"}
LATENCIES = {"latency": "ns", "read": "One core reads GB/s"}
RESULTS = {"fail": "FAIL", "not_judged": "not judged"}
MOST_PROBLEMS = 6
WIDEST_MARGIN = 0.5


def host_of(steps: Sequence[Series]) -> str:
    return dict(steps[0].launch.facts if steps[0].launch else ()).get("Host", "a machine without a name")


def headline_table(
    first: str, titles: Mapping[str, str], rows: Sequence[tuple[str, Mapping[str, Estimate]]]
) -> list[Block]:
    def cell(figure: Estimate | None) -> str:
        if (
            figure
            and figure.interval
            and max(abs(end / figure.value - 1) for end in figure.interval) > WIDEST_MARGIN
        ):
            return "too noisy"
        return f"{figure_text(figure.value)} {margin_text(figure.value, figure.interval)}" if figure else ""

    cells = [
        {first: name, **{title: cell(figures.get(key)) for key, title in titles.items()}}
        for name, figures in rows
    ]
    return [Table(cells)] if cells else []


def verdict_blocks(survey: Survey) -> list[Block]:
    def listed(lead: str, entries: Sequence[tuple[str, str]]) -> list[Block]:
        lines = [f"{lead}: {message}. Fix: {fix}." for message, fix in entries]
        if len(lines) > MOST_PROBLEMS:
            lines[MOST_PROBLEMS:] = [f"{len(lines) - MOST_PROBLEMS} more are in the record."]
        return [Bullets(lines)] if lines else []

    checks = [
        {"Check": name, "Result": RESULTS.get(result, result), "Finding": message}
        for name, result, message in survey.results
    ]
    return [
        Heading(2, survey.verdict),
        *([Table(checks)] if checks else []),
        *listed("Problem", survey.problems),
        *listed("Advice", survey.advice),
        *map(Paragraph, survey.normality),
        *headline_table("GB/s of", RATES, survey.rates),
        *headline_table("A read from", LATENCIES, survey.latencies),
    ]


def survey_pages(survey: Survey, steps: Sequence[Series], units: str) -> list[Block]:
    launch = steps[0].launch
    facts = dict(launch.facts if launch else ())
    about = [
        facts.get("CPU"),
        f"{facts.get('Cores')} cores",
        facts.get("Memory nodes"),
        launch.started if launch else "",
        facts.get("Software"),
    ]
    first: list[Block] = [
        Heading(1, f"Survey of {host_of(steps)}"),
        Paragraph("; ".join(filter(None, about))),
        *verdict_blocks(survey),
    ]
    first += [Picture(node_map(survey))] if survey.nodes else []
    second: list[Block] = [*map(Picture, second_page_charts(steps))]
    second += [Bullets([*survey.remarks, units])]
    has_pictures = len(second) > 1
    return [Page(first), Page(second)] if has_pictures else [Page([*first, *second])]


def doctor_fold(survey: Survey) -> list[Block]:
    rows = [
        {"Severity": severity, "Check": check, "Finding": text} for severity, check, text in survey.checks
    ]
    return [Fold("The findings of doctor", [Table(rows)], is_closed=True)] if rows else []


def many_surveys(by_survey: Mapping[Survey, Sequence[Series]]) -> list[Block]:
    """Those with the most problems first. For a host's pictures, name its folder."""
    ordered = sorted(by_survey, key=lambda survey: -len(survey.problems))
    rows = [
        {
            "Host": host_of(by_survey[survey]),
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
