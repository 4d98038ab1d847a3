"""The GPU engines, on a stand-in for the driver."""

import re
from pathlib import Path

import jsonschema
import pytest
from gpu_runs import GPU, RUNS, assert_verified

from harness import BUILD, ROOT, assert_refused, document, files_in, read_json, read_rows, run, xferbench

STAND_IN = BUILD / "tests/cuda-stand-in"
BRIEF = ["--samples", 1, "--loop-count", 7]


@pytest.fixture(autouse=True)
def stand_in(monkeypatch):
    if not STAND_IN.exists():
        assert_refused(xferbench(*GPU, status=2), "found no nvcc")
        pytest.skip("this build has no CUDA")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(STAND_IN))


@pytest.mark.parametrize("name", RUNS)
def test_every_byte_arrives(name):
    record = document(*RUNS[name], *BRIEF)
    assert_verified(record["points"])
    jsonschema.validate(record, read_json(ROOT / "docs/record.schema.json"))


def test_teams_of_many_threads_share_their_transfers():
    words = [*GPU, "-t", "put,read", "-d", "int8", "--size", "8,700,20000", "--offset", 1, "--kernel", "wide"]
    assert_verified(
        document(
            *words, "--samples", 1, "--loop-count", 100, "--batch", "0,5", env={"STAND_IN_THREADS": "32"}
        )["points"]
    )


def test_a_sweep_has_the_same_files_with_a_column_for_each_multiprocessor():
    xferbench(*GPU, "-t", "put,bi_put", "-e", "10,12", "--gpus", "1,0", "-a", "md", *BRIEF)
    assert read_rows("output/put_float_0.csv")[0][-2:] == ["SingleCoreTime1/us", "SingleCoreTime2/us"]
    point = read_json("output/put_float_0.json")["points"][0]
    ends = [point["transfers"][0][key] for key in ("gpu", "src_gpu", "dst_gpu", "src_node", "dst_node")]
    assert ends == [1, 1, 0, None, None]
    assert (point["memory_type"], point["cache_bytes"]) == ("gpu", 128 << 10)
    assert point["working_set_bytes"] >= 8 * point["cache_bytes"]
    assert "Stand-in GPU" in Path("output/performance_report.md").read_text()


def test_only_two_way_tests_oversubscribe_one_gpu():
    points = document(*GPU, "-t", "put,bi_put", "-e", 10, *BRIEF, env={"STAND_IN_GPUS": "1"})["points"]
    assert ["oversubscribed" in point["marks"] for point in points] == [False, True]


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        (GPU, r"byte 1023 of slot \d+\): found 0xa4"),
        (["--engine", "cuda_copy"], "byte 1023 of slot"),
        (["--engine", "cuda", "--memory-type", "dram"], "byte 1023 of slot"),
        ([*GPU, "-t", "write"], "byte 1023 of slot"),
        ([*GPU, "-t", "read"], "do not add up"),
    ],
)
def test_a_lost_byte_is_found(words, phrase):
    result = xferbench(*words, "-e", 10, *BRIEF, env={"STAND_IN_LOSES_A_BYTE": "1"}, status=1)
    assert re.search(phrase, result.stderr)


@pytest.mark.parametrize(
    ("words", "machine", "phrase"),
    [
        (GPU, {"LD_LIBRARY_PATH": ""}, "driver is missing"),
        (GPU, {"STAND_IN_VERSION": "10020"}, "the driver is for CUDA 10.2"),
        (GPU, {"STAND_IN_GPUS": "0"}, "no CUDA-capable device"),
        (GPU, {"STAND_IN_PEERS": "0"}, "GPU 0 has no peer access to GPU 1"),
        (GPU, {"STAND_IN_FREE_MIB": "1"}, "no room for"),
        ([*GPU, "-e", 28], {}, "of memory on GPU 0, which has 256 MiB"),
        ([*GPU, "--gpus", "0,2"], {}, "there is no GPU 2"),
        ([*GPU, "--ub-size", 200, "-e", 20], {}, "has room for 98 KiB"),
        ([*GPU, "-t", "put_signal"], {}, "the cuda engine has no put_signal"),
        ([*GPU, "--metric", "lat"], {}, "too coarse"),
        ([*GPU, "--kernel", "memcpy"], {}, "does not run on a GPU"),
        ([*GPU, "--engine", "direct"], {}, "needs a GPU's engine"),
        (["--engine", "cuda_copy", "-t", "read"], {}, "read needs the cuda engine"),
        (["--kernel", "wide"], {}, "does not run on a CPU"),
        (["--gpus", "0,1"], {}, "Add --memory-type gpu"),
        (["flows", *GPU], {}, "does not run on GPUs"),
        (["distribute", *GPU], {}, "does not run on GPUs"),
    ],
)
def test_what_cannot_be_done_is_refused(words, machine, phrase):
    if machine.get("LD_LIBRARY_PATH") == "" and "libcuda.so.1" in run("/sbin/ldconfig", "-p").stdout:
        pytest.skip("this machine has a driver")
    assert_refused(xferbench(*words, env=machine, status=2), phrase)


def test_a_matrix_has_each_gpu_against_each_node_and_gpu():
    result = xferbench(
        "matrix", "--engine", "cuda", "-e", 14, *BRIEF, "-a", "plot", env={"STAND_IN_PEERS": "0"}
    )
    rows = re.findall(
        r"^ +([01]) +(node \d+ \w+|itself|GPU \d) +(\S+) +\S+ *(.*)$", result.stdout, re.MULTILINE
    )
    own = [(end[:4], figure == "-", link) for gpu, end, figure, link in rows if gpu == "0"]
    assert own[-3:] == [("node", False, "unknown"), ("itse", False, ""), ("GPU ", True, "unknown")]
    assert "Skipped: GPU 1 has no peer access to GPU 0" in result.stdout
    assert len(files_in("output/picture")) == 2
    run(ROOT / "plot/perf_data_process.py", "-c", Path("output/matrix.csv").rename("matrix.csv"))
    assert len(files_in("picture")) == 2


def test_a_gpus_model_counts_as_a_cpus_does():
    for folder, threads in (("base", "2"), ("same", "2"), ("other", "1")):
        xferbench(*GPU, "-e", 10, *BRIEF, "-o", folder, env={"STAND_IN_THREADS": threads})
    assert len(document("compare", "base", "same", status=None)["points"]) == 1
    assert_refused(xferbench("compare", "base", "other", status=2), "with Stand-in GPU of 1 threads")


def test_topo_lists_the_gpus_and_other_runs_leave_the_driver_alone():
    gpu = document("topo")["gpus"][1]
    assert [gpu[key] for key in ("index", "bytes", "multiprocessors", "address", "node")] == [
        1,
        256 << 20,
        3,
        "0ff0:a1:00.0",
        None,
    ]
    result = xferbench("--engine", "all", "-e", 3, "--arena-size", "1MiB", *BRIEF, env={"LD_DEBUG": "files"})
    assert "libmpi" in result.stderr and "libcuda" not in result.stderr
