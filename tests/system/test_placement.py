"""topo, matrix and placement, on this machine and on generated topologies."""

import json
from pathlib import Path

import pytest

from harness import (
    DENY_SYSCALL,
    QUICK,
    RIGGED,
    XFERBENCH,
    assert_refused,
    document,
    read_json,
    read_rows,
    run,
    xferbench,
)


@pytest.fixture
def big_machine():
    """608 cores on 16 DRAM nodes, each with a core-less node of 4 GiB."""
    order = ",".join(f"{node},{node + 16}" for node in range(16))
    shape = f"pack:2 group:8 [numa(memory=32GiB indexes={order})] [numa(memory=4GiB)] core:38 pu:1"
    run("lstopo-no-graphics", "--input", shape, "big.xml")
    return Path("big.xml")


def test_topo_fits_thirty_two_nodes_on_a_screen(big_machine):
    lines = xferbench("topo", "--topology", big_machine).stdout.splitlines()
    assert len(lines) <= 24
    machine = document("topo", "--topology", big_machine)
    nodes = machine["nodes"]
    assert machine["cores"] == 608 and any("608" in line for line in lines)
    assert [node["kind"] for node in nodes] == ["dram"] * 16 + ["hbm"] * 16
    assert [node["nearest_hbm"] for node in nodes[:16]] == list(range(16, 32))


def test_a_matrix_is_planned_for_another_machine(big_machine):
    points = document("matrix", "-t", "put", "--dry-run", "--topology", big_machine)["points"]
    routes = [(t["cpu_node"], t["src_node"], t["dst_node"]) for point in points for t in point["transfers"]]
    expected = [(cores, cores + 16, far) for cores in range(16) for far in range(32)]
    assert sorted(routes) == sorted(expected + [(cores, cores, cores) for cores in range(16)])
    words = ["--full", "--cpu-nodes", "3", "--mem-nodes", "0,3,19", "--dry-run", "--topology", big_machine]
    assert len(document("matrix", *words)["points"]) == 9


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_an_export_saved_on_windows_reads_the_same(big_machine, encoding, newline):
    Path("saved.xml").write_text(big_machine.read_text(), encoding=encoding, newline=newline)
    assert document("topo", "--topology", "saved.xml") == document("topo", "--topology", big_machine)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda xml: xml[: len(xml) // 2], "cut off"),
        (lambda xml: xml.replace('topology version="2.0"', 'topology version="9.0"'), "too new"),
        (lambda xml: "<html></html>", "not an hwloc topology"),
    ],
)
def test_a_bad_export_is_named_with_how_to_make_one(big_machine, spoil, cause):
    Path("bad.xml").write_text(spoil(big_machine.read_text()))
    assert_refused(xferbench("topo", "--topology", "bad.xml", status=2), "bad.xml", cause, "lstopo")


def test_nothing_is_measured_on_a_machine_that_is_only_described(big_machine):
    assert_refused(xferbench("--topology", big_machine, status=2), "--dry-run")
    assert_refused(xferbench(status=2, env={"HWLOC_XMLFILE": str(big_machine)}), "HWLOC_XMLFILE")


def test_matrix_writes_a_record_and_a_flat_csv():
    first = next(node["id"] for node in document("topo")["nodes"] if node["cpus"])
    words = ["--cpu-nodes", first, "--mem-nodes", first, "--block-list", "1,2", "--kernel", "memcpy"]
    xferbench("matrix", *words, *QUICK)
    points = read_json("output/matrix.json")["points"]
    header, *rows = read_rows("output/matrix.csv")
    column = header.index("Bandwidth/GB/s (1000)")
    assert [float(row[column]) for row in rows] == pytest.approx([point["gb_per_s"] for point in points])
    assert {(point["test"], point["blocks"]) for point in points} == {
        (test, blocks) for test in ("put", "get") for blocks in (1, 2)
    }
    assert any("saturat" in finding.lower() for finding in read_json("output/matrix.json")["findings"])


@pytest.mark.parametrize("engine", ["direct", "mpi"])
def test_pages_that_are_absent_for_a_moment_are_no_fault(engine):
    words = [RIGGED, "-b", 1, "-e", 12, "--kernel", "memcpy", "--engine", engine, "--pages", "small", *QUICK]
    assert "1 verified" in run(*words, env={"RIGGED_ABSENT": "moving"}).stdout
    assert "is not in memory" in run(*words, env={"RIGGED_ABSENT": "lasting"}, status=1).stderr


def test_where_binding_is_denied_only_a_default_run_goes_on():
    denied = [DENY_SYSCALL, "mbind,move_pages", XFERBENCH, "-e", "10", *QUICK]
    assert_refused(run(*denied, "--memory-type", "dram", status=2), "SYS_NICE")
    result = run(*denied, "--json")
    assert json.loads(result.stdout)["points"][0]["transfers"][0]["placement"] == "unverified"
    assert "unverified" in result.stderr


def dry_run_on(shape, *words, **options):
    run("lstopo-no-graphics", "--force", "--input", shape, "machine.xml")
    return xferbench("--dry-run", "--topology", "machine.xml", "-e", 12, *words, **options)


@pytest.mark.parametrize(
    ("caches", "words", "arena_mib", "is_small", "claims_memory"),
    [
        ("l3:1(size=32MiB)", [], 128, False, True),
        ("l3:1(size=32MiB)", ["--arena-size", "64MiB"], 64, True, False),
        ("l2:1(size=1MiB)", [], 512, False, False),  # the last level is assumed
        ("l3:1(size=1GiB)", [], 3584, True, False),  # the most that fits
    ],
)
def test_memory_is_claimed_only_where_arenas_outgrow_known_caches(
    caches, words, arena_mib, is_small, claims_memory
):
    shape = f"[numa(memory=8GiB)] {caches} core:4 pu:1"
    (point,) = json.loads(dry_run_on(shape, *words, "--json").stdout)["points"]
    assert point["working_set_bytes"] == pytest.approx(2 * arena_mib * 2**20, rel=0.02)
    assert ("small arena" in point["marks"]) == is_small
    assert ("memory is measured" in dry_run_on(shape, *words).stdout) == claims_memory


def test_a_memory_side_cache_below_the_node_is_a_warning():
    dry_run_on("[numa(memory=96GiB)] pack:1 l3:1(size=16GiB) l2:2(size=1MiB) core:2 pu:1")
    export = Path("machine.xml")
    export.write_text(
        export.read_text().replace('type="L3Cache"', 'type="L3Cache" subtype="MemorySideCache"')
    )
    words = ["--dry-run", "--topology", export, "-e", 12]
    (point,) = document(*words)["points"]
    assert "memory-side cache" in point["marks"] and "16 GiB" in str(point["warnings"])
    assert "memory is measured" not in xferbench(*words).stdout


def test_an_export_that_lacks_sizes_or_a_gpus_node_gets_its_own_advice():
    dry_run_on("[numa(memory=8GiB)] core:4 pu:1")
    export = Path("machine.xml")
    export.write_text(export.read_text().replace(f'local_memory="{8 * 2**30}"', ""))
    assert_refused(xferbench("--dry-run", "--topology", export, status=2), "memory size")
    dry_run_on("pack:1 [numa(memory=8GiB indexes=0,2)] [numa(memory=1GiB)] core:4 pu:1")
    export.write_text(export.read_text().replace(f'local_memory="{2**30}"', ""))
    refusal = xferbench("--dry-run", "--topology", export, "--mem-nodes", "0,1", status=2)
    assert_refused(refusal, "HWLOC_KEEP_NVIDIA_GPU_NUMA_NODES=1")
