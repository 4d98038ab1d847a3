"""Seeded sequences of runs, interruptions, resumes and repeats into one folder."""

import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import QUICK, RIGGED, XFERBENCH, assert_refused, document, read_json, run, xferbench
from plot.reading.folder import read_files, result_files

X = ["-b", 1, "--batch", 0, "--kernel", "gated", *QUICK]


def interrupt(words, launch, meanwhile=lambda: None):
    """Presses Ctrl-C once that launch is at 16 KiB. A command that has nothing to measure there ends by itself."""
    gate = Path("gate").resolve()
    gate.unlink(missing_ok=True)
    env = {**os.environ, "RIGGED_GATE": str(gate), "RIGGED_GATE_IN": launch}
    with subprocess.Popen(list(map(str, [RIGGED, *words])), env=env, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not gate.exists():
            time.sleep(0.02)
        if gate.exists():
            try:
                meanwhile()
                process.send_signal(signal.SIGINT)
            finally:
                gate.write_text("go on")
    assert process.returncode in (0, 130)


def measured_points():
    """The labels of every point in the folder, wherever it is kept, by its launch and its samples."""
    found = {}
    for file in [*Path("out").rglob("*.json"), *Path("out").glob("**/replaced/**/*.json.bak")]:
        record = read_json(file)
        labels = {one["launch"]["id"]: one.get("labels") for one in [record, *record.get("launches", [])]}
        for point in record["points"]:
            launch = point.get("launch", record["launch"])["id"]
            key = (launch, point["test"], point["size_bytes"], *point["samples_gb_per_s"])
            assert found.setdefault(key, labels[launch]) == labels[launch]
    return found


def exported():
    return [json.loads(line) for line in xferbench("export", "out", "--format", "jsonl").stdout.splitlines()]


def assert_readers_agree():
    rows = exported()
    assert {one["id"] for one in document("compare", "out", "out")["new"]["launches"]} == {
        row["launch"] for row in rows
    }
    drawn = read_files(result_files(Path("out")), Path("out")).series
    assert sum(point.launches or 1 for series in drawn for point in series.points) == len(rows)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_no_point_is_lost_or_relabelled_and_all_readers_count_alike(seed):
    choices = random.Random(seed)
    known = {}
    for _ in range(6):
        repeats = choices.choice([1, 1, 2, 3])
        words = [*X, "-o", "out", "-t", choices.choice(["put", "get", "put,get"]), "--repeat", repeats]
        words += ["-e", choices.choice(["12,14", "12,13,14"]), *choices.choice([[], ["--resume"]])]
        words += choices.choice([[], ["--label", "job=a"], ["--label", "job=b"]])
        if choices.random() < 0.4:
            interrupt(words, f"run-{choices.randint(1, repeats)}" if repeats > 1 else "out")
        else:
            run(RIGGED, *words)
        now = measured_points()
        assert known.items() <= now.items(), words
        known = now
        assert_readers_agree()


def test_a_stopped_repeat_is_resumed_without_the_launches_that_it_replaced():
    words = [*X, "-o", "out", "-e", "12,14", "--repeat", 3]
    run(RIGGED, *words)
    older = {row["launch"] for row in exported()}

    def second_run_is_kept_out():
        assert_refused(run(XFERBENCH, "-e", 3, *QUICK, "-o", "out", status=2), "another xferbench run")

    interrupt(words, "run-2", second_run_is_kept_out)
    run(RIGGED, *words, "--resume")
    assert len(exported()) == 6
    assert not older & {row["launch"] for row in exported()}
