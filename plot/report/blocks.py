"""The parts of a report. All their text is plain; each format escapes it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Union

from plot.charts.shapes import Chart


@dataclass
class Heading:
    level: int
    text: str


@dataclass
class Verdict:
    text: str
    is_failure: bool


@dataclass
class Paragraph:
    text: str


@dataclass
class Bullets:
    items: Sequence[str]


@dataclass
class Code:
    text: str


@dataclass
class Table:
    rows: Sequence[Mapping[str, str]]  # the cells of each, by the titles of their columns

    def columns(self) -> dict[str, bool]:
        """The title of each column that holds something, and whether it is aligned left."""
        filled = [title for title in self.rows[0] if any(row[title] for row in self.rows)]
        return {
            title: title
            in (
                "Test",
                "Strategy",
                "Flow",
                "Flows",
                "GB/s of GPU",
                "Route",
                "GB/s of",
                "A read from",
                "Result",
                "Severity",
                "Check",
                "Finding",
                "Host",
                "Verdict",
                "Size",
                "Sizes",
                "Kernel",
                "Remarks",
                "Record",
                "Serial",
            )
            for title in filled
        }


@dataclass
class Picture:
    chart: Chart
    stem: str = ""  # set once it has a file


@dataclass
class Page:
    """Blocks that are printed whole, where a closed fold after them is not. Small pictures stand side by side."""

    blocks: list[Block]
    is_signed: bool = False  # in print, it ends with lines for that


@dataclass
class Fold:
    """Detail that a page shows on request."""

    title: str
    blocks: list[Block]
    is_closed: bool = False  # however few folds there are, and in Markdown too


Block = Union[Heading, Verdict, Paragraph, Bullets, Code, Table, Picture, Page, Fold]


def pictures_in(blocks: Sequence[Block]) -> list[Picture]:
    pictures = []
    for block in blocks:
        if isinstance(block, (Fold, Page)):
            pictures += pictures_in(block.blocks)
        elif isinstance(block, Picture):
            pictures.append(block)
    return pictures


def without_pictures(blocks: Sequence[Block]) -> list[Block]:
    """Also drops the folds and headings that this leaves with nothing under them."""
    kept = [
        replace(block, blocks=without_pictures(block.blocks)) if isinstance(block, (Fold, Page)) else block
        for block in blocks
        if not isinstance(block, Picture)
    ]
    kept = [block for block in kept if not isinstance(block, (Fold, Page)) or block.blocks]
    return [
        block
        for block, following in zip(kept, [*kept[1:], Heading(2, "")])
        if not (
            isinstance(block, Heading) and isinstance(following, Heading) and block.level >= following.level
        )
    ]
