"""What only xferbench can tell of its records: which count, and what an earlier release left unsaid."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from plot.reading.fields import Fields


@dataclass(frozen=True)
class Answer:
    output_folder: Path
    left_out: str | None  # why
    line: bytes  # parsed again on demand, since it takes a tenth of the memory so


def real_place(file: Path) -> Path:
    """The same, by whichever link its folder was reached."""
    return Path(os.path.realpath(file.parent), file.name)


def find_program() -> str | None:
    """The one that started this script, or was installed or last built with it, or is on PATH."""
    root = Path(__file__).resolve().parents[2]
    built = sorted(root.glob("build*/bin/xferbench"), key=os.path.getmtime, reverse=True)
    places = [os.environ.get("XFERBENCH_PROGRAM", ""), *built, root / "../../bin/xferbench", "xferbench"]
    return next(filter(None, (shutil.which(str(place)) for place in places)), None)


class Program:
    """Asks once, and only if needed. It has no answers where there is no xferbench."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = [str(path.absolute()) for path in paths]

    @cached_property
    def answers(self) -> dict[Path, Answer]:
        program = find_program()
        if not program:
            return {}
        words = [program, "export", "--all", "--format", "records", *self.paths]
        try:
            # It names broken files too, which this script does in its own words.
            lines = subprocess.run(words, capture_output=True, check=False).stdout.splitlines()
            return {
                real_place(Path(one["file"])): Answer(
                    Path(one["output_folder"]).resolve(), one["left_out"], line
                )
                for line, one in zip(lines, map(json.loads, lines))
            }
        except (OSError, ValueError):
            return {}

    def about(self, path: Path) -> Answer | None:
        return self.answers.get(real_place(path))

    def complete(self, record: Fields, path: Path) -> None:
        """Adds the keys that a record of today would have."""
        if answer := self.about(path):
            today = json.loads(answer.line)["record"]
            record.values["fields"] = today["fields"]
            record.values["points"] = [
                {**added, **own} for added, own in zip(today["points"], record.items("points"))
            ]
