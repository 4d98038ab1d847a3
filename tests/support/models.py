"""Runs xferbench on the machines of tests/model/machines."""

import json
from pathlib import Path

from harness import MODELLED, ROOT, read_json, run

MACHINES = ROOT / "tests" / "model" / "machines"
GPU_NAMES = sorted(path.stem for path in MACHINES.glob("*.json") if "gpus" in read_json(path))
# These follow layouts on which a survey could go wrong.
LAYOUTS = ["cxl-card", "rome-two-chiplets", "strix-point", "xeon6-snc3"]
NAMES = sorted(path.stem for path in MACHINES.glob("*.json") if path.stem not in GPU_NAMES + LAYOUTS)


def description(name):
    return read_json(MACHINES / f"{name}.json")


def modelled(name, *words, status=0, **changes):
    """Runs a command on a model, with `changes` to its keys."""
    model = {**description(name), "topology": str(MACHINES / description(name)["topology"]), **changes}
    Path("model.json").write_text(json.dumps(model))
    return run(MODELLED, *words, status=status, env={"XFERBENCH_MODEL": "model.json"})


def modelled_record(name, *words, **options):
    return json.loads(modelled(name, *words, "--json", **options).stdout)


def survey(name, *words, **options):
    return modelled_record(name, "survey", "--peak", description(name)["peak_gb_per_s"], *words, **options)


def parts_named(record):
    return [
        {key: problem[key] for key in problem.keys() - {"message", "fix"}} for problem in record["problems"]
    ]


def results(record):
    return {check["name"]: check["result"] for check in record["checks"]}
