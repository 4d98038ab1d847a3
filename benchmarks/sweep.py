#!/usr/bin/env python3
"""The time and memory of a whole sweep, and whether cold figures are those of memory."""

import argparse
from functools import partial

from paired import Ratio, build, gb_per_s, report, take_turns, timed_launch


def timed_sweep(arguments: str) -> tuple[int, float, float]:
    """Points, seconds, and the MiB of the largest process beyond the arenas that it maps."""
    points, seconds, mib = timed_launch(arguments)
    # In a two-way test a PE maps its own two arenas and one of its peer's.
    arenas = 1.5 * max(point["working_set_bytes"] for point in points)
    return len(points), seconds, mib - arenas / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--long", action="store_true", help="also a sweep of ten times the points")
    options = parser.parse_args()
    build()

    points, seconds, mib = timed_sweep("-t all -d all")
    report(f"seconds for {points} points", f"{seconds:.1f}", "under 60", seconds < 60)
    report("MiB a PE beyond the arenas", f"{mib:.0f}", "at most 100", mib <= 100)
    if options.long:
        # Brief points, so that whatever grows with their number has the most weight.
        brief = "-t all -d all --kernel memcpy --arena-size 4MiB --samples 1"
        _, seconds, mib = timed_sweep(brief)
        points, long_seconds, long_mib = timed_sweep(f"{brief} --ub-size 1,2,3,4,5,6,7,8,9,10")
        factor = long_seconds / seconds
        report(f"time for {points} points, against a tenth", f"{factor:.1f}", "at most 10", factor <= 10)
        report("MiB a PE more than for a tenth", f"{long_mib - mib:.1f}", "under 5", long_mib < mib + 5)

    runs = {"auto": "-e 20", "memcpy": "-e 20 --kernel memcpy", "64 KiB": "-e 16", "512 MiB": "-e 29"}
    figures = take_turns(
        {name: partial(gb_per_s, f"-b 1 {words}") for name, words in runs.items()}, options.rounds
    )
    gain = Ratio.of(figures["auto"], figures["memcpy"])
    report("cold 1 MiB, one core: auto against memcpy", gain, "1.3 or more", gain.median >= 1.3)
    flat = Ratio.of(figures["64 KiB"], figures["512 MiB"])
    report("cold, one core: 64 KiB against 512 MiB", flat, "0.67 to 1.33", abs(flat.median - 1) <= 1 / 3)


if __name__ == "__main__":
    main()
