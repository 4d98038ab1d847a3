import os
import random
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest
from archives import edit, night_id, save_night

from harness import QUICK, assert_refused, document, read_json, xferbench
from plot.reading.folder import result_files


def steps(status, *words):
    return document("history", "nights", *words, status=status)["steps"]


def save_levels(*speeds):
    for night, speed in enumerate(speeds):
        save_night(night, speed)


@pytest.mark.parametrize(("cause", "reference"), [("software", 1), ("machine", 0.8)])
def test_a_step_has_its_launch_its_cause_and_what_changed(cause, reference):
    for night in range(12):
        after = {"speed": 0.8, "reference": reference, "kernel": "scalar"} if night >= 7 else {}
        save_night(
            night, labels={"commit": f"c{night}", "rack": "7", "bios": "2" if night >= 6 else "1"}, **after
        )
    (step,) = steps(1, "--junit", "out.xml", "--markdown", "out.md", "-o", "report", "-a", "md")
    assert (step["name"], step["launch"], step["cause"]) == ("put float cold", night_id(7), cause)
    assert step["change"] == pytest.approx(-0.2, abs=0.01)
    assert step["differences"] == [
        "kernel: auto -> scalar",
        "label bios: 1 -> 2 (a launch earlier)",
        "label commit: c6 -> c7",
    ]
    assert "c6 -> c7" in ElementTree.parse("out.xml").find(".//failure").text
    assert "REGRESSED" in Path("out.md").read_text()
    assert [path.name for path in Path("report/picture").iterdir()] == ["history.png"]
    assert len(steps(int(cause == "software"), "--relative")) == (cause == "software")


@pytest.mark.parametrize(
    ("levels", "status"),
    [((1, 1.3), 0), ((1, 0.7, 1), 0), ((1, 0.5, 0.7), 1), ((1, 1.3, 1), 1), ((1, 0.97), 0)],
)
def test_it_fails_while_the_newest_level_is_a_loss(levels, status):
    save_levels(*(level for level in levels for _ in range(5)))
    assert len(steps(status)) == (0 if 0.97 in levels else len(levels) - 1)


@pytest.mark.parametrize("loss", [0, 0.15])
def test_nights_at_two_levels_are_told_and_hide_no_loss(loss):
    luck = random.Random(1)
    save_levels(*((0.1 if luck.random() < 0.4 else 1) * (1 - loss * (night >= 40)) for night in range(60)))
    found = document("history", "nights", status=int(loss > 0))
    assert [step["change"] for step in found["steps"]] == pytest.approx([-loss] if loss else [], abs=0.01)
    assert found["series"][0]["other_level"]["change"] == pytest.approx(-0.9, abs=0.01)


def test_small_losses_add_up():
    save_levels(*[1] * 10, *[0.96] * 10)
    assert steps(0) == []
    save_levels(*[1] * 10, *[0.96] * 10, *[0.935] * 10)
    assert [step["launch"] for step in steps(1)] == [night_id(10), night_id(20)]


@pytest.mark.parametrize(("better", "since", "status"), [(4, 10, 1), (4, 20, 0), (10, 50, 1)])
def test_a_few_lucky_nights_are_not_the_best_level_for_ever(better, since, status):
    save_levels(*[1] * 8, *[1.2] * better, *[1] * since)
    assert len(steps(status)) == 2


def test_a_bad_night_is_no_step_however_often_it_repeated():
    for night in range(8):
        for run in range(1, 4):
            save_night(night, 0.5 if night in (2, 7) else 1, folder=f"run-{run}")
    found = document("history", "nights")
    assert (found["steps"], len(found["launches"])) == ([], 8)
    assert any("may be one bad night" in line for line in found["findings"])


def test_a_step_of_one_point_is_named_by_it():
    save_levels(*[1] * 6, *[lambda size: 0.7 if size == 64 else 1] * 4)
    assert [step["name"] for step in steps(1)] == ["put float cold, 64 B, 1 block"]


def test_a_point_that_stays_behind_when_its_series_recovers_is_a_loss():
    save_levels(*[1] * 6, *[0.85] * 4, *[lambda size: 0.85 if size == 64 else 1] * 6)
    assert "REGRESSED: put float cold, 64 B" in xferbench("history", "nights", status=1).stdout


def test_a_series_that_is_no_longer_measured_fails_nothing():
    for night in range(20):
        save_night(night, 0.5 if 4 <= night < 8 else 1, test="get" if night < 8 else "put")
    edit(save_night(-1, test="read"), lambda made: made["points"][0].update(status="failed"))
    assert "No longer measured: get float cold, since 2026-01-08" in xferbench("history", "nights").stdout


def test_a_point_that_joins_later_makes_no_step():
    for night in range(12):
        path = save_night(night)
        edit(path, lambda made, night=night: made.update(points=made["points"][: 1 if night < 6 else 3]))
    assert steps(0) == []


def test_a_rise_in_latency_is_a_loss():
    for night in range(10):
        save_night(
            night, metric="lat", latency_ns=100 + night % 2 + 30 * (night >= 5), reference_gb_per_s=None
        )
    (step,) = steps(1)
    assert step["change"] == pytest.approx(0.3, abs=0.02) and step["is_loss"]


def test_hosts_that_take_turns_have_a_history_each_and_throwaway_runners_share_one():
    for night in range(24):
        save_night(night, 1 if night % 2 else 2 if night < 12 else 1.5, host="ab"[night % 2])
    assert [step["name"] for step in steps(1)] == ["put float cold on a"]
    for night in range(24):
        save_night(night, 1 if night < 12 else 0.8, host=f"runner{night}")
    assert [step["name"] for step in steps(1)] == ["put float cold"]


def test_a_failed_newest_launch_fails():
    save_levels(*[1] * 6)
    edit(save_night(6), lambda made: made["points"][0].update(status="failed"))
    assert "FAILED" in xferbench("history", "nights", status=1).stdout


@pytest.mark.parametrize("nights", [1, 8])
def test_it_fails_where_the_last_nights_measured_nothing(nights):
    save_levels(*[1] * 6)
    for night in range(6, 6 + nights):
        edit(save_night(night), lambda made: [one.update(status="skipped") for one in made["points"]])
    assert steps(1, "--junit", "out.xml") == []
    assert ElementTree.parse("out.xml").find(".//failure") is not None
    save_night(20)
    assert steps(0) == []


def test_a_label_orders_commits_that_were_measured_late():
    builds = [5, 12, 6, 13, 7, 10, 8, 11, 9, 14]
    for night, build in enumerate(builds):
        save_night(night, 0.8 if build >= 10 else 1, labels={"build": f"v1.{build}-rc"})
    assert steps(0) == []
    (step,) = steps(1, "--order", "build", "-o", "report", "-a", "plot")
    assert (step["launch"], step["differences"]) == (night_id(5), ["label build: v1.9-rc -> v1.10-rc"])
    assert Path("report/picture/history.png").exists()
    save_night(10)
    assert_refused(xferbench("history", "nights", "--order", "build", status=2), "build", "2026-01-11")


def test_versions_are_ordered_with_their_previews():
    versions = ["0.9", "1.0.dev3", "1.0a2", "1.0-beta", "1.0.0-rc1", "v1.0-rc.2", "1.0-RC10", "1.0"]
    versions += ["1.0-5-g3f2a91c", "1.0-12-g0000001", "1.0.1", "1.10"]
    for night, version in enumerate(random.Random(1).sample(versions, len(versions))):
        save_night(night, labels={"v": version})
    assert [one["label"] for one in document("history", "nights", "--order", "v")["launches"]] == versions


@pytest.mark.parametrize(
    "values",
    [
        "1f2a91c 20e5d2b 3a77c01 4b1e9f0 55c3d8e 6d04a7b",
        "1 2 3 4 5 sha-3f2a91c",
        "ant bee cat dog eel fox",
        "1.0 1.1 1.2 1.3 1.4 1.4-hotfix",
        "1 2 3 4 5 -",
    ],
)
def test_labels_without_an_order_are_refused(values):
    for night, value in enumerate(values.split()):
        save_night(night, labels={"v": value})
    assert_refused(xferbench("history", "nights", "--order", "v", status=2), "has no order", "rev-list")


def test_an_empty_newest_night_fails_and_an_older_one_is_named():
    for night in range(1, 7):
        save_night(night).parent.rename(f"nights/night-{night}")
    Path("nights/night-0").mkdir()
    Path("nights/latest").symlink_to("night-6")
    Path("nights/night-").symlink_to("night-6")
    words = ["history", "nights", "--junit", "nights/ci/out.xml"]
    assert "older folders: night-0." in xferbench(*words).stdout
    Path("nights/night-10/run-1").mkdir(parents=True)
    assert "FAILED: no record is in night-10" in xferbench(*words, status=1).stdout
    Path("nights/night-10/job.log").write_text("mpirun was not found")
    xferbench(*words, status=1)
    assert ElementTree.parse("nights/ci/out.xml").find(".//failure") is not None


def test_where_names_have_no_order_an_empty_night_is_dated_by_its_folder():
    save_levels(*[1] * 6)
    Path("nights/3f2a91c").mkdir()
    for year, status in ((2025, 0), (2027, 1)):
        os.utime("nights/3f2a91c", (0, (year - 1970) * 365.25 * 86400))
        assert "3f2a91c" in xferbench("history", "nights", status=status).stdout


def test_linked_nights_count_once_and_a_dead_link_is_named():
    Path("disk").mkdir()
    for night in range(12):
        folder = save_night(night, 0.67 if night >= 8 else 1).parent
        if night >= 8:
            folder.symlink_to(folder.rename(f"disk/{night}").resolve())
    save_night(12, 5).parent.rename("beside")
    for link, target in (("latest", "988"), ("loop", "."), ("up", ".."), ("988/back", "../../nights")):
        Path("nights", link).symlink_to(target)
    assert [step["launch"] for step in steps(1)] == [night_id(8)]
    assert len(xferbench("export", "nights", "disk", "--format", "records").stdout.splitlines()) == 12
    assert len(result_files(Path("nights"))) == 12
    Path("nights/gone").symlink_to("unmounted")
    Path("nights/itself").symlink_to("itself")
    result = xferbench("history", "nights", status=2)
    assert (
        "nights/gone" in result.stderr and "nights/itself" in result.stderr and "REGRESSED" in result.stdout
    )
    errors = []
    assert (len(result_files(Path("nights"), errors)), len(errors)) == (12, 2)


def test_too_few_launches_and_a_broken_file():
    save_levels(*[1] * 5)
    assert_refused(xferbench("history", "nights", "nights/999", status=2), "needs 6 launches", "have 5")
    save_night(5)
    save_night(6).write_text("")
    result = xferbench("history", "nights", status=2)
    assert "993/put.json is empty" in result.stderr and "0 steps in 1 series" in result.stdout


def test_labels_are_stored_as_typed():
    xferbench("-e", 10, *QUICK, "--label", "commit=a=b, $(c)", "--label=bios=", "--label", "-x=1")
    assert read_json("output/put_float_0.json")["labels"] == {"commit": "a=b, $(c)", "bios": "", "-x": "1"}
    for bad in ("commit", "=1", "a=" + "b" * 2000):
        assert_refused(xferbench("--label", bad, status=2), "--label")
