#!/usr/bin/env python3
"""`--kernel auto` against likwid-bench, ucx_perftest, memcpy, our best named kernel, and the bounds of read and write."""

import argparse
import os
import random
import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from paired import Ratio, build, gb_per_s, measure, output_of, report, require, take_turns

Rival = Callable[[int, int], float]  # GB/s of payload, for a size and a number of cores


def install_rivals() -> None:
    require("have likwid-bench|likwid|likwid|likwid", "have ucx_perftest|ucx-utils|ucx|ucx")


def iterations(size: int) -> int:
    """About as much as xferbench moves in its samples, and enough for a rival to warm up."""
    return min(max(2**31 // size, 4), 5_000_000)


def likwid_kernels(name: str = "copy") -> list[str]:
    """Those of doubles in the two widest kinds of register: the widest is not always the fastest."""
    flags = Path("/proc/cpuinfo").read_text().split()
    widths = [
        width for flag, width in (("avx512f", "avx512"), ("avx", "avx"), ("sse2", "sse")) if flag in flags
    ]
    pattern = rf"^{name}(?:_mem)?_(?:{'|'.join(widths[:2])})(?:_fma)?(?= )"
    return re.findall(pattern, output_of(["likwid-bench", "-a"]), re.MULTILINE) or [name]


def likwid(kernel: str, size: int, cores: int, arrays: int = 2) -> float:
    """Its working set is all arrays of all cores, and it counts the bytes of each."""
    total = arrays * size * cores
    working_set = f"{total}B" if total < 2**31 else f"{total // 1000}kB"  # it reads the number as an int
    words = [
        "likwid-bench",
        "-t",
        kernel,
        "-i",
        str(iterations(size)),
        "-w",
        f"N:{working_set}:{cores}",
    ]
    return float(re.findall(r"MByte/s:\s*([\d.]+)", output_of(words))[0]) / arrays / 1000


def ucx(size: int, cores: int) -> float:
    """Its MB are MiB. It has one warm-up count for all sizes, which would take minutes for the largest."""
    count = iterations(size)
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    words = (
        f"ucx_perftest -l -t ucp_put_bw -f -s {size} -n {count} -w {count // 4} -c {cpus} -T {cores}".split()
    )
    numbers = re.findall(
        r"[\d.]+", output_of(words, {**os.environ, "UCX_TLS": "posix,self"}).strip().splitlines()[-1]
    )
    return float(numbers[-3 if cores == 1 else -2]) * 2**20 / 1e9


def against(
    name: str, rivals: Mapping[str, Rival], exponents: list[int], goal: float, cores: int, rounds: int
) -> None:
    medians = []
    for exponent in exponents:
        contenders: dict[str, Callable[[], float]] = {
            key: partial(rival, 2**exponent, cores) for key, rival in rivals.items()
        }
        figures = take_turns(
            {**contenders, "ours": partial(gb_per_s, f"--cache hot -b {cores} -e {exponent}")}, rounds
        )
        best = max(rivals, key=lambda key: statistics.median(figures[key]))
        ratio = Ratio.of(figures["ours"], figures[best])
        medians.append(ratio.median)
        what = (
            f"{cores} core, hot 2^{exponent} B, {statistics.median(figures['ours']):.1f} GB/s against {best}"
        )
        report(what, ratio, "0.97 or more", ratio.median >= 0.97)
    mean = statistics.geometric_mean(medians)
    report(f"{cores} core, geometric mean against {name}", f"{mean:.2f}", f"{goal} or more", mean >= goal)


def against_memcpy(cores: int, rounds: int) -> None:
    figures = take_turns(
        {name: partial(gb_per_s, f"-b {cores} -e 20 --kernel {name}") for name in ("auto", "memcpy")}, rounds
    )
    ratio = Ratio.of(figures["auto"], figures["memcpy"])
    report(f"{cores} core, cold 2^20 B against memcpy", ratio, "1.4 or more", ratio.median >= 1.4)


def figures_of(launches: list[str], key: str) -> dict[int, dict[str, list[float]]]:
    """By size, then by the value of `key`."""
    figures: dict[int, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for point in (point for words in launches for point in measure(words) if point["status"] == "ok"):
        figures[point["size_bytes"]][point[key]].append(point["gb_per_s"])
    return figures


def auto_against(kernel: str, words: str, rounds: int) -> dict[int, Ratio]:
    """By size. Both run in each launch, in shuffled order."""
    launches = [f"{words} --kernel {','.join(random.sample(['auto', kernel], 2))}" for _ in range(rounds)]
    return {
        size: Ratio.of(paired["auto"], paired[kernel])
        for size, paired in figures_of(launches, "kernel").items()
    }


def against_named_kernels(cache: str, rounds: int) -> None:
    """The best of many noisy figures is a lucky one, and the lowest an unlucky one, so each is measured afresh."""
    common = f"-b 1 --cache {cache} --point-time 0.015"
    survey = figures_of([f"{common} --kernel all --exponent-range 3 29"] * 2, "kernel")
    best = {size: max(figures, key=lambda name: min(figures[name])) for size, figures in survey.items()}
    ratios: dict[int, Ratio] = {}
    for kernel in set(best.values()):
        exponents = ",".join(str(size.bit_length() - 1) for size in best if best[size] == kernel)
        ratios |= auto_against(kernel, f"{common} -e {exponents}", rounds)
    middle = statistics.median(ratio.median for ratio in ratios.values())
    print(f"{cache}, against the best named kernel: {middle:.2f} in the median of {len(ratios)} sizes")
    lowest = min(ratios, key=lambda size: ratios[size].median)
    for size in (size for size in ratios if size == lowest or ratios[size].median < 0.95):
        exponent = size.bit_length() - 1
        again = auto_against(best[size], f"{common} -e {exponent}", 3 * rounds)[size]
        what = f"  2^{exponent} B, {best[size]}: {ratios[size]}, and afresh"
        report(what, again, "0.95 or more", again.median >= 0.95)


def against_the_bounds(cores: int, rounds: int) -> None:
    orders = [",".join(random.sample(["put", "get", "read", "write"], 4)) for _ in range(rounds)]
    (figures,) = figures_of([f"-b {cores} -e 20 -t {order}" for order in orders], "test").values()
    print(
        f"{cores} core, cold 2^20 B:",
        ", ".join(f"{test} {statistics.median(figures[test]):.1f} GB/s" for test in sorted(figures)),
    )
    slower = [min(pair) for pair in zip(figures["read"], figures["write"])]
    in_turn = [1 / (1 / read + 1 / write) for read, write in zip(figures["read"], figures["write"])]
    for test in ("put", "get"):
        print(
            f"  {test}: {Ratio.of(figures[test], slower)} of the slower of read and write;",
            f"{Ratio.of(figures[test], in_turn)} of one after the other",
            flush=True,
        )


def main() -> None:
    parts = ["likwid", "ucx", "memcpy", "named", "bounds"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--cores", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    install_rivals()
    build()
    for cores in options.cores:
        if "likwid" in options.only:
            rivals = {kernel: partial(likwid, kernel) for kernel in likwid_kernels()}
            against("likwid-bench", rivals, [14, 18, 22, 29], 1.1, cores, options.rounds)
        if (
            "ucx" in options.only
        ):  # without 8 B, where an unrolled loop would stand against a call for each transfer
            against("ucx_perftest", {"ucp_put_bw": ucx}, [12, 17, 20, 26], 1.5, cores, options.rounds)
        if "memcpy" in options.only:
            against_memcpy(cores, options.rounds)
        if "bounds" in options.only:
            against_the_bounds(cores, options.rounds)
    for cache in ("hot", "cold") if "named" in options.only else ():
        against_named_kernels(cache, options.rounds)


if __name__ == "__main__":
    main()
