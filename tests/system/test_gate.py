"""--repeat, --baseline and the files for CI. Verdicts rest on made-up figures, never on this machine's."""

import json
import os
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import (
    MPIRUN,
    QUICK,
    XFERBENCH,
    assert_refused,
    document,
    files_in,
    read_json,
    run,
    xferbench,
)
from records import GOOD, latency_point, point, save, save_launches

CPUS = sorted(os.sched_getaffinity(0))
REAL = ["-e", "10,12", "-b", "1", "--kernel", "memcpy", *QUICK]


def test_names_stay_text_in_every_output():
    nasty = '<b>"&|[x](y)'
    save_launches("base", test=nasty)
    save_launches("new", factor=0.5, test=nasty)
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
    Path("link").symlink_to("f")
    for other in (["--markdown", "./f"], ["--benchmark-json", "link"]):
        assert_refused(
            xferbench("compare", "base", "new", "--junit", "f", *other, status=2), "a file of its own"
        )
    words = ["-o", "v", "--markdown", "v/comparison.json"]
    assert_refused(xferbench("compare", "base", "new", *words, status=2), "the verdict itself")


def test_in_the_users_job_the_document_comes_after_every_note():
    job = [*MPIRUN, "-np", 2, "sh", "-c", 'exec "$@" 2>&1', "sh", XFERBENCH, *REAL, "--resume", "--json"]
    run(*job)
    notes, _, rest = run(*job).stdout.partition("{\n")
    assert "--resume" in notes and json.loads("{" + rest)["complete"]


def test_repeat_records_separate_launches():
    points = document("--repeat", "3", *REAL)["points"]
    ids = [read_json(f"output/run-{n}/put_float_0.json")["launch"]["id"] for n in (1, 2, 3)]
    assert [one["launch"]["id"] for one in points[::2]] == ids
    assert len(set(ids)) == 3
    assert {(one["launch"]["command_id"], one["launch"]["role"]) for one in points} == {(ids[0], "repeat")}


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
    assert [one["launch"]["role"] for one in result["points"]] == ["measurement"] * 2 + ["recheck"] * rechecks
    assert result["comparison"] == read_json("output.new/comparison.json")


SURVEY = ["survey", "--quick", "--max-time", 99]
LATENCY = ["latency", "--working-set", "4KiB", "--load", "0,100", "--mix", "read"]


@pytest.mark.skipif(len(CPUS) < 2, reason="needs two cores")
@pytest.mark.parametrize(
    ("command", "kinds"),
    [(SURVEY, ["scaling"]), (SURVEY, ["load", "scaling", "all-core copy"]), (LATENCY, ["load", "pairs"])],
    ids=["one core", "beside all cores", "latency"],
)
def test_suspects_of_any_kind_are_measured_again(command, kinds):
    words = [*command, "--arena-size", "1MiB", "--samples", 1, "--loop-count", 4]
    measured = document(*words, "-o", "first", status=None)

    def kind_of(one):
        return one.get("step") or one["mode"]

    for one in measured["points"]:
        key, easy = ("latency_ns", 1e17) if "latency_ns" in one else ("gb_per_s", 1e-17)
        one[key] = 1 / easy if kind_of(one) in kinds else easy
    suspects = [kind_of(one) for one in measured["points"] if kind_of(one) in kinds]
    assert set(suspects) == set(kinds)
    Path("expected.json").write_text(json.dumps(measured))
    result = document(*words, "--baseline", "expected.json", "--recheck-time", 0, status=1)
    assert [kind_of(one) for one in result["points"] if one["launch"]["role"] == "recheck"] == suspects * 6
    # Not by verdict: on a busy machine, a ping-pong can scatter too widely for any loss to show.
    again = [one["launches"] for one in result["comparison"]["points"] if one["launches"] != [1, 1]]
    assert again == [[1, 7]] * len(suspects)
    assert result["comparison"]["not_judged"] == []


def test_junit_has_the_figures_in_the_failures_text():
    save_launches("base")
    save_launches("new", factor=0.5)
    xferbench("compare", "base", "new", "--junit", "j.xml", status=1)
    failure = ElementTree.parse("j.xml").find(".//testcase[@name='put float cold, 8 B, 1 block']/failure")
    assert all(part in failure.text for part in ("Base: 8.03 GB/s", "New: 4.02 GB/s", "Change: -50.0%"))


@pytest.mark.parametrize(
    ("words", "listed"),
    [
        (["--arena-size", "2MiB"], "arena size (working set): 2 MiB -> 4 MiB"),
        (["--loop-count", 7], "loop_count: 20 -> 7"),
        (["--cpus", f"{CPUS[-1]}:{CPUS[0]}"], f"cpus: {CPUS[0]} -> {CPUS[-1]}"),
        (["--mpi-threads", "funneled"], "mpi_threads: multiple -> funneled"),
    ],
)
def test_unlike_runs_are_listed(words, listed):
    same = [*REAL, "--engine", "mpi", "--mpi-threads", "multiple", "--cpus", f"{CPUS[0]}:{CPUS[-1]}"]
    xferbench(*same, "-o", "base")
    xferbench(*same, *words, "-o", "new")
    differences = document("compare", "base", "new", status=None)["differences"]
    assert differences == [listed] or len(CPUS) == 1


def test_a_baseline_that_cannot_match_is_refused_before_anything_is_measured():
    xferbench(*REAL, "-o", "base")
    xferbench(*REAL)
    before = {name: Path("output", name).read_text() for name in files_in("output")}
    assert_refused(xferbench(*REAL, "-e", 10, "--baseline", "base", status=2), "4 KiB", "--allow-missing")
    record = Path("base/put_float_0.json")
    record.write_text(record.read_text().replace('"cpu_model":"', '"cpu_model":"Not '))
    assert_refused(xferbench(*REAL, "--baseline", "base", status=2), "--allow-other-cpu")
    assert {name: Path("output", name).read_text() for name in files_in("output")} == before


@pytest.mark.parametrize(
    ("words", "saved"),
    [
        ([], "put_float_0.json"),
        (["--repeat", 2, "--cache", "hot,cold"], "run-2/cache=hot/put_float_0.csv"),
        (["--baseline", "base.json"], "recheck-6/put_float_0.json"),
    ],
)
def test_a_named_file_never_replaces_a_record_that_is_to_come(words, saved):
    Path("base.json").write_text(GOOD)
    Path("link.json").symlink_to(f"out/{saved}")
    named = "link.json" if words else f"out/{saved}"
    assert_refused(xferbench(*REAL, *words, "--benchmark-json", named, "-o", "out", status=2), saved)
    assert files_in("out") == []


@pytest.mark.parametrize("option", ["--junit", "--markdown", "--benchmark-json"])
def test_a_named_file_never_replaces_an_earlier_record(option):
    save_launches("base", 1)
    earlier = {"old/put.json": GOOD, "old/put.csv": "rows", "old/get.json.bak": GOOD}
    Path("old").mkdir()
    for name, text in earlier.items():
        Path(name).write_text(text)
    Path("link").symlink_to("old/put.csv")
    for named in (*earlier, "link", "old/get.json"):
        assert_refused(xferbench("compare", "base", "base", option, named, status=2), named)
    assert {f"old/{name}": Path("old", name).read_text() for name in files_in("old")} == earlier


def test_a_benchmark_file_holds_one_direction_and_no_range_of_one_launch():
    save("both/put.json", [point(8, 2)])
    save("both/lat.json", [latency_point(8, 50)])

    def written(results):
        xferbench("compare", results, results, "--benchmark-json", "ci/b.json")
        return {
            file.name: [[*one.values()][1:] for one in read_json(file)] for file in Path("ci").glob("*.json")
        }

    assert written("both") == {"b.json": [["GB/s", 2]], "b-smaller.json": [["ns", pytest.approx(50)]]}
    assert written("both/lat.json") == {"b.json": [["ns", pytest.approx(50)]]}
