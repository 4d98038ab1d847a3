"""Commands that follow each other into one folder: of several users, and on a disk that fills."""

import json
import os
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest
from models import modelled

from harness import MODELLED, assert_refused, files_in, read_json, run, xferbench
from plot.reading.folder import read_files, result_files

X = ["-b", 1, "--kernel", "memcpy", "--samples", 3]
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to mount or to change user")


def sweep(*words):
    return modelled("skylake", *X, *words).stdout


def counted_rows():
    return [
        json.loads(line) for line in xferbench("export", "output", "--format", "jsonl").stdout.splitlines()
    ]


@pytest.mark.parametrize(("before", "after"), [("12", "12"), ("12", "12,13"), ("12,13", "12")])
def test_a_resume_with_more_repeats_sums_up_all(before, after):
    sweep("-e", before, "--repeat", 3)
    for _ in range(2):
        assert "The medians of 5 launches" in sweep("-e", after, "--repeat", 5, "--resume")
        pooled = read_json("output/repeats.pooled")
        assert (len(pooled["pooled_launches"]), len(pooled["points"])) == (5, len(after.split(",")))
    if before == "12":
        (series,) = read_files(result_files(Path("output")), Path("output")).series
        assert {point.launches for point in series.points} == {5}


@pytest.mark.parametrize(("first", "between", "last"), [(3, 1, 5), (1, 3, 1)])
def test_a_resume_measures_again_what_a_newer_command_replaced(first, between, last):
    for repeats in (first, between):
        sweep("-e", 12, "--repeat", repeats)
    sweep("-e", 12, "--repeat", last, "--resume")
    assert len(counted_rows()) == last


@as_root
def test_a_disk_that_fills_at_any_moment_leaves_no_cut_file():
    sweep("-e", "10,11,12,13")
    line = shlex.join(map(str, [MODELLED, *X, "-e", 12, "-o", "disk"]))
    script = f"""mkdir disk; for pages in $(seq 2 14); do
        mount -t tmpfs -o size=256k tmpfs disk; cp output/* disk
        head -c $((pages * 4096)) /dev/zero > disk/room; cat /dev/zero > disk/filler || true; rm disk/room
        {line} || test $? = 1
        rm disk/filler; cp -r disk after-$pages; umount disk; done"""
    assert (
        "cannot keep"
        in run("unshare", "--mount", "bash", "-ec", script, env={"XFERBENCH_MODEL": "model.json"}).stderr
    )
    before = [Path("output", name).read_text() for name in files_in("output")]
    for after in Path().glob("after-*"):
        kept = after / "replaced" if (after / "replaced").exists() else after
        assert [(kept / name).read_text() for name in files_in(kept)] == before
    assert Path("after-14/replaced").exists()


@as_root
def test_another_user_saves_or_is_refused_before_measuring(monkeypatch):
    with tempfile.TemporaryDirectory() as top:
        monkeypatch.chdir(top)
        for tests in ("put,get", "put"):
            sweep("-e", 12, "-t", tests)
        model = read_json("model.json")
        Path("model.json").write_text(json.dumps({**model, "topology": shutil.copy(model["topology"], top)}))
        program = shutil.copy(MODELLED, top)
        folder = Path("output")
        for path in (Path(), folder):
            path.chmod(0o777)

        def as_nobody(status):
            words = [program, *X, "-e", 12, "-t", "get", "-o", folder]
            return run(
                *words,
                status=status,
                env={"XFERBENCH_MODEL": "model.json"},
                user="nobody",
                group=65534,
                extra_groups=[],
            )

        assert_refused(as_nobody(2), "replaced: Permission denied")
        (folder / "replaced").chmod(0o777)
        folder.chmod(0o1777)
        assert_refused(as_nobody(2), "sticky")
        folder.chmod(0o777)
        (folder / "get_float_0.csv").chmod(0o600)
        assert_refused(as_nobody(2), "get_float_0.csv cannot be read")
        (folder / "get_float_0.csv").chmod(0o644)
        old = read_json(folder / "get_float_0.json")
        as_nobody(0)
        assert read_json(folder / f"replaced/{old['launch']['id']}.2/get_float_0.json.bak") == old
