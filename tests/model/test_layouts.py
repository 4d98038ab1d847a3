"""Layouts of published machines, healthy and with faults in several parts."""

import pytest
from models import LAYOUTS, description, modelled, modelled_record, parts_named, results, survey


def checks(record):
    return {check["name"]: check["message"] for check in record["checks"]}


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("words", [[], ["--quick"]])
def test_a_healthy_one_has_no_problem(name, words):
    record = survey(name, *words)
    assert (record["result"], record["problems"], record["advice"]) == ("pass", [], [])
    assert record["modelled_seconds"] <= (15 if words else 90)


def test_nodes_are_held_against_the_best_however_many_are_slow():
    record = survey(
        "genoa-nps4", "--quick", status=1, faults=[{"node": node, "factor": 0.5} for node in range(5)]
    )
    assert parts_named(record) == [{"kind": "node", "nodes": [node]} for node in range(5)]


def test_cores_that_are_mostly_slow_are_not_passed():
    record = survey("skylake", faults=[{"cpu": cpu, "factor": 0.5} for cpu in range(56) if cpu % 8 < 5])
    assert results(record)["Cores"] == "not_judged" and "21 are far faster" in checks(record)["Cores"]


@pytest.mark.parametrize("node", [1, 2])
def test_nodes_with_a_core_more_or_less_are_alike(node):
    faults = [{"node": node, "factor": 0.5}]
    assert parts_named(survey("xeon6-snc3", "--quick", status=1, faults=faults)) == [
        {"kind": "node", "nodes": [node]}
    ]
    findings = modelled_record("xeon6-snc3", "matrix", "-t", "read", faults=faults)["findings"]
    odd = [finding for finding in findings if "differs from" in finding]
    assert len(odd) == 6 and all("by -" in finding and f"from node {node} " in finding for finding in odd)


def test_a_slow_node_does_not_hide_the_remote_penalty():
    findings = modelled_record("skylake", "matrix", "-t", "read", faults=[{"node": 1, "factor": 19 / 108}])[
        "findings"
    ]
    (penalty,) = (finding for finding in findings if "penalty" in finding)
    assert "changes the GB/s by -5" in penalty


def test_caches_that_share_a_link_are_found_and_are_one_problem():
    assert "the chiplets' links are the limit" in checks(survey("rome-two-chiplets"))["DRAM reads"]
    record = survey("rome-two-chiplets", status=1, faults=[{"cache_of": 9, "factor": 0.5}])
    assert parts_named(record) == [{"kind": "cache", "cpus": list(range(8, 16))}]


@pytest.mark.parametrize("gb_per_s", [30, 50])
def test_a_slow_memory_does_not_pass_for_a_shared_link(gb_per_s):
    record = survey("rome-two-chiplets", status=1, dram={"gb_per_s": gb_per_s, "latency_ns": 120})
    assert parts_named(record) == [{"kind": "memory"}]


def test_all_cores_of_a_hybrid_processor_are_used_and_each_is_held_against_its_kind():
    page = modelled("strix-point", "survey", "--peak", 120).stdout
    assert "all 12 cores" in page and "of 12 cores" in page and "read 80% of the rated peak" in page
    faults = [*description("strix-point")["faults"], {"cpu": 6, "factor": 0.6}]
    assert parts_named(survey("strix-point", status=1, faults=faults)) == [{"kind": "core", "cpus": [6]}]


def test_a_cxl_card_is_not_called_dram():
    names = [row["name"] for row in survey("cxl-card")["first_page"]["latencies"]]
    assert names.count("DRAM, idle") == 1 and "Other memory, idle" in names


def test_faults_in_several_parts_of_one_node_are_each_named():
    faults = [{"cpu": 3, "factor": 0.3}, {"cache_of": 16, "factor": 0.3}, {"node": 0, "factor": 0.7}]
    kinds = [problem["kind"] for problem in survey("genoa-nps1", status=1, faults=faults)["problems"]]
    assert kinds == ["core", "cache", "node"]


def test_each_array_of_the_triad_is_four_times_the_caches():
    (triad,) = (point for point in survey("skylake")["points"] if point["step"] == "all-core triad")
    assert all(flow["walk_bytes"] >= 2 * 4 * triad["cache_bytes"] for flow in triad["transfers"])
