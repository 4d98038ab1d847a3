"""A user's file as text."""

from __future__ import annotations

import codecs
from pathlib import Path

from plot.model import InputError

MOST_BYTES = 256 * 2**20


def encodings_of(data: bytes) -> list[str]:
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return ["utf-32"]
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return ["utf-16"]
    start = data[:4096]
    if start.count(0) > len(start) // 4:
        return ["utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"]
    # Names and numbers are ASCII in all three, so a wrong guess can garble only a title.
    return ["utf-8", "gb18030", "latin-1"]


def read_text(path: Path) -> str:
    try:
        if not path.is_file():
            raise InputError("it is not a file" if path.exists() else "there is no such file")
        if path.stat().st_size > MOST_BYTES:
            raise InputError("it is over the limit of 256 MiB")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}") from error
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError("it is a spreadsheet workbook or an archive; save it as CSV")
    for encoding in encodings_of(data):
        try:
            text = data.decode(encoding).replace("\ufeff", "").rstrip("\x1a")
        except UnicodeError:
            continue
        if not text.strip():
            raise InputError("it is empty")
        if "\0" not in text:
            return text
    raise InputError("it is not text, or is cut off inside a character; save it as UTF-8")
