#!/usr/bin/env python3
"""How often `ab` cries wolf, and how often it catches a real slowdown of memcpy."""

import argparse
import shlex
import subprocess
import tempfile

from paired import ROOT, XFERBENCH, build, output_of

WORKLOAD = [XFERBENCH, "--kernel", "memcpy", "-b", "1", "--exponent-range", "18", "20"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--losses", type=int, nargs="+", default=[0, 20, 10], metavar="PERCENT")
    options = parser.parse_args()
    build()
    with tempfile.TemporaryDirectory() as folder:
        shim = f"{folder}/slow_memcpy.so"
        source = str(ROOT / "benchmarks/slow_memcpy.cpp")
        output_of(["c++", "-O2", "-shared", "-fPIC", "-fno-builtin", source, "-o", shim, "-ldl"])
        for loss in options.losses:
            sides = [
                [f"LD_PRELOAD={shim}", f"SLOW_MEMCPY_LOSS={percent / 100}", *WORKLOAD]
                for percent in (0, loss)
            ]
            words = [XFERBENCH, "ab", *map(shlex.join, sides)]
            alarms = sum(
                b"REGRESSED" in subprocess.run(words, capture_output=True).stdout
                for _ in range(options.trials)
            )
            print(f"{loss}% loss: {alarms} alarms in {options.trials}", flush=True)


if __name__ == "__main__":
    main()
