"""Flows of GPUs, alone and beside cores, on the modelled machines."""

import pytest
from gpu_runs import assert_within_ratings
from models import GPU_NAMES, modelled, modelled_record

from harness import assert_refused

ALL_TO_THEIR_NODES = {"one-h100": 55, "hgx-h100": 440, "paired-a100": 100, "six-on-pcie": 158}


def near(value):
    return pytest.approx(value, rel=0.03)


def findings(record):
    return " ".join(record["findings"])


@pytest.mark.parametrize("name", GPU_NAMES)
@pytest.mark.parametrize("engine", ["cuda", "cuda_copy"])
def test_all_gpus_copy_to_and_from_their_nodes_at_once(name, engine):
    record = modelled_record(name, "flows", "--engine", engine, "--pattern", "to-host,from-host")
    assert [point["gb_per_s"] for point in record["points"]] == [near(ALL_TO_THEIR_NODES[name])] * 2
    assert_within_ratings(record)
    assert ("the uplink from GPUs 2-3" in findings(record)) == (name == "paired-a100")


@pytest.mark.parametrize("engine", ["cuda", "cuda_copy"])
def test_the_patterns_between_gpus_fill_their_ports(engine):
    record = modelled_record(
        "hgx-h100", "flows", "--engine", engine, "--pattern", "all-to-all,fan-in,fan-out"
    )
    assert [point["gb_per_s"] for point in record["points"]] == [near(3000), near(375), near(375)]
    assert "the peer link to GPU 0" in findings(record)


@pytest.mark.parametrize("engine", ["cuda", "cuda_copy"])
def test_both_directions_of_a_host_link_run_at_once(engine):
    flows = [f"gpu=0,{ends},engine={engine}" for ends in ("from=gpu0,to=0", "from=0,to=gpu0")]
    (point,) = modelled_record("one-h100", "flows", *flows)["points"]
    assert [(flow["gb_per_s"], flow["slowdown"]) for flow in point["transfers"]] == [(near(55), near(1))] * 2


def test_the_cores_traffic_slows_a_gpus_copies_from_the_same_node():
    words = ["flows", "gpu=0,from=0,to=gpu0,engine=cuda_copy", "cores=0,from=0,to=none"]
    record = modelled_record("hgx-h100", *words, dram={"gb_per_s": 100, "latency_ns": 120})
    gpu, cores = record["points"][0]["transfers"]
    assert gpu["gb_per_s"] + cores["gb_per_s"] == near(100)
    assert gpu["alone_gb_per_s"] == near(55) and gpu["slowdown"] > 1.5
    assert "In common: source node 0 dram" in findings(record)
    assert "in copies of 64 MiB" in modelled("hgx-h100", *words).stdout


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        (["cores=0,from=gpu0,to=0"], "cores cannot reach a GPU's memory"),
        (["gpu=1,from=gpu0,to=0"], "GPU 1"),
        (["gpu=0,from=gpu3,to=0"], "GPU 3"),
        (["gpu=0,cores=0,from=0,to=0"], "has several"),
        (["cores=0,from=0,to=0,engine=cuda_copy"], "engine= is for a GPU's flow"),
        (["gpu=0,from=gpu0,to=none,engine=cuda_copy"], "cuda_copy"),
        (["gpu=0,from=gpu,to=0"], "flow 1"),
    ],
)
def test_a_flow_that_cannot_be_made_is_refused(words, phrase):
    assert_refused(modelled("one-h100", "flows", *words, status=2), phrase)
