#!/usr/bin/env python3
"""A survey's triad against the best of likwid-bench's, on all cores."""

import argparse
import os
import statistics
from functools import partial

from paired import Ratio, build, measure, report, take_turns

from kernels import install_rivals, likwid, likwid_kernels


def ours() -> float:
    (point,) = (one for one in measure("survey --quick") if one["step"] == "all-core triad")
    return 1.5 * float(point["gb_per_s"])


def theirs(kernel: str) -> float:
    cores = len(os.sched_getaffinity(0))
    return 3 * likwid(kernel, 2**28 // cores, cores, arrays=3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    rounds = parser.parse_args().rounds
    build()
    install_rivals()
    kernels = [name for name in likwid_kernels("stream") if "mem" in name] or ["stream"]
    figures = take_turns({"ours": ours, **{name: partial(theirs, name) for name in kernels}}, rounds)
    best = max(kernels, key=lambda name: statistics.median(figures[name]))
    ratio = Ratio.of(figures["ours"], figures[best])
    report(f"the triad against {best}", ratio, "0.97", ratio.median >= 0.97)


if __name__ == "__main__":
    main()
