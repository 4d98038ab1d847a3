"""Needs an NVIDIA GPU: tests/run.sh -L gpu."""

import pytest
from gpu_runs import GPU, RUNS, assert_verified

from harness import document


def own_gpu_unless_peers(words):
    """A sweep between GPUs without peer access is refused."""
    routes = document("matrix", "--engine", "cuda", "--dry-run")["points"]
    has_peers = all(point["status"] == "planned" for point in routes)
    return words if has_peers or words[0] == "matrix" else [*words, "-gnpus", 1]


@pytest.mark.parametrize("name", RUNS)
def test_every_byte_arrives(name):
    assert_verified(document(*own_gpu_unless_peers(RUNS[name]), "--samples", 3)["points"])


def test_each_multiprocessor_has_its_own_time():
    gpu = document("topo")["gpus"][0]
    (point,) = document(*GPU, "-gnpus", 1, "-e", 20, "--samples", 3)["points"]
    ticks = point["transfers"][0]["core_ticks"]
    assert len(ticks) == gpu["multiprocessors"] and len(set(ticks)) > 1
