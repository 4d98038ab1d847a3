"""What a survey and a matrix conclude of the modelled machines with GPUs."""

import json
import random
from pathlib import Path

import pytest
from models import GPU_NAMES, description, modelled, modelled_record, parts_named, results, survey

from harness import assert_refused, read_json

every_model = pytest.mark.parametrize("name", GPU_NAMES)


def seeded_faults(name):
    """One of each kind that the model can show, with the problem that it must give."""
    gpus = description(name)["gpus"]
    chance = random.Random(name)
    count = len(gpus["nodes"])
    factor = 0.87 if count > 1 else 0.7  # one GPU has only its ratings
    for kind in ["gpu_memory", "gpu_host_link", *(["gpu_peer_link"] if "peer_link" in gpus else [])]:
        gpu = chance.randrange(count)
        yield {kind: gpu, "factor": factor}, {"kind": kind, "gpus": [gpu]}
    gpu, index = chance.randrange(count), chance.randrange(gpus["multiprocessors"])
    yield (
        {"gpu": gpu, "multiprocessor": index, "factor": 0.77},
        {"kind": "multiprocessor", "gpus": [gpu], "multiprocessors": [index]},
    )


@every_model
def test_a_healthy_machine_passes_in_time_with_its_true_figures(name):
    gpus = description(name)["gpus"]
    record = survey(name)
    assert record["result"] == "pass" and record["modelled_seconds"] <= 90
    assert {results(record)[check] for check in ("GPU memory", "Multiprocessors", "GPU host links")} == {
        "pass"
    }
    assert not [step for step in record["left_out"] if "GPU" in step]
    truth = {
        "gpus": len(gpus["nodes"]),
        "gpu_read_gb_per_s": gpus["memory"]["gb_per_s"],
        "gpu_read_share_of_peak": gpus["memory"]["gb_per_s"] / gpus["memory"]["rated_gb_per_s"],
        "gpu_copy_gb_per_s": gpus["memory"]["gb_per_s"] / 2,
        "gpu_to_host_gb_per_s": gpus["host_link"]["gb_per_s"],
        "gpu_from_host_gb_per_s": gpus["host_link"]["gb_per_s"],
        "gpu_peer_gb_per_s": gpus.get("peer_link", gpus["host_link"])["gb_per_s"]
        if gpus["nodes"][1:]
        else None,
    }
    assert {key: record["summary"][key] for key in truth} == pytest.approx(truth, rel=0.03)
    assert sum(point["step"] == "gpu multiprocessors" for point in record["points"]) == 2


@every_model
def test_a_quick_survey_covers_each_memory_and_host_link(name):
    record = survey(name, "--quick")
    assert record["modelled_seconds"] <= 15
    assert results(record)["GPU memory"] == results(record)["GPU host links"] == "pass"


@pytest.mark.parametrize(
    ("name", "fault", "part"), [(name, *pair) for name in GPU_NAMES for pair in seeded_faults(name)]
)
def test_one_fault_gives_one_problem(name, fault, part):
    assert parts_named(survey(name, status=1, faults=[fault])) == [part]


@pytest.mark.parametrize(
    ("name", "fault", "part"),
    [
        ("hgx-h100", {"node": 1, "factor": 0.1}, {"kind": "node", "nodes": [1]}),
        ("hgx-h100", {"gpu_memory": 2, "factor": 0.01}, {"kind": "gpu_memory", "gpus": [2]}),
        ("six-on-pcie", {"gpu_host_link": 4, "factor": 0.25}, {"kind": "gpu_host_link", "gpus": [4]}),
    ],
)
def test_what_lies_behind_a_very_slow_part_is_not_blamed(name, fault, part):
    assert parts_named(survey(name, status=1, faults=[fault])) == [part]


def test_gpus_can_be_chosen_or_left_out():
    faults = [{"gpu_memory": 5, "factor": 0.5}]
    record = survey("hgx-h100", "--quick", "--gpus", "0,1", faults=faults)
    assert {flow.get("gpu") for point in record["points"] for flow in point["transfers"]} == {None, 0, 1}
    assert "GPU 5: it is not in --gpus" in record["left_out"]
    assert "GPU memory" not in results(survey("hgx-h100", "--quick", "--gpus", "none", faults=faults))
    assert_refused(modelled("hgx-h100", "survey", "--gpus", 8, status=2), "GPU 8")


def test_limits_hold_the_slowest_gpu_and_their_number():
    limits = [
        "--at-least",
        "gpus=2",
        "--at-least",
        "gpu_to_host_gb_per_s=48",
        "--at-least",
        "gpu_read_gb_per_s=3300",
    ]
    record = survey("one-h100", "--quick", *limits, status=1)
    assert sorted(problem["key"] for problem in record["problems"]) == ["gpu_read_gb_per_s", "gpus"]


def test_a_soak_finds_a_gpu_that_fades():
    faults = [{"gpu_memory": 3, "factor": 0.7, "after_seconds": 100}]
    record = survey("paired-a100", "--quick", "--soak", 300, status=1, faults=faults)
    assert parts_named(record) == [{"kind": "fade", "memory_type": "gpu", "gpus": [3]}]


def test_a_slow_piece_of_one_memory_is_named():
    survey("hgx-h100", "-o", "saved")
    record = read_json(Path("saved/survey.json"))
    flow = [point for point in record["points"] if point["step"] == "gpu pieces"][5]["transfers"][6]
    flow["gb_per_s"] *= 0.85
    for key in ("interval", "samples_gb_per_s"):
        flow[key] = [0.85 * value for value in flow[key]]
    Path("saved/survey.json").write_text(json.dumps(record))
    record = survey("hgx-h100", "-o", "saved", "--resume", status=1)
    assert parts_named(record) == [{"kind": "gpu_memory", "gpus": [6]}]


def test_a_gpu_without_the_peer_access_of_its_like_is_one_problem():
    def problems(name, cut_off, status):
        return parts_named(
            survey(name, status=status, gpus={**description(name)["gpus"], "without_peers": cut_off})
        )

    assert problems("hgx-h100", [4], 1) == [{"kind": "gpu_peer_link", "gpus": [4]}]
    assert problems("six-on-pcie", [1], 1) == [{"kind": "gpu_peer_link", "gpus": [1]}]
    assert problems("six-on-pcie", list(range(6)), 0) == []


@pytest.mark.parametrize("engine", ["cuda", "cuda_copy"])
def test_a_matrix_names_a_host_link_that_runs_at_a_quarter(engine):
    def slow_part(name, *faults):
        findings = modelled_record(name, "matrix", "--engine", engine, faults=list(faults))["findings"]
        (finding,) = [text for text in findings if text.startswith(("Slow: ", "No route is clearly"))]
        return finding

    assert slow_part("one-h100").startswith("No route") and slow_part("paired-a100").startswith("No route")
    assert "GPU 0's link carries 13." in slow_part("one-h100", {"gpu_host_link": 0, "factor": 0.25})
    assert "GPU 2's link carries 6." in slow_part("six-on-pcie", {"gpu_host_link": 2, "factor": 0.25})
    assert "GPU 2's links to its peers" in slow_part("hgx-h100", {"gpu_peer_link": 2, "factor": 0.5})
