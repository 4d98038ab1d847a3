#!/usr/bin/env python3
"""The mpi engine against a bare MPI_Put loop, the queue against direct, and each engine's memory."""

import argparse
import tempfile
from functools import partial

from paired import ROOT, Ratio, build, gb_per_s, measure, output_of, report, take_turns, timed_launch

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-np", "2"]


def bare_gb_per_s(program: str, size: int, arena_bytes: int) -> float:
    return float(output_of([*MPIRUN, program, str(size), str(arena_bytes)]))


def compare_with_bare_loop(engine: str, compiler: list[str], source: str, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/bare-put"
        output_of([*compiler, "-O2", str(ROOT / "benchmarks" / source), "-o", program])
        for cache in ("hot", "cold"):
            for exponent in (12, 16, 20, 26):
                words = f"--engine {engine} -b 1 --cache {cache} -e {exponent}"
                arena_bytes = measure(f"{words} --dry-run")[0]["working_set_bytes"] // 2
                figures = take_turns(
                    {
                        "ours": partial(gb_per_s, words),
                        "bare": partial(bare_gb_per_s, program, 2**exponent, arena_bytes),
                    },
                    rounds,
                )
                ratio = Ratio.of(figures["ours"], figures["bare"])
                report(
                    f"{engine} against a bare loop, {cache} 2^{exponent} B",
                    ratio,
                    "0.9 or more",
                    ratio.median >= 0.9,
                )


def compare_queue_with_direct(rounds: int) -> None:
    for cache in ("hot", "cold"):
        for exponent in (20, 23, 26):
            words = f"-b 1 --cache {cache} -e {exponent} --engine"
            figures = take_turns(
                {name: partial(gb_per_s, f"{words} {name}") for name in ("queue", "direct")}, rounds
            )
            ratio = Ratio.of(figures["queue"], figures["direct"])
            report(f"queue against direct, {cache} 2^{exponent} B", ratio, "0.8 or more", ratio.median >= 0.8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    build()
    compare_with_bare_loop("mpi", ["mpicxx", "-DOMPI_SKIP_MPICXX"], "bare_put.cpp", options.rounds)
    compare_queue_with_direct(options.rounds)
    for engine in ("direct", "cma", "mpi", "queue"):
        (point,), _, mib = timed_launch(f"--engine {engine} -b 1 -e 28")
        beyond = (
            mib - point["working_set_bytes"] / 2**20
        )  # under cma, the reference copy maps the peer's arena
        report(
            f"MiB a PE beyond the arenas that it maps, {engine}",
            f"{beyond:.0f}",
            "at most 100",
            beyond <= 100,
        )


if __name__ == "__main__":
    main()
