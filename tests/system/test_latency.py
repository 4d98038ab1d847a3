import os
import shutil
from pathlib import Path

import pytest

from harness import RIGGED, ROOT, XFERBENCH, assert_refused, document, read_json, read_rows, run, xferbench

BRIEF = ["--arena-size", "1MiB", "--samples", 1, "--loop-count", 20]
SOME = ["--working-set", "1KiB,5000,1MiB", "--load", "0,50%,100", *BRIEF]
two_cores = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")


@two_cores
def test_all_modes_give_files_pictures_and_a_gate():
    words = [
        "latency",
        *SOME,
        "--mix",
        "read,write,copy,6:2",
        "--mess-json",
        "output/sim/mess.json",
        "--pages",
        "small",
    ]
    printed = xferbench(*words, "-a", "md").stdout
    record = read_json("output/latency.json")
    points = record["points"]
    assert [curve["mix"] for curve in record["load_curves"]] == ["read", "write", "copy", "3:1"]
    assert record["load_curves"][0]["lines_in_flight"] > 0
    assert record["ladder_levels"][0]["level"] in printed and "3:1" in printed
    assert record["core_relations"][0]["relation"] in printed
    assert {(point["status"], point["pages"]) for point in points} == {("ok", "small")}
    ladder = [point for point in points if point["mode"] == "ladder"]
    assert [point["working_set_bytes"] for point in ladder[:3]] == [1024, 4864, 2**20]
    assert all(point["level"] in ("L1", "L2", "L3") and point["read_gb_per_s"] > 0 for point in ladder[:3])

    curves = read_json("output/sim/mess.json")
    assert list(curves) == ["100", "0", "50", "75"]
    copies = [point for point in points if point.get("mix") == "copy"][:3]
    assert curves["50"] == [[2 * point["load_gb_per_s"], point["latency_ns"]] for point in copies]
    assert copies[0]["load_gb_per_s"] == 0

    header, *rows = read_rows("output/latency.csv")
    assert [float(row[header.index("Latency/ns")]) for row in rows] == pytest.approx(
        [point["latency_ns"] for point in points]
    )
    pictures = " ".join(path.name for path in Path("output/picture").iterdir())
    assert all(name in pictures for name in ("ladder.", "ladder_read", "load", "pairs"))
    shutil.copy("output/latency.csv", "alone.csv")
    run(ROOT / "plot/perf_data_process.py", "-c", "alone.csv", "--no-plot")
    assert "3:1" in Path("performance_report.md").read_text()
    assert len(document("compare", "output", "output")["points"]) == len(points)
    again = document(*words, "--resume")
    assert [point["latency_ns"] for point in again["points"]] == [point["latency_ns"] for point in points]
    assert read_json("output/sim/mess.json") == curves


@two_cores
def test_a_paced_load_never_exceeds_its_share():
    """The kernel gives 0.1 GB/s a core at most, so a busy machine can only lower the figures."""
    words = ["--mode", "load", "--mix", "copy", "--load", 30, "-b", 1, "--kernel", "paced", *BRIEF]
    run(RIGGED, "latency", *words)
    one_burst = 16384 / 0.0015 / 1e9
    assert read_json("output/latency.json")["points"][0]["load_gb_per_s"] <= 0.03 + one_burst


@two_cores
def test_a_short_chase_a_wrong_count_and_a_lost_byte_each_fail():
    run(RIGGED, "latency", *SOME, "--kernel", "memcpy", "--mix", "copy", env={"RIGGED_PROBES": "1"}, status=1)
    for point in read_json("output/latency.json")["points"]:
        assert ("count" if point["mode"] == "pairs" else "on line") in point["reason"]
    words = [
        "--mode",
        "ladder,load",
        "--load",
        100,
        "--mix",
        "read,write,copy",
        "--working-set",
        "4KiB",
        *BRIEF,
    ]
    run(RIGGED, "latency", *words, "--kernel", "lossy", status=1)
    loads = [point for point in read_json("output/latency.json")["points"] if point["mode"] == "load"]
    assert loads and all("wrong data" in point["reason"] and "latency_ns" not in point for point in loads)


def test_one_core_skips_what_needs_two():
    on_one = ["taskset", "-c", min(os.sched_getaffinity(0)), XFERBENCH, "latency"]
    assert "two cores" in run(*on_one, *SOME).stdout
    statuses = {(point["mode"], point["status"]) for point in read_json("output/latency.json")["points"]}
    assert statuses == {("ladder", "ok"), ("load", "skipped"), ("pairs", "skipped")}
    assert_refused(run(*on_one, "--mode", "load", status=2), "two cores")


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        (["--working-set", "4KiB,128"], "8 lines"),
        (["--working-set", "900000GiB"], "of memory"),
        (["--load", "0,101"], "101"),
        (["--mix", "0:0"], "0:0"),
        (["--mix", "1:2:3"], "1:2:3"),
        (["--mix", "copy,1:1", "--mess-json", "m.json"], "copy and 1:1"),
        (["--mode", "ladder", "--mess-json", "m.json"], "Add load"),
        (["--mess-json", "."], "is a folder"),
        (["--kernel", "memcpy"], "no loop"),
    ],
)
def test_bad_input_is_refused(words, phrase):
    assert_refused(xferbench("latency", *words, status=2), phrase)
    assert not Path("output").exists()


@two_cores
def test_the_curves_never_replace_a_record():
    words = ["latency", "--mode", "load", *SOME, "--mess-json"]
    assert_refused(xferbench(*words, "output/latency.csv", status=2), "output/latency.csv")
    plan = document(*words, "m.json", "--dry-run")
    chase = plan["points"][0]["transfers"][0]
    sibling = Path(f"m-{chase['cpu_node']}-to-{chase['src_node']}.json")
    shutil.copy(ROOT / "tests/fixtures/format-1/latency.json", sibling)
    assert_refused(xferbench(*words, "m.json", status=2), sibling.name)
    assert not any(Path("output").iterdir())


def test_mess_reads_whole_percentages():
    xferbench(
        "latency",
        "--mode",
        "load",
        "--mix",
        "2:1",
        "--load",
        100,
        "--samples",
        1,
        "--arena-size",
        "1MiB",
        "--mess-json",
        "m.json",
    )
    assert list(read_json("m.json")) == ["67"]
