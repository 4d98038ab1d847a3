"""Chases and single transfers of the modelled GPUs."""

from pathlib import Path

import pytest
from gpu_runs import GPU
from models import GPU_NAMES, description, modelled, modelled_record

from harness import ROOT, files_in, read_rows, run


def near(value):
    return pytest.approx(value, rel=0.03)


@pytest.mark.parametrize("name", GPU_NAMES)
def test_each_gpu_has_its_levels_and_its_latency_to_the_nearest_node(name):
    model = description(name)
    gpus = range(len(model["gpus"]["nodes"]))
    record = modelled_record(name, "latency", "--gpus", ",".join(map(str, gpus)))
    levels = {(level["gpu"], level["level"]): level["latency_ns"] for level in record["ladder_levels"]}
    assert list(levels) == [(gpu, level) for gpu in gpus for level in ("L1", "L2", "memory")]
    routes = {point["route"]: point["latency_ns"] for point in record["points"]}
    for gpu, node in enumerate(model["gpus"]["nodes"]):
        assert levels[gpu, "memory"] == near(model["gpus"]["memory"]["latency_ns"])
        assert routes[f"GPU {gpu} to node {node}"] == near(
            model["dram"]["latency_ns"] + model["gpus"]["host_link"]["latency_ns"]
        )


def test_far_nodes_peers_and_the_far_half_of_l2_are_told_apart():
    record = modelled_record("hgx-h100", "latency", "--gpus", 5)
    routes = {point["route"]: point["latency_ns"] for point in record["points"]}
    assert len(routes) == 10 and (routes["GPU 5 to node 0"], routes["GPU 5 to GPU 2"]) == (
        near(1070),
        near(750),
    )
    levels = {point["size_bytes"] >> 20: point["level"] for point in record["points"]}
    assert [levels[mib] for mib in (16, 32, 64)] == ["L2", "L2", "memory"]
    assert "(GPU 5 to node 1 dram) to 10" in " ".join(record["findings"])


def test_the_record_and_the_csv_each_give_the_ladders_and_a_map():
    modelled("hgx-h100", "latency", "--gpus", "0,7", "--working-set", "16KiB,1MiB,1GiB", "-a", "md")
    header, *rows = read_rows("output/latency.csv")
    assert header[-2:] == ["Gpu", "SrcGpu"] and [row[-2:] for row in rows[2:6]] == [
        ["0", "0"],
        ["0", ""],
        ["0", ""],
        ["0", "1"],
    ]
    assert "GPU 7 to node 1 DRAM" in Path("output/performance_report.md").read_text()
    run(ROOT / "plot/perf_data_process.py", "-c", Path("output/latency.csv").rename("latency.csv"))
    assert len(files_in("picture")) == len(files_in("output/picture")) == 2


def test_a_transfer_takes_a_trip_to_each_end():
    record = modelled_record("hgx-h100", *GPU, "-t", "get,put_signal", "--metric", "lat", "-b", 1, "-e", 3)
    assert [point["latency_ns"] for point in record["points"]] == [near(350 + 750)] * 2
