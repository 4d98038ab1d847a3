"""What a release printed as JSON must still be printed, and what it stored must still compare.

To record another release:
PYTHONPATH=tests/support XFERBENCH_BUILD=ITS_BUILD python3 tests/system/test_released.py printed-COMMIT.json.xz
"""

import csv
import json
import lzma
import os
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from archives import write

from harness import ROOT, document, read_json, run, xferbench

FIXTURES = ROOT / "tests/fixtures"
H100 = FIXTURES / "4585b33/h100"
MACHINES = {
    "small.xml": "numa:1(memory=16GiB) l3:1(size=32MiB) l2:2(size=1MiB) core:1 pu:1",
    "hbm.xml": "pack:2 [numa(memory=64GiB indexes=0,2,1,3)] [numa(memory=4GiB)] "
    "l3:2(size=32MiB) l2:4(size=1MiB) core:1 pu:2",
    "eight.xml": "pack:2 group:4 [numa(memory=32GiB)] l3:1(size=16MiB) l2:6(size=512KiB) core:1 pu:1",
}
PLANS = [
    "",
    "-t all -d all -e 2,12",
    "-t put_signal,read,write -e 3,20 --block-list 1,3,40 --kernel scalar,memcpy",
    "-t all,put_signal --metric lat -e 6 --engine all --batch 4",
    "-t bi_get -pes 5 --prof-pe 3 --cache hot,cold --batch 0,1 --ub-size 4,64 -e 16",
    "-t put,bi_put --engine queue --helpers 2 --queue-depth 8 -b 3 -e 12 -v",
    "-t get,bi_put --hosts a:2,b:2 -pes 4 --mpi-threads funneled -b 2 -e 10",
    "-t put --memory-type dram,hbm -gnpus 1 -fnpu 1 --arena-size 1MiB -e 12 -ipport x",
    "-t bi_put --cpus 0:1 --mem-nodes 0,0 -e 32",
    "-t read --engine cma",
    "matrix",
    "matrix --full --cpu-nodes 0 --block-list 1,2 -t get,write -e 12",
    "matrix --metric lat --engine direct,queue -t get -b 1 -e 6 --memory-type dram",
    "distribute",
    "distribute --preset lx2-case1 --passes 2 --work 3 --fanout 1 --tile 96KiB --buffers 3",
    "distribute --size 3000000001 -pes 3 --block-list 1,2 --kernel memcpy,scalar --memory-type auto,dram",
    "distribute --hosts a,b -pes 4 --size 1MB --mpi-threads funneled",
]
RECORDS = ["put_float_0", "lat_get_float_0", "matrix", "distribute"]
COMMANDS = [
    *(f"{plan} --dry-run --topology {machine}".strip() for machine in MACHINES for plan in PLANS),
    *(f"topo --topology {machine}" for machine in MACHINES),
    *(f"compare format-1/{name}.json format-1/{name}.json -v" for name in RECORDS),
]
# These tell of the build, the clock or this host, and not of the command.
VOLATILE = {"launch", "software", "reducer", "architecture"}


# Only on hbm.xml: blocks are now dealt over its caches, and a matrix's writes no longer count their unused end.
CHANGED = {"cpus", "helper_cpus", "working_set_bytes", "memory_type", "warnings", "marks"}


def make_inputs():
    for name, shape in MACHINES.items():
        run("lstopo-no-graphics", "--input", shape, name)
    shutil.copytree(FIXTURES / "format-1", "format-1")


def outcome_of(command):
    result = xferbench(*shlex.split(command), "--json", status=None)
    return {"status": result.returncode, "document": json.loads(result.stdout or "null")}


def without_needs(text):
    """The release left page tables out of what the PEs need."""
    return json.loads(re.sub(r"PEs need [\d.]+ \w+", "PEs need", text))


def assert_kept(released, found, where, changed):
    """Objects may gain keys, and nothing else may change."""
    if isinstance(released, dict):
        for key in released.keys() - VOLATILE - changed:
            assert key in found, where
            if key != "findings":  # they are the console's sentences
                assert_kept(released[key], found[key], f"{where}.{key}", changed)
    elif isinstance(released, list):
        assert len(found) == len(released), where
        for index, (before, now) in enumerate(zip(released, found)):
            assert_kept(before, now, f"{where}[{index}]", changed)
    else:
        assert (type(found), found) == (type(released), released), where


@pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("printed-*.json.xz")), ids=lambda path: path.name)
def test_every_released_key_keeps_its_value(fixture):
    make_inputs()
    for command, released in without_needs(lzma.decompress(fixture.read_bytes()).decode()).items():
        upgraded = command.replace("matrix --dry-run", "matrix -t put,get --dry-run")
        # A preset now also plans `sdma`, which came last.
        if "--preset lx2" in command:
            upgraded += " --strategy local,direct,copy,tiles,bcast,ibcast,relay,queue"
        changed = CHANGED if "--dry-run --topology hbm.xml" in command else set()
        found = without_needs(json.dumps(outcome_of(upgraded)))

        assert found["status"] == released["status"], command
        assert_kept(
            released["document"],
            found["document"],
            command,
            changed | {"command"} if upgraded != command else changed,
        )


def shape_of(machine):
    return machine["cores"], [node["id"] for node in machine["nodes"]]


@pytest.mark.parametrize(
    "released",
    sorted(path for path in FIXTURES.rglob("*.json") if "command" in read_json(path) and path.parent != H100),
    ids=lambda path: str(path.relative_to(FIXTURES)),
)
def test_every_released_point_compares_with_a_fresh_run_of_its_command(released):
    record = read_json(released)
    has_arenas = "--arena-size" in record["command"] or "distribute" in record["command"]
    quick = ["--samples", 1, *([] if has_arenas else ["--arena-size", "1MiB"])]
    fresh = document(*record["command"], *quick, "-o", "new")
    found = document("compare", released, "new", "--allow-other-cpu", "--allow-missing", status=None)
    assert found["points"]
    # Another machine may have other routes and block counts.
    if shape_of(fresh["machine"]) == shape_of(record["machine"]):
        assert len(found["points"]) == sum(point["status"] == "ok" for point in record["points"])


@pytest.mark.parametrize("name", ["matrix", "write_float_0"])
def test_what_a_release_measured_on_a_gpu_opens_whole(name):
    file = H100 / f"{name}.json"
    figures = [point["gb_per_s"] for point in read_json(file)["points"]]
    assert len(document("compare", file, file)["points"]) == len(figures)
    rows = csv.DictReader(xferbench("export", file).stdout.splitlines())
    assert sorted(float(row["gb_per_s"]) for row in rows) == pytest.approx(sorted(figures))


@pytest.mark.parametrize("release", ["35fc1ce", "4585b33"])
def test_a_released_survey_serves_beside_new_ones_on_the_points_that_both_have(release):
    released = read_json(FIXTURES / release / "survey.json")
    fresh = document(*released["command"], "-o", "nights/new")
    shutil.copytree("nights", "hosts")
    # It stands in for older surveys of this very machine, and of others like it.
    for index in range(1, 7):
        launch = {"id": f"2020010{index}T000000-0", "started": f"2020-01-0{index}T00:00:00Z"}
        for folder, host in (("nights", fresh["machine"]["host"]), ("hosts", f"n{index}")):
            older = {**released, "launch": launch, "machine": {**fresh["machine"], "host": host}}
            write(Path(folder, str(index), "survey.json"), older)

    gate = ["--expect", "nights/1", "--recheck-time", 0, "--threshold", "99%"]
    assert len(document(*released["command"], *gate, status=None)["comparison"]["points"]) >= 3
    assert len(document("history", "nights", status=None)["launches"]) == 7
    hosts = document("fleet", "hosts", status=None)["hosts"]
    assert len(hosts) == 7 and all(host["points"] >= 3 for host in hosts)


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        make_inputs()
        outcomes = {command: outcome_of(command) for command in COMMANDS}
    target.write_bytes(lzma.compress(json.dumps(outcomes).encode()))
