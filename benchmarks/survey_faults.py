#!/usr/bin/env python3
"""How often a survey names the faults that are put into the modelled machines, and how often one that is not there."""

from __future__ import annotations

import argparse
import json
import random
import subprocess
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
LOSSES = {"node": (0.1, 0.12, 0.15), "core": (0.22, 0.25), "cache": (0.22, 0.25), "link": (0.22, 0.25)}
GPU_LOSSES = {
    "gpu_memory": (0.1, 0.12),
    "gpu_host_link": (0.1, 0.12),
    "gpu_peer_link": (0.1, 0.12),
    "multiprocessor": (0.22,),
}
Fault = dict[str, Any]


def survey(program: Path, file: Path, seed: int, faults: list[Fault]) -> Any:
    model = json.loads(file.read_text())
    model |= {
        "topology": str(file.with_name(model["topology"])),
        "seed": seed,
        "faults": model["faults"] + faults,
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.json").write_text(json.dumps(model))
        words = [str(program), "survey", "--peak", str(model["peak_gb_per_s"]), "--json"]
        done = subprocess.run(words, cwd=folder, env={"XFERBENCH_MODEL": "model.json"}, capture_output=True)
    return json.loads(done.stdout)


def places(kind: str, record: Any) -> list[tuple[Fault, Fault]]:
    """Each as a model's fault has it, and as its problem must."""
    flows = [
        flow for point in record["points"] if point["step"] == f"each {kind}" for flow in point["transfers"]
    ]
    found: list[tuple[Fault, Fault]] = []
    if kind == "core":
        found = [
            ({"cpu": cpu}, {"cpus": [cpu]}) for cpu in sorted({cpu for flow in flows for cpu in flow["cpus"]})
        ]
    elif kind == "cache" and not record["machine"]["slow_cpus"]:  # a hybrid's caches have no like
        found = [({"cache_of": flow["cpus"][0]}, {"cpus": flow["cpus"]}) for flow in flows]
    elif kind == "node":
        found = [({"node": node}, {"nodes": [node]}) for node in sorted({flow["src_node"] for flow in flows})]
    elif kind == "link" and flows:
        found = [({"link": way}, {"sockets": way}) for way in ([0, 1], [1, 0])]
    return [(fault, {"kind": kind, **part}) for fault, part in found]


def gpu_places(kind: str, record: Any) -> list[tuple[Fault, Fault]]:
    gpus = record["machine"]["gpus"]
    if kind == "multiprocessor":
        return [
            (
                {"gpu": gpu["index"], kind: one},
                {"kind": kind, "gpus": [gpu["index"]], "multiprocessors": [one]},
            )
            for gpu in gpus
            for one in range(gpu["multiprocessors"])
        ]
    is_shown = len(gpus) > 1 and (kind != "gpu_peer_link" or gpus[0]["linked_peers"])
    return [({kind: gpu["index"]}, {"kind": kind, "gpus": [gpu["index"]]}) for gpu in gpus if is_shown]


def names(problem: Fault, part: Fault) -> bool:
    """Caches behind one link are named together."""
    if part["kind"] == "cache":
        return problem["kind"] == "cache" and set(part["cpus"]) <= set(problem["cpus"])
    return problem == problem | part


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build-tests/bin/xferbench-modelled")
    parser.add_argument("--seeds", type=int, default=20, help="for each machine (default: 20)")
    parser.add_argument("--gpus", action="store_true", help="the machines with GPUs, and their faults")
    given = parser.parse_args()
    losses, places_of = (GPU_LOSSES, gpu_places) if given.gpus else (LOSSES, places)
    chance = random.Random(1)
    outcomes: dict[str, list[bool]] = {}

    def note(name: str, outcome: bool) -> None:
        outcomes.setdefault(name, []).append(outcome)

    def problems_with(file: Path, chosen: list[tuple[Fault, Fault]], loss: float) -> Any:
        faults = [{**fault, "factor": 1 - loss} for fault, _ in chosen]
        return survey(given.program.resolve(), file, chance.randrange(10**6), faults)["problems"]

    for file in sorted((ROOT / "tests/model/machines").glob("*.json")):
        if ("gpus" in json.loads(file.read_text())) != given.gpus:
            continue
        for _ in range(given.seeds):
            healthy = survey(given.program.resolve(), file, chance.randrange(10**6), [])
            note("false alarms", bool(healthy["problems"]))
            choices = {kind: found for kind in losses if (found := places_of(kind, healthy))}
            for kind, found in choices.items():
                for loss in losses[kind]:
                    chosen = chance.choice(found)
                    problems = problems_with(file, [chosen], loss)
                    note(f"{kind}, {loss:.0%} slow", len(problems) == 1 and names(problems[0], chosen[1]))
            # One of each kind, and up to all nodes but one.
            several = [chance.choice(found) for kind, found in choices.items() if kind != "node"]
            if nodes := choices.get("node"):
                half = len(nodes) // 2 if healthy["summary"].get("hbm_read_gb_per_s") else len(nodes)
                several += chance.sample(nodes[:half], chance.randint(1, half - 1))
            problems = problems_with(file, several, 0.4)
            for _, part in several:
                note(f"among several, a {part['kind']} is named", any(names(one, part) for one in problems))
            note(
                "among several, false alarms",
                not all(any(names(one, part) for _, part in several) for one in problems),
            )
    for name, results in sorted(outcomes.items()):
        print(f"{name}: {sum(results)} of {len(results)}")


if __name__ == "__main__":
    main()
