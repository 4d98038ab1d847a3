"""A survey passes healthy models, and names the one faulty part of the others."""

import json
import random
import re
from pathlib import Path

import pytest
from dimm_tables import dmidecode_text, slots
from models import NAMES, description, modelled, parts_named, results, survey

from harness import assert_refused, read_json

every_model = pytest.mark.parametrize("name", NAMES)


def faults_of(name, record, chance):
    """One of each kind that the machine can have, at a place of chance, with the problem that it must cause."""
    nodes = record["machine"]["nodes"]
    cpu = chance.choice(
        [
            cpu
            for point in record["points"]
            if point["step"] == "each core"
            for cpu in point["transfers"][0]["cpus"]
        ]
    )
    yield {"cpu": cpu}, {"kind": "core", "cpus": [cpu]}
    if len(nodes) > 1:
        node = chance.choice(nodes)["id"]
        yield {"node": node}, {"kind": "node", "nodes": [node]}
        sockets = chance.sample([0, 1], 2)
        yield {"link": sockets}, {"kind": "link", "sockets": sockets}
    if "cache_link" in description(name):
        caches = [
            flow["cpus"]
            for point in record["points"]
            if point["step"] == "each cache"
            for flow in point["transfers"]
        ]
        cpus = chance.choice(caches)
        yield {"cache_of": cpus[-1]}, {"kind": "cache", "cpus": cpus}


@every_model
def test_a_healthy_machine_passes_in_time_and_each_fault_is_one_problem_that_names_its_part(name):
    record = survey(name)
    assert (record["result"], record["problems"], record["advice"]) == ("pass", [], [])
    assert record["modelled_seconds"] <= 90
    unjudged = {check for check, result in results(record).items() if result != "pass"}
    assert unjudged == ({"Channels", "DRAM reads"} if name == "genoa-two-chiplets" else {"Channels"})
    chance = random.Random(name)
    for fault, problem in faults_of(name, record, chance):
        factor = chance.uniform(0.1, 0.75)
        faulty = survey(name, status=1, faults=[{**fault, "factor": factor}], seed=chance.randrange(1000))
        assert (faulty["result"], parts_named(faulty)) == ("fail", [problem]), (fault, factor)


@every_model
def test_a_quick_survey_reads_on_all_cores_and_on_each_node(name):
    record = survey(name, "--quick")
    assert record["result"] == "pass" and record["modelled_seconds"] <= 15
    assert record["summary"]["read_gb_per_s"] > 0
    nodes = [node["id"] for node in record["machine"]["nodes"]]
    alone = sorted(
        point["transfers"][0]["src_node"] for point in record["points"] if point["step"] == "each node"
    )
    assert alone == (nodes if len(nodes) > 1 else [])


def slower(name, kind, factor):
    memory = description(name)[kind]
    return {kind: {**memory, "gb_per_s": factor * memory["gb_per_s"]}}


@pytest.mark.parametrize("name", ["skylake", "genoa-nps1", "genoa-nps4", "granite-rapids", "xeon-max"])
def test_dram_that_is_slow_everywhere_is_held_against_its_peak(name):
    assert parts_named(survey(name, status=1, **slower(name, "dram", 0.58))) == [{"kind": "memory"}]


def test_a_low_share_gets_advice():
    record = survey("skylake", "--quick", **slower("skylake", "dram", 0.75))
    assert record["result"] == "pass" and [one["kind"] for one in record["advice"]] == ["memory"]
    assert record["finding_keywords"] == ["verdict", "advice"]
    assert record["summary"]["read_share_of_peak"] == pytest.approx(0.63, abs=0.02)


def test_hbm_is_faulty_only_where_it_is_full():
    assert parts_named(survey("xeon-max", status=1, **slower("xeon-max", "hbm", 0.4))) == [{"kind": "hbm"}]
    assert results(survey("xeon-max", core_gb_per_s=5))["HBM against DRAM"] == "not_judged"


def test_a_slow_part_is_measured_again_and_no_other():
    record = survey("skylake", "--quick", status=1, faults=[{"node": 1, "factor": 0.8}])
    first, second = (
        len(point["samples_gb_per_s"]) for point in record["points"] if point["step"] == "each node"
    )
    assert second > 2 * first


def test_a_noisy_host_has_no_problem():
    record = survey("skylake", "--quick", noise=0.3, faults=[{"node": 1, "factor": 0.3}])
    assert (record["problems"], record["result"]) == ([], "not_judged")


def test_channels_must_be_filled_alike_but_need_not_be_full():
    Path("half.txt").write_text(
        dmidecode_text(slots("Intel", lambda socket, channel, dimm: 32 * (channel < 4)))
    )
    assert "8 of 16 channels are filled" in survey("skylake", "--quick", "--dmidecode", "half.txt")["verdict"]
    Path("odd.txt").write_text(
        dmidecode_text(slots("Intel", lambda socket, channel, dimm: 32 * (channel >= socket)))
    )
    assert parts_named(survey("skylake", "--quick", "--dmidecode", "odd.txt", status=1)) == [
        {"kind": "channels"}
    ]


def test_the_limits_of_a_contract():
    words = ["--quick", "--at-least", "read_gb_per_s=200", "--at-most"]
    assert survey("skylake", *words, "idle_latency_ns=90")["result"] == "pass"
    record = survey("skylake", *words, "idle_latency_ns=70", status=1)
    assert parts_named(record) == [{"kind": "limit", "key": "idle_latency_ns"}]
    assert survey("skylake", "--quick", "--resume")["result"] == "pass"
    for limit, phrase in [
        ("hbm_read_gb_per_s=1", "not measured"),
        ("reed=1", "read_gb_per_s"),
        ("7", "KEY=VALUE"),
    ]:
        assert_refused(modelled("skylake", "survey", "--quick", "--at-least", limit, status=2), phrase)


def test_a_problem_stops_neither_the_report_nor_the_comparison_and_outlasts_a_resume():
    words = ["survey", "--quick"]
    fault = {"status": 1, "faults": [{"link": [1, 0], "factor": 0.25}]}
    modelled("skylake", *words, "--repeat", 2, "-o", "bad", **fault)
    assert read_json("bad/run-2/survey.json")["result"] == "fail"
    printed = modelled("skylake", *words, "--expect", "bad", "-a", "md", **fault).stdout
    assert printed.splitlines()[-1].startswith("FALLS SHORT")
    for page in (printed, Path("output/performance_report.md").read_text()):
        assert re.search("FAIL: the link from socket 1 to socket 0", page)
    assert json.loads(modelled("skylake", *words, "--resume", "--json", **fault).stdout)["result"] == "fail"


def test_the_first_page_gives_no_figure_that_is_uncertain_by_half():
    page = modelled("skylake", "survey", noise=1).stdout
    assert "direct too noisy" in " ".join(page.split())
    assert not [margin for margin in re.findall(r"±([\d.]+)%", page) if float(margin) > 50]
