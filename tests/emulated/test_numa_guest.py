"""Placement on a real kernel: nodes 0 and 1 have cores, 2 and 3 have none. One boot for each layout."""

import shlex
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import BUILD, DENY_SYSCALL, RIGGED, ROOT, XFERBENCH, read_json, run

ARENA_PAGES = 8 * 2**20 // 4096
FAST = "-e 16 --kernel memcpy --arena-size 8MiB --pages small --samples 1 --loop-count 4 --json"
SWEEP = f"{shlex.quote(str(XFERBENCH))} {FAST}"
MATRIX = f"{shlex.quote(str(XFERBENCH))} matrix {FAST}"
DISTRIBUTE = (
    f"{shlex.quote(str(XFERBENCH))} distribute --tile 1MiB --buffers 2 --kernel memcpy --samples 1 --json"
)
DISTRIBUTE += " --strategy tiles,relay"
FLOWS = f"{shlex.quote(str(XFERBENCH))} flows {FAST}"
LATENCY = f"{shlex.quote(str(XFERBENCH))} latency {FAST.removeprefix('-e 16 ')}"
TOPO = f"{shlex.quote(str(XFERBENCH))} topo --json"
EXPORT = "HWLOC_KEEP_NVIDIA_GPU_NUMA_NODES=1 lstopo --disallowed --allow all --of xml machine.xml"
STAND_IN = BUILD / "tests/cuda-stand-in"
DENY = shlex.quote(str(DENY_SYSCALL))

PRELUDE = """
allocations() { awk '$1 == "numa_hit" {print $2}' /sys/devices/system/node/node[0-3]/numastat; }
step() {
  allocations > "$1.before"
  bash -c "$2" > "$1.out" 2> "$1.err"
  echo $? > "$1.status"
  allocations > "$1.after"
}
confine() {
  echo '+cpuset +memory +cpu' > /sys/fs/cgroup/cgroup.subtree_control
  mkdir "/sys/fs/cgroup/$$"
  echo "$2" > "/sys/fs/cgroup/$$/$1"
  echo $$ > "/sys/fs/cgroup/$$/cgroup.procs"
}
export -f confine
# Emulated, it takes seconds to load the components for networks that the guest lacks.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_coll=basic,libnbc,self HWLOC_PLUGINS_PATH=/none
"""

STEPS = {
    "hbm": {
        "topo": TOPO,
        "default": f"{SWEEP} -t put,bi_get",
        "dram": f"{SWEEP} --memory-type dram",
        "chosen": f"{SWEEP} --cpu-nodes 1,0 --mem-nodes 0,3",
        "windows": f"{SWEEP} --engine mpi --mem-nodes 1,2",
        "huge": f"echo advise > /sys/kernel/mm/transparent_hugepage/shmem_enabled; {SWEEP} --pages huge",
        "huge_windows": "echo 64 > /proc/sys/vm/nr_hugepages; RIGGED_WINDOWS=hugetlb OMPI_MCA_osc=pt2pt "
        f"{shlex.quote(str(RIGGED))} {FAST} --engine mpi --mem-nodes 1,2 && echo 0 > /proc/sys/vm/nr_hugepages",
        "shmem": f"{MATRIX} --engine shmem -t put --cpu-nodes 0 --mem-nodes 1,3",
        "gpu": f"LD_LIBRARY_PATH={shlex.quote(str(STAND_IN))} {SWEEP} --engine cuda_copy --mem-nodes 0,3",
        # Open MPI's own copies would open the PEs to every process.
        "yama": "echo 1 > /proc/sys/kernel/yama/ptrace_scope && OMPI_MCA_btl_vader_single_copy_mechanism=none "
        f"setpriv --bounding-set -sys_ptrace {SWEEP} --engine cma",
        "none": f"{SWEEP} --hbm-nodes none",
        "export": f"confine cpuset.mems 0,2; lstopo-no-graphics part.xml; {EXPORT}; {TOPO} --topology machine.xml",
        "exported_part": f"{SWEEP} --dry-run --topology part.xml --mem-nodes 0,3",
        "matrix": MATRIX,
        "listed_flows": f"{FLOWS} cores=0,from=3,to=2 cpus=2,from=none,to=3 cpus=3,from=3,to=none --kernel sse2",
        "fan_in": f"{FLOWS} --pattern fan-in,local",
        "latency": f"{LATENCY} --cpu-nodes 1 --mem-nodes 2 --working-set 8MiB --load 50 --mix copy",
        "survey": f"{shlex.quote(str(XFERBENCH))} survey --quick --max-time 999 {FAST.removeprefix('-e 16 ')} --kernel sse2",
        "tight_matrix": f"{MATRIX} -t put --cpu-nodes 0 --mem-nodes 2,3 --arena-size 400MiB --pages auto",
        "too_much": f"{SWEEP} -e 30",
        "migrated": f"{shlex.quote(str(RIGGED))} {FAST} --kernel migrating",
        "no_move_pages": f"{DENY} move_pages {SWEEP} --memory-type hbm",
        "cpuset": f"confine cpuset.mems 0,2; {SWEEP} --mem-nodes 2,3",
        "cgroup": f"confine memory.max 200M; {SWEEP} -e 27 -b 1",
        "cgroup_matrix": f"confine memory.max 200M; {MATRIX} -e 27 -b 1",
        "cgroup_distribute": f"confine memory.max 200M; {DISTRIBUTE} --size 300MB",
        "distribute": f"confine cpu.max '300000 100000'; {DISTRIBUTE} --size 8MiB -pes 2",
        "offline": f"for n in 2 3; do echo 0 > /sys/devices/system/cpu/cpu$n/online; done; {TOPO}",
    },
    "slit": {"topo": TOPO, "default": SWEEP, "named": f"MEMKIND_HBW_NODES=3 {SWEEP}"},
    "slow": {"topo": TOPO, "default": SWEEP, "hbm": f"{SWEEP} --memory-type hbm"},
}


@dataclass
class Step:
    stem: Path

    def text(self, ending):
        return self.stem.with_suffix(f".{ending}").read_text()

    def document(self, status=0):
        assert int(self.text("status")) == status, self.text("err")
        return read_json(self.stem.with_suffix(".out"))

    def refusal(self):
        assert int(self.text("status")) == 2, self.text("err")
        return self.text("err")

    def routes(self):
        transfers = [transfer for point in self.document()["points"] for transfer in point["transfers"]]
        assert {transfer["placement"] for transfer in transfers} == {"verified"}
        return [(t["cpus"], t["src_node"], t["dst_node"]) for t in transfers]

    def arenas_on(self, node):
        """By the kernel's own count of the pages that the node gave out."""
        before, after = (int(self.text(ending).split()[node]) for ending in ("before", "after"))
        return round((after - before) / ARENA_PAGES)


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    folders = {}

    def step(layout, name):
        if layout not in folders:
            folders[layout] = tmp_path_factory.mktemp(layout)
            lines = [f"step {key} {shlex.quote(command)}" for key, command in STEPS[layout].items()]
            script = PRELUDE + "\n".join(lines)
            run(
                ROOT / "tests/numa-guest",
                "--layout",
                layout,
                "--",
                "bash",
                "-c",
                script,
                cwd=folders[layout],
                timeout=800,
            )
        return Step(folders[layout] / name)

    return step


@pytest.mark.parametrize(
    ("layout", "kind", "why"),
    [
        ("hbm", "hbm", "rated at 4 times"),
        ("slit", "hbm", "assumed"),
        ("slow", "other", "rated at 0.25 times"),
    ],
)
def test_core_less_nodes_are_judged_by_what_firmware_says(guest, layout, kind, why):
    nodes = guest(layout, "topo").document()["nodes"]
    assert [(node["kind"], node["cpus"]) for node in nodes] == [
        ("dram", [0, 1]),
        ("dram", [2, 3]),
        (kind, []),
        (kind, []),
    ]
    assert why in nodes[2]["why"]


def test_the_default_crosses_to_the_next_nodes_hbm(guest):
    step = guest("hbm", "default")
    assert step.routes() == [([0, 1], 2, 3), ([0, 1], 3, 2), ([2, 3], 2, 3)]
    assert (step.arenas_on(2), step.arenas_on(3)) == (2, 2), "the tests share one heap"


def test_dram_and_named_nodes_are_where_the_kernel_counts_them(guest):
    dram, chosen = guest("hbm", "dram"), guest("hbm", "chosen")
    assert dram.routes() == [([0, 1], 0, 1)]
    assert (dram.arenas_on(2), dram.arenas_on(3)) == (0, 0)
    assert chosen.routes() == [([2, 3], 0, 3)]
    assert (chosen.arenas_on(2), chosen.arenas_on(3)) == (0, 1)


def test_huge_pages_are_bound_too(guest):
    step = guest("hbm", "huge")
    assert step.routes() == [([0, 1], 2, 3)]
    assert step.document()["points"][0]["pages"] == "huge"


def test_the_matrix_takes_every_route(guest):
    step = guest("hbm", "matrix")
    expected = []
    for cpus, dram, hbm in (([0, 1], 0, 2), ([2, 3], 1, 3)):
        expected += [route for far in range(4) for route in ((cpus, hbm, far), (cpus, far, hbm))]
        expected.append((cpus, dram, dram))
    assert step.routes() == expected
    assert step.arenas_on(2) == sum(route[1:].count(2) for route in expected)
    assert "Best route" not in str(step.document()["findings"]), "one sample ranks nothing"


def test_a_route_that_does_not_fit_is_skipped_and_the_rest_go_on(guest):
    both_on_one, apart = guest("hbm", "tight_matrix").document()["points"]
    assert (both_on_one["status"], apart["status"]) == ("skipped", "ok")
    assert "on node 2" in both_on_one["reason"]


def test_a_page_that_moves_fails_the_point(guest):
    (point,) = guest("hbm", "migrated").document(status=1)["points"]
    assert point["status"] == "failed"
    assert "on node 1" in point["reason"] and "on node 2" in point["reason"]


def test_numa_maps_stands_in_for_move_pages(guest):
    assert guest("hbm", "no_move_pages").routes() == [([0, 1], 2, 3)]


def test_what_cannot_be_had_is_refused_with_the_numbers(guest):
    assert all(fact in guest("hbm", "too_much").refusal() for fact in ("2.01 GiB", "node 2"))
    assert "node 3 is not allowed" in guest("hbm", "cpuset").refusal()
    assert "cgroup (limit 200 MiB)" in guest("hbm", "cgroup").refusal()
    assert "has no HBM" in guest("slow", "hbm").refusal()


def test_a_node_whose_cores_are_offline_is_still_dram(guest):
    node = guest("hbm", "offline").document()["nodes"][1]
    assert (node["kind"], node["cpus"]) == ("dram", [])


def test_assumed_hbm_says_so_until_it_is_named(guest):
    assumed, named = guest("slit", "default"), guest("slit", "named")
    assert assumed.routes() == [([0, 1], 2, 3)]
    assert "HBM assumed" in assumed.document()["points"][0]["marks"]
    assert named.routes() == [([0, 1], 3, 3)]
    assert "HBM assumed" not in named.document()["points"][0]["marks"]
    assert (named.arenas_on(2), named.arenas_on(3)) == (0, 2)


def test_slow_core_less_memory_is_not_chosen(guest):
    step = guest("slow", "default")
    assert step.routes() == [([0, 1], 0, 1)]
    assert (step.arenas_on(2), step.arenas_on(3)) == (0, 0)


def test_mpi_windows_lie_on_their_nodes(guest):
    step = guest("hbm", "windows")
    assert step.routes() == [([0, 1], 1, 2)]
    assert (step.arenas_on(2), step.arenas_on(3)) == (1, 0)


def test_distribute_uses_each_pes_own_hbm_and_records_a_cpu_quota(guest):
    step = guest("hbm", "distribute")
    assert step.routes() == [([0, 1], 2, 2), ([2, 3], 2, 3)] * 2
    assert any(warning.startswith("cpu_quota") for warning in step.document()["warnings"])


@pytest.mark.parametrize("name", ["cgroup_matrix", "cgroup_distribute"])
def test_every_command_keeps_within_a_cgroups_memory(guest, name):
    assert "the cgroup (limit 200 MiB)" in guest("hbm", name).refusal()


def test_windows_on_reserved_huge_pages_are_bound(guest):
    assert guest("hbm", "huge_windows").routes() == [([0], 1, 2)]


def test_hbm_can_be_denied(guest):
    assert guest("hbm", "none").routes() == [([0, 1], 0, 1)]


def test_the_advice_on_an_export_from_a_cpuset_brings_the_nodes_back(guest):
    assert EXPORT in guest("hbm", "exported_part").refusal()
    assert [node["kind"] for node in guest("hbm", "export").document()["nodes"]] == ["dram"] * 2 + ["hbm"] * 2


def test_flows_lie_where_they_say(guest):
    listed = guest("hbm", "listed_flows")
    assert listed.routes() == [([0, 1], 3, 2), ([2], None, 3), ([3], 3, None)]
    assert (listed.arenas_on(2), listed.arenas_on(3)) == (1, 3)
    assert guest("hbm", "fan_in").routes() == [([2, 3], 3, 2), ([0, 1], 2, 2), ([2, 3], 3, 3)]


def test_the_chase_its_load_and_a_pair_s_lines_lie_on_the_named_node(guest):
    step = guest("hbm", "latency")
    assert step.routes() == [([2], 2, None), ([2], 2, None), ([3], 2, 2), ([2], None, 2)]
    assert (step.arenas_on(2), step.arenas_on(3)) == (4, 0)


def test_a_survey_takes_each_node_and_believes_no_guest_s_firmware(guest):
    record = guest("hbm", "survey").document()
    alone = [point["transfers"][0] for point in record["points"] if point["step"] == "each node"]
    assert [(one["cpu_node"], one["src_node"], one["placement"]) for one in alone] == [
        (cpu_node, node, "verified") for cpu_node, node in ((0, 0), (0, 2), (1, 1), (1, 3))
    ]
    assert record["memory"]["source"] == "the firmware's table"
    assert (record["summary"]["peak_gb_per_s"], record["summary"]["hbm_peak_gb_per_s"]) == (None, None)
    assert (record["result"], record["problems"]) == ("not_judged", [])


def test_a_symmetric_heap_moves_from_node_to_node(guest):
    assert [route[1:] for route in guest("hbm", "shmem").routes()] == [(2, 1), (2, 3)]


@pytest.mark.skipif(not STAND_IN.exists(), reason="this build has no CUDA")
def test_a_gpus_far_end_lies_on_the_chosen_node(guest):
    step = guest("hbm", "gpu")
    assert [route[1:] for route in step.routes()] == [(None, 3)]
    assert step.arenas_on(3) == 1


def test_the_pes_of_a_job_may_reach_each_other_under_yama(guest):
    assert [point["status"] for point in guest("hbm", "yama").document()["points"]] == ["ok"]
