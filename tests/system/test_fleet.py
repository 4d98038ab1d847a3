import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest
from archives import edit, save_fleet, save_host, save_hot_sweep, write

from harness import ROOT, assert_refused, document, read_json, xferbench


def verdicts(status, *words):
    hosts = document("fleet", "fleet", *words, status=status)["hosts"]
    return {host["name"]: (host["verdict"], host["where"]) for host in hosts if host["verdict"] != "ok"}


def test_a_healthy_fleet_is_ok_and_may_hold_its_own_verdict():
    save_fleet()
    for _ in range(2):
        assert verdicts(0, "-o", "fleet") == {}
    assert xferbench("fleet", "fleet", "--list").stdout == ""


@pytest.mark.parametrize(
    ("where", "is_slow"),
    [
        ("everything", lambda one: True),
        ("latency", lambda one: "latency_ns" in one),
        ("bandwidth", lambda one: "gb_per_s" in one),
        ("HBM", lambda one: one["memory_type"] == "hbm"),
        ("node 1", lambda one: one["transfers"][0]["src_node"] == 1),
    ],
)
def test_it_says_where_a_host_is_slow(where, is_slow):
    save_fleet()
    save_host("bad", lambda one: 0.75 if is_slow(one) else 1)
    assert verdicts(1) == {"bad": ("slow", where)}
    assert document("fleet", "fleet", status=1)["hosts"][0]["change"] == pytest.approx(-0.25, abs=0.015)
    assert verdicts(0, "--threshold", 30) == {}


@pytest.mark.parametrize(
    ("where", "is_slow"),
    [
        ("DRAM", lambda size, blocks: size * blocks >= 2**26),
        (
            "64 KiB to 1 MiB of put float hot, 4 blocks",
            lambda size, blocks: blocks == 4 and 2**16 <= size <= 2**20,
        ),
    ],
)
def test_hosts_that_are_slow_at_some_sizes_of_a_hot_sweep(where, is_slow):
    for index in range(16):
        save_hot_sweep(f"n{index}")
    for name in "abcd":
        save_hot_sweep(name, lambda size, blocks: 0.65 if is_slow(size, blocks) else 1)
    assert verdicts(1) == dict.fromkeys("abcd", ("slow", where))


@pytest.mark.parametrize(
    "keys",
    [
        {"warnings": ["governor: it is powersave (on slow)", "load: it is busy (on other)"]},
        {
            "warnings": ["in other words"],
            "host_warnings": [
                {"host": "slow", "check": "governor", "message": "it is powersave"},
                {"host": "other", "check": "load", "message": "it is busy"},
            ],
        },
    ],
    ids=["released", "present"],
)
def test_a_warning_belongs_to_its_own_host(keys):
    save_fleet()
    file = save_host("slow", lambda one: 0.6, **keys)
    made = read_json(file)
    write(file, {**made, "hosts": [made["machine"], {**made["machine"], "host": "other"}]})
    slowest = document("fleet", "fleet", status=1)["hosts"][0]
    assert slowest["differences"] == ["warning of governor: it is powersave"]


def test_worst_first_with_what_sets_each_apart():
    save_fleet()
    save_host("quick", lambda one: 1.3)
    save_host("slow", lambda one: 0.8, machine={"os": "Linux 5.4"}, labels={"bios": "1.0"})
    save_host("slower", lambda one: 0.6, warnings=["governor: it is powersave"], memory={"dimms": 15})
    hosts = document("fleet", "fleet", status=1)["hosts"]
    assert [host["name"] for host in (*hosts[:2], hosts[-1])] == ["slower", "slow", "quick"]
    assert hosts[0]["differences"] == ["DIMMs: 15", "warning of governor: it is powersave"]
    assert hosts[1]["differences"] == ["label bios: 1.0", "system: Linux 5.4 (most: Linux 6.1)"]
    assert xferbench("fleet", "fleet", "--list", status=1).stdout == "slower,slow\n"


def test_other_hardware_is_its_own_group_or_unlike():
    save_fleet()
    for index in range(5):
        save_host(f"old{index}", lambda one, index=index: 0.5 if index else 0.25, cpu_model="Old")
    save_host("lone", lambda one: 0.1, cpu_model="Rare")
    edit(
        save_host("scalar", lambda one: 0.1),
        lambda made: [one.update(kernel="scalar") for one in made["points"]],
    )
    found = verdicts(1)
    assert {name: verdict for name, (verdict, _) in found.items()} == {
        "old0": "slow",
        "lone": "unlike",
        "scalar": "unlike",
    }


@pytest.mark.parametrize("cpu_model", ["Made-up CPU", "Rare"])
def test_failed_points_are_never_ok(cpu_model):
    save_fleet()
    edit(save_host("broken", cpu_model=cpu_model), lambda made: made["points"][0].update(status="failed"))
    assert verdicts(1) == {"broken": ("slow", "1 point failed")}


def test_a_clean_second_run_clears_a_failure():
    save_fleet()
    edit(save_host("mended"), lambda made: made["points"][0].update(status="failed"))
    save_host("mended", launch="two")
    assert verdicts(0) == {}
    assert "mended, where points failed in an earlier launch" in xferbench("fleet", "fleet").stdout


def test_a_host_with_nothing_measured_is_named_and_fails():
    for index in range(5):
        save_hot_sweep(f"n{index}")
    write(Path("fleet/logs/job.txt"), "")
    assert verdicts(0, "-o", "fleet/report") == verdicts(0) == {}
    Path("fleet/spare").mkdir()
    write(Path("fleet/n5/ssh.log"), "")
    edit(save_hot_sweep("idle"), lambda made: [one.update(status="skipped") for one in made["points"]])
    hosts = document("fleet", "fleet/", "--junit", "out.xml", status=1)["hosts"]
    assert [host["name"] for host in hosts if host["measured_nothing"]] == ["idle", "n5", "spare"]
    assert len(ElementTree.parse("out.xml").findall(".//failure")) == 3
    assert xferbench("fleet", "fleet", "--list", status=1).stdout == ""
    xferbench("fleet", *(f"fleet/n{index}" for index in range(5)))


@pytest.mark.parametrize(("kept", "speed", "verdict"), [(2, 1, "unlike"), (2, 0.5, "slow"), (11, 1, "ok")])
def test_a_few_points_do_not_make_a_host_ok(kept, speed, verdict):
    save_fleet()
    edit(save_host("cut", lambda one: speed), lambda made: made.update(points=made["points"][:kept]))
    hosts = document("fleet", "fleet", status=int(verdict == "slow"))["hosts"]
    assert [(host["name"], host["verdict"]) for host in hosts if host["doubts"]] == [("cut", verdict)]


def test_hosts_with_different_faults_do_not_hide_each_other():
    save_fleet(8)
    faults = {
        "a": lambda one: "latency_ns" in one,
        "b": lambda one: one["memory_type"] == "hbm",
        "c": lambda one: one["transfers"][0]["src_node"] == 1,
    }
    for name, is_slow in faults.items():
        save_host(name, lambda one, is_slow=is_slow: 0.6 if is_slow(one) else 1)
    assert verdicts(1) == {"a": ("slow", "latency"), "b": ("slow", "HBM"), "c": ("slow", "node 1")}


def test_one_figure_far_out_is_named_without_a_verdict():
    save_fleet()
    save_host("odd", lambda one: 0.2 if one["memory_type"] == "hbm" and one["size_bytes"] == 64 else 1)
    assert "odd, where put float cold, 64 B, 1 block is at -80%" in xferbench("fleet", "fleet").stdout


def test_a_lost_channel_shows_on_all_cores_alone():
    for index in range(10):
        made = read_json(ROOT / "tests/fixtures/format-1/survey.json")
        made["machine"]["host"] = f"n{index}"
        for one in made["points"]:
            one["transfers"] = one["transfers"][:1]
            if index == 0 and one["step"].startswith("all-core"):
                one["gb_per_s"] *= 0.7
        write(Path(f"fleet/{index}/survey.json"), made)
    assert verdicts(1) == {"n0": ("slow", "all cores at once")}


def test_a_second_run_counts():
    save_fleet()
    save_host("disturbed", lambda one: 0.5)
    save_host("disturbed", launch="two")
    assert verdicts(0) == {}


def test_one_slow_node_shows_in_the_flows_of_a_survey():
    for index in range(10):
        made = read_json(ROOT / "tests/fixtures/format-1/survey.json")
        made["machine"]["host"] = f"n{index}"
        for one in made["points"][:3]:
            flow = {**one["transfers"][0], "host": f"n{index}", "peer_host": f"n{index}"}
            one["transfers"] = [
                {
                    **flow,
                    "cpu_node": node,
                    "src_node": node,
                    "dst_node": node,
                    "gb_per_s": 7 if index == node == 3 else 10,
                }
                for node in range(8)
            ]
        write(Path(f"fleet/{index}/survey.json"), made)
    assert verdicts(1) == {"n3": ("slow", "node 3")}


@pytest.mark.parametrize("count", [4, 8])
def test_pairs_tell_a_slow_host_from_a_slow_link(count):
    def save_pairs(is_slow):
        made = read_json(ROOT / "tests/fixtures/format-1/flows.json")
        made["hosts"] = [{**made["machine"], "host": f"n{index}"} for index in range(count)]
        made["machine"] = made["hosts"][0]
        links = [(one, other) for one in range(count) for other in range(count) if one != other]
        flows = [
            {
                "host": f"n{one}",
                "peer_host": f"n{other}",
                "gb_per_s": (5 if is_slow({one, other}) else 10) + one * other % 5 / 100,
            }
            for one, other in links
        ]
        made["points"] = [{**made["points"][0], "pattern": "pairs", "transfers": flows}]
        write(Path("fleet/flows.json"), made)

    save_pairs(lambda ends: 2 in ends)
    assert verdicts(1) == {"n2": ("slow", "its network")}
    assert document("fleet", "fleet", status=1)["links"] == []
    save_pairs(lambda ends: ends == {1, 2})
    assert verdicts(1) == {}
    assert {(link["from"], link["to"]) for link in document("fleet", "fleet", status=1)["links"]} == {
        ("n1", "n2"),
        ("n2", "n1"),
    }


def test_bad_files_are_named_and_the_rest_are_judged():
    save_fleet()
    save_host("bad", lambda one: 0.5)
    Path("fleet/cut.json").write_text('{"format": 1, "poi')
    Path("fleet/foreign.json").write_text("[1]")
    result = xferbench("fleet", "fleet", "nowhere", "--junit", "out.xml", status=2)
    assert all(name in result.stderr for name in ("cut.json", "foreign.json", "nowhere"))
    assert "SLOW: bad" in result.stdout
    assert ElementTree.parse("out.xml").find("testsuite").get("errors") == "3"


def test_too_few_hosts():
    save_fleet(3)
    assert_refused(xferbench("fleet", "fleet", status=2), "needs 4 hosts", "have 3")
    assert_refused(xferbench("fleet", status=2), "no results are named")


def test_names_stay_text():
    name = "<b>a|b</b> $(x) \x1b[2J"
    save_fleet()
    save_host(name, lambda one: 0.5, labels={"<i>": "*x*"})
    words = ["--junit", "out.xml", "--markdown", "out.md", "-o", "report", "-a", "html"]
    assert "\x1b" not in xferbench("fleet", "fleet", *words, status=1).stdout
    assert ElementTree.parse("out.xml").find(".//testcase").get("name") == name.replace("\x1b", "?")
    for file in ("out.md", "report/report.html", "report/performance_report.md"):
        assert "<b>a" not in Path(file).read_text().replace("\\<", "") and "$(x)" in Path(
            file
        ).read_text().replace("\\", "")
    assert [path.name for path in Path("report/picture").iterdir()] == ["fleet.png"]
    listed = xferbench("fleet", "fleet", "--list", status=2)
    assert listed.stdout == "" and "no host name" in listed.stderr
