"""The runs that must pass on any GPU, real or not."""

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
    "copy engines": ["--engine", "cuda_copy", "-t", "all", "--size", "4,100000", "--block-list", "1,3"],
    "host memory": ["--engine", "cuda,cuda_copy", "--memory-type", "dram", "-t", "all", "-e", "6,16"],
    "matrix": ["matrix", "--engine", "cuda,cuda_copy", "-e", 16],
}


def assert_verified(points):
    assert points
    for point in points:
        assert point["status"] == "ok" or "no peer access" in point["reason"], point["reason"]
        assert point["status"] != "ok" or point["transfers"][0]["placement"] == "verified"
