"""Sweeps and matrices on the modelled machines with GPUs, held against what is true of them."""

import pytest
from gpu_runs import GPU, assert_within_ratings
from models import GPU_NAMES, description, modelled, modelled_record

from harness import assert_refused

# In GB/s: a copy within one GPU, one GPU to its node, all to their nodes, and one to a peer.
TRUTH = {
    "one-h100": (1550, 55, 55, None),
    "hgx-h100": (1550, 55, 440, 375),
    "paired-a100": (900, 25, 100, 270),
    "six-on-pcie": (340, 26.3, 158, 26.3),
}
every_model = pytest.mark.parametrize("name", GPU_NAMES)


def near(value):
    return pytest.approx(value, rel=0.03)


@every_model
def test_the_main_job_runs_between_two_gpus_or_within_the_only_one(name):
    within, _, _, to_peer = TRUTH[name]
    record = modelled_record(name, "-t", "all", "-d", "all", *GPU)
    assert len(record["points"]) == 600 and record["modelled_seconds"] <= 20
    assert_within_ratings(record)
    for point in (point for point in record["points"] if point["size_bytes"] >= 64):
        is_shared = point["test"].startswith("bi_") and not to_peer
        assert point["gb_per_s"] == near(within / 2 if is_shared else to_peer or within)
    estimate = modelled_record(name, "-t", "all", "-d", "all", *GPU, "--dry-run")["estimated_seconds"]
    assert 0.5 <= estimate / record["modelled_seconds"] <= 2


@every_model
@pytest.mark.parametrize("engine", ["cuda", "cuda_copy"])
def test_a_default_matrix_fills_every_route(name, engine):
    within, to_node, _, to_peer = TRUTH[name]
    for point in modelled_record(name, "matrix", "--engine", engine)["points"]:
        ends = {point["transfers"][0][end] for end in ("src_gpu", "dst_gpu")}
        assert point["gb_per_s"] == near(to_node if None in ends else within if len(ends) == 1 else to_peer)


@every_model
def test_all_gpus_write_to_their_nodes_at_once(name):
    nodes = description(name)["gpus"]["nodes"]
    pes = max(len(nodes), 2)
    # A PE puts to the next one's memory.
    memory = ",".join(str(nodes[(pe - 1) % len(nodes)]) for pe in range(pes))
    words = ["-t", "bi_put", "--engine", "cuda", "-pes", pes, "--mem-nodes", memory, "-e", 20]
    (point,) = modelled_record(name, *words)["points"]
    assert sum(flow["gb_per_s"] for flow in point["transfers"]) == near(TRUTH[name][2])


def test_a_slow_multiprocessor_shows_in_its_column_alone():
    faults = [{"gpu": 0, "multiprocessor": 17, "factor": 0.1}]
    (point,) = modelled_record("one-h100", *GPU, "-e", 17, faults=faults)["points"]
    ticks = point["transfers"][0]["core_ticks"]
    assert point["gb_per_s"] == near(1550) and ticks.index(max(ticks)) == 17 and max(ticks) > 2 * ticks[0]


def test_a_model_without_gpus_refuses_them():
    assert_refused(modelled("skylake", *GPU, status=2), "the model has none")
