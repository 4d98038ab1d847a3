#!/usr/bin/env python3
"""Within one GPU's memory: the cuda engine against the driver's own copy of as many bytes."""

import argparse
import json
import statistics
import tempfile
from functools import partial
from pathlib import Path

from paired import XFERBENCH, Ratio, build, output_of, report, take_turns


def gb_per_s(program: str, words: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        record = json.loads(output_of([program, *f"-gnpus 1 --batch 0 {words} --json -o".split(), folder]))
    return float(record["points"][0]["gb_per_s"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument(
        "--exponents",
        type=int,
        nargs="+",
        default=[16, 19, 24, 30],
        help="of the bytes of all blocks together",
    )
    parser.add_argument("--program", help="one that is built already, such as a bundle's")
    options = parser.parse_args()
    if not options.program:
        build()
    program = str(Path(options.program or XFERBENCH).resolve())
    gpus = json.loads(output_of([program, "topo", "--json"]))["gpus"]
    if not gpus:
        raise SystemExit("There is no GPU; `xferbench list` says why.")
    blocks = gpus[0]["multiprocessors"]
    print(gpus[0]["name"])
    for exponent in options.exponents:
        each = max(2**exponent // blocks // 128, 1) * 128
        runs = {
            "auto": f"--engine cuda --size {each}",
            "staged": f"--engine cuda --size {each} --ub-size 64",
            "driver": f"--engine cuda_copy --size {each * blocks}",
        }
        figures = take_turns(
            {name: partial(gb_per_s, program, words) for name, words in runs.items()}, options.rounds
        )
        for name in ("auto", "staged"):
            ratio, goal = Ratio.of(figures[name], figures["driver"]), 1 if exponent < 20 else 0.97
            what = f"2^{exponent} B, {name} at {statistics.median(figures[name]):.0f} GB/s against the driver"
            report(what, ratio, str(goal), ratio.median >= goal)


if __name__ == "__main__":
    main()
