"""The kernels and the timer on CPUs that this machine is not, under QEMU. This shows that they are right, not how fast."""

import json
import re

import pytest
from disassembly import assert_holds_its_instructions

from harness import BUILD, ROOT, XFERBENCH, assert_refused, run

CROSS = BUILD / "aarch64"
REFERENCES = {"reference", "reference_nt", "reference_x4"}
WITHOUT_AVX = ["qemu-x86_64", "-cpu", "Nehalem"]


@pytest.fixture(scope="module", autouse=True)
def built_for_arm():
    needs = ["have aarch64-linux-gnu-g++|g++-aarch64-linux-gnu", "have qemu-aarch64|qemu-user"]
    run("bash", "-c", 'source "$0" && require "$@"', ROOT / "utils/dependencies.sh", *needs, timeout=800)
    run(
        "cmake",
        "-S",
        ROOT / "tests/cross",
        "-B",
        CROSS,
        "-DCMAKE_SYSTEM_NAME=Linux",
        "-DCMAKE_SYSTEM_PROCESSOR=aarch64",
        "-DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++",
    )
    run("cmake", "--build", CROSS, "--parallel", 2, timeout=800)


def kernels_that_pass(*words):
    output = run(*words, timeout=800).stdout
    assert "OK ] Timer.TicksAtTheCalibratedRate" in output
    return set(re.findall(r"OK \] EveryKernel\.\w+/(\w+)", output))


def variants_of(name):
    return [name + ending for ending in ("", "_nt", "_x4", "_nt_x4", "_pf", "_zva")]


def test_arm_without_sve():
    passed = kernels_that_pass("qemu-aarch64", "-cpu", "cortex-a72", CROSS / "kernel-tests")
    assert passed == {"memcpy", "scalar", "staged", *variants_of("neon")} | REFERENCES


# An A64FX has 512 bits, and zeroes 256 bytes at once; the others zero 512.
@pytest.mark.parametrize(
    "cpu", ["max,sve-default-vector-length=16", "max,sve-default-vector-length=32", "a64fx"]
)
def test_arm_with_sve(cpu):
    wanted = "--gtest_filter=Timer.*:*Reduces.*:*/sve*:*/neon_zva"
    # The loops for small sizes are the slowest to emulate, and the A64FX has shown them right.
    fewer = "" if cpu == "a64fx" else "-*EverySmallSize*/*_x4:*EverySmallSize*/*_pf:*EverySmallSize*/*_zva"
    passed = kernels_that_pass("qemu-aarch64", "-cpu", cpu, CROSS / "kernel-tests", wanted + fewer)
    assert passed == {"neon_zva", *variants_of("sve")}


def test_each_arm_kernel_holds_the_instruction_of_its_name():
    claims = {"read_neon": r"\tld[rp]\tq", "read_sve": r"\tld1b\t\{z"}
    for loop in ("copy", "write"):
        claims |= {
            f"{loop}_neon": r"\tst[rp]\tq",
            f"{loop}_neon_nt": r"\tstnp\tq",
            f"{loop}_sve": r"\tst1b\t\{z",
            f"{loop}_sve_nt": r"\tstnt1b\t\{z",
        }
    for name in ("copy_{}", "write_{}", "copy_{}_nt"):
        claims |= {f"{name}_x4".format(isa): claims[name.format(isa)] for isa in ("neon", "sve")}
    for isa in ("neon", "sve"):
        claims |= {f"{loop}_{isa}_zva": claims[f"{loop}_{isa}"] for loop in ("copy", "write")}
        claims[f"copy_{isa}_pf"] = r"\tprfm\tpstl2keep"
    claims |= {f"triad_{name}": claims[f"copy_{name}"] for name in ("neon", "neon_nt")}
    claims |= {f"triad_{name}": r"\tst(nt)?1[bd]\t\{z" for name in ("sve", "sve_zva")}
    claims["read_neon_x4"] = claims["read_neon"]
    assert_holds_its_instructions(
        CROSS / "kernels/libxferbench_kernels.a", claims, "aarch64-linux-gnu-objdump"
    )


def test_x86_without_avx():
    references = REFERENCES | {"reference_string"}
    passed = kernels_that_pass(*WITHOUT_AVX, BUILD / "bin/unit-tests", "--gtest_filter=Timer.*:EveryKernel*")
    assert passed == {"memcpy", "scalar", "staged", "movsb", "sse2", "sse2_nt"} | references
    listed = json.loads(run(*WITHOUT_AVX, XFERBENCH, "list", "--json").stdout)["kernels"]
    assert {kernel["name"] for kernel in listed if kernel["available"]} == passed - references
    assert_refused(
        run(*WITHOUT_AVX, XFERBENCH, "--kernel", "avx2", status=2), "AVX2", "movsb, sse2, sse2_nt."
    )
