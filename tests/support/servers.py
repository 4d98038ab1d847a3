"""A made-up server with eight GPUs and eight NICs, as a sysfs tree or as the text of lspci."""

import os
import struct
from dataclasses import dataclass
from pathlib import Path

ENDPOINT, ROOT_PORT, UPSTREAM, DOWNSTREAM = 0, 4, 5, 6
GPU, NIC, NVME, BRIDGE = 0x0302, 0x0207, 0x0108, 0x0604
SPEEDS = ["Unknown", "2.5 GT/s", "5 GT/s", "8 GT/s", "16.0 GT/s PCIe", "32.0 GT/s PCIe"]


@dataclass
class Function:
    address: str
    parent: "Function | None"
    role: int
    code: int
    node: int
    capable: tuple = (5, 16)
    current: tuple = (5, 16)
    below: int = 0
    acs: int = 0
    virtual: bool = False
    looping: bool = False

    @property
    def vendor(self):
        return {GPU: 0x10DE, NIC: 0x15B3}.get(self.code, 0x1000)

    def config(self):
        space = bytearray(4096)
        struct.pack_into(
            "<H4xH2xH2xB",
            space,
            0,
            0xFFFF if self.virtual else self.vendor,
            0x10,
            self.code,
            self.code == BRIDGE,
        )
        space[0x19], space[0x34] = self.below, 0x40
        struct.pack_into("<BB", space, 0x40, 1, 0x40 if self.looping else 0x60)
        capable, current = (gen | width << 4 for gen, width in (self.capable, self.current))
        struct.pack_into("<BxH8xI2xH", space, 0x60, 0x10, self.role << 4 | 2, capable, current)
        struct.pack_into("<I", space, 0x100, 0x01 | 0x140 << 20)
        struct.pack_into("<IHH", space, 0x140, 0x0D, 0x5F, self.acs)
        return bytes(space)

    def text(self):
        title = {
            GPU: "3D controller: NVIDIA Corporation Device 2330",
            NIC: "Infiniband controller: Some maker" + " [Virtual Function]" * self.virtual,
            BRIDGE: "PCI bridge: Some maker",
        }[self.code]
        role = {ROOT_PORT: "Root Port", UPSTREAM: "Upstream Port", DOWNSTREAM: "Downstream Port"}
        capable, current = (
            f"Speed {['unknown', '2.5GT/s', '5GT/s', '8GT/s', '16GT/s', '32GT/s'][gen]}, Width x{width}"
            for gen, width in (self.capable, self.current)
        )
        requests, completions = ("+" if self.acs & bit else "-" for bit in (0x04, 0x08))
        return (
            f"{self.address.removeprefix('0000:')} {title}\n"
            + f"\tBus: primary=00, secondary={self.below:02x}, subordinate=ff\n" * (self.code == BRIDGE)
            + f"\tCapabilities: [60] Express (v2) {role.get(self.role, 'Endpoint')}, MSI 00\n"
            f"\t\tLnkCap:\tPort #0, {capable}, ASPM L1\n\t\tLnkSta:\t{current}\n"
            "\t\tLnkCap2: Supported Link Speeds: 2.5-32GT/s\n\t\tLnkSta2: Current De-emphasis Level: -6dB\n"
            "\tCapabilities: [140 v1] Access Control Services\n\t\tACSCap:\tReqRedir+ CmpltRedir+\n"
            f"\t\tACSCtl:\tSrcValid+ ReqRedir{requests} CmpltRedir{completions}\n\n"
        )

    def folder(self):
        return (
            self.parent.folder() if self.parent else f"devices/pci{self.address[:7]}"
        ) + f"/{self.address}"


class Server:
    """Each node has two host bridges. Each of those has two switches, each with a GPU, a NIC and an empty port."""

    def __init__(self):
        self.functions, self.gpus, self.nics = [], [], []
        for index in range(8):
            node, root_bus = index // 4, index // 2 * 0x40
            bus = root_bus + 1 + index % 2 * 8
            port = self.add(root_bus, 1 + index % 2, None, ROOT_PORT, BRIDGE, node, below=bus)
            switch = self.add(bus, 0, port, UPSTREAM, BRIDGE, node, below=bus + 1)
            for slot, (code, found) in enumerate(((GPU, self.gpus), (NIC, self.nics))):
                down = self.add(bus + 1, slot, switch, DOWNSTREAM, BRIDGE, node, below=bus + 2 + slot)
                found.append(self.add(bus + 2 + slot, 0, down, ENDPOINT, code, node))
            self.add(bus + 1, 2, switch, DOWNSTREAM, BRIDGE, node, below=bus + 4, current=(1, 0), acs=0x0C)
            self.add(bus + 3, 1, down, ENDPOINT, NIC, node, current=(0, 0), virtual=True)
        self.files = {
            "proc/self/status": "Name:\tx\nCpus_allowed_list:\t0-63",
            "proc/self/cgroup": "0::/job",
            "proc/loadavg": "0.10 0.20 0.30 1/900 4000",
            "proc/stat": "cpu  1000 0 500 90000 10 0 5 0 0 0",
            "proc/cpuinfo": "flags\t\t: tsc constant_tsc",
            "proc/sys/kernel/numa_balancing": "0",
            "sys/fs/cgroup/job/cpu.max": "max 100000",
            "sys/devices/system/cpu/online": "0-63",
            "sys/devices/system/cpu/smt/active": "0",
            "sys/devices/system/cpu/cpu0/cpufreq/scaling_governor": "performance",
            "sys/devices/system/clocksource/clocksource0/current_clocksource": "tsc",
            "sys/kernel/mm/transparent_hugepage/enabled": "always [madvise] never",
            "sys/kernel/iommu_groups/0/type": "identity",
            "sys/devices/system/edac/mc/mc0/ce_count": "0",
            "sys/devices/system/edac/mc/mc0/ue_count": "0",
            "sys/module/nvidia_peermem/refcnt": "0",
            "sys/bus/event_source/devices/uncore_imc_0/type": "12",
        }
        for node, distances in enumerate(("10 21", "21 10")):
            folder = f"sys/devices/system/node/node{node}"
            self.files[f"{folder}/cpulist"] = f"{32 * node}-{32 * node + 31}"
            self.files[f"{folder}/meminfo"] = f"Node {node} MemTotal:  268435456 kB"
            self.files[f"{folder}/distance"] = distances
            self.files[f"{folder}/access0/initiators/read_bandwidth"] = "262100"
        for index in range(8):
            self.files[f"sys/class/net/ib{index}/operstate"] = "up"
            self.files[f"sys/class/infiniband/mlx5_{index}/ports/1/state"] = "4: ACTIVE"
            self.files[f"sys/class/infiniband/mlx5_{index}/ports/1/rate"] = "400 Gb/sec (4X NDR)"

    def add(self, bus, slot, *facts, **more):
        self.functions.append(Function(f"0000:{bus:02x}:{slot:02x}.0", *facts, **more))
        return self.functions[-1]

    def dump(self, config_bytes=4096):
        lines = []
        for function in self.functions:
            space = function.config()
            lines.append(f"{function.address.removeprefix('0000:')} Some device: Some maker")
            lines += [f"{at:02x}: {space[at : at + 16].hex(' ')}" for at in range(0, config_bytes, 16)]
            lines.append("")
        return "\n".join(lines)

    def text(self):
        return "".join(function.text() for function in self.functions)

    def write(self, root, config_bytes=4096):
        files = dict(self.files)
        links = {}
        for one in self.functions:
            folder = f"sys/{one.folder()}"
            links[f"sys/bus/pci/devices/{one.address}"] = folder
            facts = {
                "class": f"0x{one.code:04x}00",
                "vendor": hex(one.vendor),
                "numa_node": one.node,
                "local_cpulist": f"{32 * one.node}-{32 * one.node + 31}",
                "config": one.config()[:config_bytes],
            }
            for which, (gen, width) in (("max", one.capable), ("current", one.current)):
                facts |= {f"{which}_link_speed": SPEEDS[gen], f"{which}_link_width": width}
            files |= {f"{folder}/{name}": value for name, value in facts.items()}
            if one.virtual:
                links[f"{folder}/physfn"] = f"sys/{one.parent.folder()}"
        for index, nic in enumerate(self.nics):
            links[f"sys/{nic.folder()}/driver"] = "sys/bus/pci/drivers/mlx5_core"
            for entry in (f"net/ib{index}", f"infiniband/mlx5_{index}"):
                links[f"sys/class/{entry}/device"] = f"sys/{nic.folder()}"
        for name, value in (files | links).items():
            path = Path(root, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            if name in links:
                path.symlink_to(os.path.relpath(Path(root, value), path.parent))
            else:
                path.write_bytes(value if isinstance(value, bytes) else f"{value}\n".encode())
        return root
