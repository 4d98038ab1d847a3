"""--engine shmem, on Open MPI's OpenSHMEM."""

import json
from pathlib import Path

import pytest

from harness import CONFORMANCE, MPIRUN, QUICK, XFERBENCH, assert_refused, document, read_json, run, xferbench

SHMEM = ["--engine", "shmem"]


@pytest.fixture(autouse=True)
def needs_the_library():
    (engine,) = (one for one in document("list")["engines"] if one["name"] == "shmem")
    if not engine["available"]:
        assert_refused(xferbench(*SHMEM, status=2), engine["reason"])
        pytest.skip(engine["reason"])


def test_it_conforms():
    result = run(*MPIRUN, "--bind-to", "none", "-np", 3, CONFORMANCE, "shmem", "--gtest_color=no")
    assert result.stdout.count("[  PASSED  ] 12 tests") == 3


@pytest.mark.parametrize(
    "words",
    [
        ["-t", "all,put_signal", "-e", "2,13", "-b", 2],
        ["-t", "put,get,put_signal", "-e", 3, "--metric", "lat", "-b", 1],
        ["-t", "iput,iget", "--size", 2400, "--run", "1,3,4", "--stride", 8, "-b", 1],
        ["-t", "atomic_fetch_add,atomic_xor,atomic_swap", "-d", "int32,int64", "--contend", "-b", 1],
        ["-t", "atomic_compare_swap", "-b", 2],
        ["flows", "--pattern", "halo,relay", "-e", 12],
        ["matrix", "-e", 12],
    ],
    ids=["copies", "latency", "strides", "atomics", "swaps", "flows", "matrix"],
)
def test_every_operation_is_verified_on_its_node(words):
    result = xferbench(*words, *SHMEM, *QUICK, "--json")
    record = json.loads(result.stdout)
    assert {(point["status"], point["engine"]) for point in record["points"]} == {("ok", "shmem")}
    assert {flow["placement"] for point in record["points"] for flow in point["transfers"]} == {"verified"}
    assert "oshmem" in record["shmem_library"]["path"]
    assert all(line.startswith(("note:", " ")) for line in result.stderr.splitlines())


def test_resume_keeps_only_the_points_of_the_present_library():
    words = [*SHMEM, *QUICK, "--resume", "-e"]
    xferbench(*words, 10)
    assert "--resume kept 1 point" in xferbench(*words, "10,11").stderr
    file = Path("output/put_float_0.json")
    file.write_text(file.read_text().replace(read_json(file)["shmem_library"]["hash"], "older"))
    assert "--resume replaced 1 point" in xferbench(*words, 11).stderr
    old, new = read_json(file)["points"]
    assert old["origin"]["software"]["shmem_library"] == "older" and "launch" not in new
    assert "--resume replaced 1 point" in xferbench(*words, "10,11").stderr


def test_the_users_own_job_ends_well_with_a_heap_beyond_the_default():
    words = [
        "--engine",
        "shmem,mpi,direct",
        "-e",
        20,
        "--arena-size",
        "200MiB",
        "--samples",
        1,
        "--kernel",
        "memcpy",
    ]
    assert "3 verified" in run(*MPIRUN, "-np", 2, XFERBENCH, *words).stdout


def test_what_it_cannot_do_is_said():
    assert_refused(xferbench(*SHMEM, "-t", "accumulate", status=2), "shmem engine has no accumulate")
    points = document(*SHMEM, "-t", "atomic_compare_swap", "-d", "int32,int64", *QUICK)["points"]
    assert all(point["status"] == "ok" or "crashes in a 32-bit" in point["reason"] for point in points)
    small = {"SHMEM_SYMMETRIC_SIZE": "8M"}
    assert_refused(
        xferbench(*SHMEM, "--arena-size", "64MiB", env=small, status=2), "Unset SHMEM_SYMMETRIC_SIZE"
    )


def test_other_runs_do_not_load_it():
    result = xferbench("--engine", "all", "-e", 3, *QUICK, env={"LD_DEBUG": "files"})
    assert "libmpi" in result.stderr and "oshmem" not in result.stderr
