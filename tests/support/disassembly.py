"""What the kernels were compiled to."""

import re

from harness import run


def assert_holds_its_instructions(library, claims, objdump="objdump"):
    """`claims` gives a pattern for each function. No other function may exist, and none may call anything."""
    listing = run(objdump, "--disassemble", "--reloc", "--demangle", "--no-show-raw-insn", library).stdout
    bodies = dict(
        re.findall(
            r"<xferbench::kernels::((?:copy|read|write|triad)_\w+)\([^\n]*>:\n(.*?)(?:\n\n|\Z)", listing, re.S
        )
    )
    (chase,) = re.findall(r"<xferbench_chase>:\n(.*?)\n\n", listing, re.S)
    assert re.search(r"(.*\t(mov +\(%(\w+)\),%\3|ldr\t(x\d+), \[\4\])\n){14}", chase), (
        "loads that wait for each other"
    )
    assert not re.search(r"\t(call|bl|prefetch\w*|prfm|\w+fence|dsb|str)\s|,\S*\(%\w+\)\n", chase)
    assert "memcpy" in bodies.pop("copy_memcpy").replace("copy_memcpy", "")
    bodies.pop("copy_by_routine")
    plain = {"copy_scalar", "read_scalar", "write_scalar", "triad_scalar", "copy_staged"}
    assert set(bodies) == {*claims, *plain}
    for name, body in bodies.items():
        assert re.search(claims.get(name, "."), body), name
        assert not re.search(r"\bmem(cpy|move|set)\b", body), name
        assert "__stack_chk_fail" in body or not re.search(r"\t(call|bl|blr)\s", body), name
        assert bool(re.search(r"\t(v?movnt|stnp|stnt1)", body)) == ("_nt" in name), name
        assert ("\tdc\tzva" in body) == name.endswith("_zva"), name
        if name.endswith("_scalar") and name != "triad_scalar":  # one double lies in a vector register too
            body = re.sub(r".*\b(rsp|sp|movq|movd)\b.*", "", body)  # the stack, and single words
            assert not re.search(r"%[xyz]mm\d+,\S*\(|\(\S*\),%[xyz]mm|\t(ld|st)\w+\t\{?[qvz]\d", body), name
