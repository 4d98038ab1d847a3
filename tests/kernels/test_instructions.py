import platform

import pytest
from disassembly import assert_holds_its_instructions

from harness import BUILD


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the x86 kernels are built only there")
def test_each_x86_kernel_holds_the_instruction_of_its_name():
    claims = {"copy_movsb": r"rep movsb", "write_movsb": r"rep stos"}
    for name, prefix, register in (("sse2", "", "xmm"), ("avx2", "v", "ymm"), ("avx512", "v", "zmm")):
        claims[f"read_{name}"] = rf"\t{prefix}(mov|padd)\w+ +\S*\(\S*\),%{register}"
        for loop in ("copy", "write"):
            claims[f"{loop}_{name}"] = rf"\t{prefix}mov(dq[au]|[au]ps)\w* +%{register}\d+,\S*\("
            claims[f"{loop}_{name}_nt"] = rf"\t{prefix}movnt(dq|ps) +%{register}\d+,"
        claims[f"triad_{name}"] = rf"\t{prefix}mov(dq[au]|[au]p[sd])\w* +%{register}\d+,\S*\("
        claims[f"triad_{name}_nt"] = rf"\t{prefix}movnt(dq|p[sd]) +%{register}\d+,"
    for name in ("copy_{}", "write_{}", "read_{}", "copy_{}_nt", "triad_{}_nt"):
        claims |= {f"{name}_x4".format(width): claims[name.format(width)] for width in ("avx2", "avx512")}
    assert_holds_its_instructions(BUILD / "kernels/libxferbench_kernels.a", claims)
