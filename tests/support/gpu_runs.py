"""The runs that must pass on any GPU, real or not."""

import os
import re
from collections import Counter
from pathlib import Path

from harness import BUILD, ROOT, run

GPU = ["--memory-type", "gpu"]

RUNS = {
    "all tests and types": [*GPU, "-t", "all", "-d", "all", "-e", "3,17"],
    "one GPU": [*GPU, "-t", "all", "-e", 12, "-gnpus", 1],
    "any size and offset": [
        *(*GPU, "-d", "int8", "--size", "1,15,17,1000,70001", "--offset", "0,3,4:8,5:2"),
        *("--kernel", "all", "--ub-size", 1, "--batch", 3, "-b", 5),
    ],
    "reads and writes": [
        *GPU,
        "-t",
        "read,write",
        "-d",
        "int8",
        "--size",
        "3,4099",
        "--offset",
        "0,5",
        "--cache",
        "cold,hot",
    ],
    "odd stages": [*GPU, "-d", "int8", "--size", "8,48,4100", "--offset", "0,8:0", "--ub-size", "1,3,40"],
    "hot": [*GPU, "-t", "put,bi_get", "--cache", "hot", "-e", "3,10,17", "--kernel", "wide,staged", "-b", 3],
    "copy engines": ["--engine", "cuda_copy", "-t", "all", "--size", "4,100000", "--block-list", "1,3"],
    "host memory": ["--engine", "cuda,cuda_copy", "--memory-type", "dram", "-t", "all", "-e", "6,16"],
    "signals": [*GPU, "-t", "put_signal", "-d", "int8", "--size", "8,1100", "--offset", "5:1"],
    "latencies": [*GPU, "-t", "put,bi_get,put_signal", "--metric", "lat", "-e", 9],
    "signals on one GPU": [
        *(*GPU, "-t", "put_signal", "--metric", "lat", "-gnpus", 1, "-e", 9, "-b", 3),
        *("--cache", "cold,hot", "--kernel", "wide,staged"),
    ],
    "latencies to the host": [
        "--engine",
        "cuda",
        "--memory-type",
        "dram",
        "-t",
        "put,get",
        "--metric",
        "lat",
        "-e",
        6,
    ],
    "ladder": ["latency", "--gpus", 0],
    "matrix": ["matrix", "--engine", "cuda,cuda_copy", "-e", 16],
    "patterns": ["flows", "--engine", "cuda,cuda_copy", "--pattern", "local,to-host,from-host", "-e", 14],
    "beside cores": ["flows", "gpu=0,from=0,to=gpu0", "cores=0,from=0,to=none,blocks=1", "-e", 14],
}


# Those whose figures a wrong loop, or flows that take turns, would push over a rating.
RATED_RUNS = {
    "two ways on one GPU": ["--engine", "cuda,cuda_copy", "-t", "bi_put,bi_get", "-gnpus", 1, "-e", "12,20"],
    "two ways over one link": [
        *("--engine", "cuda,cuda_copy", "--memory-type", "dram", "-t", "bi_put", "-gnpus", 1, "-e", 18)
    ],
    "hot over a link": [
        "--engine",
        "cuda",
        "--memory-type",
        "dram",
        "-t",
        "put,write",
        "--cache",
        "hot",
        "-e",
        "7,12",
    ],
}


def assert_within_ratings(record, link_peak=None):
    """Holds what a point's flows ask of each memory, when cold, and of each host link against its rating."""
    gpus = record["machine"]["gpus"]
    for point in record["points"]:
        asked = Counter()
        for flow in point["transfers"] if point["status"] == "ok" else []:
            for end in ("src", "dst"):
                if point["test"] == ("write" if end == "src" else "read"):
                    continue
                holder, mover = flow[f"{end}_gpu"], gpus[flow["gpu"]]
                if holder is not None and point["cache"] == "cold":
                    asked[f"GPU {holder}", gpus[holder]["peak_gb_per_s"]] += flow["gb_per_s"]
                peak = link_peak or mover["link_peak_gb_per_s"]
                if flow["over_pcie"] and holder != flow["gpu"] and peak and (holder is None or not link_peak):
                    asked[f"the link of GPU {flow['gpu']} to its {end}", peak] += flow["gb_per_s"]
        for (part, peak), total in asked.items():
            assert total <= peak, f"{point['test']} of {point['size_bytes']} B gives {total} on {part}"


def build_example_of_the_manual():
    """Builds the CUDA routine of docs/ci.md by its command, and returns the arguments that measure it."""
    page = (ROOT / "docs/ci.md").read_text()
    source, commands = re.search(r"```cuda\n(.*?)```.*?```sh\n(.*?)```", page, re.DOTALL).groups()
    build, measure = commands.splitlines()
    Path("copy.cu").write_text(source)
    nvcc = Path(
        re.search(r"^XFERBENCH_NVCC:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)[1]
    )
    run(*build.split(), env={"PATH": f"{nvcc.parent}:{os.environ['PATH']}"})
    return measure.split()[1:]


def assert_verified(points):
    assert points
    for point in points:
        assert point["status"] == "ok" or "no peer access" in point["reason"], point["reason"]
        assert point["status"] != "ok" or point["transfers"][0]["placement"] == "verified"
