"""compare: which points match, and their verdicts. All figures are made up."""

import json
import math
from pathlib import Path

import pytest

from harness import assert_refused, document, xferbench
from records import GOOD, latency_point, point, save, save_launches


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
    save_launches("base", make=make)
    save_launches("new", factor=factor, make=make)
    result = document("compare", "base", "new", status=int(verdict == "regressed"))
    changed = next(one for one in result["points"] if one["size_bytes"] == 8)
    assert (result["verdict"], changed["verdict"]) == (verdict, verdict)
    assert changed["interval"][0] < changed["change"] == pytest.approx(factor - 1)
    xferbench("compare", "base", "new", "--threshold", "25%")


def test_one_launch_a_side_still_judges_and_says_how_weak_that_is():
    save_launches("base", 1)
    save_launches("slow", 1, 0.5)
    save_launches("same", 1)
    assert "--repeat 5" in xferbench("compare", "base", "slow", status=1).stdout
    xferbench("compare", "base", "same")
    xferbench("compare", "base", "same", "--strict", status=3)


@pytest.mark.parametrize("factor", [0.5, 2])
def test_one_new_launch_against_several_shows_neither_a_loss_nor_a_gain(factor):
    save_launches("base", reference_gb_per_s=10)
    save_launches("new", 1, factor, reference_gb_per_s=10)
    result = document("compare", "base", "new")
    assert [one["verdict"] for one in result["points"]] == ["inconclusive", "unchanged", "unchanged"]
    assert result["points"][0]["least_visible_loss"] == 1 and "--repeat 5" in result["findings"][-1]
    xferbench("compare", "base", "new", "--strict", status=3)


def test_one_base_launch_against_several_allows_for_drift():
    save_launches("one", 1, sizes=(8,))
    for index, figure in enumerate((3, 3.5, 4, 4.5, 5)):
        save(f"five/{index}.json", [point(8, figure)], launch=f"five{index}")
    # Winsorized variance 0.0316 and Student's 4.303 at two degrees, for one launch, a third of one, and drift.
    (judged,) = document("compare", "one", "five")["points"]
    width = math.log((1 + judged["interval"][1]) / (1 + judged["change"]))
    assert width == pytest.approx(4.303 * math.sqrt(0.0316 * (1 + 1 / 3 + 1)), rel=0.01)


def test_the_summary_keeps_what_the_sides_warned_of():
    save_launches("base", 2)
    for index, load in enumerate((3, 4)):
        busy = [{"host": "a", "check": "cpu.busy", "message": f"the load is {load} <b>"}]
        points = [point(size, size, marks=["late"], warnings=["late: cores missed"]) for size in (8, 16, 32)]
        save(f"new/{index}.json", points, launch=f"new{index}", host_warnings=busy)
    xferbench("compare", "base", "new", "--markdown", "s.md")
    text = Path("s.md").read_text()
    assert text.count("In 0 of 2 base and 2 of 2 new launches") == 2
    assert "the load is 4" in text and "cores missed" in text and "<b>" not in text


def test_a_setting_that_differs_as_a_whole_is_listed():
    save_launches("base", kernel="memcpy")
    save_launches("new", memory_type="hbm", route=(0, 2, 3))
    differences = document("compare", "base", "new")["differences"]
    assert {"kernel: memcpy -> auto", "memory_type: dram -> hbm"} <= set(differences)


def test_a_setting_that_varies_within_a_side_is_matched():
    for folder, factor in (("base", 1), ("new", 0.5)):
        save_launches(f"{folder}/a", kernel="avx2")
        save_launches(f"{folder}/b", factor=factor, kernel="sse2")
    points = document("compare", "base", "new", status=1)["points"]
    assert [one["name"] for one in points if one["verdict"] == "regressed"] == [
        "put float cold kernel=sse2, 8 B, 1 block"
    ]


def test_sides_that_do_not_match_never_pass():
    save_launches("base")
    save_launches("cpu", cpu_model="Another")
    save_launches("fewer", sizes=(8, 16))
    save_launches("get", test="get")
    save_launches("failed")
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


@pytest.mark.parametrize(
    "content",
    ["", GOOD[:-30], '{"name": "x"}', "[]", "[" * 10**5, GOOD.replace('"format": 1', '"format": 2')]
    + [GOOD.replace('"gb_per_s": 1', f'"gb_per_s": {bad}') for bad in ("NaN", "null", "-1", "1e999", '"1"')],
    ids=range(11),
)
def test_a_bad_file_is_named(content):
    save_launches("base")
    save_launches("new")
    Path("new/bad.json").write_text(content)
    assert_refused(xferbench("compare", "base", "new", status=2), "bad.json")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_resaved_record_reads_the_same(encoding):
    Path("a.json").write_text(GOOD)
    Path("b.json").write_text(
        json.dumps(json.loads(GOOD), indent=4, sort_keys=True), encoding=encoding, newline="\r\n"
    )
    assert document("compare", "a.json", "b.json")["points"][0]["change"] == 0


def test_an_inconclusive_run_says_what_it_could_not_have_seen():
    for folder in ("base", "new"):
        for index, figure in enumerate((8, 9, 10, 11, 12)):
            save(f"{folder}/{index}.json", [point(8, figure)], launch=f"{folder}{index}")
    # Three kept launches a side, of winsorized variance 0.0201, and Student's 2.776 at four degrees.
    result = document("compare", "base", "new")
    assert 0.27 < result["points"][0]["least_visible_loss"] < 0.28
    assert any("28%" in line for line in result["findings"])


def test_other_pages_are_listed():
    save_launches("base")
    save_launches("new", pages="small")
    assert document("compare", "base", "new")["differences"] == ["pages: huge -> small"]


def test_unknown_cpus_match_only_on_one_host():
    for folder, host in (("base", "a"), ("same", "a"), ("other", "b")):
        save_launches(folder, cpu_model="unknown CPU")
        for file in Path(folder).rglob("*.json"):
            file.write_text(file.read_text().replace('"cpu_model"', f'"host": "{host}", "cpu_model"'))
    xferbench("compare", "base", "same")
    assert_refused(xferbench("compare", "base", "other", status=2), "unknown", "--allow-other-cpu")
    xferbench("compare", "base", "other", "--allow-other-cpu")
