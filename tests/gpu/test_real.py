"""Needs an NVIDIA GPU: tests/run.sh -L gpu."""

import pytest
from gpu_runs import (
    GPU,
    RATED_RUNS,
    RUNS,
    assert_verified,
    assert_within_ratings,
    build_example_of_the_manual,
)

from harness import document


def own_gpu_unless_peers(words):
    """A sweep between GPUs without peer access is refused."""
    routes = document("matrix", "--engine", "cuda", "--dry-run")["points"]
    has_peers = all(point["status"] == "planned" for point in routes)
    return words if has_peers or words[0] in ("matrix", "flows", "latency") else [*words, "-gnpus", 1]


@pytest.mark.parametrize("name", RUNS | RATED_RUNS)
def test_every_byte_arrives_and_no_total_is_over_a_rating(name):
    words = (RUNS | RATED_RUNS)[name]
    record = document(*(words if "-gnpus" in words else own_gpu_unless_peers(words)), "--samples", 3)
    assert_verified(record["points"])
    assert_within_ratings(record)


def test_a_survey_judges_the_gpus_and_finds_them_healthy():
    checks = {check["name"]: check["result"] for check in document("survey", status=None)["checks"]}
    assert {checks[name] for name in ("GPU memory", "Multiprocessors", "GPU host links")} == {"pass"}


def test_the_ladder_rises_through_both_caches_to_the_memory_and_the_host():
    record = document("latency", "--gpus", 0)
    assert [level["level"] for level in record["ladder_levels"]] == ["L1", "L2", "memory"]
    to_nodes = [point for point in record["points"] if point["transfers"][0]["src_gpu"] is None]
    assert min(point["latency_ns"] for point in to_nodes) > record["ladder_levels"][-1]["latency_ns"]


def test_blocking_launches_hold_nothing_up():
    record = document("--engine", "cuda_copy", "-gnpus", 1, "-e", 20, env={"CUDA_LAUNCH_BLOCKING": "1"})
    assert record["points"][0]["late_samples"] == 0


def test_the_routine_of_the_manual_is_timed_beside_the_drivers_copy():
    record = document(*build_example_of_the_manual(), "-e", "12,28", "--samples", 3)
    assert_verified(record["points"])
    assert_within_ratings(record)
    assert [point["late_samples"] for point in record["points"]] == [0] * 4
    own, driver = (point["gb_per_s"] for point in record["points"] if point["size_bytes"] == 1 << 28)
    assert own > driver / 2


def test_each_multiprocessor_has_its_own_time():
    gpu = document("topo")["gpus"][0]
    (point,) = document(*GPU, "-gnpus", 1, "-e", 20, "--samples", 3)["points"]
    ticks = point["transfers"][0]["core_ticks"]
    assert len(ticks) == gpu["multiprocessors"] and len(set(ticks)) > 1
