"""A survey fails a machine whose channels are filled badly, and keeps what it knows of the DIMMs."""

import json
from pathlib import Path

import pytest
from dimm_tables import ICE_LAKE, SYSTEM, dmidecode_text, slots
from models import MACHINES, modelled, modelled_record


def dump(gib):
    Path("dmi.txt").write_text(dmidecode_text(slots("Intel", gib), cpus=[ICE_LAKE] * 2))
    return "--dmidecode", "dmi.txt"


@pytest.mark.parametrize("has_dump", [False, True])
def test_nodes_without_memory_are_one_problem(has_dump):
    words = (*dump(lambda s, c, d: 16 * (c <= s and d == 0)), "--peak", 42.7) if has_dump else ()
    topology = str(MACHINES / "faulty" / "naples-two-dimms.xml")
    record = modelled_record(
        "faulty/naples-two-dimms", "survey", "--quick", *words, status=1, topology=topology
    )
    assert [(one["kind"], one["nodes"]) for one in record["problems"]] == [("channels", [0, 2, 3, 4, 6, 7])]


@pytest.mark.parametrize(("filled", "kinds"), [(6, []), (7, ["channels"])])
def test_only_an_unbalanced_number_of_channels_is_a_problem(filled, kinds):
    words = dump(lambda s, c, d: 32 * (c < filled and d == 0))
    record = modelled_record("skylake", "survey", "--quick", "--peak", 256, *words, status=len(kinds))
    assert [one["kind"] for one in record["problems"]] == kinds
    assert len(record["memory"]["modules"]) == record["memory"]["channels"] == 2 * filled


def test_a_model_has_nothing_of_the_host():
    record = modelled_record("skylake", "survey", "--quick")
    assert record["machine"]["identity"] == dict.fromkeys(
        ["vendor", "product", "serial", "bios", "microcode"]
    )
    assert (record["memory"]["modules"], record["memory"]["edac"], record["memory"]["guest"]) == (
        [],
        None,
        False,
    )


def test_a_dump_names_the_machine_and_only_its_bios_makes_it_differ():
    for folder, system in (("old", SYSTEM), ("new", SYSTEM.replace("S123", "S124").replace("U30", "U31"))):
        Path("dmi.txt").write_text(system + dmidecode_text(slots("Intel")))
        record = modelled_record(
            "skylake", "survey", "--quick", "--peak", 256, "--dmidecode", "dmi.txt", "-o", folder
        )
    assert record["machine"]["identity"] == {
        "vendor": "Acme",
        "product": "R1",
        "serial": "S124",
        "bios": "U31 (07/14/2022)",
        "microcode": None,
    }
    comparison = json.loads(modelled("skylake", "compare", "old", "new", "--json").stdout)
    assert comparison["differences"] == ["BIOS: U30 (07/14/2022) -> U31 (07/14/2022)"]
