import json
import os
import random
from pathlib import Path

import pytest
from dimm_tables import SYSTEM, dmidecode_text, slots
from servers import BRIDGE, DOWNSTREAM, ENDPOINT, NIC, UPSTREAM, Server

from harness import DENY_SYSCALL, QUICK, XFERBENCH, assert_refused, document, read_json, run, xferbench


def from_sysfs(server, config_bytes=4096):
    return document("doctor", "--sysfs-root", server.write("capture", config_bytes))


def from_dump(server, config_bytes=4096):
    Path("dump.txt").write_text(server.dump(config_bytes))
    return document("doctor", "--lspci-dump", "dump.txt")


def found(report, *severities):
    return {
        (one["check"], one["subject"]): one for one in report["findings"] if one["severity"] in severities
    }


def problems(report):
    return found(report, "warning", "error")


@pytest.fixture(params=[from_sysfs, from_dump])
def examine(request):
    return request.param


def test_a_healthy_server_raises_nothing(examine):
    server = Server()
    report = examine(server)
    assert not found(report, "warning", "error", "unknown")
    assert {
        "address": server.gpus[0].address,
        "gen": 5,
        "width": 16,
        "gb_per_s": pytest.approx(63.0, 0.001),
    } in report["pcie"]
    assert [len(device["hops"]) for device in report["devices"]] == [2] * 16
    assert not {"binding", "shm", "mpi_launcher"} & {one["check"] for one in report["findings"]}


def test_a_healthy_server_fits_one_screen_with_its_matrix_and_inventory():
    text = xferbench("doctor", "--sysfs-root", Server().write("capture") + "/sys").stdout
    distances = document("doctor", "--sysfs-root", "capture")["devices"][0]["nic_distances"]
    assert list(distances.values()) == ["PIX", "PHB", "NODE", "NODE", *["SYS"] * 4]
    assert " ".join(distances.values()) in " ".join(text.split())
    assert len(xferbench("doctor", "--strict", "--sysfs-root", "capture").stdout.splitlines()) <= 26
    assert document("doctor", "--sysfs-root", "capture")["interfaces"][7] == {
        "name": "ib7",
        "driver": "mlx5_core",
        "address": "0000:cc:00.0",
        "node": 1,
        "rdma_port": "mlx5_7/1",
        "state": "ACTIVE",
        "gbit_per_s": 400,
    }


@pytest.mark.parametrize(
    ("corrected", "uncorrected", "days", "severity"),
    [
        (0, 0, 1, "ok"),
        (10, 0, 0, "info"),
        (11, 0, 0, "warning"),
        (500, 0, 100, "info"),
        (0, 1, 100, "warning"),
    ],
)
def test_edac_s_errors_are_summed_and_judged_by_their_rate(corrected, uncorrected, days, severity):
    server = Server()
    for name, value in {
        "ce_count": corrected,
        "ue_count": uncorrected,
        "seconds_since_reset": days * 86400,
        "dimm3/dimm_ce_count": corrected,
        "dimm3/dimm_ue_count": uncorrected,
        "dimm3/dimm_label": "CPU1_DIMM_B1",
    }.items():
        server.files[f"sys/devices/system/edac/mc/mc1/{name}"] = str(value)
    report = from_sysfs(server)
    assert report["memory"]["edac"] == {"corrected": corrected, "uncorrected": uncorrected}
    assert ("CPU1_DIMM_B1" in found(report, severity)["memory_errors", "host"]["message"]) == (
        severity != "ok"
    )


def test_errors_that_nothing_counts_are_unknown():
    server = Server()
    del server.files["sys/devices/system/edac/mc/mc0/ue_count"]
    report = from_sysfs(server)
    assert report["memory"]["edac"] is None
    assert list(found(report, "unknown")) == [("memory_errors", "host")]


@pytest.mark.parametrize(("product", "serial"), [("R1", "S123"), ("R2", None)])
def test_a_dump_completes_the_identity_unless_it_is_another_machine_s(product, serial):
    server = Server()
    for name, value in {
        "sys_vendor": "Acme",
        "product_name": product,
        "product_serial": "To Be Filled By O.E.M.",
        "bios_version": "U30",
        "bios_date": "07/14/2022",
    }.items():
        server.files[f"sys/class/dmi/id/{name}"] = value
    server.files["proc/cpuinfo"] += "\nmicrocode\t: 0xd0003a5"
    Path("dmi.txt").write_text(SYSTEM + dmidecode_text(slots("Intel")))
    words = ("doctor", "--sysfs-root", server.write("capture"), "--dmidecode", "dmi.txt")
    assert document(*words)["machine"]["identity"] == {
        "vendor": "Acme",
        "product": product,
        "serial": serial,
        "bios": "U30 (07/14/2022)",
        "microcode": "0xd0003a5",
    }
    assert "CPU2_DIMM_H1 1 32 GiB 3200 3200 Samsung M393 SN30" in " ".join(
        xferbench(*words, "-v").stdout.split()
    )


def test_a_second_switch_makes_pxb(examine):
    server = Server()
    port = server.add(2, 3, server.gpus[0].parent.parent, DOWNSTREAM, BRIDGE, 0, below=0x20)
    switch = server.add(0x20, 0, port, UPSTREAM, BRIDGE, 0, below=0x21)
    down = server.add(0x21, 0, switch, DOWNSTREAM, BRIDGE, 0, below=0x22)
    nic = server.add(0x22, 0, down, ENDPOINT, NIC, 0)
    assert examine(server)["devices"][0]["nic_distances"][nic.address] == "PXB"


def test_link_and_acs_faults_are_found_where_they_were_planted(examine):
    server = Server()
    idle, narrow, slotted, uplink = (
        server.gpus[0],
        server.gpus[1],
        server.gpus[2],
        server.gpus[3].parent.parent,
    )
    idle.current, narrow.current, uplink.current = (1, 16), (5, 8), (5, 4)
    slotted.current = slotted.parent.capable = (4, 16)
    server.gpus[4].parent.acs, server.nics[5].parent.acs, server.gpus[6].parent.acs = 0x04, 0x08, 0x11
    server.nics[7].code = 0x0108
    report = examine(server)
    raised = {key: value for key, value in problems(report).items() if key[0] != "nic_link"}
    assert set(raised) == {
        *(("pcie_link", one.address) for one in (idle, narrow, uplink)),
        ("acs", server.gpus[4].parent.address),
        ("acs", server.nics[5].parent.address),
    }
    assert "saving power" in raised["pcie_link", idle.address]["message"]
    assert raised["pcie_link", narrow.address]["message"].endswith("lost 8 of its 16 lanes, which costs 50%")
    assert "under load" not in raised["pcie_link", narrow.address]["fix"]
    assert "isolation" in raised["acs", server.gpus[4].parent.address]["fix"]
    assert {("pcie_link", slotted.address), ("gpu_nic", server.gpus[7].address)} <= set(found(report, "info"))
    assert (
        next(one for one in report["devices"] if one["address"] == server.gpus[3].address)["narrowest"][
            "address"
        ]
        == uplink.address
    )
    assert report["findings"][0]["severity"] == "warning"


def test_a_nic_faster_than_its_link_gets_the_arithmetic():
    server = Server()
    server.nics[0].current = server.nics[0].parent.capable = (4, 16)
    (finding,) = problems(from_sysfs(server)).values()
    assert finding["check"] == "nic_link"
    assert all(figure in finding["message"] for figure in ("400 Gb/s", "50 GB/s", "31.5", "250 Gb/s"))
    text = xferbench("doctor", "--sysfs-root", "capture", "--strict", status=3).stdout
    assert finding["message"] in text and finding["fix"] in text


@pytest.mark.parametrize(
    ("check", "file", "content"),
    [
        ("cpu_quota", "sys/fs/cgroup/job/cpu.max", "200000 100000"),
        ("cgroup_memory", "sys/fs/cgroup/memory.max", "200000000"),
        ("governor", "sys/devices/system/cpu/cpu9/cpufreq/scaling_governor", "powersave"),
        ("load", "proc/loadavg", "40.0 1 1"),
        ("steal", "proc/stat", "cpu  1000 0 500 90000 10 0 5 400 0 0"),
        ("timer", "sys/devices/system/clocksource/clocksource0/current_clocksource", "hpet"),
        ("numa_balancing", "proc/sys/kernel/numa_balancing", "1"),
        ("huge_pages", "sys/kernel/mm/transparent_hugepage/enabled", "always madvise [never]"),
        ("node_memory", "sys/devices/system/node/node1/meminfo", "Node 1 MemTotal: 0 kB"),
        ("node_memory", "sys/devices/system/node/node1/meminfo", "Node 1 MemTotal: 201326592 kB"),
        ("iommu", "sys/kernel/iommu_groups/1/type", "DMA-FQ"),
        ("rdma_port", "sys/class/infiniband/mlx5_3/ports/1/state", "2: INIT"),
    ],
)
def test_each_host_fault_raises_its_own_warning_with_a_fix(check, file, content):
    server = Server()
    server.files[file] = content
    (finding,) = problems(from_sysfs(server)).values()
    assert finding["check"] == check
    assert finding["fix"]


def test_modules_engines_and_cxl_are_listed():
    server = Server()
    del server.files["sys/module/nvidia_peermem/refcnt"]
    server.files |= {
        "sys/module/nvidia/refcnt": 1,
        "sys/class/dma/dma0chan0/in_use": 0,
        "sys/bus/dsa/devices/wq0.0/state": "enabled",
        "dev/sdma0": "",
        "sys/bus/cxl/devices/mem0/ram/size": "0x1000000000",
    }
    report = from_sysfs(server)
    assert list(problems(report)) == [("peermem", "nvidia-peermem")]
    told = " ".join(one["message"] for one in found(report, "info").values())
    assert all(word in told for word in ("dma0chan0", "wq0.0", "sdma0", "mem0 of 64 GiB", "uncore_imc_0"))


def test_without_root_links_are_judged_and_acs_is_unknown():
    server = Server()
    server.gpus[0].current = (5, 8)
    report = from_sysfs(server, 64)
    assert list(problems(report)) == [("pcie_link", server.gpus[0].address)]
    assert {one["severity"] for one in report["findings"] if one["check"] == "acs"} == {"unknown"}


def test_a_dump_of_64_bytes_is_unknown_and_says_how_to_capture_more():
    report = from_dump(Server(), 64)
    assert not found(report, "ok", "warning")
    assert all("sudo lspci -vv" in one["fix"] for one in found(report, "unknown").values())
    assert ("pcie_link", Server().gpus[0].address) in found(report, "unknown")


def test_a_dump_as_people_save_it_reads_like_a_clean_one():
    server = Server()
    server.gpus[0].current = (3, 16)
    clean = from_dump(server)
    verbose = server.dump().replace("maker\n", "maker\n\tLnkSta:\tSpeed 8GT/s\n\n\t\t" + "long " * 100 + "\n")
    pasted = "root@node7:~# lspci -vv -xxxx\n" + verbose.replace("\n", " \r\n") + "root@node7:~# "
    for encoding in ("utf-8-sig", "utf-16"):
        Path("dump.txt").write_bytes(pasted.encode(encoding))
        assert document("doctor", "--lspci-dump", "dump.txt") == clean


@pytest.mark.parametrize(
    "content",
    [b"", b"hello\n", b"\x00\xff" * 99, b"03:00.0 A device\n\tLnkCap: x\n", b"03:00.0 A\n00: zz\n10: 00\n"],
)
def test_a_file_that_is_no_dump_is_refused(content):
    Path("notes.txt").write_bytes(content)
    assert_refused(xferbench("doctor", "--lspci-dump", "notes.txt", status=2), "notes.txt")
    assert_refused(xferbench("doctor", "--sysfs-root", "notes.txt", status=2), "notes.txt")


def test_loops_and_damaged_files_neither_crash_nor_hang():
    server = Server()
    server.gpus[0].looping = True
    assert ("pcie_link", server.gpus[0].address) in found(from_dump(server), "unknown")
    chance = random.Random(9)
    files = sorted(
        Path(folder, name) for folder, _, names in os.walk(server.write("capture")) for name in names
    )
    for path in chance.sample(files, len(files) // 2):
        path.unlink()
        chance.choice(
            [
                os.mkfifo,
                Path.mkdir,
                lambda at: at.symlink_to(at.name),
                lambda at: at.write_bytes(chance.randbytes(300)),
                lambda at: at.write_text("-1e300"),
            ]
        )(path)
    assert found(document("doctor", "--sysfs-root", "capture"), "unknown")


def test_this_host_with_another_launcher_and_no_binding(tmp_path):
    Path("mpirun").write_text("#!/bin/sh\necho HYDRA build details:\n")
    Path("mpirun").chmod(0o755)
    path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    report = json.loads(run(DENY_SYSCALL, "mbind", XFERBENCH, "doctor", "--json", env=path).stdout)
    assert {("binding", "host"), ("mpi_launcher", "mpirun on PATH")} <= set(found(report, "warning"))


def test_the_cheap_checks_go_into_a_record():
    run(DENY_SYSCALL, "mbind", XFERBENCH, "-e", 3, *QUICK)
    record = read_json("output/put_float_0.json")
    assert any(warning.startswith("binding:") for warning in record["warnings"])
    assert [f"{one['check']}: {one['message']}" for one in record["host_warnings"]] == record["warnings"]
    assert {one["host"] for one in record["host_warnings"]} == {record["machine"]["host"]}


def test_ratings_in_access1_system_nodes_and_arm_counters_are_understood():
    server = Server()
    server.files = {name.replace("access0", "access1"): value for name, value in server.files.items()}
    del server.files["sys/bus/event_source/devices/uncore_imc_0/type"]
    server.files["sys/bus/event_source/devices/nvidia_scf_pmu_0/type"] = "12"
    for node, (cpus, kib) in enumerate((("64", 700000), ("", 16777216)), 2):
        folder = f"sys/devices/system/node/node{node}"
        server.files |= {f"{folder}/cpulist": cpus, f"{folder}/meminfo": f"Node {node} MemTotal: {kib} kB"}
    server.files["sys/devices/system/node/node3/access1/initiators/read_bandwidth"] = "900000"
    for node in range(4):
        server.files[f"sys/devices/system/node/node{node}/distance"] = "10 21 21 14"
    report = from_sysfs(server)
    assert not problems(report)
    assert "nvidia_scf_pmu" in str([one for one in report["findings"] if one["check"] == "memory_counters"])
