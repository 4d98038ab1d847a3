#!/usr/bin/env python3
"""`flows` against `sweep` and likwid-bench, and its dry run's estimate against the clock."""

import argparse
import json
import statistics
import tempfile
from functools import partial

from paired import XFERBENCH, Ratio, build, gb_per_s, output_of, report, require, take_turns, timed_launch

from kernels import install_rivals, likwid, likwid_kernels

# Eight sockets of 28 cores, so that each of 56 flows has four.
LARGE_MACHINE = "pack:8 [numa(memory=32GB)] l3:1(size=32MB) l2:28(size=1MB) core:1 pu:1"


def against_sweep(rounds: int) -> None:
    for kernel in ("memcpy", "auto"):
        figures = take_turns(
            {
                "flows": partial(gb_per_s, f"flows cores=0,from=0,to=0,blocks=1 --kernel {kernel}"),
                "sweep": partial(gb_per_s, f"-b 1 -e 20 --batch 0 --kernel {kernel}"),
            },
            rounds,
        )
        ratio = Ratio.of(figures["flows"], figures["sweep"])
        report(
            f"one flow against sweep, --kernel {kernel}", ratio, "0.97 to 1.03", abs(ratio.median - 1) <= 0.03
        )


def against_likwid(rounds: int) -> None:
    rivals = {kernel: partial(likwid, kernel, 2**28, 2) for kernel in likwid_kernels()}
    figures = take_turns({**rivals, "ours": partial(gb_per_s, "flows -pes 2 -b 1")}, rounds)
    best = max(rivals, key=lambda kernel: statistics.median(figures[kernel]))
    ratio = Ratio.of(figures["ours"], figures[best])
    report(f"local on two cores against {best}", ratio, "1 or more", ratio.median >= 1)


def estimate(arguments: str) -> float:
    return float(
        json.loads(output_of([XFERBENCH, *arguments.split(), "--dry-run", "--json"]))["estimated_seconds"]
    )


def time_of_a_point() -> None:
    for arguments in ("flows", "flows --pattern all-to-all", "flows --pattern fan-out,fan-in,halo"):
        seconds = statistics.median(timed_launch(arguments)[1] for _ in range(3))
        print(f"{arguments}: {seconds:.1f} s, and {estimate(arguments):.1f} s by its dry run")
    with tempfile.NamedTemporaryFile(suffix=".xml") as topology:
        output_of(["lstopo-no-graphics", "--force", "--input", LARGE_MACHINE, topology.name])
        seconds = estimate(f"flows --pattern all-to-all -pes 8 --topology {topology.name}")
    report("56 flows on 224 cores, by the dry run", f"{seconds:.1f} s", "under 5 s", seconds < 5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    install_rivals()
    require("have lstopo-no-graphics|hwloc-nox|hwloc|libhwloc")
    build()
    against_sweep(3 * options.rounds)  # 3% is small against the scatter of launches
    against_likwid(options.rounds)
    time_of_a_point()


if __name__ == "__main__":
    main()
