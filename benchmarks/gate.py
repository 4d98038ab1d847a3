#!/usr/bin/env python3
"""How often `ab` and --baseline cry wolf, and how often they catch a real slowdown of memcpy."""

import argparse
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from paired import ROOT, XFERBENCH, build, output_of

WORKLOAD = [XFERBENCH, "--kernel", "memcpy", "-b", "1", "--exponent-range", "18", "20"]


def slowed(shim: Path, loss: float) -> list[str]:
    return ["env", f"LD_PRELOAD={shim}", f"SLOW_MEMCPY_LOSS={loss}", *WORKLOAD]


def raises_alarm(words: list[str]) -> bool:
    result = subprocess.run(words, capture_output=True, text=True, check=False)
    if "Verdict:" not in result.stdout:
        raise SystemExit(f"{shlex.join(words)} gave no verdict:\n{result.stderr}")
    return result.returncode == 1


def ab_trial(shim: Path, loss: float) -> bool:
    return raises_alarm([XFERBENCH, "ab", shlex.join(slowed(shim, 0)), shlex.join(slowed(shim, loss))])


def baseline_trial(shim: Path, pause_seconds: float, loss: float) -> bool:
    """Each trial records its own baseline, so that the rate does not hang on one lucky recording."""
    with tempfile.TemporaryDirectory() as folder:
        output_of([*slowed(shim, 0), "--repeat", "5", "-o", f"{folder}/base"])
        time.sleep(pause_seconds)
        return raises_alarm([*slowed(shim, loss), "--baseline", f"{folder}/base", "-o", f"{folder}/new"])


def count_alarms(name: str, trial: Callable[[float], bool], losses: list[int], trials: int) -> None:
    for loss in losses:
        start = time.monotonic()
        alarms = sum(trial(loss / 100) for _ in range(trials))
        seconds = (time.monotonic() - start) / trials
        print(
            f"{name:<11} {loss:>3}% loss: {alarms:>3} alarms in {trials} ({seconds:.0f} s a trial)",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument(
        "--ab", type=int, nargs="*", default=[0, 20, 10], metavar="PERCENT", help="losses to inject"
    )
    parser.add_argument("--baseline", type=int, nargs="*", default=[0, 50, 30], metavar="PERCENT")
    parser.add_argument(
        "--pause", type=float, default=7, metavar="SECONDS", help="between a baseline and its use"
    )
    options = parser.parse_args()
    build()
    with tempfile.TemporaryDirectory() as folder:
        shim = Path(folder, "slow_memcpy.so")
        source = str(ROOT / "benchmarks/slow_memcpy.cpp")
        output_of(["c++", "-O2", "-shared", "-fPIC", "-fno-builtin", source, "-o", str(shim), "-ldl"])
        count_alarms(
            "--baseline", partial(baseline_trial, shim, options.pause), options.baseline, options.trials
        )
        count_alarms("ab", partial(ab_trial, shim), options.ab, options.trials)


if __name__ == "__main__":
    main()
