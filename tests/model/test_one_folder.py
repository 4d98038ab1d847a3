"""Commands that follow each other into one folder: of several users, and on a disk that fills."""

import json
import os
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import MODELLED, assert_refused, files_in, read_json, run, xferbench
from models import modelled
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
