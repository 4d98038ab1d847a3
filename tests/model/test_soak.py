"""A soak finds the memory that fades once it is warm."""

from pathlib import Path

import pytest
from models import parts_named, results, survey


def test_an_hour_has_a_flat_curve_for_each_kind_of_memory_and_a_small_record():
    survey("xeon-max", "--quick", "-o", "brief")
    record = survey("xeon-max", "--quick", "--soak", 3600, "-o", "long")
    assert results(record)["Soak"] == "pass" and 3600 < record["modelled_seconds"] < 3630
    assert Path("long/survey.json").stat().st_size < Path("brief/survey.json").stat().st_size + 60_000
    assert {kind: len(curve) for kind, curve in record["soak"].items()} == {"dram": 120, "hbm": 120}
    assert [step["gb_per_s"] for step in record["soak"]["dram"]] == pytest.approx([496] * 120, rel=0.03)


@pytest.mark.parametrize(("factor", "after_seconds"), [(0.85, 100), (0.5, 290)])
def test_one_node_that_fades_is_named(factor, after_seconds):
    faults = [{"node": 5, "factor": factor, "after_seconds": after_seconds}]
    record = survey("genoa-nps4", "--quick", "--soak", 300, status=1, faults=faults)
    assert parts_named(record) == [{"kind": "fade", "memory_type": "dram", "nodes": [5]}]


def test_a_fade_of_under_a_tenth_passes():
    faults = [{"node": 0, "factor": 0.94, "after_seconds": 60}]
    assert results(survey("skylake", "--quick", "--soak", 100, faults=faults))["Soak"] == "pass"
