"""What a record keeps of the variables that steer libraries, and what the program offers to them."""

import json

from harness import MPIRUN, QUICK, XFERBENCH, document, run, xferbench

WORDS = ["-b", 1, "-e", 10, "--kernel", "memcpy", *QUICK]


def test_the_gate_lists_a_variable_that_steers_a_library():
    xferbench(*WORDS, "-o", "base")
    xferbench(*WORDS, "-o", "new", "--mpi-args", "--mca btl self,tcp", env={"UCX_TLS": "sm"})
    assert document("compare", "base", "new", status=None)["differences"] == [
        "OMPI_MCA_btl: none -> self,tcp",
        "UCX_TLS: none -> sm",
    ]


def test_secrets_and_what_the_launcher_sets_stay_out():
    secrets = {"FI_CXI_AUTH_KEY": "s", "UCX_Token": "s", "SHMEM_DB_PASSWORD": "s", "MPICH_X": "https://a:s@b"}
    kept = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=0", "UCX_RKEY_PTR_SEG_SIZE": "512k"}
    variables = {**secrets, **kept, "CUDA_VISIBLE_DEVICES": "0"}
    unset = document(*WORDS)["environment"]
    own_job = run(*MPIRUN, "-np", 2, "--bind-to", "none", XFERBENCH, *WORDS, "--json", env=variables)
    assert json.loads(own_job.stdout)["environment"] == {**unset, **kept}
    assert not [name for name in unset if "orte" in name or "ess" in name]


def test_openshmem_finds_the_programs_data():
    symbols = run("nm", "--dynamic", "--defined-only", XFERBENCH).stdout.split()
    assert {"__data_start", "_end"} <= set(symbols)
