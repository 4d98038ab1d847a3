"""A user's own CUDA copy, on a stand-in for the driver."""

import re

import pytest
from gpu_runs import assert_verified, build_example_of_the_manual

from harness import BUILD, assert_refused, document, xferbench

STAND_IN = BUILD / "tests/cuda-stand-in"
LIBRARY = BUILD / "tests/libcuda-routines.so"
ENGINE = ["--engine", "cuda_copy", "-gnpus", 1]
BRIEF = ["--samples", 1, "--loop-count", 3, "--arena-size", "1MiB"]


@pytest.fixture(autouse=True)
def stand_in(monkeypatch):
    if not STAND_IN.exists():
        pytest.skip("this build has no CUDA")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(STAND_IN))


def kernels(*names):
    return ["--kernel", ",".join(name if name == "auto" else f"{LIBRARY}:{name}" for name in names)]


def test_a_routine_is_timed_beside_the_drivers_copy():
    words = [*ENGINE, "-e", 17, *kernels("right", "twice", "auto"), *BRIEF]
    record = document(*words)
    right, twice, driver = record["points"]
    assert_verified(record["points"])
    assert right["gb_per_s"] == pytest.approx(driver["gb_per_s"], rel=0.01)
    assert twice["gb_per_s"] == pytest.approx(driver["gb_per_s"] / 2, rel=0.01)
    assert right["kernel_library"]["hash"] and right["kernel_used"] == f"{LIBRARY}:right"
    shown = xferbench(*words)
    assert "twice against the driver's copy" in " ".join(shown.stdout.split())
    assert "no effect" not in shown.stderr + shown.stdout


def test_the_gate_fails_a_slower_routine():
    words = " ".join(str(word) for word in [*ENGINE, "-e", 17, *BRIEF, "--kernel", LIBRARY])
    assert "REGRESSED" in xferbench("ab", f"{words}:right", f"{words}:twice", status=1).stdout


@pytest.mark.parametrize(
    "words",
    [
        ["-t", "bi_get", "-d", "int8", "--size", 4099, "--offset", "5:2", "-b", 3, "--memory-type", "dram"],
        ["matrix", "-e", 16],
        ["flows", "--pattern", "to-host", "-e", 14],
    ],
)
def test_a_routine_runs_on_every_route(words):
    points = document(*words, "--engine", "cuda_copy", *kernels("right"), "--samples", 1, *BRIEF[-2:])[
        "points"
    ]
    assert_verified(points)
    assert {point["kernel_used"] for point in points} == {f"{LIBRARY}:right"}


def test_the_hold_stalls_no_first_launch_no_long_queue_and_no_joined_stream():
    names = kernels("loads_lazily", "in_pieces", "forks_and_joins")
    points = document(*ENGINE, "--size", 1000, *names, "--samples", 1, "--loop-count", 300)["points"]
    assert_verified(points)
    lazy, pieces, joined = (point["gb_per_s"] for point in points)
    # Such small copies cost the stand-in only their starts.
    assert (pieces, joined) == pytest.approx((lazy / 8, lazy), rel=0.05)


@pytest.mark.parametrize(
    ("name", "cause", "fix"),
    [
        ("waits", "waits for the GPU", "take out cudaStreamSynchronize"),
        ("on_default_stream", "runs on another stream", "Pass that stream"),
        ("half_on_own_stream", "runs on another stream", "Pass that stream"),
        ("never_joins", "runs on another stream", "join it again"),
        ("faults", "has faulted on GPU 0", "stay within its bytes"),
        ("on_host", "the routine crashed", "its pointers are a GPU's"),
        ("drops_tail", "65 B, from offset 0 to offset 0, does not copy byte 64", "any size"),
        ("overruns", "1 B, from offset 0 to offset 15, writes outside, at byte 1", "any alignment"),
        ("swaps_ends", "changes its source", "(to, from, bytes, stream)"),
    ],
)
def test_a_wrong_routine_is_told_the_cause_and_the_fix(name, cause, fix):
    errors = " ".join(xferbench(*ENGINE, "-e", 18, *kernels(name), *BRIEF, status=1).stderr.split())
    assert cause in errors and fix in errors and f":{name}" in errors
    assert errors.count("error:") == 1


def test_a_routine_of_which_no_call_fits_behind_the_hold_gets_no_figure():
    words = [*ENGINE, "--size", 1000, *kernels("waits_later"), "--samples", 1, "--loop-count", 400]
    assert "waits for the GPU" in xferbench(*words, status=1).stderr


def test_wrong_data_at_one_size_withholds_only_that_figure():
    names = kernels("drops_large_tail", "auto")
    points = document(*ENGINE, "-e", "12,17", *names, *BRIEF, status=1)["points"]
    (wrong,) = (point for point in points if point["status"] != "ok")
    assert wrong["kernel"].endswith("tail") and "byte 131071" in wrong["reason"] and len(points) == 4


@pytest.mark.parametrize(
    ("engines", "phrase"), [("cuda", "--engine cuda_copy"), ("direct,cuda_copy", "both")]
)
def test_no_other_engine_calls_the_routine(engines, phrase):
    words = ["--engine", engines, "--memory-type", "dram", *kernels("right")]
    assert_refused(xferbench(*words, status=2), phrase)


def test_the_example_of_the_manual_compiles_and_loads():
    words = build_example_of_the_manual()
    points = document(*words, "--dry-run")["points"]
    assert {point["kernel"] for point in points} == {"./libmine.so:my_copy", "auto"}
    # CUDA's runtime does not start on the stand-in, so the launch fails, as with too old a driver.
    assert re.search(r"its\s+launch\s+fails", xferbench(*words, "-e", 12, *BRIEF, status=1).stderr)
