"""The GPU engines, on a stand-in for the driver."""

import re
from pathlib import Path

import jsonschema
import pytest
from gpu_runs import GPU, RATED_RUNS, RUNS, assert_verified, assert_within_ratings

from harness import BUILD, ROOT, assert_refused, document, files_in, read_json, read_rows, run, xferbench

STAND_IN = BUILD / "tests/cuda-stand-in"
# A cold arena in host memory would take the stand-in long.
BRIEF = ["--samples", 1, "--loop-count", 7, "--arena-size", "512KiB"]
# In GB/s. The stand-in's clock counts bytes, so its figures do not depend on this machine.
COPY, LINK, LINK_PEAK = 1.55, 0.055, 0.063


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


@pytest.mark.parametrize("name", RATED_RUNS)
def test_no_total_is_over_a_rating(name):
    record = document(*RATED_RUNS[name], "--samples", 1, "--arena-size", "1MiB", "--batch", 0)
    assert_verified(record["points"])
    assert_within_ratings(record, LINK_PEAK)


def test_two_ways_on_one_gpu_each_get_half_of_it():
    one_way, two_ways = document(*GPU, "-t", "put,bi_put", "-e", 12, "-gnpus", 1, "--samples", 1)["points"]
    assert (one_way["blocks"], two_ways["blocks"], two_ways["marks"]) == (4, 2, [])
    assert [flow["gb_per_s"] for flow in two_ways["transfers"]] == pytest.approx([COPY / 2] * 2, rel=0.02)
    assert one_way["gb_per_s"] == pytest.approx(COPY, rel=0.02)
    (crowded,) = document(*GPU, "-t", "bi_put", "-e", 12, "-gnpus", 1, "-b", 4, *BRIEF)["points"]
    assert "oversubscribed" in crowded["marks"] and crowded["transfers"][0]["multiprocessors"] == 2


@pytest.mark.parametrize("engine", ["cuda", "cuda_copy"])
def test_flows_fill_both_directions_of_a_link_at_once(engine):
    flows = [f"gpu=0,{ends},engine={engine}" for ends in ("from=gpu0,to=0", "from=0,to=gpu0")]
    (point,) = document("flows", *flows, "-e", 19, "--samples", 1, "--arena-size", "4MiB")["points"]
    assert [flow["gb_per_s"] for flow in point["transfers"]] == pytest.approx([LINK] * 2, rel=0.1)


@pytest.mark.parametrize("engine", ["cuda", "cuda_copy"])
def test_flows_that_share_a_link_each_get_half_of_it(engine):
    flows = [f"gpu=0,from=gpu0,to=0,engine={engine}"] * 2
    (point,) = document("flows", *flows, "-e", 19, "--samples", 1, "--arena-size", "4MiB")["points"]
    assert [flow["slowdown"] for flow in point["transfers"]] == pytest.approx([2, 2], rel=0.1)


def test_a_survey_names_the_slow_part_of_a_gpu():
    machine = {"STAND_IN_SLOW": "host_link 1", "CUDA_VISIBLE_DEVICES": "0,1"}
    record = document("survey", "--quick", "--max-time", 1, env=machine, status=1)
    named = [(problem["kind"], problem["gpus"]) for problem in record["problems"] if "gpus" in problem]
    assert named == [("gpu_host_link", [1])]
    assert record["summary"]["gpu_read_gb_per_s"] == pytest.approx(2 * COPY, rel=0.02)


def test_the_default_size_of_each_engine_fills_its_route():
    words = ["matrix", "--engine", "cuda,cuda_copy", "--memory-type", "gpu", "--gpus", 0, "-t", "put"]
    points = document(*words, "--samples", 1)["points"]
    assert [point["gb_per_s"] for point in points] == pytest.approx([COPY] * 2, rel=0.04)


def test_gpus_that_admit_one_process_serve_every_route():
    exclusive = {"STAND_IN_EXCLUSIVE": "."}
    points = document("matrix", "--engine", "cuda", "-e", 12, *BRIEF, env=exclusive)["points"]
    points += document(*GPU, "-t", "bi_put", "-pes", 4, "-e", 12, *BRIEF, env=exclusive)["points"]
    assert [point["status"] for point in points] == ["ok"] * 13


def test_slices_of_one_gpu_are_two_gpus_that_reach_the_host():
    record = document(
        "matrix", "--engine", "cuda", "-t", "put", "-e", 12, *BRIEF, env={"STAND_IN_SLICES": "1"}
    )
    assert [point["status"] for point in record["points"]] == ["ok", "ok", "skipped", "ok", "skipped", "ok"]
    first, second = record["machine"]["gpus"]
    assert first["address"] == second["address"] and first["uuid"] != second["uuid"]


def test_launches_that_block_hold_nothing_up():
    words = ["--engine", "cuda_copy", "-e", 12, "--samples", 1]
    assert document(*words, env={"CUDA_LAUNCH_BLOCKING": "1"}, timeout=60)["points"][0]["gb_per_s"] > 0
    # A profiler cannot be told to stop that. One GPU's kernels need no hold.
    assert_refused(
        xferbench(*words, env={"STAND_IN_BLOCKS": "1"}, status=2, timeout=60), "without the profiler"
    )
    assert_verified(document(*GPU, "-e", 12, *BRIEF, env={"STAND_IN_BLOCKS": "1"})["points"])


def test_a_card_before_sm_80_gets_kernels_that_it_can_run():
    old = {"STAND_IN_CAPABILITY": "75"}
    assert_verified(document(*GPU, "--kernel", "all", "-e", 16, *BRIEF, env=old)["points"])


def test_many_threads_share_their_transfers():
    words = [*GPU, "-t", "put,read", "-d", "int8", "--size", "8,700,20000", "--offset", 1]
    assert_verified(
        document(
            *words, "--samples", 1, "--loop-count", 100, "--batch", "0,5", env={"STAND_IN_THREADS": "32"}
        )["points"]
    )


def test_a_sweep_has_the_same_files_with_a_column_for_each_multiprocessor():
    xferbench(*GPU, "-t", "put,bi_put", "-e", "10,12", "--gpus", "1,0", "-a", "md", *BRIEF)
    header, row, _ = read_rows("output/put_float_0.csv")
    assert header[-2:] == ["SingleCoreTime2/us", "SingleCoreTime3/us"]
    # Each is one multiprocessor's time for one transfer, however many it has drawn.
    slowest, *each = map(float, row[6:])
    assert slowest == max(each) and sum(1024 / time / 1e3 for time in each) == pytest.approx(
        float(row[4]), rel=0.1
    )
    point = read_json("output/put_float_0.json")["points"][0]
    ends = [point["transfers"][0][key] for key in ("gpu", "src_gpu", "dst_gpu", "src_node", "dst_node")]
    assert ends == [1, 1, 0, None, None]
    assert (point["memory_type"], point["cache_bytes"]) == ("gpu", 128 << 10)
    assert point["working_set_bytes"] >= 8 * point["cache_bytes"]
    assert "Stand-in GPU" in Path("output/performance_report.md").read_text()


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        (GPU, r"GPU 0 left wrong data .*byte 1023 of slot \d+\): found 0xa4.*, in GPU 1"),
        (["--engine", "cuda_copy"], "byte 1023 of slot"),
        (["--engine", "cuda", "--memory-type", "dram"], "GPU 0 left .*byte 1023 of slot.*, in node"),
        ([*GPU, "-t", "write"], "byte 1023 of slot"),
        ([*GPU, "-t", "read"], "on GPU 0: its loads from GPU 1 do not add up"),
    ],
)
def test_a_lost_byte_is_found(words, phrase):
    loses = {"STAND_IN_LOSES": "loads" if "read" in words else "stores"}
    result = xferbench(*words, "-e", 10, *BRIEF, env=loses, status=1)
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
        ([*GPU, "-t", "bi_put", "-pes", 5, "-gnpus", 1], {}, "GPU 0 has 4 multiprocessors for 5 flows"),
        ([*GPU, "--ub-size", 200, "-e", 20], {}, "has room for 98 KiB"),
        (["--engine", "cuda_copy", "-t", "put_signal"], {}, "has no put_signal, which needs --engine cuda"),
        (["--engine", "cuda_copy", "--metric", "lat"], {}, "cannot time one"),
        (["--engine", "cuda", "--memory-type", "dram", "-t", "put_signal"], {}, "put_signal goes to a GPU"),
        ([*GPU, "--metric", "issue"], {}, "hand none over"),
        (["matrix", *GPU, "--metric", "lat"], {}, "latency --gpus"),
        (["latency", *GPU], {}, "as in --gpus 0"),
        (["latency", "--gpus", 2], {}, "there is no GPU 2"),
        (["latency", "--gpus", 0, "--mode", "load"], {}, "has only the ladder"),
        (["latency", "--gpus", 0, "--working-set", "1GiB"], {}, "on GPU 0, which has 256 MiB"),
        ([*GPU, "--kernel", "memcpy"], {}, "does not run on a GPU"),
        ([*GPU, "--engine", "direct"], {}, "needs a GPU's engine"),
        (["--engine", "cuda_copy", "-t", "read"], {}, "read needs the cuda engine"),
        (["--kernel", "wide"], {}, "does not run on a CPU"),
        (["--gpus", "0,1"], {}, "Add --memory-type gpu"),
        (["flows", "gpu=0,from=gpu0,to=gpu1"], {"STAND_IN_PEERS": "0"}, "GPU 0 has no peer access to GPU 1"),
        (["distribute", *GPU], {}, "does not run on GPUs"),
    ],
)
def test_what_cannot_be_done_is_refused(words, machine, phrase):
    if machine.get("LD_LIBRARY_PATH") == "" and "libcuda.so.1" in run("/sbin/ldconfig", "-p").stdout:
        pytest.skip("this machine has a driver")
    assert_refused(xferbench(*words, env=machine, status=2), phrase)


def test_a_chase_finds_each_level_and_route():
    words = ["latency", "--gpus", 1, "--samples", 1, "--loop-count", 500, "--arena-size", "4MiB"]
    record = document(*words, env={"STAND_IN_L2_KIB": "1024"})
    levels = {level["level"]: level["latency_ns"] for level in record["ladder_levels"]}
    assert levels == pytest.approx({"L1": 21, "L2": 148, "memory": 351}, rel=0.01)
    last = {point["route"]: point["latency_ns"] for point in record["points"]}
    assert (last["GPU 1 to node 0"], last["GPU 1 to GPU 0"]) == pytest.approx((1210, 750), rel=0.01)


def test_a_ring_that_is_not_whole_is_found_though_the_chase_is_too_short_to_meet_the_break():
    result = xferbench("latency", "--gpus", 0, *BRIEF, env={"STAND_IN_LOSES": "links"}, status=1)
    assert re.search(
        r"the ring from GPU 0 to GPU 0 is not whole: 1 of 1024 links", result.stdout + result.stderr
    )


@pytest.mark.parametrize(("gpus", "signal_ns"), [("0,0", 614), ("0,1", 986)])
def test_a_signal_has_the_scope_of_its_route_and_its_latency_is_one_way(gpus, signal_ns):
    words = [*GPU, "-t", "put_signal", "--metric", "lat", "--gpus", gpus, "-b", 1, "-e", 3, *BRIEF]
    (point,) = document(*words, env={"STAND_IN_DELAYS": "remote"})["points"]
    assert signal_ns <= point["latency_ns"] <= signal_ns + 100


@pytest.mark.parametrize("words", [["--gpus", "0,0"], ["--gpus", "0,1", "--metric", "lat"]])
def test_a_signal_that_overtakes_its_data_is_found(words):
    result = xferbench(
        *GPU, "-t", "put_signal", *words, "-e", 8, *BRIEF, env={"STAND_IN_DELAYS": "all"}, status=1
    )
    assert re.search(r"when the signal came to GPU \d there was wrong data", result.stderr)


@pytest.mark.parametrize("metric", ["bw", "lat"])
def test_a_kernel_stops_waiting_for_a_signal_that_never_comes(metric):
    words = [*GPU, "-t", "put_signal", "--metric", metric, "-e", 3, *BRIEF]
    assert (
        "gave up waiting" in xferbench(*words, env={"STAND_IN_LOSES": "signals"}, status=1, timeout=60).stderr
    )


@pytest.mark.parametrize(("step_ns", "is_coarse"), [(32, False), (1024, True)])
def test_the_step_of_a_gpus_timer_is_measured(step_ns, is_coarse):
    words = [*GPU, "--metric", "lat", "-b", 1, "-e", 8, "--samples", 1, "--loop-count", 5000]
    (point,) = document(*words, env={"STAND_IN_TIMER_NS": str(step_ns)})["points"]
    assert (point["timer_step_ns"], "coarse" in point["marks"]) == (step_ns, is_coarse)
    assert point["latency_ns"] == pytest.approx(1000 + 256 / 0.375, rel=0.05)  # a fence, and the link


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
    for folder, threads in (("base", "4"), ("same", "4"), ("other", "1")):
        xferbench(*GPU, "-e", 10, *BRIEF, "-o", folder, env={"STAND_IN_THREADS": threads})
    assert len(document("compare", "base", "same", status=None)["points"]) == 1
    assert_refused(xferbench("compare", "base", "other", status=2), "with Stand-in GPU of 1 threads")


def test_topo_lists_the_gpus_and_other_runs_leave_the_driver_alone():
    gpu = document("topo")["gpus"][1]
    assert [gpu[key] for key in ("index", "bytes", "multiprocessors", "address", "node")] == [
        1,
        256 << 20,
        4,
        "0ff0:a1:00.0",
        None,
    ]
    assert (gpu["uuid"], gpu["peak_gb_per_s"]) == (
        "01112131-4151-6171-8191-a1b1c1d1e1f1",
        pytest.approx(3.352, 1e-3),
    )
    result = xferbench("--engine", "all", "-e", 3, "--arena-size", "1MiB", *BRIEF, env={"LD_DEBUG": "files"})
    assert "libmpi" in result.stderr and "libcuda" not in result.stderr
    result = xferbench("latency", "--mode", "ladder", "--working-set", "4KiB", env={"LD_DEBUG": "files"})
    assert "libmpi" in result.stderr and "libcuda" not in result.stderr
