import shutil
from pathlib import Path

import pytest

from harness import RIGGED, ROOT, assert_refused, document, read_json, read_rows, run, xferbench

STRATEGIES = {"local", "direct", "copy", "tiles", "bcast", "ibcast", "relay", "queue"}
BRIEF = ["distribute", "--samples", 1, "--kernel", "memcpy"]


def test_the_default_grid_gives_a_ranking_advice_files_and_a_picture():
    result = xferbench("distribute", "--size", "6MB", "--samples", 3, "-a", "md")
    header, *rows = read_rows("output/distribute.csv")
    seconds = [float(row[header.index("Seconds")]) for row in rows]
    assert seconds == sorted(seconds)
    assert {row[0] for row in rows} == STRATEGIES
    record = read_json("output/distribute.json")
    assert record["findings"] and all(strategy in result.stdout for strategy in STRATEGIES)
    for point in record["points"]:
        assert point["status"] == "ok"
        assert point["seconds"] == max(transfer["seconds"] for transfer in point["transfers"])
        assert point["delivered_gb_per_s"] == pytest.approx(2 * 6e6 / point["seconds"] / 1e9)
        assert 0 <= point["waiting_seconds"] <= point["seconds"]
        if point["buffers"]:
            assert point["memory_bytes"] == pytest.approx(point["tile_bytes"] * point["buffers"], rel=1e-3)
    assert "distribute_ranking" in Path("output/performance_report.md").read_text()

    shutil.copy("output/distribute.csv", "alone.csv")
    run(ROOT / "plot/perf_data_process.py", "-c", "alone.csv", "--no-plot")
    assert all(
        word in Path("performance_report.md").read_text() for word in (*STRATEGIES, "CPU helper", "4 MiB")
    )


@pytest.mark.parametrize(
    "words",
    [
        ["-pes", 3, "--size", 1000003, "--tile", "96KiB", "--buffers", "1,3", "--passes", 3, "--work", 2],
        ["-pes", 5, "--size", "300KB", "--tile", "1000,1GB", "--buffers", 2, "--fanout", 1, "-b", 3],
        ["-pes", 5, "--size", 8, "--buffers", 2, "--fanout", 3],
    ],
    ids=["ragged", "chain", "one element"],
)
def test_awkward_shapes_work_with_more_pes_than_cores(words):
    points = document(*BRIEF, *words)["points"]
    assert {(point["strategy"], point["status"]) for point in points} == {(name, "ok") for name in STRATEGIES}


def test_copy_threads_and_consumers_share_tiles():
    cpus = ",".join(map(str, document("topo")["nodes"][0]["cpus"][:4]))
    words = ["--size", 700_000, "--tile", 60_000, "--buffers", "1,2", "--passes", 2]
    points = document(*BRIEF, "--cpus", f"{cpus}:{cpus}", *words)["points"]
    assert {point["status"] for point in points} == {"ok"}
    tiles = next(point for point in points if point["strategy"] == "tiles")
    assert (tiles["copy_threads"] or 0) == tiles["blocks"] // 2


def test_the_time_is_that_of_a_slow_pe():
    # Only PE 1 copies, at 0.1 GB/s.
    words = ["--size", "2MB", "--tile", "64KiB", "--buffers", 2, "-b", 1]
    run(RIGGED, *BRIEF, *words, "--kernel", "paced", "--strategy", "copy,tiles,relay,queue")
    for point in read_json("output/distribute.json")["points"]:
        assert point["seconds"] >= 0.02
        assert point["waiting_seconds"] > 0


# One launch each, since these kernels count their calls.
@pytest.mark.parametrize(
    "kernel", ["forgetful", "stuttering", "late"], ids=["lost", "repeated", "read early"]
)
@pytest.mark.parametrize("strategy", ["tiles", "relay", "queue"])
def test_a_wrong_tile_fails_the_point(strategy, kernel):
    words = ["--size", "1MiB", "--tile", "64KiB", "--buffers", 2, "-b", 1]
    run(RIGGED, *BRIEF, *words, "--strategy", strategy, "--kernel", kernel, status=1)
    (point,) = read_json("output/distribute.json")["points"]
    assert (point["status"], "seconds" in point) == ("failed", False)
    assert "wrong data on PE 1" in point["reason"]


@pytest.mark.parametrize(
    "words",
    [
        ["--size", 0],
        ["--size", "lots"],
        ["--size", 7],
        ["--tile", "0"],
        ["--buffers", 0],
        ["--strategy", "dma"],
        ["--size", "900000GB"],
    ],
)
def test_bad_input_is_refused(words):
    assert_refused(xferbench("distribute", *words, status=2))


def test_presets_yield_to_what_the_user_gives():
    def shape(*words):
        point = document("distribute", "--dry-run", "--strategy", "direct", *words)["points"][0]
        return point["size_bytes"], point["pes"]

    assert shape("--preset", "lx2-case1") == (1_600_000_000, 8)
    assert shape("--preset", "lx2-case2") == (2_560_000_000, 8)
    assert shape("--size", "1MB", "--preset", "lx2-case2", "-pes", 3) == (1_000_000, 3)


def test_the_gate_judges_seconds():
    words = [*BRIEF, "--size", "1MB", "--strategy", "copy,tiles", "--tile", "64KiB,128KiB", "--buffers", 2]
    xferbench(*words, "--repeat", 2, "-o", "base")
    judged = document("compare", "base", "base")["points"]
    assert [point["unit"] for point in judged] == ["s"] * 3


def test_lists_of_pes_work_and_fanout_each_get_their_points_and_rankings():
    words = ["--size", "64KB", "--strategy", "local,relay", "--tile", "16KB", "--buffers", 2]
    record = document(*BRIEF, *words, "-pes", "2,3", "--work", "0,2", "--fanout", "1,2")
    found = [(one["pes"], one["work"], one["fanout"], len(one["transfers"])) for one in record["points"]]
    assert sorted(found, key=str) == sorted(
        ((pes, work, fanout, pes) for pes in (2, 3) for work in (0, 2) for fanout in (None, 1, 2)), key=str
    )
    assert len(record["findings"]) == 4
    assert "Fanout" in read_rows("output/distribute.csv")[0]


def test_each_size_gets_a_ranking_and_a_picture():
    text = xferbench(*BRIEF, "--size", "64KiB,1MiB", "--strategy", "local,copy", "-a", "plot").stdout
    assert [line.split(", ")[-1] for line in text.splitlines() if line.startswith("Ranking")] == [
        "64 KiB",
        "1 MiB",
    ]
    assert len(list(Path("output/picture").iterdir())) == 2


def test_a_preset_is_the_lx2s_experiment():
    words = [
        "distribute",
        "--preset",
        "lx2-case1",
        "--dry-run",
        "--topology",
        ROOT / "tests/model/machines/lx2.xml",
    ]
    points = document(*words)["points"]
    assert {point["blocks"] for point in points} == {36}
    assert {point["status"] for point in points if point["strategy"] == "sdma"} == {"planned"}
    assert "by the widest vectors that it has" in xferbench(*words).stdout
    if not Path("/dev/sdma0").exists():
        assert "there is no device" in xferbench(*words[:4], "--size", "1MB").stdout
