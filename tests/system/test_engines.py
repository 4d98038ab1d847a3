import os
from pathlib import Path

import pytest

from harness import (
    CONFORMANCE,
    DENY_SYSCALL,
    MPIRUN,
    QUICK,
    RIGGED,
    XFERBENCH,
    assert_refused,
    document,
    files_in,
    read_json,
    read_rows,
    run,
    xferbench,
)

ENGINES = ["direct", "cma", "mpi", "queue"]


@pytest.mark.parametrize("engine", ENGINES)
def test_every_engine_conforms(engine):
    result = run(*MPIRUN, "--bind-to", "none", "-np", 3, CONFORMANCE, engine, "--gtest_color=no")
    assert result.stdout.count("[  PASSED  ] 12 tests") == 3


@pytest.mark.parametrize("metric", ["bw", "lat"])
def test_every_test_is_verified_on_every_engine(metric):
    # Three blocks are more than the cores of a small machine, which must be slow and never hang.
    words = ["-t", "all,put_signal", "--engine", "all", "--metric", metric, "-b", 3, "-e", "2,13"]
    points = document(*words, "--kernel", "memcpy", *QUICK, "--samples", 1)["points"]
    assert len(points) == 5 * 4 * 2
    for point in points:
        assert point["status"] == "ok"
        assert point["verified_bytes"] >= 3 * point["size_bytes"]
        assert point["transfers"][0]["placement"] == "verified"
        assert ("gb_per_s" in point, "latency_ns" in point) == (metric == "bw", metric == "lat")
    prefix = "lat_" if metric == "lat" else ""
    assert f"engine=cma/{prefix}put_signal_float_0.csv" in files_in("output")


def test_mpi_moves_every_data_type():
    points = document("--engine", "mpi", "-d", "all,double", "-t", "put,get", "-e", 3, "-b", 1, *QUICK)[
        "points"
    ]
    assert [point["status"] for point in points] == ["ok"] * 22


def test_batches_get_folders_and_are_verified():
    points = document("--batch", "0,1,7", "--engine", "direct,queue", "-b", 2, "-e", 16, *QUICK)["points"]
    assert [(point["batch"], point["status"]) for point in points] == [(0, "ok"), (1, "ok"), (7, "ok")] * 2
    assert "engine=queue/batch=7/put_float_0.csv" in files_in("output")


def test_latency_is_that_of_one_transfer_and_half_a_ping_pong():
    # The kernel takes 10 ns a byte, so no run can be quicker, and a whole round trip would be twice that.
    run(RIGGED, "--kernel", "paced", "--metric", "lat", "-t", "put,put_signal", "-b", 1, "-e", 10, *QUICK)
    for test in ("put", "put_signal"):
        header, row = read_rows(f"output/lat_{test}_float_0.csv")
        assert header == ["DataSize/B", "Npus", "Blocks", "Latency/ns", "LatencyP99/ns"]
        (point,) = read_json(f"output/lat_{test}_float_0.json")["points"]
        assert 10_000 < float(row[3]) <= float(row[4])
        assert point["latency_ns"] == pytest.approx(sorted(point["samples_ns"])[1])
        # Each of the 20 spans lies inside the core's time, and half of them are at least the median.
        timer = read_json(f"output/lat_{test}_float_0.json")["machine"]["timer"]
        spans_ns = point["latency_ns"] * 10 * (2 if test == "put_signal" else 1)
        assert spans_ns < point["transfers"][0]["core_ticks"][0] / timer["hz"] * 1e9
        assert "few" in point["marks"]


@pytest.mark.parametrize("kernel", ["lossy", "overrun"])
def test_latency_runs_check_every_byte(kernel):
    words = ["-t", "put,get,put_signal", "--engine", "direct,queue", "--metric", "lat", "-e", 7, "-b", 1]
    run(RIGGED, *words, "--kernel", kernel, *QUICK, "--samples", 1, "--loop-count", 5, status=1)
    points = [point for file in Path("output").rglob("*.json") for point in read_json(file)["points"]]
    assert [(point["status"], "wrong data" in point["reason"]) for point in points] == [("failed", True)] * 6


def test_a_signal_before_its_data_fails_the_point():
    run(RIGGED, "--kernel", "late", "-t", "put_signal", "-e", 12, "-b", 1, *QUICK, status=1)
    (point,) = read_json("output/put_signal_float_0.json")["points"]
    assert "signal" in point["reason"] and "wrong data on PE 1" in point["reason"]
    assert len(read_rows("output/put_signal_float_0.csv")) == 1


def test_the_queue_reports_its_cost_and_never_passes_for_dma():
    result = xferbench(
        "--engine", "queue", "--queue-depth", 2, "--helpers", 5, "-b", 2, "-e", 12, "-a", "html", *QUICK
    )
    (point,) = read_json("output/put_float_0.json")["points"]
    assert (point["queue_depth"], point["helpers"], point["copied_by"]) == (2, 2, "CPU helper cores")
    assert point["submit_ns"] > 0
    assert 0 <= point["submitter_free_share"] < 1
    for text in (result.stdout, Path("output/performance_report.md").read_text()):
        assert "CPU helper" in text
        assert "DMA" not in text


def test_a_single_cpu_is_flagged_and_does_not_hang():
    words = ["--engine", "queue", "-t", "bi_put,put_signal", "--kernel", "memcpy", "-e", 12, *QUICK]
    run("taskset", "-c", min(os.sched_getaffinity(0)), XFERBENCH, *words)
    for test in ("bi_put", "put_signal"):
        (point,) = read_json(f"output/{test}_float_0.json")["points"]
        assert "oversubscribed" in point["marks"]


def test_without_threads_one_core_takes_all_blocks_and_the_record_says_so():
    words = ["--engine", "mpi", "-b", 2, "-e", 12, *QUICK]
    assert document(*words)["points"][0]["mpi_threads"] == "multiple"
    (point,) = document(*words, "--mpi-threads", "funneled")["points"]
    assert (point["status"], point["mpi_threads"], len(point["transfers"][0]["cpus"])) == (
        "ok",
        "funneled",
        1,
    )


@pytest.mark.parametrize(
    ("engine", "prefix", "words", "reason"),
    [
        ("cma", [DENY_SYSCALL, "process_vm_writev"], [], "process_vm_writev is denied"),
        ("mpi", [], ["--mpi-args", "--mca osc ^sm,rdma,pt2pt,ucx,monitoring"], "no window"),
    ],
)
def test_an_engine_that_cannot_work_is_refused_by_name_and_skipped_under_all(engine, prefix, words, reason):
    command = [*prefix, XFERBENCH, "-e", 12, "-b", 1, *QUICK, *words, "--engine"]
    assert_refused(run(*command, engine, status=2), reason)
    assert reason in run(*command, "all").stderr
    for name in ENGINES:
        (point,) = read_json(f"output/engine={name}/put_float_0.json")["points"]
        assert point["status"] == ("skipped" if name == engine else "ok")


def test_matrix_does_not_pass_without_an_engine_that_was_named():
    no_windows = ["--mpi-args", "--mca osc ^sm,rdma,pt2pt,ucx,monitoring"]
    command = ["matrix", "-t", "put", "-e", 12, "-b", 1, *QUICK, *no_windows, "--engine"]
    assert_refused(xferbench(*command, "direct,mpi", status=2), "--engine mpi", "no window")
    assert {point["status"] for point in read_json("output/matrix.json")["points"]} == {"ok", "skipped"}
    xferbench(*command, "all")


def test_matrix_measures_latency_on_several_engines():
    words = ["--metric", "lat", "--engine", "direct,queue", "-t", "get", "-b", 1, "-e", 6]
    xferbench("matrix", *words, "-a", "md", *QUICK)
    header, *rows = read_rows("output/matrix.csv")
    assert {row[header.index("Engine")] for row in rows} == {"direct", "queue (CPU helpers)"}
    assert all(float(row[header.index("Latency/ns")]) > 0 for row in rows)


def test_a_dry_run_plans_for_hosts_without_reaching_them():
    (point,) = document("--hosts", "a:2,b:2", "-pes", 4, "-t", "bi_put", "-e", 3, "--dry-run")["points"]
    assert point["engine"] == "mpi"
    assert [transfer["host"] for transfer in point["transfers"]] == ["a", "a", "b", "b"]
    assert_refused(
        xferbench("--hosts", "a,b", "--engine", "direct", "--dry-run", status=2),
        "within one host",
        "--engine mpi",
    )
    assert_refused(xferbench("--hosts=-oProxyCommand,b", "--dry-run", status=2), "no host name")
