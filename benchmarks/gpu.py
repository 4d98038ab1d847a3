#!/usr/bin/env python3
"""The cuda engine within one GPU's memory, against the driver's own copy and against the goals for an H100."""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

from paired import XFERBENCH, Ratio, build, output_of, report, take_turns

EXPONENTS = range(6, 18)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--program", help="one that is built already, such as a bundle's")
    options = parser.parse_args()
    if not options.program:
        build()
    program = str(Path(options.program or XFERBENCH).resolve())
    gpus = json.loads(output_of([program, "topo", "--json"]))["gpus"]
    if not gpus:
        raise SystemExit("There is no GPU; `xferbench list` says why.")
    print(gpus[0]["name"])

    def points(words: str) -> list[dict[str, Any]]:
        with tempfile.TemporaryDirectory() as folder:
            return list(
                json.loads(output_of([program, *f"-gnpus 1 {words} --json -o".split(), folder]))["points"]
            )

    def gb_per_s(words: str) -> float:
        return float(points(words)[0]["gb_per_s"])

    def check(what: str, figure: float, goal: float, at_most: bool = False) -> None:
        is_met = figure <= goal if at_most else figure >= goal
        print(f"{what}: {figure:.4g}; the goal is {goal}{'' if is_met else ', which is MISSED'}")

    curves: list[list[float]] = []

    def curve() -> float:
        sizes = ",".join(map(str, EXPONENTS))
        curves.append([point["gb_per_s"] for point in points(f"--engine cuda --batch 0 -e {sizes}")])
        return max(curves[-1])

    large = min(gpus[0]["bytes"] // 16, 1 << 30)
    figures = take_turns(
        {"best": curve, "driver": lambda: gb_per_s(f"--engine cuda_copy --size {large}")}, options.rounds
    )
    print(f"The driver copies {large >> 20} MiB at {statistics.median(figures['driver']):.4g} GB/s.")
    for exponent, streamed in zip(EXPONENTS, zip(*curves, strict=True), strict=True):
        ratio = Ratio.of(streamed, figures["driver"])
        report(f"streamed, 2^{exponent} B, against the driver", ratio, "0.94", ratio.median >= 0.94)
    best = Ratio.of(figures["best"], figures["driver"])
    report("the best of those", best, "1", best.median >= 1)

    check("streamed, 8 B, GB/s", gb_per_s("--engine cuda --batch 0 -e 3"), 160)
    for blocks, goal in ((32, 780), (132, 1400)):
        check(
            f"staged, {blocks} blocks, GB/s", gb_per_s(f"--engine cuda --ub-size 16 -e 17 -b {blocks}"), goal
        )
    # One block, since all of them at once would fill the host's link.
    for memory, goal in (("gpu", 900), ("dram -b 1", 1400)):
        (point,) = points(f"--engine cuda --memory-type {memory} --batch 1 -e 3")
        check(
            f"8 B at a time to {point['memory_type']}, ns",
            8 * point["blocks"] / point["gb_per_s"],
            goal,
            True,
        )
    start = time.monotonic()
    points("-t all -d all --memory-type gpu")
    check("-t all -d all, seconds", time.monotonic() - start, 20, True)


if __name__ == "__main__":
    main()
