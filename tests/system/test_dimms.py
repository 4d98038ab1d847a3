import re
from pathlib import Path

import pytest
from dimm_tables import (
    ICE_LAKE,
    OPTANE_GIB,
    SPELLINGS,
    SYSTEM,
    dmidecode_text,
    slots,
    smbios_bytes,
    udev_text,
)

from harness import assert_refused, document, xferbench


def judged(text, encoding="utf-8"):
    Path("dmi.txt").write_bytes(text.encode(encoding))
    found = document("doctor", "--dmidecode", "dmi.txt")
    assert {one["check"] for one in found["findings"]} == {"memory_channels"}
    return found["memory"], {one["message"]: one["severity"] for one in found["findings"]}


def judged_with(table, cpus=(ICE_LAKE, ICE_LAKE)):
    memory, findings = judged(dmidecode_text(table, cpus=cpus))
    return memory, [message for message, severity in findings.items() if severity == "warning"]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_peak_counts_channels_and_is_a_bound_where_names_do_not_tell_them(spelling):
    memory, findings = judged(dmidecode_text(slots(spelling, lambda *_: 32)))
    if spelling.startswith(("Dell", "HPE")):
        assert (memory["channels"], memory["peak_gb_per_s"], list(findings.values())) == (
            None,
            None,
            ["unknown"],
        )
        assert memory["peak_at_most_gb_per_s"] == pytest.approx(819.2)
    else:
        assert (memory["channels"], memory["mt_per_s"], list(findings.values())) == (16, 3200, ["ok"])
        assert memory["peak_gb_per_s"] == pytest.approx(409.6)


@pytest.mark.parametrize(
    ("table", "peak", "facts"),
    [
        (slots("Intel", lambda s, c, d: 32 * (c < 6)), 307.2, ["4 of 16", "empty", "CPU1_DIMM_G1"]),
        (slots("Huawei", lambda s, c, d: 32 * (c > 1)), 307.2, ["empty", "25%"]),
        (
            slots("Gigabyte", lambda s, c, d: 32 * (d == 0 or c < 4)),
            409.6,
            ["32 GiB to 64 GiB", "256 GiB", "8 of 16"],
        ),
        (slots("Supermicro, AMD", speed=2400), 307.2, []),
        (slots("Supermicro, Intel", lambda s, c, d: 32 * (s == 0)), 204.8, []),
    ],
)
def test_faults_are_named_with_their_cost(table, peak, facts):
    memory, findings = judged(dmidecode_text(table))
    assert memory["peak_gb_per_s"] == pytest.approx(peak)
    warnings = [message for message, severity in findings.items() if severity == "warning"]
    assert [all(fact in message for fact in facts) for message in warnings] == ([True] if facts else [])


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_cpu_tells_how_many_channels_are_empty(spelling):
    memory, warnings = judged_with(slots(spelling, lambda s, c, d: 32 * (c < 2 and d == 0)))
    assert (memory["channels"], memory["channels_possible"], memory["uneven"]) == (4, 16, None)
    assert memory["peak_gb_per_s"] == pytest.approx(102.4)
    assert memory["peak_is_assumed"] == spelling.startswith(("Dell", "HPE"))
    assert ["12 of 16 channels are empty" in warning for warning in warnings] == [True]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_an_empty_socket_lacks_no_dimms_and_a_cpu_without_any_does(spelling):
    table = slots(spelling, lambda s, c, d: 32 * (s == 0))
    memory, warnings = judged_with(table, (ICE_LAKE, None))
    assert (memory["channels"], memory["channels_possible"], warnings) == (8, 8, [])
    memory, _ = judged_with(table)
    assert memory["uneven"] == "socket 0 has 8 channels filled and socket 1 has 0"


@pytest.mark.parametrize("spelling", ["Intel", "ASUS", "Dell", "HPE"])
@pytest.mark.parametrize(
    ("gib", "uneven"),
    [
        (
            lambda s, c, d: 32 * (d == 0 and c < 6 - 2 * s),
            "socket 0 has 6 channels filled and socket 1 has 4",
        ),
        (
            lambda s, c, d: 32 * (d == 0 or (s, c) == (1, 0)),
            "the channels of socket 1 hold unequal memory, from 32 GiB to 64 GiB",
        ),
        (lambda s, c, d: 32 * (d <= s), "socket 0 has 32 GiB in each filled channel and socket 1 has 64 GiB"),
        (lambda s, c, d: 16 if d else 32, None),
        (lambda s, c, d: 32 if d == 0 else OPTANE_GIB * (c < 4), None),
    ],
)
def test_unlike_filling_is_told_in_one_sentence(spelling, gib, uneven):
    memory, warnings = judged_with(slots(spelling, gib))
    assert memory["uneven"] == uneven
    assert warnings[-1].startswith(uneven) if uneven else warnings == []


@pytest.mark.parametrize("spelling", ["Intel", "Dell", "HPE"])
def test_eight_dimms_in_four_of_six_channels_are_even(spelling):
    table = slots(spelling, lambda s, c, d: 32 * (c % 3 < 2), channels=6)
    memory, _ = judged_with(table, ["Intel(R) Xeon(R) Gold 6130 CPU"] * 2)
    assert (memory["channels"], memory["channels_possible"], memory["uneven"]) == (8, 12, None)


def test_a_board_may_give_its_channels_unlike_numbers_of_slots_or_none():
    table = [slot for slot in slots("Intel", channels=6) if slot[2] or slot[0].endswith(("A2", "D2"))]
    memory, warnings = judged_with(table)
    assert (memory["channels"], memory["channels_possible"], memory["peak_is_assumed"]) == (12, 16, False)
    assert warnings == []


@pytest.mark.parametrize(
    ("cpu", "channels"),
    [
        ("Intel(R) Xeon(R) CPU E5-2680 v4 @ 2.40GHz", 4),
        ("Intel(R) Xeon(R) Silver 4210R CPU @ 2.40GHz", 6),
        ("Intel(R) Xeon(R) Platinum 8380HL CPU @ 2.90GHz", 6),
        ("Intel(R) Xeon(R) Platinum 8468H", 8),
        ("INTEL(R) XEON(R) GOLD 6526Y", 8),
        ("Intel(R) Xeon(R) 6767P", 8),
        ("Intel(R) Xeon(R) 6980P", 12),
        ("AMD EPYC 7H12 64-Core Processor", 8),
        ("AMD EPYC 8324P 32-Core Processor", 6),
        ("AMD EPYC 9575F 64-Core Processor", 12),
        ("Ampere(R) Altra(R) Max Processor", 8),
        ("HUAWEI Kunpeng 920 7260", 8),
        ("AMD EPYC 4344P 8-Core Processor", 2),
        ("Intel(R) Xeon(R) W-3235 CPU @ 3.30GHz", 6),
        ("Intel(R) Xeon(R) w9-3495X", 8),
        ("AMD Ryzen Threadripper PRO 5975WX 32-Cores", 8),
        ("AWS Graviton3", 8),
        ("AWS Graviton4", 12),
        ("AmpereOne(R)\n\tPart Number: A192-32X", 8),
        ("AmpereOne(R)\n\tPart Number: A192-32M", 12),
        ("AMD EPYC 3251 8-Core Processor", None),
    ],
)
def test_a_cpu_s_name_tells_its_channels(cpu, channels):
    assert judged_with(slots("HPE", lambda s, c, d: 32 * (s == 0)), (cpu, None))[0]["channels"] == channels


@pytest.mark.parametrize(
    ("cpu", "speed", "second_gib", "is_slow"),
    [
        ("Gold 6242R", 2934, 0, False),
        ("Gold 6242R", 2666, 0, True),
        ("Gold 6242R", 2666, 32, False),
        ("Gold 6242R", 2666, OPTANE_GIB, False),
        ("Gold 6242R", 2400, 32, True),
        ("Silver 4210", 2400, 0, False),
        ("of tomorrow", 1600, 0, False),
    ],
)
def test_only_a_speed_below_the_cpu_s_limit_is_a_warning(cpu, speed, second_gib, is_slow):
    table = slots("Intel", lambda s, c, d: second_gib if d else 32, speed, channels=6)
    _, warnings = judged_with(table, [f"Intel(R) Xeon(R) {cpu}"] * 2)
    assert [f"at {speed} MT/s, below the rated 3200" in warning for warning in warnings] == [True] * is_slow


@pytest.mark.parametrize(
    ("cpu", "rated", "speed", "slots_each", "cost"),
    [
        ("AMD EPYC 9755", 6400, 4800, 1, "20%"),
        ("AMD EPYC 9755", 6400, 6000, 1, None),
        ("AMD EPYC 9755", 6400, 4800, 2, "8%"),
        ("AMD EPYC 9755", 6400, 5200, 2, None),
        ("AMD EPYC 9654", 6400, 4800, 1, None),
        ("Intel(R) Xeon(R) 6980P", 8800, 6400, 1, "27%"),
        ("Intel(R) Xeon(R) 6980P", 8800, 8800, 1, None),
        ("Intel(R) Xeon(R) 6980P", 6400, 6400, 1, None),
    ],
)
def test_the_cpu_s_limit_depends_on_the_board_and_on_mrdimms(cpu, rated, speed, slots_each, cost):
    table = [slot for slot in slots("Intel", speed=speed, channels=12) if slot[2] or slots_each == 2]
    _, findings = judged(dmidecode_text(table, cpus=[cpu] * 2, rated=rated))
    warnings = [message for message, severity in findings.items() if severity == "warning"]
    assert [f"at least {cost} " in warning for warning in warnings] == [True] * bool(cost)


@pytest.mark.parametrize(
    ("cpu", "channels", "unbalanced"),
    [("Xeon(R) Gold 6130", 6, [5]), (ICE_LAKE, 8, [3, 5, 7]), ("EPYC 9654", 12, [3, 5, 7, 9, 11])],
)
def test_an_odd_number_of_channels_is_unbalanced_but_for_one_and_three_of_six(cpu, channels, unbalanced):
    told = {}
    for count in range(1, channels + 1):
        table = slots("HPE", lambda s, c, d, count=count: 32 * (c < count and d == 0), channels=channels)
        if uneven := judged_with(table, [cpu] * 2)[0]["uneven"]:
            told[count] = uneven
    assert told == {
        count: f"{count} of a socket's {channels} channels are filled, which is unbalanced"
        for count in unbalanced
    }


def test_four_channels_are_enough_for_a_cpu_with_the_bandwidth_of_four():
    table = slots("Intel", lambda s, c, d: 32 * (c < 4 and d == 0))
    assert judged_with(table, ["AMD EPYC 7282"] * 2)[1] == []
    assert len(judged_with(table, ["AMD EPYC 7302"] * 2)[1]) == 1


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_dimm_is_listed_under_a_name_of_its_own_with_its_socket_where_names_tell_that(spelling):
    modules = judged_with(slots(spelling, speed=2933))[0]["modules"]
    assert len({one["slot"] for one in modules}) == 16
    assert [one["socket"] for one in modules] == ([None] * 16 if spelling == "ASUS" else [0] * 8 + [1] * 8)
    assert modules[0].pop("slot").endswith(SPELLINGS[spelling](0, 0, 0)[0])
    del modules[0]["socket"]
    assert modules[0] == {
        "bytes": 32 << 30,
        "mt_per_s": 2933,
        "rated_mt_per_s": 3200,
        "maker": "Samsung",
        "part": "M393",
        "serial": "SN0",
    }


def prefixed(host, text):
    return "".join(f"{host}: {line}\n" for line in text.splitlines())


def without_handles(text):
    return re.sub(r"(?m)^(Handle|#|SMBIOS).*\n", "", text)


def test_a_dump_counts_once_however_it_was_collected():
    clean = dmidecode_text(slots("Intel"), cpus=[ICE_LAKE] * 2) + SYSTEM
    expected = judged(clean)
    assert expected[0]["peak_gb_per_s"] == pytest.approx(409.6)
    for text in (
        clean * 2,
        re.sub("Handle 0x11..", "Handle 0x1100", clean),
        clean + "root@n07:~# dmidecode -t memory\n" + dmidecode_text(slots("Intel"), cpus=[ICE_LAKE] * 2),
        without_handles(clean) * 3,
        prefixed("n07", clean),
        "pdsh@login: n08: ssh exited with exit code 255\n" + prefixed("n07.rack-1", clean * 2),
    ):
        assert judged(text) == expected


def test_a_file_of_several_machines_is_refused():
    one = dmidecode_text(slots("Intel"))
    for text, cause in (
        (prefixed("n01", one) + prefixed("n02", one), "2 hosts: n01, n02"),
        (one + prefixed("n02", one), "2 hosts"),
        (one + one.replace("SN0", "other"), "several dumps"),
        (one + one.replace("Handle 0x1", "Handle 0x2"), "several dumps"),
        (without_handles(SYSTEM + one + SYSTEM.replace("S123", "S124") + one), "several dumps"),
    ):
        Path("dmi.txt").write_text(text)
        assert_refused(xferbench("doctor", "--dmidecode", "dmi.txt", status=2), "dmi.txt", cause)


def test_a_text_as_people_save_it_reads_like_a_clean_one():
    clean = dmidecode_text(slots("Intel", lambda s, c, d: 32 * (c > 0)), cpus=[ICE_LAKE] * 2)
    other_tables = "Handle 0x0700, DMI type 7, 27 bytes\nCache Information\n\tSpeed: Unknown\n\n"
    mapped = "Handle 0x1400, DMI type 20, 35 bytes\nMemory Device Mapped Address\n\tRange Size: 32 GB\n\n"
    expected = judged(clean)
    for text in (
        "root@n07:~# dmidecode -t memory\n" + clean.replace("\n", "\r\n"),
        other_tables + clean + mapped,
        clean.replace("\t", "").replace("\n\n", "\n"),
        clean.replace("32 GB", "32768 MB").replace("MT/s", "MHz").replace("Memory Speed", "Clock Speed"),
        clean.replace("GB", "GiB"),
    ):
        assert judged(text) == expected
    assert judged(clean, "utf-16") == expected


def test_a_guest_s_table_and_a_short_one_give_no_peak():
    whole = dmidecode_text(slots("Intel"))
    for text in (dmidecode_text(slots("Intel"), "QEMU"), whole[: whole.index("Handle 0x1110")]):
        memory, findings = judged(text)
        assert (memory["peak_gb_per_s"], list(findings.values())) == (None, ["unknown"])


@pytest.mark.parametrize("command", ["doctor", "survey"])
@pytest.mark.parametrize(
    "text", ["", "Permission denied\n", dmidecode_text(slots("Intel")).rpartition("\tLocator")[0]]
)
def test_any_other_file_is_refused(command, text):
    Path("dmi.txt").write_text(text)
    assert_refused(xferbench(command, "--dmidecode", "dmi.txt", status=2), "dmi.txt", "dmidecode -t memory")


def judged_capture(files):
    Path("host/sys/devices").mkdir(parents=True)
    for name, content in files.items():
        Path("host", name).parent.mkdir(parents=True, exist_ok=True)
        Path("host", name).write_bytes(content.encode() if isinstance(content, str) else content)
    return {**document("doctor", "--sysfs-root", "host")["memory"], "source": "dmi.txt"}


@pytest.mark.parametrize("source", ["udev", "udev on Arm", "firmware"])
@pytest.mark.parametrize("spelling", ["Huawei", "ASUS", "Dell"])
@pytest.mark.parametrize("present", [1, 2])
def test_udev_and_the_firmware_tell_the_same(source, spelling, present):
    table = slots(
        spelling, lambda s, c, d: (OPTANE_GIB if d else 64) * (s < present and c < 6 - s), speed=2933
    )
    cpus = [ICE_LAKE, ICE_LAKE if present == 2 else None]
    files = {"sys/firmware/dmi/tables/DMI": smbios_bytes(table, cpus)}
    if source != "firmware":
        files = {
            "run/udev/data/+dmi:id": udev_text(table),
            "proc/cpuinfo": f"model name\t: {ICE_LAKE}\n" if source == "udev" else "CPU part\t: 0xd0c\n",
            **{
                f"sys/devices/system/cpu/cpu{cpu}/topology/physical_package_id": f"{cpu % present}\n"
                for cpu in range(4)
            },
        }
    memory = judged_capture(files)
    assert memory == judged_with(table, cpus)[0]
    assert memory["channels_possible"] == 8 * present
