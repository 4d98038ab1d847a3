#!/usr/bin/env python3
"""The best copying strategy against MPI_Bcast, the memory of the pipelined ones, and the time of a default run."""

import argparse
from functools import partial

from paired import Ratio, build, measure, report, take_turns, timed_launch


def seconds_of(strategy: str) -> float:
    (point,) = measure(f"distribute --size 1.6GB --strategy {strategy}")
    return float(point["seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    build()

    points, seconds, _ = timed_launch("distribute")
    report(f"seconds for the default run of {len(points)} points", f"{seconds:.0f}", "under 60", seconds < 60)

    # One run's winner may be only its luckiest, so both pipelines go on, each at its best tile.
    contenders = {"bcast": partial(seconds_of, "bcast")}
    for strategy in ("tiles", "relay"):
        best = min(
            (point for point in points if point["strategy"] == strategy),
            key=lambda point: float(point["seconds"]),
        )
        words = f"{strategy} --tile {best['tile_bytes']} --buffers {best['buffers']}"
        contenders[words] = partial(seconds_of, words)
    figures = take_turns(contenders, options.rounds)
    for words in list(contenders)[1:]:
        gain = Ratio.of(figures["bcast"], figures[words])
        report(f"1.6 GB: {words} against bcast", gain, "1.5 for one", gain.median >= 1.5)

    # PE 0 holds the buffer, and a PE that reads from it maps the same pages.
    _, _, mib = timed_launch(
        "distribute --strategy tiles,ibcast,relay,queue --tile 4MiB --buffers 4 --samples 1"
    )
    beyond = mib - 1e9 / 2**20 - 16
    report("MiB a PE beyond PE 0's buffer and 4 tiles", f"{beyond:.0f}", "at most 100", beyond <= 100)


if __name__ == "__main__":
    main()
