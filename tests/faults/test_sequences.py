"""Seeded sequences of runs, interruptions, resumes, repeats, links, full disks and changed libraries in one folder."""

import json
import os
import random
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import BUILD, QUICK, RIGGED, XFERBENCH, assert_refused, document, read_json, run, xferbench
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


def on_a_full_disk(words, free_pages):
    """Runs on a copy of the folder that has so little room, and takes back what is left there."""
    script = f"""mv out was; mkdir out; mount -t tmpfs -o size=16m tmpfs out; cp -a was/. out
        head -c {free_pages * 4096} /dev/zero > out/.room; cat /dev/zero > out/.filler || true; rm out/.room
        {shlex.join(map(str, [RIGGED, *words]))} || test $? = 1
        rm out/.filler; rm -r was; cp -a out was; umount out; rmdir out; mv was out"""
    run("unshare", "--mount", "bash", "-ec", script)


def add_a_link(choices, step):
    """A second name, a loop, or a launch's folder that moves to another disk."""
    repeats = [path for path in sorted(Path("out").glob("run-*")) if not path.is_symlink()]
    if repeats and choices.random() < 0.5:
        moved = choices.choice(repeats)
        moved.symlink_to(moved.rename(f"disk-{step}").resolve())
    else:
        Path(f"out/link-{step}").symlink_to(choices.choice([".", "..", *(path.name for path in repeats)]))


def measured_points():
    """The labels of every point in the folder, wherever it is kept, by its launch and its samples."""
    found = {}
    for file in [Path(folder, name) for folder, _, names in os.walk(".") for name in names]:
        if not file.name.endswith(".json.bak" if "replaced" in file.parts else ".json"):
            continue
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


@pytest.mark.parametrize(
    ("seed", "trouble"), [(1, "stop"), (2, "stop"), (3, "stop"), (4, "library"), (5, "library")]
)
def test_no_point_is_lost_or_relabelled_and_all_readers_count_alike(seed, trouble):
    choices = random.Random(seed)
    shutil.copy(BUILD / "tests/libroutines.so", "libmine.so")
    kernel = "gated" if trouble == "stop" else "./libmine.so:right"
    known = {}
    old_hashes, hashes = set(), set()
    for step, event in enumerate(["none", *choices.sample([trouble, trouble, "full", "link", "link"], 5)]):
        repeats = choices.choice([1, 1, 2, 3])
        tests = choices.choice(["put", "get", "put,get"])
        words = [
            "-b",
            1,
            "--batch",
            0,
            "--kernel",
            kernel,
            *QUICK,
            "-o",
            "out",
            "-t",
            tests,
            "--repeat",
            repeats,
        ]
        words += ["-e", choices.choice(["12,14", "12,13,14"])]
        words += ["--resume"] if event == "library" else choices.choice([[], ["--resume"]])
        words += choices.choice([[], ["--label", "job=a"], ["--label", "job=b"]])
        if event == "link":
            add_a_link(choices, step)
        if event == "library":
            with Path("libmine.so").open("ab") as library:
                library.write(b"built again")
            old_hashes |= hashes
        links = {path: path.readlink() for path in Path("out").glob("*") if path.is_symlink()}
        if event == "stop":
            interrupt(words, f"run-{choices.randint(1, repeats)}" if repeats > 1 else "out")
        elif event == "full" and os.geteuid() == 0:
            on_a_full_disk(words, choices.randint(2, 8))
        else:
            printed = run(RIGGED, *words).stdout
            assert repeats == 1 or f"The medians of {repeats} launches" in printed, words
            for test in tests.split(","):
                file = Path("out", f"run-{repeats}" if repeats > 1 else "", f"{test}_float_0.json")
                for point in read_json(file)["points"] if trouble == "library" else ():
                    hashes.add(point["kernel_library"]["hash"])
                    assert (point["kernel_library"]["hash"] in old_hashes) == (
                        "other origin" in point["marks"]
                    )
        assert all(path.readlink() == target for path, target in links.items())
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
