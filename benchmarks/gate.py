#!/usr/bin/env python3
"""How often the gate cries wolf, and how often it catches a loss, on an idle host and beside bursts of traffic.

A loss is made by raising the figures of a copy of the baseline, and not its references. So it can be had for any
kernel, and the launches that are judged keep the machine's own noise.
"""

import argparse
import json
import random
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

from paired import XFERBENCH, build, bursts, output_of


def raise_figures(folder: Path, factor: float) -> None:
    for file in folder.glob("run-*/*.json"):
        record = json.loads(file.read_text())
        for point in record["points"]:
            point["gb_per_s"] *= factor
            point["samples_gb_per_s"] = [sample * factor for sample in point["samples_gb_per_s"]]
        file.write_text(json.dumps(record))


def trial(kernel: str, options: argparse.Namespace) -> Iterator[tuple[int, bool]]:
    """Each records its own baseline, so that the rates do not hang on one lucky recording."""
    workload = [XFERBENCH, "-b", "1", "-e", "19", "--kernel", kernel]
    with tempfile.TemporaryDirectory() as folder:
        output_of([*workload, "--repeat", "5", "-o", f"{folder}/recorded"])
        time.sleep(options.pause)
        for loss in random.sample(options.losses, len(options.losses)):
            base = Path(shutil.copytree(f"{folder}/recorded", f"{folder}/base-{loss}"))
            raise_figures(base, 100 / (100 - loss))
            gate = [
                "--baseline",
                str(base),
                "--recheck-time",
                options.recheck_time,
                "--json",
                "-o",
                f"{base}-new",
            ]
            done = subprocess.run([*workload, *gate, *["--relative"] * options.relative], capture_output=True)
            comparison = json.loads(done.stdout)["comparison"]
            if (comparison["verdict"] == "regressed") != (loss > 0):
                print(f"{kernel}, {loss}% loss: {comparison['points'][0]}", flush=True)
            yield loss, comparison["verdict"] == "regressed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--kernels", nargs="+", default=["memcpy", "auto"])
    parser.add_argument("--losses", type=int, nargs="+", default=[0, 20, 10], metavar="PERCENT")
    parser.add_argument("--hosts", nargs="+", choices=["idle", "bursts"], default=["idle", "bursts"])
    parser.add_argument("--absolute", dest="relative", action="store_false", help="judge without --relative")
    parser.add_argument("--pause", type=float, default=7, metavar="SECONDS", help="after each baseline")
    parser.add_argument("--recheck-time", default="20", metavar="SECONDS")
    options = parser.parse_args()
    build()
    for host in options.hosts:
        for kernel in options.kernels:
            with bursts() if host == "bursts" else nullcontext():
                outcomes = [outcome for _ in range(options.trials) for outcome in trial(kernel, options)]
            alarms = (f"{loss}%: {outcomes.count((loss, True))}" for loss in options.losses)
            print(
                f"{kernel}, {host}, alarms in {options.trials} trials at a loss of {', '.join(alarms)}",
                flush=True,
            )


if __name__ == "__main__":
    main()
