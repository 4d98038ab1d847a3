"""A survey has one verdict, whatever the options, and every output and the exit status tell it."""

import html
import itertools
import json
import re
import shutil
import socket
from pathlib import Path
from xml.etree import ElementTree

import pytest
from dimm_tables import dmidecode_text, slots
from models import description, modelled, modelled_record

from harness import assert_refused, read_json

QUICK = ["survey", "--quick"]
FILES = ["--junit", "j.xml", "--markdown", "s.md"]
LEADS = {"pass": "PASS", "fail": "FAIL", "not_judged": "NOT JUDGED"}
SLOW_LINKS = [{"link": [0, 1], "factor": 0.3}, {"link": [1, 0], "factor": 0.3}]
MET, MISSED = ["--at-least", "read_gb_per_s=100"], ["--at-least", "read_gb_per_s=900"]


def survey(*words, **options):
    return modelled_record("skylake", *QUICK, *words, **options)


def parts_named(record):
    return [{key: one[key] for key in one.keys() - {"message", "fix"}} for one in record["problems"]]


def checks_named(record, name):
    return [check["result"] for check in record["checks"] if check["name"] == name]


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    folder = tmp_path_factory.mktemp("good")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        modelled("skylake", *QUICK, "--repeat", 3)
    return folder / "output"


def assert_files_tell(record, status, folder="."):
    suite = ElementTree.parse(Path(folder, "j.xml")).find("testsuite")
    assert (suite.get("failures") != "0") == (status != 0)
    cases = suite.findall("testcase[@classname='survey']")[: len(record["checks"])]
    unjudged = "failure" if status == 3 and record["result"] == "not_judged" else "skipped"
    elements = {"pass": [], "fail": ["failure"], "not_judged": [unjudged]}
    assert [[one.tag for one in case] for case in cases] == [
        elements[check["result"]] for check in record["checks"]
    ]
    assert f"**Verdict: {record['verdict']}**" in Path(folder, "s.md").read_text().replace("\\", "")


# The model's keys, the limit, and the result without and with --expect.
STATES = {
    "healthy": ({}, MET, "pass", "pass"),
    "missed limit": ({}, MISSED, "fail", "fail"),
    "slow links": ({"faults": SLOW_LINKS}, [], "pass", "fail"),
    "noisy": ({"noise": 0.3}, [], "not_judged", None),
}


@pytest.mark.parametrize(
    ("state", "expect", "resume", "repeat", "strict"), [*itertools.product(STATES, *[(0, 1)] * 4)]
)
def test_every_output_tells_one_verdict(good, state, expect, resume, repeat, strict):
    model, limit, *results = STATES[state]
    words = [*QUICK, *["--repeat", 2] * repeat]
    if resume and not expect:
        modelled("skylake", *words, *(MET if limit == MISSED else MISSED), status=None, **model)
    words += [
        *limit,
        *FILES,
        *["--expect", good, "--recheck-time", 0] * expect,
        *["--resume"] * resume,
        *["--strict"] * strict,
    ]
    if resume and expect:
        assert_refused(modelled("skylake", *words, status=2, **model), "Resume first")
        return

    printed = modelled("skylake", *words, status=None, **model)
    files = sorted(Path("output").glob("run-*/survey.json" if repeat else "survey.json"))
    stored = [*map(read_json, files)]
    text = " ".join(printed.stdout.split())
    (lead,) = re.findall(r"^(PASS|FAIL|NOT JUDGED):", printed.stdout, re.MULTILINE)[: 1 if expect else None]
    record = next(one for one in stored if one["verdict"] in text)
    result = record["result"]
    assert lead == LEADS[result] and result == (results[expect] or result)
    assert result == min((one["result"] for one in stored), key=["fail", "not_judged", "pass"].index)
    is_open = result == "not_judged" or checks_named(record, "Expected figures") == ["not_judged"]
    status = 1 if result == "fail" else 3 if strict and is_open else 0
    assert printed.returncode == status
    assert_files_tell(record, status)
    if expect:
        last = {"pass": "OK", "fail": "FALLS SHORT"}.get(result, lead)
        assert printed.stdout.splitlines()[-1] == record["verdict"].replace(lead, last, 1)

    document = json.loads(modelled("skylake", *words, "--json", status=status, **model).stdout)
    for key in ("result", "verdict", "problems", "checks", "summary"):
        assert document[key] == record[key]


@pytest.mark.parametrize("state", ["slow links", "noisy"])
def test_a_host_tells_its_verdict_to_the_one_that_asked(good, state):
    host = socket.gethostname()
    more, result, status = (["--expect", good], "fail", 1) if state == "slow links" else ([], "not_judged", 0)
    words = ["--hosts", "localhost", "--repeat", 2, *MET * status, *more, *FILES]
    (answer,) = survey(*words, status=status, **STATES[state][0])["hosts"]
    stored = [read_json(path) for path in Path("output", host).glob("run-*/survey.json")]
    record = next(one for one in stored if one["summary"] == answer["summary"])
    assert (answer["result"], record["result"], answer["status"]) == (result, result, status)
    assert answer["line"].partition(":")[2] == record["verdict"].partition(":")[2]
    assert_files_tell(record, status, answer["folder"])
    assert [one.tag for one in ElementTree.parse("j.xml").find(".//testcase")] == [
        ["skipped", "failure"][status]
    ]
    assert "0 of 1 host passed" in Path("s.md").read_text()
    if status == 0:
        assert survey(*words, "--resume", "--strict", status=3, **STATES[state][0])["hosts"][0]["status"] == 3
        assert ElementTree.parse("j.xml").find(".//failure") is not None


def assert_reports_tell(record):
    headline = re.search(r"\b(PASS|FAIL|NOT JUDGED):[^<]*", Path("output/report.html").read_text())
    assert html.unescape(headline[0]) == record["verdict"]
    assert record["verdict"] in Path("output/performance_report.md").read_text().replace("\\", "")


def test_a_shortfall_names_its_parts_also_in_the_reports(good):
    record = survey("--expect", good, "--repeat", 2, "-a", "html", status=1, faults=SLOW_LINKS)
    assert sorted(one["sockets"] for one in record["problems"]) == [[0, 1], [1, 0]]
    assert {one["kind"] for one in record["problems"]} == {"expected"}
    assert re.match(
        r"FAIL: the link from socket \d to socket \d gives 15\.\d GB/s, where 5", record["verdict"]
    )
    assert_reports_tell(record)
    assert {read_json(path)["result"] for path in Path("output").glob("recheck-*/survey.json")} == {
        "not_judged"
    }


def test_memory_that_is_slow_everywhere_falls_short_by_its_nodes(good):
    dram = {**description("skylake")["dram"], "gb_per_s": 80}
    record = survey("--expect", good, status=1, dram=dram)
    assert sorted(one["nodes"] for one in record["problems"]) == [[0], [1]]


def test_a_slow_latency_falls_short_in_plain_words(good):
    dram = {**description("skylake")["dram"], "latency_ns": 120}
    (problem,) = survey("--expect", good, status=1, dram=dram)["problems"]
    assert re.fullmatch(r"a read from node 0 dram at a load of \d+% takes .* is expected", problem["message"])


def test_a_resume_judges_anew_without_measuring():
    first = survey()
    record = survey("--resume", "--peak", 900, "--tolerance", "3%", status=1, core_gb_per_s=99)
    assert [point["samples_gb_per_s"] for point in record["points"][:2]] == [
        point["samples_gb_per_s"] for point in first["points"][:2]
    ]
    assert (parts_named(record), record["tolerance"]) == ([{"kind": "memory"}], 0.03)
    Path("odd.txt").write_text(
        dmidecode_text(slots("Intel", lambda socket, channel, _: 32 * (channel >= socket)))
    )
    record = survey("--resume", "--dmidecode", "odd.txt", "-a", "html", status=1)
    assert {"kind": "channels"} in parts_named(record)
    assert read_json("output/survey.json")["verdict"] == record["verdict"]
    assert_reports_tell(record)


def test_a_met_limit_passes_only_itself():
    record = survey("--at-least", "read_gb_per_s=1", noise=0.3)
    assert record["result"] == "pass"
    assert record["verdict"].startswith("PASS: only the limit passed, since this host is too noisy.")


def test_a_limit_within_its_figures_interval_is_measured_further_and_else_not_judged():
    def read_of(record):
        return next(point for point in record["points"] if point["step"] == "all-core read")

    before = read_of(survey())
    limit = ["--at-least", f"read_gb_per_s={before['gb_per_s']}"]
    record = survey(*limit, "--resume", "--strict", status=3)
    assert (record["result"], checks_named(record, "Limit")) == ("not_judged", ["not_judged"])
    assert "too uncertain" in record["verdict"]
    assert len(read_of(survey(*limit, status=None))["samples_gb_per_s"]) > 2 * len(before["samples_gb_per_s"])
    assert read_of(survey(*MET))["samples_gb_per_s"] == before["samples_gb_per_s"]


def test_strict_objects_to_a_warning_of_doctor():
    Path("half.txt").write_text(dmidecode_text(slots("Intel", lambda socket, channel, _: 32 * (channel < 4))))
    record = survey("--dmidecode", "half.txt", "--peak", 256, "--strict", *FILES, status=3)
    assert record["result"] == "pass" and "warning" in [one["severity"] for one in record["doctor"]]
    assert_files_tell(record, 3)


def test_limits_on_the_slowest_parts_and_on_the_channels():
    Path("full.txt").write_text(dmidecode_text(slots("Intel", lambda socket, channel, _: 32)))
    faults = [{"node": 1, "factor": 0.5}, {"link": [0, 1], "factor": 0.4}, {"cpu": 3, "factor": 0.6}]
    wanted = {
        "slowest_node_read_gb_per_s": 54,
        "slowest_link_gb_per_s": 20.4,
        "slowest_core_share": 0.6,
        "channels": 16,
    }
    for factor, missed in ((0.9, []), (1.1, [*wanted])):
        limits = [word for key, value in wanted.items() for word in ("--at-least", f"{key}={factor * value}")]
        record = survey("--dmidecode", "full.txt", *limits, status=1, faults=faults)
        assert [one["key"] for one in record["problems"] if one["kind"] == "limit"] == missed
        assert "not_judged" not in checks_named(record, "Limit")
    assert {key: record["summary"][key] for key in wanted} == pytest.approx(wanted, rel=0.03)


@pytest.mark.parametrize(
    ("name", "words"),
    [("xeon-max", ["--quick", "--peak", 614]), ("genoa-two-chiplets", []), ("skylake", ["--max-time", 1])],
)
def test_a_limit_is_refused_before_measuring_exactly_where_its_figure_would_be_missing(name, words):
    summary = modelled_record(name, "survey", *words)["summary"]
    shutil.rmtree("output")
    figures = {key: value for key, value in summary.items() if not re.search("source|type", key)}
    limits = [word for key, value in figures.items() if value for word in ("--at-least", f"{key}=0")]
    modelled(name, "survey", *words, *limits, "--dry-run")
    missing = [key for key, value in figures.items() if value is None]
    assert missing
    for key in missing:
        result = modelled(name, "survey", *words, "--at-least", f"{key}=0", status=2)
        assert_refused(result, f"{key} has a limit, and is not measured")
        assert result.stdout == "" and not Path("output").exists()
