#!/usr/bin/env python3
"""The main job's time and memory, how well it repeats, and whether its curves show the machine."""

import argparse
import json
import random
import statistics
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from paired import (
    XFERBENCH,
    Ratio,
    build,
    build_commit,
    bursts,
    gb_per_s,
    measure,
    output_of,
    report,
    take_turns,
    timed_launch,
)

Point = dict[str, Any]
MAIN_JOB = "-t all -d all"


@dataclass
class Sweep:
    points: list[Point]
    seconds: float
    mib: float  # of the largest process, beyond the arenas that it maps

    @staticmethod
    def run(arguments: str, program: str = XFERBENCH) -> "Sweep":
        points, seconds, mib = timed_launch(arguments, program)
        # A PE maps its own two arenas and its peer's: one for a test, and both where put and get share a heap.
        arenas = 2 * max(point["working_set_bytes"] for point in points)
        return Sweep(points, seconds, mib - arenas / 2**20)

    def equivalents(self) -> list[list[Point]]:
        groups: dict[tuple[str, int], list[Point]] = {}
        for point in self.points:
            groups.setdefault((point["test"], point["size_bytes"]), []).append(point)
        return list(groups.values())

    def highest_over_lowest(self) -> float:
        figures = [[point["gb_per_s"] for point in group] for group in self.equivalents()]
        return float(statistics.median(max(group) / min(group) for group in figures))


def summary(values: list[float], digits: int = 2) -> str:
    return f"{statistics.median(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def hold_against(commit: str, turns: int) -> None:
    programs = {"new": XFERBENCH, "old": build_commit(commit)}
    sweeps: dict[str, list[Sweep]] = {"new": [], "old": []}
    for _ in range(turns):
        for name in random.sample(list(programs), 2):
            sweeps[name].append(Sweep.run(MAIN_JOB, programs[name]))
    print(f"Medians of {turns} turns, with the lowest and the highest")
    for name, side in sweeps.items():
        print(
            f"{name}: {summary([sweep.seconds for sweep in side], 1)} s;",
            f"highest over lowest of ten types {summary([sweep.highest_over_lowest() for sweep in side])};",
            f"{max(sweep.mib for sweep in side):.0f} MiB a PE beyond its arenas",
        )
    shares = [new.seconds / old.seconds for new, old in zip(sweeps["new"], sweeps["old"], strict=True)]
    report(f"time, against {commit}", summary(shares), "0.65", statistics.median(shares) <= 0.65)


def pooled_points() -> dict[tuple[str, str, int], Point]:
    with tempfile.TemporaryDirectory() as folder:
        output_of([XFERBENCH, *MAIN_JOB.split(), "--repeat", "5", "-o", folder])
        points = json.loads(Path(folder, "repeats.pooled").read_text())["points"]
    return {(point["test"], point["datatype"], point["size_bytes"]): point for point in points}


def coverage() -> None:
    first, further = pooled_points(), pooled_points()
    for ours, theirs in ((first, further), (further, first)):
        held = statistics.mean(
            ours[key]["interval"][0] <= theirs[key]["gb_per_s"] <= ours[key]["interval"][1] for key in ours
        )
        report("intervals that hold five other launches' median", f"{held:.0%}", "85%", held >= 0.85)
    widths = [point["interval"][1] / point["gb_per_s"] - 1 for point in first.values()]
    print(f"The median interval reaches {statistics.median(widths):.0%} above its figure")


def dips(launches: int) -> None:
    """A dip is its kernel's doing if a neighbour's kernel, measured afresh beside it, leaves none."""
    dips_seen, by_kernel = 0, []
    with bursts():
        for _ in range(launches):
            curve = measure("-b 1 --exponent-range 7 20")
            for smaller, middle, larger in zip(curve, curve[1:], curve[2:]):
                if middle["gb_per_s"] >= 0.88 * min(smaller["gb_per_s"], larger["gb_per_s"]):
                    continue
                dips_seen += 1
                names = ",".join(point["kernel_used"] for point in (middle, smaller, larger))
                again = measure(f"-b 1 --size {middle['size_bytes']} --kernel {names} --samples 101")
                if again[0]["gb_per_s"] < 0.88 * max(point["gb_per_s"] for point in again):
                    by_kernel.append(f"{middle['size_bytes']} B: {names}")
    report(f"of {dips_seen} dips in {launches} curves, by their kernel", by_kernel, "none", not by_kernel)


def growth() -> None:
    # Brief points, so that whatever grows with their number has the most weight.
    brief = f"{MAIN_JOB} --kernel staged --arena-size 4MiB --loop-count 8"
    short, long = Sweep.run(brief), Sweep.run(f"{brief} --ub-size 12,13,14,15,16,17,18,19,20,21")
    factor = long.seconds / short.seconds
    report(f"time for {len(long.points)} points, against a tenth", f"{factor:.1f}", "10.5", factor <= 10.5)
    report("MiB a PE beyond their arenas", f"{long.mib:.0f}", "at most 100", long.mib <= 100)


def coldness(rounds: int) -> None:
    sizes = {"64 KiB": "-b 1 -e 16", "512 MiB": "-b 1 -e 29"}
    figures = take_turns({name: partial(gb_per_s, words) for name, words in sizes.items()}, rounds)
    flat = Ratio.of(figures["64 KiB"], figures["512 MiB"])
    report("cold, one core: 64 KiB against 512 MiB", flat, "0.67 to 1.33", abs(flat.median - 1) <= 1 / 3)


def main() -> None:
    options = argparse.Namespace()
    parts: dict[str, Callable[[], None]] = {
        "time": lambda: hold_against(options.against, options.turns),
        "coverage": coverage,
        "dips": lambda: dips(options.rounds),
        "growth": growth,
        "coldness": lambda: coldness(options.rounds),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--against", default="35fc1ce", metavar="COMMIT")
    parser.add_argument("--turns", type=int, default=5, help="whole sweeps of each build")
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    parser.parse_args(namespace=options)
    build()
    for name in options.only:
        parts[name]()


if __name__ == "__main__":
    main()
