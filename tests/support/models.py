"""Runs xferbench on the machines of tests/model/machines."""

import json
from pathlib import Path

from harness import MODELLED, ROOT, read_json, run

MACHINES = ROOT / "tests" / "model" / "machines"
GPU_NAMES = sorted(path.stem for path in MACHINES.glob("*.json") if "gpus" in read_json(path))
NAMES = sorted(path.stem for path in MACHINES.glob("*.json") if path.stem not in GPU_NAMES)


def description(name):
    return read_json(MACHINES / f"{name}.json")


def modelled(name, *words, status=0, **changes):
    """Runs a command on a model, with `changes` to its keys."""
    model = {**description(name), "topology": str(MACHINES / description(name)["topology"]), **changes}
    Path("model.json").write_text(json.dumps(model))
    return run(MODELLED, *words, status=status, env={"XFERBENCH_MODEL": "model.json"})


def modelled_record(name, *words, **options):
    return json.loads(modelled(name, *words, "--json", **options).stdout)
