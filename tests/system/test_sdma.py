"""The sdma engine against a stand-in for its library. No test has had the device."""

import shutil
from pathlib import Path

import pytest

from harness import (
    BUILD,
    CONFORMANCE,
    MPIRUN,
    QUICK,
    assert_refused,
    document,
    files_in,
    read_json,
    run,
    xferbench,
)

STAND_IN = BUILD / "tests/libsdma_dk.so"
SDMA = ["--engine", "sdma", "-b", 1, *QUICK]
pytestmark = pytest.mark.skipif(Path("/dev/sdma0").exists(), reason="this machine has the real device")


def stand_in(fault="", first=0, library=STAND_IN):
    return {
        "LD_PRELOAD": str(library),
        "SDMA_STAND_IN": fault,
        "SDMA_STAND_IN_FROM": str(first),
        "ASAN_OPTIONS": "detect_leaks=0:verify_asan_link_order=0",
    }


def reasons(env=None):
    listed = document("list", env=env)
    (finding,) = (
        one for one in document("doctor", env=env, status=None)["findings"] if one["check"] == "sdma"
    )
    (engine,) = (one for one in listed["engines"] if one["name"] == "sdma")
    return [engine["reason"], listed["strategies"][-1]["reason"], finding["message"]]


@pytest.mark.parametrize("fault", ["", "full"])
def test_it_conforms(fault):
    output = run(
        *MPIRUN, "--bind-to", "none", "-np", 3, CONFORMANCE, "sdma", "--gtest_color=no", env=stand_in(fault)
    ).stdout
    assert output.count("[  PASSED  ]") == 3 and "FAILED" not in output


@pytest.mark.parametrize(
    "words",
    [
        ["-t", "all,put_signal", "-e", "3,14", *SDMA, "-b", 3, "--queue-depth", 2],
        ["-t", "get,put_signal", "--metric", "lat", "-e", 6, *SDMA],
        ["--metric", "issue", "-e", 6, *SDMA],
        ["matrix", "-e", 14, *SDMA, "-b", 17],
        [
            "flows",
            "--pattern",
            "local,halo,relay",
            "-pes",
            3,
            "-e",
            14,
            *SDMA[:2],
            *QUICK[:2],
            "--samples",
            1,
        ],
        ["distribute", "--strategy", "sdma", "--size", "1000000", "--tile", "96KiB", "--samples", 1],
    ],
)
def test_every_command_runs_it_and_says_that_it_is_unproven(words):
    result = xferbench(*words, env=stand_in())
    assert "not yet run on" in result.stdout and "not yet run on" in result.stderr
    points = [point for file in Path("output").rglob("*.json") for point in read_json(file)["points"]]
    assert points
    for point in points:
        assert (point["status"], point["engine"], point["kernel_used"]) == ("ok", "sdma", None)
        assert "unproven engine" in point["marks"]
    if not words[0].startswith("-"):
        assert "not yet run on" in Path(f"output/{words[0]}.csv").read_text()


def test_it_tells_what_a_submission_costs_and_whether_it_beats_the_cpu():
    result = xferbench(*SDMA, "--engine", "direct,sdma", "-e", "3,12", "-a", "md", env=stand_in())
    assert "offload" in result.stdout.lower()
    for point in read_json("output/engine=sdma/put_float_0.json")["points"]:
        assert point["submit_ns"] > 0 and 0 <= point["submitter_free_share"] < 1
    assert "not yet run on" in Path("output/performance_report.md").read_text()


def test_list_and_doctor_say_what_is_missing():
    assert all("no device /dev/sdma0" in reason for reason in reasons())
    assert all("permission" in reason for reason in reasons(stand_in("denied")))
    # Under another name it still gives the device, and is not the library.
    Path("device.so").write_bytes(STAND_IN.read_bytes().replace(b"libsdma_dk.so\0", b"libonly_dv.so\0"))
    assert all(
        "library is missing" in reason for reason in reasons(stand_in(library=Path("device.so").resolve()))
    )
    assert reasons(stand_in())[:2] == [None, None]


def test_without_the_device_it_is_refused_by_name_and_absent_from_all():
    assert_refused(xferbench(*SDMA, status=2), "no device")
    assert_refused(xferbench("distribute", "--strategy", "sdma", status=2), "no device")
    for words in (["--engine", "all"], ["distribute"], ["distribute", "--strategy", "all"]):
        assert '"sdma"' not in xferbench(*words, "--dry-run", "--json").stdout
        assert '"sdma"' in xferbench(*words, "--dry-run", "--json", env=stand_in()).stdout
    assert '"sdma"' not in xferbench("survey", "--dry-run", "--json", env=stand_in()).stdout


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("far", "no SDMA device near"),
        ("no_channel", "no shared channel"),
        ("no_pin", "cannot pin"),
        ("lose", "wrong data"),
        ("ecc", "ECC"),
    ],
)
def test_a_first_run_proves_itself_or_names_the_cause(fault, cause):
    result = xferbench(*SDMA, "-e", 10, env=stand_in(fault), status=2)
    assert cause in result.stderr and "stand-in:" not in result.stderr
    assert not [name for name in files_in("output") if name.endswith(".csv")]


@pytest.mark.parametrize(("fault", "cause"), [("lose", "wrong data"), ("ecc", "ECC"), ("hang", "10 s")])
def test_a_later_fault_gives_no_figure(fault, cause):
    result = xferbench(*SDMA, "-e", 10, env=stand_in(fault, 1), status=1)
    assert cause in result.stdout + result.stderr and "stand-in:" not in result.stderr
    assert not [
        one
        for file in Path("output").glob("*.json")
        for one in read_json(file)["points"]
        if one["status"] == "ok"
    ]


def test_what_a_release_did_not_have_is_new_and_not_missing():
    words = ["--kernel", "all", "--cache", "hot", "-e", 12, "-b", 1, *QUICK[2:]]
    words += ["--threshold", 99, "--recheck-time", 0]
    xferbench(*words, "-o", "old")
    shutil.rmtree("old/kernel=scalar")
    differences = document(*words, "--baseline", "old", status=None)["comparison"]["differences"]
    (line,) = (line for line in differences if line.startswith("kernel"))
    assert "new" in line and "scalar" in line
    assert_refused(xferbench("compare", "output", "old", status=2), "missing")
    words = ["--engine", "all", "--kernel", "memcpy", *words[2:]]
    xferbench(*words, "-o", "engines")
    comparison = document(*words, "-o", "new", "--baseline", "engines", env=stand_in(), status=None)[
        "comparison"
    ]
    assert any("new" in line and "sdma" in line for line in comparison["differences"])


def test_a_newer_library_says_itself_that_its_ring_is_full():
    newer = stand_in("full", library=BUILD / "tests/newer/libsdma_dk.so")
    assert [point["status"] for point in document(*SDMA, "-t", "put,get", "-e", 12, env=newer)["points"]] == [
        "ok"
    ] * 2
