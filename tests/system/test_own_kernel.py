"""--kernel LIBRARY:SYMBOL."""

import re
import shutil
import textwrap
from pathlib import Path

import pytest

from harness import (
    BUILD,
    MPIRUN,
    QUICK,
    ROOT,
    XFERBENCH,
    assert_refused,
    document,
    files_in,
    read_json,
    run,
    xferbench,
)


@pytest.fixture(autouse=True)
def library(own_folder):
    shutil.copy(BUILD / "tests/libroutines.so", "libmine.so")


# A size that the check before the timing does not try.
UNCHECKED = {"WRONG_AT": "3072"}


def mine(symbol):
    return ["--kernel", f"./libmine.so:{symbol}"]


@pytest.mark.parametrize(
    "words",
    [
        ["-t", "all,put_signal", "--size", "4,1000", "--offset", "0,1:3", "--cache", "cold,hot", "-b", 2],
        ["--engine", "queue", "--metric", "lat", "-t", "put,get", "-e", 10],
        ["matrix", "-e", 12],
        ["flows", "--pattern", "halo,relay", "-e", 12],
    ],
    ids=["sweep", "queue", "matrix", "flows"],
)
def test_it_runs_wherever_a_kernel_does(words):
    points = document(*words, *mine("right"), *QUICK, "--samples", 1)["points"]
    assert {(point["status"], point["kernel_used"]) for point in points} == {("ok", "./libmine.so:right")}
    assert points[0]["kernel_library"]["path"] == str(Path("libmine.so").absolute())


@pytest.mark.parametrize("cache", ["cold", "hot"])
@pytest.mark.parametrize(
    ("symbol", "phrase"),
    [
        ("loses_a_byte", "byte 3071 of slot"),
        ("writes_after", "where nothing may be written"),
        ("writes_before", "wrong data"),
        ("changes_its_source", r"changed its source .*byte 5 of slot"),
    ],
)
def test_wrong_data_fails_its_own_point_and_no_other(symbol, phrase, cache):
    kernels = f"./libmine.so:{symbol},memcpy"
    words = ["-t", "put,get", "--size", "64,3072", "--cache", cache, *QUICK]
    result = xferbench("--kernel", kernels, *words, env=UNCHECKED, status=1)
    assert re.search(f"3 KiB, .*kernel ./libmine.so:{symbol}:\n.*{phrase}", result.stderr)
    assert "6 verified, 2 failed" in result.stdout


def test_a_changed_source_is_found_in_flows():
    result = xferbench("flows", "--size", 3072, *mine("changes_its_source"), *QUICK, env=UNCHECKED, status=1)
    assert "changed its source" in result.stderr and "a check of" not in result.stderr


@pytest.mark.parametrize(
    ("symbol", "words", "phrase"),
    [
        ("aborts", [], "crashed: aborted"),
        ("overflows_its_stack", ["--prof-pe", 1], "crashed: segmentation fault at address"),
        ("overflows_its_stack", ["--engine", "queue"], "crashed: segmentation fault"),
        ("hangs", ["--timeout", 3], "hangs: one sample has taken over 3 s"),
    ],
)
def test_a_crash_or_a_hang_is_named_and_earlier_points_are_kept(symbol, words, phrase):
    result = xferbench(
        *mine(symbol), "--size", "64,3072", "--offset", "1:3", *words, *QUICK, env=UNCHECKED, status=1
    )
    assert f"put float, 3 KiB, offsets 1 and 3, kernel ./libmine.so:{symbol}:" in result.stderr
    assert phrase in result.stderr and result.stderr.count("error:") == 1
    (record,) = Path("output").glob("*.json")
    assert [(point["size_bytes"], point["status"]) for point in read_json(record)["points"]] == [(64, "ok")]


@pytest.mark.parametrize(
    ("symbol", "size", "phrase"),
    [
        ("loses_a_byte", 1, "did not write byte 0"),
        ("loses_a_byte", 2**24 + 1, f"did not write byte {2**24}"),
        ("writes_after", 397, "wrote past its destination"),
        ("writes_before", 4095, "wrote before its destination"),
        ("changes_its_source", 77, "changed its source, at byte 5"),
        ("overflows_its_stack", 65, "crashed: segmentation fault at address"),
        ("hangs", 33, "hangs: the check has taken over 3 s"),
    ],
)
def test_a_routine_is_checked_at_sizes_that_the_run_does_not_measure(symbol, size, phrase):
    result = xferbench(*mine(symbol), "-e", 12, "--timeout", 3, *QUICK, env={"WRONG_AT": str(size)}, status=1)
    assert re.search(f"check of {size} bytes?, .*libmine.so:{symbol}:\n.*{phrase}", result.stderr)
    assert result.stderr.count("error:") == 1 and not list(Path().glob("output/*.json"))


def test_a_routine_is_checked_at_each_pair_of_alignments():
    Path("odd.c").write_text("""#include <string.h>
        void f(char *to, char *from, size_t n) { memcpy(to, from, n - ((size_t)to % 64 == 2 && (size_t)from % 64 == 1)); }""")
    run("cc", "-shared", "-fPIC", "odd.c", "-o", "odd.so")
    assert "1 byte, offsets 1 and 2" in xferbench("--kernel", "./odd.so:f", "-e", 12, *QUICK, status=1).stderr


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        ("--engine mpi --kernel ./libmine.so:right", "the mpi engine makes its own copies"),
        ("-t send --dry-run --kernel ./libmine.so:right", "the mpi engine"),
        ("flows --engine cma --kernel ./libmine.so:right", "the cma engine"),
        ("-t read --kernel auto,./libmine.so:right", "has no loop for read"),
        ("latency --mode ladder --kernel ./libmine.so:right", "no point of this command"),
    ],
)
def test_a_routine_that_would_not_run_is_refused(words, phrase):
    assert_refused(xferbench(*words.split(), status=2), "would not run", phrase)


def test_a_routine_that_would_not_run_is_refused_by_ab_and_in_the_users_job():
    words = ["--engine", "mpi", *mine("right")]
    assert "would not run" in xferbench("ab", " ".join(words), " ".join(words), status=2).stderr
    assert_refused(run(*MPIRUN, "-np", 2, XFERBENCH, *words, status=2), "would not run")
    xferbench("--engine", "mpi,direct", *mine("right"), "--dry-run")


@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        ("./absent.so:f", "cannot be loaded"),
        ("libmine.so:right", "write ./ before"),
        ("./libmine.so:absent", "no function absent"),
        ("./libmine.so:memmove", "takes it from"),
        ("./libmine.so:table", "is data"),
        ("./libmine.so:", "LIBRARY:SYMBOL"),
        ("./libmine.so:right,././libmine.so:right", "name it once"),
    ],
)
def test_what_is_not_the_librarys_function_is_refused(name, phrase):
    assert_refused(xferbench("--kernel", name, status=2), phrase)
    assert not Path("output").exists()


@pytest.mark.parametrize(("content", "phrase"), [(None, "cannot be loaded"), (b"x", "another library")])
def test_every_pe_needs_the_same_library(content, phrase):
    Path("other").mkdir()
    if content:
        Path("other/libmine.so").write_bytes(Path("libmine.so").read_bytes() + content)
    pe = [XFERBENCH, *mine("right"), *QUICK]
    assert_refused(run(*MPIRUN, "-np", 1, *pe, ":", "-np", 1, "-wdir", "other", *pe, status=2), phrase)


def test_kernels_of_one_list_are_compared_by_size():
    words = ["-e", "6,10", "--loop-count", 1, "--arena-size", "1MiB", "--samples", 15, "-b", 1, "-a", "md"]
    result = xferbench("--kernel", "./libmine.so:sleeps,libc.so.6:memmove,auto", *words)
    assert "sleeps was too slow to be checked" in result.stderr
    text = result.stdout
    assert "./libmine.so:sleeps is slower from 64 B to 1 KiB" in " ".join(text.split())
    ratios = read_json("output/kernel=libmine.so-sleeps/put_float_0.json")["kernel_ratios"]
    assert [one["against"] for one in ratios] == ["libc.so.6:memmove", "auto"]
    assert all(point["ratio"] < 0.5 for one in ratios for point in one["points"])
    assert sum(name.startswith("ratio_") for name in files_in("output/picture")) == 3
    chosen = read_json("output/kernel=auto/put_float_0.json")["points"]
    assert not any(":" in point["kernel_used"] for point in chosen)


def test_the_gate_says_whether_the_library_or_the_preload_changed():
    words = [*mine("right"), "-e", 10, *QUICK]
    xferbench(*words, "-o", "base")
    xferbench(*words, "-o", "new", env={"LD_PRELOAD": "libm.so.6"})
    text = xferbench("compare", "base", "new", status=None).stdout
    assert "Both sides ran the same library" in text and "LD_PRELOAD: none -> libm.so.6" in text
    with Path("libmine.so").open("ab") as file:
        file.write(b"changed")
    assert "--resume replaced 1 point" in xferbench(*words, "-o", "base", "--resume").stderr
    # Reading must not need it.
    Path("libmine.so").unlink()
    text = xferbench("compare", "base", "new", status=None).stdout
    assert "same library" not in text and "Differs in the kernel's library" in text
    xferbench("-e", 12, *QUICK, "-o", "new", "--resume")


def test_ab_runs_this_program_on_bare_arguments():
    quick = " ".join(QUICK)
    sides = [f"-e 10 {quick}", f"sweep --kernel=memcpy -e 10 {quick}"]
    comparison = document("ab", *sides, "--max-time", 0.1)
    assert comparison["differences"] == ["kernel: auto -> memcpy"]
    assert comparison["base"]["name"] == f"'{sides[0]}'"


def test_the_job_of_the_manual_fails_a_pull_request_that_slows_the_routine():
    page = (ROOT / "docs/ci.md").read_text()
    source, by_hand, job = (
        re.search(f"```{kind}\n(.*?)```", page, re.DOTALL)[1] for kind in ("c", "sh", "yaml")
    )
    slowed = "#include <unistd.h>\n" + source.replace("bytes) {", "bytes) { usleep(200);", 1)
    for folder, text in {".": source, "new": source}.items():
        Path(folder).mkdir(exist_ok=True)
        Path(folder, "copy.c").write_text(text)
    Path("slowed.c").write_text(slowed)
    # The clone's run.sh stands for the installation, which has tests of its own.
    Path("upstream").mkdir()
    Path("upstream/run.sh").write_text(f'#!/bin/sh\nexec "{XFERBENCH}" "$@"\n')
    Path("upstream/run.sh").chmod(0o755)
    setup = f"""
        sudo() {{ "$@"; }}
        xferbench() {{ "{XFERBENCH}" "$@" {" ".join(QUICK)}; }}
        git() {{ command git -c user.name=a -c user.email=a@b "$@"; }}
        (cd upstream && git init -q && git add . && git commit -qm a)
        (cd new && git init -q -b main && git add . && git commit -qm a && git checkout -qb topic &&
         cp ../slowed.c copy.c && git commit -qam b && git checkout -q main && git merge -q --no-ff -m c topic)
    """
    steps = [textwrap.dedent(step) for step in re.findall(r"run: \|\n((?: {10}.*\n)+)", job)]
    variables = {"XFERBENCH_REPOSITORY": "upstream", "GITHUB_STEP_SUMMARY": "summary.md"}
    result = run("bash", "-ec", "\n".join([setup, by_hand, *steps]), env=variables, status=1)
    assert "./libmine.so:my_copy against memcpy" in result.stdout
    assert "REGRESSED" in Path("summary.md").read_text()
