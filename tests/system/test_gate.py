"""compare, ab, --repeat and --baseline. Verdicts rest on made-up figures, never on this machine's."""

import json
import shlex
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import QUICK, ROOT, assert_refused, document, files_in, read_json, xferbench
from records import latency_point, point, record, save

REAL = ["-e", "10,12", "-b", "1", "--kernel", "memcpy", *QUICK]


def side(folder, launches=5, factor=1.0, make=point, cpu_model="Made-up CPU", sizes=(8, 16, 32), **changes):
    """Only the first size is scaled by `factor`."""
    for run in range(launches):
        points = [
            make(size, size * (factor if size == 8 else 1) * (1 + run / 500), **changes) for size in sizes
        ]
        save(f"{folder}/run-{run}/put_float_0.json", points, launch=f"{folder}{run}", cpu_model=cpu_model)


@pytest.mark.parametrize(
    ("make", "factor", "verdict"),
    [
        (point, 0.8, "regressed"),
        (point, 0.98, "unchanged"),
        (point, 1.2, "improved"),
        (latency_point, 1.2, "regressed"),
        (latency_point, 0.8, "improved"),
    ],
)
def test_verdicts_and_statuses(make, factor, verdict):
    side("base", make=make)
    side("new", factor=factor, make=make)
    result = document("compare", "base", "new", status=int(verdict == "regressed"))
    changed = next(one for one in result["points"] if one["size_bytes"] == 8)
    assert (result["verdict"], changed["verdict"]) == (verdict, verdict)
    assert changed["interval"][0] < changed["change"] == pytest.approx(factor - 1)
    xferbench("compare", "base", "new", "--threshold", "25%")


def test_one_launch_a_side_still_judges_and_says_how_weak_that_is():
    side("base", 1)
    side("slow", 1, 0.5)
    side("same", 1)
    assert "--repeat 5" in xferbench("compare", "base", "slow", status=1).stdout
    xferbench("compare", "base", "same")
    xferbench("compare", "base", "same", "--strict", status=3)


def test_a_setting_that_differs_as_a_whole_is_listed():
    side("base", kernel="memcpy")
    side("new", memory_type="hbm", route=(0, 2, 3))
    differences = document("compare", "base", "new")["differences"]
    assert {"kernel: memcpy -> auto", "memory_type: dram -> hbm"} <= set(differences)


def test_a_setting_that_varies_within_a_side_is_matched():
    for folder, factor in (("base", 1), ("new", 0.5)):
        side(f"{folder}/a", kernel="avx2")
        side(f"{folder}/b", factor=factor, kernel="sse2")
    points = document("compare", "base", "new", status=1)["points"]
    assert [one["name"] for one in points if one["verdict"] == "regressed"] == [
        "put float cold kernel=sse2, 8 B, 1 block"
    ]


def test_sides_that_do_not_match_never_pass():
    side("base")
    side("cpu", cpu_model="Another")
    side("fewer", sizes=(8, 16))
    side("get", test="get")
    side("failed")
    save("failed/extra.json", [point(8, 1, status="failed")])
    for new, flag in (
        ("cpu", "--allow-other-cpu"),
        ("fewer", "--allow-missing"),
        ("failed", "--allow-missing"),
    ):
        assert_refused(xferbench("compare", "base", new, status=2), flag)
        xferbench("compare", "base", new, flag)
    assert_refused(
        xferbench("compare", "base", "get", "--allow-missing", status=2), "no measured point in common"
    )


GOOD = json.dumps(record([point(8, 1)]))


@pytest.mark.parametrize(
    "content",
    ["", GOOD[:-30], '{"name": "x"}', "[]", "[" * 10**5, GOOD.replace('"format": 1', '"format": 2')]
    + [GOOD.replace('"gb_per_s": 1', f'"gb_per_s": {bad}') for bad in ("NaN", "null", "-1", "1e999", '"1"')],
    ids=range(11),
)
def test_a_bad_file_is_named(content):
    side("base")
    side("new")
    Path("new/bad.json").write_text(content)
    assert_refused(xferbench("compare", "base", "new", status=2), "bad.json")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_resaved_record_reads_the_same(encoding):
    Path("a.json").write_text(GOOD)
    Path("b.json").write_text(
        json.dumps(json.loads(GOOD), indent=4, sort_keys=True), encoding=encoding, newline="\r\n"
    )
    assert document("compare", "a.json", "b.json")["points"][0]["change"] == 0


def test_names_stay_text_in_every_output():
    nasty = '<b>"&|[x](y)'
    side("base", test=nasty)
    side("new", factor=0.5, test=nasty)
    files = ["--junit", "ci/j.xml", "--markdown", "ci/s.md", "--benchmark-json", "ci/b.json"]
    xferbench("compare", "base", "new", *files, "-o", "ci", "-a", "html", status=1)
    name = f"{nasty} float cold, 8 B, 1 block"
    assert ElementTree.parse("ci/j.xml").find(".//testcase[failure]").get("name") == name
    assert "<b>" not in Path("ci/s.md").read_text() + Path("ci/report.html").read_text()
    assert r"\|\[x\](y)" in Path("ci/s.md").read_text()
    assert read_json("ci/b.json")[0] == {
        "name": name,
        "unit": "GB/s",
        "value": pytest.approx(4.016, 1e-4),
        "range": "± 0.0160",
    }
    assert "comparison_changes.png" in files_in("ci/picture")
    assert_refused(xferbench("compare", "base", "new", "--junit", "base/j.xml", status=2), "never written")


def test_repeat_records_separate_launches():
    points = document("--repeat", "3", *REAL)["points"]
    ids = [read_json(f"output/run-{run}/put_float_0.json")["launch"]["id"] for run in (1, 2, 3)]
    assert [one["launch"]["id"] for one in points[::2]] == ids
    assert len(set(ids)) == 3


@pytest.mark.parametrize(("factor", "status", "rechecks"), [(1e9, 1, 6), (1e-9, 0, 0)])
def test_baseline_measures_only_suspects_again_and_is_never_written_to(factor, status, rechecks):
    measured = document(*REAL, "-t", "put,get", "-e", "10", "-o", "first")
    for one in measured["points"]:
        one["gb_per_s"] *= factor if one["test"] == "get" else 1e-9
    Path("output").mkdir()
    Path("output/base.json").write_text(json.dumps(measured))
    result = document(
        *REAL, "-t", "put,get", "-e", "10", "--baseline", "output", "--recheck-time", "0", status=status
    )
    assert files_in("output") == ["base.json"]
    assert [one["test"] for one in result["points"]] == ["put", "get"] + ["get"] * rechecks
    assert result["comparison"] == read_json("output.new/comparison.json")


FAKE = """
import os, sys, time
sys.path.insert(0, sys.argv[1])
from records import point, save
with open("turns", "a") as turns:
    turns.write(sys.argv[2] + "\\n")
save(sys.argv[-1] + "/put.json", [point(8, float(os.environ["SPEED"]))], launch=str(time.time_ns()))
"""


def test_ab_takes_turns_without_a_shell_until_the_ratios_decide():
    Path("fake.py").write_text(FAKE)
    fake = shlex.join([sys.executable, "-B", "fake.py", str(ROOT / "tests/support")])
    result = document("ab", f"SPEED=10 {fake} 'a a'", f"SPEED=8 {fake} $b;", "--max-time", "1000", status=1)
    assert result["points"][0]["change"] == pytest.approx(-0.2)
    turns = Path("turns").read_text().splitlines()
    assert [sorted(turns[start : start + 2]) for start in range(0, len(turns), 2)] == [["$b;", "a a"]] * 6
    assert document("ab", f"SPEED=1 {fake} a", f"SPEED=1 {fake} b", "--max-time", "0.001")["points"][0][
        "launches"
    ] == [1, 1]


def test_ab_reports_a_command_that_cannot_run():
    assert_refused(
        xferbench("ab", "no-such-program", "no-such-program", status=2), "cannot start no-such-program"
    )
    assert_refused(xferbench("ab", "true", "true", status=2), "cannot read")
    assert "status 1" in xferbench("ab", "false", "false", status=1).stderr
