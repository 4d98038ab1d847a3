"""Finds the header and the rows of a CSV, whatever its delimiter and its order of columns."""

from __future__ import annotations

import csv
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from plot.model import MOST_POINTS, ForeignError, InputError
from plot.reading.cells import clean

MICROSECONDS = r"[u\x80-\uffff]s"  # a lone µ says too little of its encoding, and may read as another letter
# Titles in lower case and without punctuation, so that every spelling of one meets here.
COLUMNS = {
    "size": "datasize(b|bytes)?",
    "blocks": "blocks|qps",
    "ub": "ubsize(ki?b)?",
    "gb_per_s": "bandwidthgbp?s(1000)?",
    "gib_per_s": "bandwidthgibp?s(1024)?",
    "time": "coremaxtime" + MICROSECONDS,
    "latency": "latencyns",
    "issue": "issuens",
    "p99": "latencyp99ns",
    "tile": "tileb",
    "delivered": "deliveredgbs(1000)?",
    "waiting": "waitings",
    "memory": "memoryb",
    "memory_type": "memorytype",
    "pes": "npus",
    "flow_pe": "pe",
    "total": "totalgbs(1000)?",
    "load_percent": "load",
    "load_rate": "loadgbs(1000)?",
    "read_rate": "readgbs(1000)?",
    **{name: name for name in ("step", "mode", "level", "mix", "cpu", "peercpu", "relation", "memnode")},
    "alone": "alonegbs(1000)?",
    **{name: name for name in ("pattern", "sharing", "turn", "flow", "host", "peerhost", "frompe", "tope")},
    **{name: name for name in ("work", "fanout", "strategy", "buffers", "seconds", "slowestpe")},
    **{name: name for name in ("test", "datatype", "cache", "kernel", "engine", "batch")},
    **{
        name: name
        for name in (
            "cpunode",
            "srcnode",
            "dstnode",
            "srckind",
            "dstkind",
            "gpu",
            "srcgpu",
            "dstgpu",
            "gpuengine",
        )
    },
}
ROLE = re.compile("|".join(f"(?P<{role}>{pattern})" for role, pattern in COLUMNS.items()))
CORE_COLUMN = re.compile("singlecoretime([0-9]{0,4})" + MICROSECONDS)
FIGURES = ("gb_per_s", "gib_per_s", "latency", "issue", "seconds")
MOST_ROW_LETTERS = 2 * 2**20
LINE = re.compile(rf"[^\r\n]{{1,{MOST_ROW_LETTERS + 1}}}(?:\r\n?|\n)?|\r\n?|\n")


@dataclass
class Table:
    titles: list[str]
    columns: dict[str, int]
    core_columns: list[int]  # in block order
    rows: list[tuple[int, list[str]]]  # with their line numbers


def plain(title: str) -> str:
    return re.sub(r"[\W_]", "", title.lower())


def role_of(title: str) -> str | None:
    match = ROLE.fullmatch(plain(title))
    return match.lastgroup if match else None


def rows_of(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Rows that hold something, without their empty last cells."""
    row_letters = 0

    def lines() -> Iterator[str]:
        nonlocal row_letters  # with quotes, one row can take many lines
        for line in LINE.finditer(text):
            row_letters += len(line[0])
            if row_letters > MOST_ROW_LETTERS:
                raise InputError(f"line {reader.line_num + 1}: the row is over the limit of 2 MiB")
            yield line[0]

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            row_letters = 0
            cells = [clean(cell) for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}") from error


def table_under(line: int, titles: list[str], rest: Iterator[tuple[int, list[str]]]) -> Table:
    columns: dict[str, int] = {}
    for index, title in enumerate(titles):
        role = role_of(title)
        if role and columns.setdefault(role, index) != index:
            raise InputError(f"line {line}: two columns are called {title}; remove one")
    if not any(role in columns for role in FIGURES):
        raise InputError(f"line {line}: there is no column Bandwidth/GB/s or Latency/ns")
    if "blocks" not in columns:
        raise InputError(f"line {line}: there is no column Blocks")
    matches = [(CORE_COLUMN.fullmatch(plain(title)), index) for index, title in enumerate(titles)]
    cores = sorted((int(match[1] or 0), index) for match, index in matches if match)
    rows = [
        row
        for row in itertools.islice(rest, MOST_POINTS + 1)
        if row[1] != titles and not row[1][0].startswith("#")
    ]
    if len(rows) > MOST_POINTS:
        raise InputError("it is over the limit of a million points")
    if not rows:
        raise InputError(f"line {line}: the header has no rows under it")
    return Table(titles, columns, [index for _, index in cores], rows)


def find_header(text: str) -> tuple[int, list[str], Iterator[tuple[int, list[str]]]]:
    """Its line, its titles, and the rows that follow."""
    for delimiter in ",;\t|":
        rows = rows_of(text, delimiter)
        for line, titles in itertools.islice(rows, 200):
            if len(titles) > 1 and any(role_of(title) == "size" for title in titles):
                return line, titles, rows
    raise InputError("line 1: no header with the column DataSize/B follows; is this a result of xferbench?")


def find_table(text: str) -> Table:
    try:
        header = find_header(text)
    except InputError as error:
        raise ForeignError(str(error)) from error
    return table_under(*header)
