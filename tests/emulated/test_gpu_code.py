"""What the GPU's kernels become on two architectures. The disassembler comes from conda-forge if CUDA lacks it."""

import re
import shutil
from pathlib import Path

import pytest

from harness import BUILD, run


def cuda_tool(name):
    nvcc = re.search(r"XFERBENCH_NVCC:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
    fetched = BUILD / name
    tool = shutil.which(name, path=f"{Path(nvcc).resolve().parent}:{fetched}/bin")
    if not tool:
        run(
            "micromamba",
            "create",
            "--quiet",
            "--yes",
            "--prefix",
            fetched,
            "--channel",
            "conda-forge",
            f"cuda-{name}",
        )
    return tool or fetched / "bin" / name


def innermost_loops(listing):
    """The 16-byte accesses of each, in order: L loads, S stores, and A loads into shared memory."""
    lines = listing.splitlines()
    labels = {line[:-1]: at for at, line in enumerate(lines) if line.endswith(":")}
    jumps = [
        (labels[found[1]], at)
        for at, line in enumerate(lines)
        if (found := re.search(r"BRA.*`\((\S+)\)", line))
    ]
    loops = [(start, end) for start, end in jumps if start < end]
    for start, end in loops:
        if not any(start <= first and last < end for first, last in loops):
            names = re.findall(r"\b(LDGSTS|LDG|STG)[.\w]*\.128", "\n".join(lines[start:end]))
            yield "".join({"LDGSTS": "A", "LDG": "L", "STG": "S"}[name] for name in names), end - start


@pytest.mark.skipif(not (BUILD / "sm_80.ptx").exists(), reason="this build has no CUDA")
@pytest.mark.parametrize(
    ("ptx", "architecture"), [("oldest", "sm_75"), ("sm_80", "sm_80"), ("sm_80", "sm_90")]
)
def test_the_timed_loops_are_short_and_start_all_their_loads_first(ptx, architecture):
    words = ["--verbose", f"--gpu-name={architecture}", BUILD / f"{ptx}.ptx", "-o", "kernels.cubin"]
    assert set(re.findall(r"(\d+) bytes (?:stack frame|spill)", run(cuda_tool("ptxas"), *words).stderr)) == {
        "0"
    }
    listing = run(cuda_tool("nvdisasm"), "kernels.cubin").stdout
    kernels = dict(re.findall(r"^\.text\.(\w+):(.*?)(?=^//---|\Z)", listing, re.MULTILINE | re.DOTALL))
    loops = dict(innermost_loops(kernels["move_flows"]))
    # A copy, whose stores come in two kinds; a read; and a staged copy.
    for accesses in ("L" * 4 + "S" * 8, "L" * 8, "SL" if ptx == "oldest" else "SA"):
        assert loops[accesses] <= 80
    # A chase's loads go through L1, and lie between two readings of the clock.
    _, timed, _ = kernels["chase_ring"].split("SR_GLOBALTIMERLO")
    assert len(re.findall(r"LDG\.E\.64\.STRONG\.(?:SM|CTA)\b", timed)) == timed.count("LDG") >= 16
    # Each signal follows a fence of its own scope.
    fences_and_signals = re.findall(r"\b(MEMBAR|ST)\.\S*\.(GPU|SYS)\b", kernels["move_singly"])
    signals = [pair for pair in zip(fences_and_signals, fences_and_signals[1:]) if pair[1][0] == "ST"]
    assert set(signals) == {(("MEMBAR", scope), ("ST", scope)) for scope in ("GPU", "SYS")}
