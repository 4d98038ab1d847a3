"""Made-up tables of DIMMs, with slots named as server makers name them."""

import struct

# Each gives the locator and the bank of a socket, a channel and a slot in it.
SPELLINGS = {
    "Supermicro, Intel": lambda s, c, d: (
        f"P{s + 1}-DIMM{chr(65 + c)}{d + 1}",
        f"P0_Node0_Channel{c % 2}_Dimm{d}",
    ),
    "Supermicro, AMD": lambda s, c, d: (f"DIMM {d}", f"P{s} CHANNEL {chr(65 + c)}"),
    "Intel": lambda s, c, d: (f"CPU{s + 1}_DIMM_{chr(65 + c)}{d + 1}", f"NODE {2 * s + c // 4 + 1}"),
    "Gigabyte": lambda s, c, d: (f"DIMM_P{s}_{chr(65 + 8 * s + c)}{d}", f"BANK {d}"),
    "Huawei": lambda s, c, d: (f"DIMM{s}{c}{d} J{11 + 2 * c + d}", f"SOCKET {s} CHANNEL {c} DIMM {d}"),
    "Lenovo": lambda s, c, d: (f"DIMM {chr(65 + c)}{d + 1}", f"Main Board/CPU {s}"),
    "ASUS": lambda s, c, d: (f"DIMM_{chr(65 + 8 * s + c)}{d + 1}", "NODE 1"),
    "Dell": lambda s, c, d: (f"{chr(65 + s)}{8 * d + c + 1}", "Not Specified"),
    "Dell, older": lambda s, c, d: (f"DIMM_{chr(65 + s)}{8 * d + c + 1}", "Not Specified"),
    "HPE": lambda s, c, d: (f"PROC {s + 1} DIMM {2 * c + d + 1}", "Not Specified"),
}
ICE_LAKE = "Intel(R) Xeon(R) Gold 6338 CPU @ 2.00GHz"
OPTANE_GIB = 126  # a module of this size is written as persistent memory


def slots(spelling, gib=lambda socket, channel, slot: 32 * (slot == 0), speed=3200, channels=8):
    """Two sockets of two slots a channel: locator, bank, GiB, and configured MT/s of a rated 3200."""
    places = [(s, c, d) for s in range(2) for c in range(channels) for d in range(2)]
    if spelling.startswith("Dell"):
        places.sort(key=lambda place: (place[0], place[2]))
    return [(*SPELLINGS[spelling](*place), gib(*place), speed) for place in places]


def type_detail(gib):
    return "Synchronous Non-Volatile" if gib == OPTANE_GIB else "Synchronous"


SYSTEM = """Handle 0x0000, DMI type 0, 26 bytes
BIOS Information
\tVendor: Firmware Inc.
\tVersion: U30
\tRelease Date: 07/14/2022

Handle 0x0001, DMI type 1, 27 bytes
System Information
\tManufacturer: Acme
\tProduct Name: R1
\tVersion: Not Specified
\tSerial Number: S123

"""


def dmidecode_text(table, maker="Samsung", cpus=(), rated=3200):
    """`cpus` has a name for each socket, or None for an empty one."""
    text = "# dmidecode 3.4\nSMBIOS 3.3.0 present.\n\n"
    for number, name in enumerate(cpus):
        text += f"Handle 0x04{number:02X}, DMI type 4, 48 bytes\nProcessor Information\n"
        text += f"\tVersion: {name or 'Not Specified'}\n"
        text += f"\tStatus: {'Populated, Enabled' if name else 'Unpopulated'}\n\n"
    text += (
        f"Handle 0x1000, DMI type 16, 23 bytes\nPhysical Memory Array\n\tNumber Of Devices: {len(table)}\n\n"
    )
    for number, (locator, bank, gib, speed) in enumerate(table):
        fields = {
            "Data Width": "64 bits",
            "Size": f"{gib} GB" if gib else "No Module Installed",
            "Locator": locator,
            "Bank Locator": bank,
            "Type": "DDR4" if gib else "Unknown",
            "Type Detail": type_detail(gib),
        }
        if gib:
            fields |= {
                "Speed": f"{rated} MT/s",
                "Manufacturer": maker,
                "Serial Number": f"SN{number}",
                "Part Number": "M393   ",
                "Configured Memory Speed": f"{speed} MT/s",
                "Volatile Size": "None",
            }
        text += f"Handle 0x11{number:02X}, DMI type 17, 92 bytes\nMemory Device\n"
        text += "".join(f"\t{key}: {value}\n" for key, value in fields.items()) + "\n"
    return text


def udev_text(table):
    lines = ["I:1"]
    for number, (locator, bank, gib, speed) in enumerate(table):
        filled = (
            {"SIZE": gib * 2**30, "SPEED_MTS": 3200, "CONFIGURED_SPEED_MTS": speed} if gib else {"PRESENT": 0}
        )
        if gib:
            filled |= {"MANUFACTURER": "Samsung", "SERIAL_NUMBER": f"SN{number}", "PART_NUMBER": "M393"}
        lines += [
            f"E:MEMORY_DEVICE_{number}_{key}={value}"
            for key, value in {
                "LOCATOR": locator,
                "BANK_LOCATOR": bank,
                "TYPE_DETAIL": type_detail(gib),
                **filled,
            }.items()
        ]
    return "\n".join(lines)


def smbios_bytes(table, cpus=()):
    structures = bytes([0, 4, 0, 0, 0, 0])
    for name in cpus:
        fields = bytearray([4, 0x1A, *bytes(0x18)])
        fields[0x10], fields[0x18] = 1, 0x41 if name else 0
        structures += fields + f"{name or 'Not Specified'}\0\0".encode()
    for number, (locator, bank, gib, speed) in enumerate(table):
        fields = bytearray([17, 0x28, *bytes(0x26)])
        detail = 0x1080 if gib == OPTANE_GIB else 0x80
        struct.pack_into("<HxxBBBHH", fields, 0x0C, 0x7FFF if gib else 0, 1, 2, 0x1A, detail, 3200)
        struct.pack_into("<IH", fields, 0x1C, gib * 1024, speed)
        fields[0x17], fields[0x18], fields[0x1A] = 3, 4, 5
        structures += fields + f"{locator}\0{bank}\0Samsung\0SN{number}\0M393\0\0".encode()
    return structures
