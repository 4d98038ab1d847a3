"""ab, which runs two commands in turns. Its verdicts here rest on made-up figures."""

import shlex
import sys
from pathlib import Path

import pytest

from harness import (
    QUICK,
    ROOT,
    assert_refused,
    document,
    xferbench,
)

FAKE = """
import os, sys, time
sys.path.insert(0, sys.argv[1])
from records import point, save
with open("turns", "a") as turns:
    turns.write(sys.argv[2] + "\\n")
speed = float(os.environ["SPEED"])
save(sys.argv[-1] + "/put.json", [point(8, speed, reference_gb_per_s=speed)], launch=str(time.time_ns()))
"""


def test_ab_takes_turns_without_a_shell_until_the_ratios_decide():
    Path("fake.py").write_text(FAKE)
    fake = shlex.join([sys.executable, "-B", "fake.py", str(ROOT / "tests/support")])
    result = document("ab", f"SPEED=10 {fake} 'a a'", f"SPEED=8 {fake} $b;", "--max-time", "1000", status=1)
    assert result["points"][0]["change"] == pytest.approx(-0.2)
    # The reference fell just as far, but on the same machine.
    assert result["points"][0]["cause"] == "software"
    turns = Path("turns").read_text().splitlines()
    assert [sorted(turns[start : start + 2]) for start in range(0, len(turns), 2)] == [["$b;", "a a"]] * 6
    assert result["paired"] and any("paired" in finding for finding in result["findings"])


def test_ab_gives_no_verdict_from_too_few_pairs():
    Path("fake.py").write_text(FAKE)
    fake = shlex.join([sys.executable, "-B", "fake.py", str(ROOT / "tests/support")])
    words = ["ab", f"SPEED=10 {fake} a", f"SPEED=1 {fake} b", "--max-time", "0.001"]
    result = document(*words)
    assert (result["verdict"], result["points"][0]["launches"]) == ("inconclusive", [1, 1])
    assert "--max-time" in xferbench(*words, "--strict", status=3).stdout


def test_ab_keeps_the_notes_of_its_sides():
    both = f"--engine mpi --kernel memcpy -e 10 {' '.join(QUICK)}"
    text = xferbench("ab", both, f"{both} --helpers 1", "--max-time", 0.001, "--markdown", "s.md").stdout
    for shown in (text, Path("s.md").read_text().replace("\\", "")):
        assert shown.count("Note of both sides: --kernel and --ub-size have no effect") == 1
        assert "Note of the new side: --helpers has no effect" in shown
        assert shown.count("small arena: ") == 1


def is_running(pid_file):
    stat = Path(f"/proc/{Path(pid_file).read_text().strip()}/stat")
    return stat.exists() and stat.read_text().split()[2] != "Z"


def test_ab_ends_a_command_that_hangs_and_whatever_a_command_leaves_running():
    hangs = "sh -c 'sleep 300 & echo $! > child; wait'"
    assert "had not ended after 2 s" in xferbench("ab", hangs, hangs, "--timeout", 2, status=1).stderr
    assert not is_running("child")
    leaves = "sh -c 'sleep 300 & echo $! > child'"
    xferbench("ab", leaves, leaves, status=2)
    assert not is_running("child")


def test_ab_reports_a_command_that_cannot_run():
    assert_refused(
        xferbench("ab", "no-such-program", "no-such-program", status=2), "cannot start no-such-program"
    )
    assert_refused(xferbench("ab", "true", "true", status=2), "'true'", "wrote no results")
    assert "status 1" in xferbench("ab", "false", "false", status=1).stderr
