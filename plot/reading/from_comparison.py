"""The document that `compare`, `ab` and --baseline write."""

from __future__ import annotations

from pathlib import PurePath

from plot.model import Comparison, Judgement
from plot.reading.fields import Fields


def judgement_of(fields: Fields) -> Judgement:
    changes = [fields.values.get("change"), *fields.items("interval")]
    if len(changes) != 3 or not all(
        isinstance(value, (int, float)) and -1 <= value < 1e12 for value in changes
    ):
        raise fields.wrong("interval", "two numbers around a change")
    change, low, high = (float(value or 0) for value in changes)
    return Judgement(
        fields.text("name"),
        fields.text("series"),
        fields.whole("size_bytes", 1),
        fields.whole("blocks", 1),
        fields.text("unit"),
        fields.number("base"),
        fields.number("new"),
        change,
        (low, high),
        fields.text("verdict"),
    )


def comparison_from(document: Fields, name: PurePath) -> Comparison:
    base, new = document.child("base"), document.child("new")
    lines = (
        f"{new.text('name')} against {base.text('name')}: {document.text('verdict')}.",
        *document.texts("findings"),
        *(f"The sides differ in {difference}." for difference in document.texts("differences")),
    )
    return Comparison(
        str(name.with_suffix("")),
        tuple(launch.text("id") for launch in new.children("launches")),
        lines,
        [judgement_of(point) for point in document.children("points")],
    )
