"""GPUs in fleet, history and --expect, also beside surveys that have not looked at them."""

import json
from pathlib import Path

import pytest
from models import description, modelled, modelled_record, parts_named, results, survey

from harness import assert_refused, document

NAME = "paired-a100"
GPUS = description(NAME)["gpus"]
WITHOUT_GPUS = ["survey", "--quick", "--gpus", "none"]


def store(host, *words, day=1, **changes):
    record = modelled_record(NAME, *words, status=None, seed=day + sum(host.encode()), **changes)
    record["machine"]["host"] = host
    for flow in (flow for point in record["points"] for flow in point["transfers"]):
        flow["host"] = flow["peer_host"] = host
    record["launch"]["started"] = f"2027-01-{day:02}T00:00:00Z"
    Path("rack", f"{host}-{day}").mkdir(parents=True)
    Path("rack", f"{host}-{day}", f"{words[0]}.json").write_text(json.dumps(record))


def verdicts(status):
    return {
        host["name"]: (host["verdict"], host["where"])
        for host in document("fleet", "rack", status=status)["hosts"]
    }


@pytest.mark.parametrize(
    "words", [["survey", "--quick"], ["matrix", "--engine", "cuda_copy"]], ids=lambda words: words[0]
)
def test_a_fleet_names_each_host_with_a_faulty_gpu(words):
    faulty = {
        "memory": ({"faults": [{"gpu_memory": 3, "factor": 0.7}]}, "GPU 3"),
        "link": ({"faults": [{"gpu_host_link": 5, "factor": 0.25}]}, "the host link of GPU 5"),
        "port": ({"faults": [{"gpu_peer_link": 1, "factor": 0.5}]}, "the peer links of GPU 1"),
        "alone": ({"gpus": {**GPUS, "without_peers": list(range(8))}}, "no peer access in 56 directions"),
        "seven": ({"gpus": {**GPUS, "nodes": GPUS["nodes"][:7]}}, "it has 7 GPUs, and most have 8"),
    }
    for host in range(7):
        store(f"good{host}", *words)
    for host, (changes, _) in faulty.items():
        store(host, *words, **changes)
    found = verdicts(1)
    assert {host for host, (verdict, _) in found.items() if verdict != "ok"} == faulty.keys()
    for host, (_, phrase) in faulty.items():
        assert found[host][0] == "slow" and phrase in found[host][1]


def test_a_fleet_judges_a_survey_without_gpus_on_its_other_points():
    for host in range(5):
        store(f"new{host}", "survey", "--quick")
    store("old", *WITHOUT_GPUS)
    store("old-slow", *WITHOUT_GPUS, faults=[{"node": node, "factor": 0.6} for node in (0, 1)])
    assert {host: verdict for host, (verdict, _) in verdicts(1).items() if verdict != "ok"} == {
        "old-slow": "slow"
    }


def test_gpus_and_a_soak_leave_the_other_points_as_they_are():
    def points(*words):
        record = survey(NAME, *words)
        keys = record["fields"]["series"] + record["fields"]["point"] + record["fields"]["setting"]
        return {
            frozenset((key, point[key]) for key in keys if point.get(key) is not None)
            for point in record["points"]
        }

    assert points("--gpus", "none") < points() < points("--soak", 10)


def test_a_history_goes_on_when_surveys_begin_to_check_the_gpus():
    slow = [{"node": node, "factor": 0.7} for node in (0, 1)]
    for day in range(1, 11):
        store(
            "one",
            *(WITHOUT_GPUS if day <= 6 else ["survey", "--quick"]),
            day=day,
            faults=slow if day > 6 else [],
        )
    text = json.dumps(document("history", "rack", status=1))
    assert "all-core read" in text and "CPU model" not in text and "GPU model" not in text


def test_expected_surveys_serve_with_or_without_gpus():
    modelled(NAME, *WITHOUT_GPUS, "--repeat", 3, "-o", "old")
    modelled(NAME, "survey", "--quick", "--repeat", 3, "-o", "new")
    assert results(survey(NAME, "--quick", "--expect", "old"))["Expected figures"] == "pass"
    record = survey(NAME, *WITHOUT_GPUS[1:], "--expect", "new")
    assert results(record)["Expected figures"] == "pass" and record["summary"]["gpus"] is None
    slow = [{"node": node, "factor": 0.8} for node in (0, 1)]
    assert (
        results(survey(NAME, "--quick", "--expect", "old", status=1, faults=slow))["Expected figures"]
        == "fail"
    )
    for nodes in ([], GPUS["nodes"][:7]):
        record = survey(NAME, "--quick", "--expect", "new", status=1, gpus={**GPUS, "nodes": nodes})
        assert parts_named(record) == [{"kind": "expected"}]
    other = {**GPUS, "name": "H200"}
    assert_refused(
        modelled(NAME, "survey", "--quick", "--expect", "new", status=2, gpus=other), "GPU model differs"
    )
