"""What the GPU's kernels become on two architectures. The disassembler comes from conda-forge if CUDA lacks it."""

import re
import shutil
from pathlib import Path

import pytest

from harness import BUILD, run

PTX = BUILD / "kernels.ptx"
WIDE_ACCESSES = {
    "copy_wide": ["LDG", "STG"],
    "copy_wide_nt": ["LDG", "STG"],
    "write_wide": ["STG"],
    "write_wide_nt": ["STG"],
    "read_wide": ["LDG"],
    "copy_staged": ["LDG", "STS", "LDS", "STG"],
}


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


@pytest.mark.skipif(not PTX.exists(), reason="this build has no CUDA")
@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
def test_accesses_are_16_bytes_wide_and_nothing_spills(architecture):
    log = run(
        cuda_tool("ptxas"), "--verbose", f"--gpu-name={architecture}", PTX, "-o", "kernels.cubin"
    ).stderr
    assert set(re.findall(r"(\d+) bytes (?:stack frame|spill)", log)) == {"0"}
    listing = run(cuda_tool("nvdisasm"), "kernels.cubin").stdout
    code = dict(re.findall(r"^\.text\.(\w+):\n(.*?)(?=^//-----|\Z)", listing, re.DOTALL | re.MULTILINE))
    for kernel, instructions in WIDE_ACCESSES.items():
        for instruction in instructions:
            assert len(re.findall(rf"\b{instruction}[.\w]*\.128", code[kernel])) >= 8, (kernel, instruction)
    # All eight loads are on their way before the first store waits for one.
    order = "".join(re.findall(r"\b([LS])[DT]G[.\w]*\.128", code["copy_wide"]))
    assert "L" * 8 in order
