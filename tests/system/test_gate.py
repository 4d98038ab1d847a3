"""compare, --repeat and --baseline. Verdicts rest on made-up figures, never on this machine's."""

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
from records import latency_point, point, record, save

CPUS = sorted(os.sched_getaffinity(0))
REAL = ["-e", "10,12", "-b", "1", "--kernel", "memcpy", *QUICK]


def save_launches(
    folder, launches=5, factor=1.0, make=point, cpu_model="Made-up CPU", sizes=(8, 16, 32), **changes
):
    """Only the first size is scaled by `factor`."""
    for index in range(launches):
        points = [
            make(size, size * (factor if size == 8 else 1) * (1 + index / 500), **changes) for size in sizes
        ]
        save(f"{folder}/run-{index}/put_float_0.json", points, launch=f"{folder}{index}", cpu_model=cpu_model)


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


GOOD = json.dumps(record([point(8, 1)]))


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


def test_a_slow_machine_is_told_from_slow_software():
    save_launches("base", reference_gb_per_s=10)
    save_launches("software", factor=0.7, sizes=(8,), reference_gb_per_s=10)
    save_launches("machine", factor=0.7, sizes=(8,), reference_gb_per_s=7)
    for folder, relative_status in (("software", 1), ("machine", 0)):
        words = ["compare", "base", folder, "--allow-missing"]
        assert document(*words, status=1)["points"][0]["cause"] == folder
        (relative,) = document(*words, "--relative", status=relative_status)["points"]
        assert relative["change"] == pytest.approx(-0.3 * relative_status, abs=1e-9)


@pytest.mark.parametrize("drift", [1, 1.5])
def test_a_loss_that_only_the_reference_shows_is_explained(drift):
    for folder, factor in (("base", 1), ("new", 0.8)):
        for index in range(5):
            speed = 10 * drift**index
            points = [point(8, speed * factor * (1 + index / 500), reference_gb_per_s=speed)]
            save(f"{folder}/run-{index}/put_float_0.json", points, launch=f"{folder}{index}")
    result = document("compare", "base", "new", status=1)
    assert (result["points"][0]["interval"][1] > 0) == (drift > 1)
    assert any("Over reference" in line for line in result["findings"]) == (drift > 1)


@pytest.mark.parametrize("changes", [{}, {"reference_gb_per_s": 10, "reference_version": 99}])
def test_a_baseline_without_this_reference_is_judged_by_its_figures_with_a_note(changes):
    save_launches("base", **changes)
    save_launches("new", factor=0.7, reference_gb_per_s=7)
    result = document("compare", "base", "new", "--relative", status=1)
    assert result["points"][0]["cause"] == "unknown"
    assert any("No reference copy" in line for line in result["findings"])


def test_the_reference_runs_wherever_a_heap_is_mapped():
    words = ["-t", "all,put_signal,read,write", "-e", 12, "--engine", "all", "--cache", "hot,cold"]
    for one in document(*words, "--kernel", "scalar", "-b", 1, *QUICK, "--samples", 1)["points"]:
        if one["status"] == "ok":
            assert (one["reference_gb_per_s"] is None) == (one["engine"] == "mpi")


def test_junit_has_the_figures_in_the_failures_text():
    save_launches("base")
    save_launches("new", factor=0.5)
    xferbench("compare", "base", "new", "--junit", "j.xml", status=1)
    failure = ElementTree.parse("j.xml").find(".//testcase[@name='put float cold, 8 B, 1 block']/failure")
    assert all(part in failure.text for part in ("Base: 8.03 GB/s", "New: 4.02 GB/s", "Change: -50.0%"))


def test_an_inconclusive_run_says_what_it_could_not_have_seen():
    for folder in ("base", "new"):
        for index, figure in enumerate((8, 9, 10, 11, 12)):
            save(f"{folder}/{index}.json", [point(8, figure)], launch=f"{folder}{index}")
    # Three kept launches a side, of winsorized variance 0.0201, and Student's 2.776 at four degrees.
    result = document("compare", "base", "new")
    assert 0.27 < result["points"][0]["least_visible_loss"] < 0.28
    assert any("28%" in line for line in result["findings"])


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


def test_other_pages_are_listed():
    save_launches("base")
    save_launches("new", pages="small")
    assert document("compare", "base", "new")["differences"] == ["pages: huge -> small"]


def test_a_baseline_that_cannot_match_is_refused_before_anything_is_measured():
    xferbench(*REAL, "-o", "base")
    xferbench(*REAL)
    before = {name: Path("output", name).read_text() for name in files_in("output")}
    assert_refused(xferbench(*REAL, "-e", 10, "--baseline", "base", status=2), "4 KiB", "--allow-missing")
    record = Path("base/put_float_0.json")
    record.write_text(record.read_text().replace('"cpu_model":"', '"cpu_model":"Not '))
    assert_refused(xferbench(*REAL, "--baseline", "base", status=2), "--allow-other-cpu")
    assert {name: Path("output", name).read_text() for name in files_in("output")} == before


def test_unknown_cpus_match_only_on_one_host():
    for folder, host in (("base", "a"), ("same", "a"), ("other", "b")):
        save_launches(folder, cpu_model="unknown CPU")
        for file in Path(folder).rglob("*.json"):
            file.write_text(file.read_text().replace('"cpu_model"', f'"host": "{host}", "cpu_model"'))
    xferbench("compare", "base", "same")
    assert_refused(xferbench("compare", "base", "other", status=2), "unknown", "--allow-other-cpu")
    xferbench("compare", "base", "other", "--allow-other-cpu")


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


def test_a_point_is_judged_against_the_reference_that_followed_it_best_in_the_baseline():
    def record_side(folder, loss, has_string=True):
        for index, machine in enumerate((1, 0.7, 1.2, 0.8, 1.1)):
            references = {
                "reference_gb_per_s": 20,
                "reference_string_gb_per_s": 10 * machine if has_string else None,
            }
            made = point(4096, 10 * machine * (1 - loss) * (1 + index / 500), **references)
            save(f"{folder}/run-{index}/put_float_0.json", [made], launch=f"{folder}{index}")

    record_side("base", 0)
    record_side("old", 0, has_string=False)
    record_side("new", 0.1)
    (judged,) = document("compare", "base", "new", "--relative", status=1)["points"]
    assert (judged["reference"], judged["change"]) == ("reference_string", pytest.approx(-0.1))
    (judged,) = document("compare", "old", "new", "--relative")["points"]
    assert (judged["reference"], judged["verdict"]) == ("reference", "inconclusive")


def test_a_kernel_that_changes_its_streams_is_judged_against_the_faster_reference():
    def record_side(folder, loss):
        for index, (one, four) in enumerate(((20, 17), (10, 15), (22, 18), (9, 14), (16, 16))):
            made = point(4096, max(one, four) * (1 - loss) * (1 + index / 500))
            for name, speed in (("reference", one), ("reference_x4", four)):
                made[f"{name}_gb_per_s"] = speed
                made[f"samples_{name}_gb_per_s"] = point(4096, speed)["samples_gb_per_s"]
            save(f"{folder}/run-{index}/put_float_0.json", [made], launch=f"{folder}{index}")

    record_side("base", 0)
    record_side("new", 0.1)
    (judged,) = document("compare", "base", "new", "--relative", status=1)["points"]
    assert (judged["reference"], judged["change"]) == ("reference_x4", pytest.approx(-0.1))


@pytest.mark.parametrize("loss", [0.1, 0.7])
def test_rounds_in_which_a_sample_stalled_do_not_count_in_the_ratio(loss):
    def record_side(folder, speed, stalls):
        for index, (of_copy, of_reference) in enumerate(stalls):
            made = point(4096, speed, reference_gb_per_s=20)
            made["samples_gb_per_s"] = [speed / 3] * of_copy + [speed] * (9 - of_copy)
            made["samples_reference_gb_per_s"] = [20] * (9 - of_reference) + [6] * of_reference
            save(f"{folder}/run-{index}/put_float_0.json", [made], launch=f"{folder}{index}")

    record_side("base", 18, [(0, 0), (4, 0), (3, 0), (4, 1), (0, 3)])
    record_side("new", 18 * (1 - loss), [(0, 4), (0, 0), (1, 3), (0, 4), (3, 0)])
    (judged,) = document("compare", "base", "new", "--relative", status=1)["points"]
    assert judged["change"] == pytest.approx(-loss)


def test_four_streams_are_timed_only_where_the_kernel_may_pass_the_caches_by():
    words = ["-b", "1", "-e", "11,12", "--cache", "hot,cold", "--kernel", "auto,memcpy"]
    points = document(*words, *QUICK)["points"]
    timed = [
        (one["kernel"], one["cache"], one["size_bytes"]) for one in points if "reference_x4_gb_per_s" in one
    ]
    assert timed == [("auto", "cold", 4096)]
