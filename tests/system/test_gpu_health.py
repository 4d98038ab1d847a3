"""The GPUs' health and their other users, on stand-ins for NVML and the driver."""

import random
import shutil
from pathlib import Path

import jsonschema
import pytest

from harness import BUILD, ROOT, document, read_json, run

STAND_IN = BUILD / "tests/cuda-stand-in"
GPUS = 6


@pytest.fixture(autouse=True)
def stand_in(monkeypatch):
    if not (STAND_IN / "libnvidia-ml.so.1").exists():
        pytest.skip("this build has no nvml.h")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(STAND_IN))
    monkeypatch.setenv("STAND_IN_GPUS", str(GPUS))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1,2,3,4,5")  # so that a real GPU of this host is not missed


def findings(severity, health="", **machine):
    report = document("doctor", env={"STAND_IN_HEALTH": health, **machine})
    return [
        one["message"]
        for one in report["findings"]
        if (one["check"], one["severity"]) == ("gpu_health", severity) and one["subject"].startswith("0ff0")
    ]


@pytest.mark.parametrize(
    ("fault", "text"),
    [
        ("earlier_errors", "has had 3 uncorrectable memory errors since the driver was loaded"),
        ("remap_pending", "has a pending remap of a row of its memory"),
        ("remap_failed", "has failed to remap a row of its memory"),
        ("thermal", "has a thermal slowdown"),
        ("brake", "is slowed by the host's power brake"),
        ("hardware", "has a hardware slowdown"),
        ("nvlink", "has 4 of 5 NVLinks up, without link 2"),
        ("lost", "has fallen off the bus"),
    ],
)
def test_doctor_names_each_fault_at_its_gpu(fault, text):
    gpu = random.Random(fault).randrange(GPUS)
    assert findings("warning", f"{fault} {gpu}") == [f"GPU {gpu} {text}"]


def test_idleness_a_power_cap_and_a_change_of_clock_are_no_fault():
    assert len(findings("ok", "idle 1,clock_change 2")) == GPUS


def test_what_nvml_does_not_tell_is_unknown():
    assert findings("unknown", "no_ecc 4") == [
        "GPU 4 is not fully judged, since NVML does not tell of memory errors"
    ]
    assert ["NVML does not start" in text for text in findings("unknown", STAND_IN_NVML="0")] == [True] * GPUS
    older = {"LD_LIBRARY_PATH": f"{BUILD}/tests/older-nvml:{STAND_IN}"}
    assert [text.endswith("tell of row remaps") for text in findings("unknown", **older)] == [True] * GPUS
    assert findings("warning", "thermal 3", **older) == ["GPU 3 has a thermal slowdown"]


def test_without_the_library_health_is_unknown():
    if "libnvidia-ml.so.1" in run("/sbin/ldconfig", "-p").stdout:
        pytest.skip("this host has NVML")
    shutil.copy(STAND_IN / "libcuda.so.1", ".")
    texts = findings("unknown", LD_LIBRARY_PATH=str(Path.cwd()))
    assert ["NVML is missing" in text for text in texts] == [True] * GPUS


@pytest.mark.parametrize(
    ("machine", "reasons"),
    [
        ({"STAND_IN_HEALTH": "process 1"}, [None, "another process uses it"]),
        ({"STAND_IN_HEALTH": "hidden_process 0,vgpu 1"}, ["another process uses it", "it is a vGPU"]),
        ({"STAND_IN_SLICES": "1"}, ["it is a MIG slice"] * 2),
        ({"STAND_IN_NVML": "0", "STAND_IN_FREE_MIB": "100"}, ["another process uses it"] * 2),
        ({"STAND_IN_NVML": "0", "STAND_IN_FREE_MIB": "240"}, [None, None]),
    ],
)
def test_a_survey_leaves_a_shared_gpu_alone(machine, reasons):
    plan = document("survey", "--quick", "--dry-run", env={"STAND_IN_GPUS": "2", **machine})
    assert [gpu["shared_because"] for gpu in plan["machine"]["gpus"]] == reasons
    used = {flow.get("gpu") for point in plan["points"] for flow in point["transfers"]} - {None}
    assert used == {gpu for gpu, reason in enumerate(reasons) if reason is None}


def test_opening_a_gpu_to_look_does_not_keep_the_pes_out():
    words = ["matrix", "--engine", "cuda", "--gpus", 0, "--memory-type", "gpu", "-t", "put", "-e", 12]
    machine = {"STAND_IN_NVML": "0", "STAND_IN_EXCLUSIVE": "."}
    record = document(*words, "--samples", 1, "--loop-count", 7, env=machine)
    assert [point["status"] for point in record["points"]] == ["ok"]
    assert record["machine"]["gpus"][0]["shared_because"] is None


def test_a_survey_sees_what_happens_in_its_run_and_gives_one_problem_for_one_cause():
    machine = {
        "STAND_IN_GPUS": "2",
        "STAND_IN_SLOW": "memory 1",
        "STAND_IN_HEALTH": "passing_heat 1,errors 0,replays 0",
    }
    record = document("survey", "--quick", "--max-time", 1, env=machine, status=1)
    memory, health = (problem for problem in record["problems"] if "gpus" in problem)
    assert (memory["kind"], memory["gpus"]) == ("gpu_memory", [1])
    assert memory["message"].endswith("GPU 1 has a thermal slowdown") and "fans" in memory["fix"]
    assert (health["kind"], health["gpus"]) == ("gpu_health", [0])
    assert "2 uncorrectable memory errors" in health["message"] and "40 PCIe replays" in health["message"]
    hot = record["gpu_health"]["gpus"][1]
    assert (hot["before"]["slowdowns"], hot["after"]["slowdowns"]) == ([], ["thermal"])
    jsonschema.validate(record, read_json(ROOT / "docs/record.schema.json"))
