"""What the judging commands found."""

from __future__ import annotations

from plot.model import ArchiveVerdict, Comparison, Judgement
from plot.report.blocks import Block, Bullets, Paragraph, Table
from plot.wording import changes_text, figure_text, method_text

MOST_ROWS = 20


def verdict_row(one: Judgement) -> dict[str, str]:
    return {
        "Test": one.name,
        "Base": f"{figure_text(one.base)} {one.unit}",
        "New": f"{figure_text(one.new)} {one.unit}",
        "Change": f"{one.change:+.1%}",
        "Interval": changes_text(one.interval),
        "Verdict": one.verdict,
        "Cause": one.cause,
    }


def verdict_blocks(comparison: Comparison) -> list[Block]:
    method = method_text(comparison)
    lines = [*filter(None, (comparison.verdict, *comparison.findings, method and f"The {method}."))]
    blocks: list[Block] = [Bullets(lines)] if lines else []
    for verdict in ("regressed", "improved"):
        changed = [one for one in comparison.worst_first() if one.verdict == verdict]
        blocks += [Table([verdict_row(one) for one in changed[:MOST_ROWS]])] if changed else []
        blocks += (
            [Paragraph(f"And {len(changed) - MOST_ROWS} more {verdict}.")] if changed[MOST_ROWS:] else []
        )
    return blocks


def archive_verdict_blocks(archive_verdict: ArchiveVerdict) -> list[Block]:
    hosts = [
        {
            "Host": host.name,
            "Verdict": host.verdict,
            "Speed": "" if host.change is None else f"{host.change:+.1%}",
            "Finding": host.where,
            "Remarks": "; ".join(host.differences),
        }
        for host in archive_verdict.hosts
        if host.verdict != "ok"
    ]
    steps = [
        {
            "From": step.started,
            "Test": step.name,
            "Change": f"{step.change:+.1%}",
            "Interval": changes_text(step.interval),
            "Cause": step.cause,
        }
        for step in reversed(archive_verdict.steps)
    ]
    rows = hosts + steps
    blocks: list[Block] = [Bullets(archive_verdict.findings), *([Table(rows[:MOST_ROWS])] if rows else [])]
    return blocks + ([Paragraph(f"And {len(rows) - MOST_ROWS} more.")] if rows[MOST_ROWS:] else [])
