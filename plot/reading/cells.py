"""Numbers as spreadsheets write them."""

from __future__ import annotations

import math
import re
import unicodedata


def pattern_for(decimal_mark: str) -> re.Pattern[str]:
    mark, other = (r"\.", ",") if decimal_mark == "." else (",", ".")
    whole = rf"[0-9]*|[1-9][0-9]{{0,2}}(?:[{other} '’][0-9]{{2,3}})*[{other} '’][0-9]{{3}}"
    return re.compile(rf"\+?({whole})(?:{mark}([0-9]*))?(?:[eE]([+-]?[0-9]{{1,3}}))?")


PATTERNS = {mark: pattern_for(mark) for mark in ".,"}


def clean(cell: str) -> str:
    """Without stray spaces, full-width forms, or the marks that force a cell to be text."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\u200b", "")
    return cell.strip().removeprefix("=").strip("\"' \t")


def number(cell: str, decimal_mark: str) -> float:
    """Raises ValueError with the cause. No figure in these files is negative."""
    match = PATTERNS[decimal_mark].fullmatch(cell)
    if match and (match[1] or match[2]):
        value = float(f"{re.sub('[^0-9]', '', match[1])}.{match[2] or 0}e{match[3] or 0}")
        if math.isfinite(value) and value < 2**64:
            return value
    raise ValueError("is not a number of zero or more" if cell else "is empty")


def whole_number(cell: str, decimal_mark: str) -> int:
    value = number(cell, decimal_mark)
    if not value.is_integer():
        raise ValueError("is not a whole number")
    whole = int(value)
    mantissa, has_exponent, _ = cell.lower().partition("e")
    if has_exponent and sum(map(str.isdigit, mantissa)) < len(str(whole)) and whole & (whole - 1):
        raise ValueError(
            "has been rounded by a spreadsheet; format the column as whole numbers and save again"
        )
    return whole
