#!/usr/bin/env python3
"""Fails on two types of one name, which neither compiler nor linker reports if they are in different units.

The linker keeps one copy of each inline function, so one type may be built or destroyed as the other.
clang-format starts all that stands directly in a namespace at the margin, which spares a parser.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = ("kernels", "utils", "perftest", "tests")

NAMESPACE = re.compile(r"namespace ([\w:]*) ?\{(?!.*\})")
TYPE = re.compile(
    r"(?:struct|class|union|enum|enum class) (?:\[\[.*?\]\] |alignas\(.*?\) )*([\w:]+)(?: final)?(?: : .*| \{.*|$)"
)


def public_types(file: Path) -> Iterator[tuple[str, int]]:
    """The full name and the line of each that is defined outside an unnamed namespace."""
    namespaces = []
    for number, line in enumerate(file.read_text().splitlines(), 1):
        if opened := NAMESPACE.match(line):
            namespaces.append(opened[1])
        elif line.startswith("}  // namespace"):
            namespaces.pop()
        elif (defined := TYPE.match(line)) and all(namespaces):
            is_only_declared = line.endswith(";") and "{" not in line
            if not is_only_declared:
                yield "::".join([*namespaces, defined[1]]), number


def main() -> int:
    # By file, since one may define a type in each branch of an #if.
    places: dict[str, dict[Path, int]] = defaultdict(dict)
    for file in sorted(file for folder in FOLDERS for file in (ROOT / folder).rglob("*.[ch]pp")):
        for name, number in public_types(file):
            places[name][file.relative_to(ROOT)] = number
    clashes = {name: lines for name, lines in places.items() if len(lines) > 1}
    for name, lines in clashes.items():
        where = " and ".join(f"{file}:{number}" for file, number in lines.items())
        print(f"{name} is defined in {where}. Rename one, or make it private.", file=sys.stderr)
    print(f"{len(clashes)} of {len(places)} names of types are defined more than once.")
    return 1 if clashes else 0


if __name__ == "__main__":
    sys.exit(main())
