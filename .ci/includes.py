#!/usr/bin/env python3
"""Fails on an include of a higher layer, and on a missing one, which the unity build hides.

Each source is compiled alone, for its syntax only.

Arguments narrow it to the sources whose paths hold one of them: `.ci/includes.py utils/host/ doctor`.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build-includes"
CLANG = ["clang++", "-std=c++20", "-w", "-fno-caret-diagnostics"]

# Most of the time would go into these. A source gets precompiled only those that it includes anyway, since
# any other would hide what it lacks.
LARGE_HEADERS = ("nlohmann/json.hpp", "fmt/format.h", "gmock/gmock.h", "filesystem")

# What each folder builds on. It may also include what those may.
LAYERS = {
    "kernels": [],
    "utils": [],
    "machine": ["utils"],
    "host": ["machine"],
    "plan": ["kernels", "machine"],
    "mpi": ["plan"],
    "memory": ["mpi"],
    "engine": ["memory"],
    "executor": ["engine"],
    "gpu": ["executor"],
    "measure": ["executor"],
    "record": ["plan", "host"],
    "analysis": ["record"],
    "report": ["analysis"],
    "launch": ["measure", "report"],
    "commands": ["launch"],
    "cli": ["commands"],
}


def layer_of(path: Path) -> str | None:
    parts = path.parent.parts[:1] if path.parts[0] == "kernels" else path.parent.parts
    return next((part for part in reversed(parts) if part in LAYERS), None)


def may_use(layer: str, other: str) -> bool:
    return layer == other or any(may_use(lower, other) for lower in LAYERS[layer])


def upward_includes() -> list[str]:
    found = []
    for file in (file for top in ("kernels", "utils", "perftest") for file in (ROOT / top).rglob("*.[ch]pp")):
        layer = layer_of(file.relative_to(ROOT))
        for header in re.findall(r'#include "(.*)"', file.read_text()):
            used = layer_of(Path(header))
            if layer and used and not may_use(layer, used):
                found.append(f"{file.relative_to(ROOT)} includes {header}, and {layer} may not use {used}.")
    return found


def sources_of_unity_build() -> dict[str, list[str]]:
    """Each with its include paths and its definitions."""
    configure = ["cmake", "-S", str(ROOT), "-B", str(BUILD), "-DXFERBENCH_TESTS=ON"]
    subprocess.run(configure, check=True, stdout=subprocess.DEVNULL)
    sources = {}
    for unit in json.loads((BUILD / "compile_commands.json").read_text()):
        if Path(unit["file"]).parent.name != "Unity":
            continue
        words = shlex.split(unit["command"].replace(" -isystem ", " -isystem"))
        flags = [word for word in words if word.startswith(("-I", "-isystem", "-D"))]
        for source in re.findall(r'#include "(.*)"', Path(unit["file"]).read_text()):
            sources[source] = flags
    return sources


def large_headers_of(source: str, flags: list[str]) -> tuple[str, ...]:
    included = subprocess.run([*CLANG, *flags, "-M", source], capture_output=True, text=True).stdout
    return tuple(header for header in LARGE_HEADERS if re.search(rf"/{header}\s", included))


def precompile(headers: tuple[str, ...], flags: list[str]) -> str:
    file = BUILD / ("-".join(["large", *(Path(header).stem for header in headers)]) + ".hpp")
    file.write_text("".join(f"#include <{header}>\n" for header in headers))
    paths = [flag for flag in flags if not flag.startswith("-D")]
    subprocess.run([*CLANG, *paths, "-fpch-instantiate-templates", file, "-o", f"{file}.pch"], check=True)
    return f"{file}.pch"


def compiles(source: str, flags: list[str], precompiled: str) -> bool:
    command = [*CLANG, *flags, "-include-pch", precompiled, "-fsyntax-only", "-ferror-limit=5", source]
    result = subprocess.run(command, capture_output=True, text=True)
    print(result.stderr, end="", file=sys.stderr)
    return result.returncode == 0


def main(parts: list[str]) -> int:
    if upward := upward_includes():
        print("\n".join(upward), file=sys.stderr)
        return 1
    flags = sources_of_unity_build()
    sources = [name for name in flags if any(part in os.path.relpath(name, ROOT) for part in parts or [""])]
    if not sources:
        print("error: no source of the unity build matches.", file=sys.stderr)
        return 2
    with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), 16)) as pool:
        headers = {name: pool.submit(large_headers_of, name, flags[name]) for name in sources}
        examples = {headers[name].result(): name for name in sources}
        precompiled = {large: pool.submit(precompile, large, flags[name]) for large, name in examples.items()}
        passed = [
            pool.submit(compiles, name, flags[name], precompiled[headers[name].result()].result())
            for name in sources
        ]
    failed = sum(not one.result() for one in passed)
    print(f"{failed} of {len(sources)} sources fail to compile alone.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
