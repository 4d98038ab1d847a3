"""What earlier commands left in a folder is never lost, and never passed off as new."""

import json
import re
import resource
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import QUICK, ROOT, assert_refused, document, files_in, read_json, read_rows, run, xferbench
from records import record

X = ["-b", 1, "--kernel", "memcpy", *QUICK]
RECORD = Path("output/put_float_0.json")


def judged_launches(folder):
    result = document("compare", folder, folder)["new"]
    return len(result["launches"]), " ".join(result["notes"])


def sizes_in_files():
    rows = read_rows("output/put_float_0.csv")[1:]
    return [point["size_bytes"] for point in read_json(RECORD)["points"]], [int(row[0]) for row in rows]


def test_readers_take_what_the_newest_command_wrote():
    xferbench(*X, "-e", 12, "--repeat", 3, "-o", "m")
    assert judged_launches("m") == (3, "")
    shutil.copytree("m/run-3", "gathered/run-1")
    xferbench(*X, "-e", 12, "--repeat", 2, "-o", "m")
    assert judged_launches("m") == (2, "Left out of m: 1 record that a newer command has replaced, in run-3")
    xferbench(*X, "-e", 12, "-o", "m")
    assert judged_launches("m")[0] == 1
    assert "run-3/put_float_0.json" in files_in("m")
    xferbench(*X, "-e", 12, "-t", "get", "-o", "m")
    assert "m holds series of 2 commands" in judged_launches("m")[1]

    for job in (3, 2):
        xferbench(*X, "-e", 12, "-o", f"gathered/run-{job}")
    assert judged_launches("gathered") == (3, "")


def test_old_rechecks_and_verdicts_do_not_outlive_their_command():
    base = document(*X, "-e", 10)
    base["points"][0]["gb_per_s"] *= 1e9
    Path("base.json").write_text(json.dumps(base))
    gate = [*X, "--baseline", "base.json", "--recheck-time", 0, "--junit", "j.xml", "--markdown", "s.md"]
    xferbench(*gate, "-e", 10, status=1)
    assert judged_launches("output")[0] == 1
    verdicts = {name: Path(name).read_text() for name in ("output/comparison.json", "j.xml", "s.md")}
    for _ in range(2):
        xferbench(*gate, "-e", 11, status=2)
    assert {name: Path(name + ".bak").read_text() for name in verdicts} == verdicts
    assert not Path("output/comparison.json").exists()
    assert "has not finished" in ElementTree.parse("j.xml").find(".//error").text
    assert "has not finished" in Path("s.md").read_text()
    xferbench(*X, "-e", 10)
    assert judged_launches("output")[0] == 1


def test_a_replaced_pair_is_kept_under_its_launch_and_can_be_brought_back():
    Path("output").mkdir()
    shutil.copy(ROOT / "tests/fixtures/format-1/put_float_0.json", f"{RECORD}.bak")
    ids = [read_json(f"{RECORD}.bak")["launch"]["id"]]
    for exponent in (4, 5, 6):
        result = xferbench(*X, "-e", exponent)
        ids.append(read_json(RECORD)["launch"]["id"])
    assert f"output/replaced/{ids[2]}" in result.stderr
    assert read_rows("output/put_float_0.csv.bak")[1][0] == "32"
    assert sorted(path.name for path in Path("output/replaced").iterdir()) == ids[:3]
    assert [name for name in files_in("output") if not name.endswith(".bak")] == [
        "put_float_0.csv",
        RECORD.name,
    ]
    (recipe,) = re.findall(r"cp -r output/replaced/ID .*", (ROOT / "docs/formats.md").read_text())
    run("bash", "-c", recipe.replace("ID", ids[1]))
    assert read_rows("old/put_float_0.csv")[1][0] == "16"
    assert judged_launches("old") == (1, "")


def test_a_record_cannot_choose_where_it_is_kept():
    Path("output").mkdir()
    texts = [json.dumps({"launch": {"id": "../../escaped"}}), "half a rec"]
    for text in texts:
        RECORD.write_text(text)
        xferbench(*X, "-e", 4)
    kept = sorted(Path("output/replaced").glob("unknown*/*.json.bak"), key=lambda path: len(str(path)))
    assert [path.read_text() for path in kept] == texts


def test_a_series_with_nothing_to_measure_leaves_its_figures_alone():
    xferbench(*X, "-e", 12, "-t", "iput", "--kernel", "auto")
    measured = Path("output/iput_float_0.json").read_text()
    assert (
        "iput_float_0" in xferbench("-b", 1, *QUICK, "-e", 12, "-t", "iput,put", "--engine", "queue").stderr
    )
    assert Path("output/iput_float_0.json").read_text() == measured


def test_resume_measures_again_what_is_not_precise_enough():
    words = ["-b", 1, "--kernel", "memcpy", "--arena-size", "1MiB", "--loop-count", 20, "-e", 10]
    xferbench(*words, "--samples", 3)
    (point,) = document(*words, "--resume", "--precision", "90%", "--max-time", 0.1)["points"]
    assert "launch" not in point and point["interval"]


def test_a_resumed_command_counts_as_one_with_all_its_variants():
    xferbench(*X, "-e", 10, "--batch", "0,1")
    Path("output/batch=1/put_float_0.json").unlink()
    xferbench(*X, "-e", 10, "--batch", "0,1", "--resume")
    assert len(document("compare", "output", "output")["points"]) == 2


def test_resume_of_a_finished_run_concludes_the_same():
    words = [*X, "-e", "8,10", "-t", "put,bi_put", "-d", "int8,int16", "--samples", 150]
    first, again = document(*words), document(*words, "--resume")
    assert all("launch" in point for point in again["points"])
    assert (again["curves"], again["findings"]) == (first["curves"], first["findings"])


def test_resume_keeps_every_point_that_it_does_not_replace():
    xferbench(*X, "--exponent-range", 3, 12)
    first, rows = read_json(RECORD), read_rows("output/put_float_0.csv")
    for exponent in (14, 13):
        xferbench(*X, "-e", exponent, "--resume")
    assert sizes_in_files() == ([2**exponent for exponent in range(3, 15)],) * 2
    assert read_json(RECORD)["points"][:10] == [{**old, "launch": first["launch"]} for old in first["points"]]
    assert read_rows("output/put_float_0.csv")[:11] == rows


@pytest.mark.parametrize(
    ("command", "option", "values"),
    [(["matrix"], "-e", (10, 11)), (["distribute", "--size", "100KB"], "--strategy", ("relay", "bcast"))],
)
def test_resume_keeps_them_in_every_command(command, option, values):
    words = [*command, "--samples", 1, "--kernel", "memcpy", "--resume", option]
    counts = [len(document(*words, value)["points"]) for value in values]
    assert len(read_json(f"output/{command[0]}.json")["points"]) == sum(counts)
    assert len(read_rows(f"output/{command[0]}.csv")) == 1 + sum(counts)


@pytest.mark.parametrize(("part", "key"), [("machine", "cpu_model"), ("software", "build")])
def test_resume_never_passes_off_another_cpu_or_build(part, key):
    xferbench(*X, "-e", "10,11")
    old = read_json(RECORD)
    old[part][key] = "another"
    RECORD.write_text(json.dumps(old))
    for _ in range(2):
        xferbench(*X, "-e", "11,12", "--resume")
    kept, *new = read_json(RECORD)["points"]
    assert (kept["origin"][part][key], kept["marks"].count("other origin")) == ("another", 1)
    assert not any("launch" in point for point in new)
    assert sizes_in_files() == ([1024, 2048, 4096], [2048, 4096])
    if key == "cpu_model":
        assert_refused(xferbench("compare", "output", "output", status=2), "CPU model differs")


def test_resume_never_passes_off_another_environment():
    xferbench(*X, "-e", "10,11", env={"UCX_TLS": "sm,self"})
    assert "--resume replaced 1 point" in xferbench(*X, "-e", 11, "--resume").stderr
    assert sizes_in_files() == ([1024, 2048], [2048])


def test_resume_measures_again_at_another_loop_count():
    xferbench(*X, "-e", 10)
    assert document(*X, "-e", 10, "--loop-count", 7, "--resume")["points"][0]["loop_count"] == 7


@pytest.mark.parametrize("name", ["put_float_0", "lat_get_float_0", "matrix", "distribute"])
def test_resume_keeps_the_points_of_a_released_record(name):
    shutil.copytree(ROOT / "tests/fixtures/format-1", "output")
    released = read_json(f"output/{name}.json")["points"]
    words = {
        "put_float_0": ["-e", 2, *QUICK],
        "lat_get_float_0": ["-t", "get", "--metric", "lat", "-e", 2, *QUICK],
        "matrix": ["matrix", "-e", 2, *QUICK],
        "distribute": ["distribute", "--size", 4096, "--strategy", "bcast", "--samples", 1],
    }
    xferbench(*words[name], "--resume")
    kept = [point for point in read_json(f"output/{name}.json")["points"] if "origin" in point]
    assert sorted(point["spread"] for point in kept) == sorted(point["spread"] for point in released)


@pytest.mark.parametrize(
    "points",
    [
        lambda: "{}," * 80 * 2**20,
        lambda: "0," * 120 * 2**20,
        lambda: "{" + ",".join(f'"{key}":0' for key in range(200_000)) + "},",
    ],
    ids=["empty points", "numbers", "keys"],
)
def test_a_huge_record_is_refused_within_3_gb(points):
    Path("huge.json").write_text(json.dumps(record([0])).replace('"points": [', '"points": [' + points()))

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (3 * 10**9,) * 2)

    result = xferbench("compare", "huge.json", "huge.json", status=2, preexec_fn=cap)
    assert_refused(result, "huge.json is over the limit")
    Path("huge.json").unlink()


def test_no_record_is_planned_that_could_not_be_read_back():
    run("lstopo-no-graphics", "--input", "pack:2 group:16 [numa(memory=64GiB)] core:32 pu:1", "large.xml")
    words = ["matrix", "--full", "--topology", "large.xml", "--dry-run"]
    assert_refused(xferbench(*words, "--block-range", 1, 16, status=2), "matrix.json would take", "256 MiB")
    assert_refused(xferbench("--block-range", 1, 20, "--samples", 100_000, status=2), "256 MiB")
