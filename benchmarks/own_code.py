#!/usr/bin/env python3
"""What xferbench adds to a user's routine, and to OpenSHMEM's put, against bare loops."""

import argparse
import ctypes
import os
import statistics
import tempfile
from functools import partial

from engines import compare_with_bare_loop
from paired import ROOT, build, gb_per_s, output_of, report, take_turns


def ns_a_call(library: str, size: int) -> float:
    return size / gb_per_s(f"--kernel {library}:copy_words --cache hot -b 1 --size {size}")


def compare_routine(folder: str, rounds: int) -> None:
    library = f"{folder}/routine.so"
    source = str(ROOT / "benchmarks/bare_routine.cpp")
    output_of(["c++", "-O2", "-fno-builtin", "-shared", "-fPIC", source, "-o", library])
    bare = ctypes.CDLL(library).ns_a_call
    bare.restype = ctypes.c_double
    for size in (8, 64):
        times = take_turns(
            {"ours": partial(ns_a_call, library, size), "bare": partial(bare, ctypes.c_size_t(size))}, rounds
        )
        added = sorted(ours - theirs for ours, theirs in zip(times["ours"], times["bare"], strict=True))
        report(
            f"ns added to a call of {statistics.median(times['bare']):.1f} ns, at {size} B",
            f"{statistics.median(added):.2f} ({added[0]:.2f} to {added[-1]:.2f})",
            "at most 2",
            statistics.median(added) <= 2,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    rounds = parser.parse_args().rounds
    build()
    with tempfile.TemporaryDirectory() as folder:
        compare_routine(folder, rounds)
    os.environ.update(OMPI_MCA_memory="^patcher", SHMEM_SYMMETRIC_HEAP_SIZE="2G")
    compare_with_bare_loop("shmem", ["oshc++"], "bare_shmem.cpp", rounds)


if __name__ == "__main__":
    main()
