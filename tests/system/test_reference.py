"""The reference copies: where they run, and how verdicts use them. Verdicts rest on made-up figures."""

import pytest

from harness import QUICK, document
from records import point, save_launch, save_launches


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
            save_launch(folder, index, points)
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


def test_a_point_is_judged_against_the_reference_that_followed_it_best_in_the_baseline():
    def record_side(folder, loss, has_string=True):
        for index, machine in enumerate((1, 0.7, 1.2, 0.8, 1.1)):
            references = {
                "reference_gb_per_s": 20,
                "reference_string_gb_per_s": 10 * machine if has_string else None,
            }
            made = point(4096, 10 * machine * (1 - loss) * (1 + index / 500), **references)
            save_launch(folder, index, [made])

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
            save_launch(folder, index, [made])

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
            save_launch(folder, index, [made])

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
