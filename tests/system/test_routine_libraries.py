"""A user's routine runs its own libraries or is refused, and its hash covers them."""

from pathlib import Path

import pytest

from harness import QUICK, assert_refused, document, run, xferbench

COPY = "void {}(char *to, const char *from, unsigned long n) {{ while (n--) *to++ = *from++; }}"
CALL = """void {0}(char *, const char *, unsigned long);
void {1}(char *to, const char *from, unsigned long n) {{ {0}(to, from, n); }}"""
BESIDE = "-Wl,-rpath,$ORIGIN"


def build(file, source, *flags):
    path = Path(file)
    path.parent.mkdir(exist_ok=True)
    path.with_suffix(".c").write_text(source)
    run("cc", "-shared", "-fPIC", path.with_suffix(".c"), "-o", path, f"-Wl,-soname,{path.name}", *flags)


def build_pair(folder, core="libcore.so", symbol="core", flags=(BESIDE,)):
    build(f"{folder}/{core}", COPY.format(symbol))
    build(f"{folder}/libmine.so", CALL.format(symbol, "f"), f"{folder}/{core}", *flags)


def plan(*folders, **options):
    return xferbench(
        "--kernel", ",".join(f"{one}/libmine.so:f" for one in folders), "-e", 10, "--dry-run", **options
    )


@pytest.mark.parametrize("flags", [[BESIDE], [BESIDE, "-Wl,--disable-new-dtags"], []])
def test_two_libraries_of_one_name_are_refused(flags):
    build_pair("old")
    build_pair("new", flags=flags)
    assert_refused(
        plan("old", "new", status=2), "libcore.so, but would run another routine's", "old/libcore.so"
    )


def test_routines_may_share_a_library_or_have_their_own_of_other_names():
    build_pair("old")
    build_pair("new", core="libcore2.so")
    build("third/libmine.so", CALL.format("core", "f"), "old/libcore.so", "-Wl,-rpath,$ORIGIN/../old")
    plan("old", "new", "third")


def test_a_library_that_the_program_has_loaded_is_not_taken_for_the_routines():
    build("new/libnuma.so.1", COPY.format("core"))
    build("new/libmine.so", COPY.format("f"), "-Wl,--no-as-needed", "new/libnuma.so.1", BESIDE)
    assert_refused(plan("new", status=2), "new/libnuma.so.1, but would run", "loaded already")


def test_a_symbol_of_the_program_is_not_taken_for_the_routines():
    build_pair("new", symbol="numa_available")
    assert_refused(plan("new", status=2), "would use numa_available of", "in place of that of")
    both = COPY.format("numa_available") + CALL.format("numa_available", "f")
    build("new/libmine.so", both)
    assert_refused(plan("new", status=2), "-Bsymbolic")
    build("new/libmine.so", both, "-Wl,-Bsymbolic")
    plan("new")


def test_a_shared_library_may_not_call_back_into_another_routine():
    build("old/libcore.so", CALL.format("hook", "core"))
    for folder in ("old", "new"):
        source = COPY.format("hook") + CALL.format("core", "f")
        build(f"{folder}/libmine.so", source, "old/libcore.so", "-Wl,-rpath,$ORIGIN/../old")
    assert_refused(plan("old", "new", status=2), "would use hook of another routine's old/libmine.so")


def fnv(*files):
    value = 0xCBF29CE484222325
    for byte in b"".join(Path(file).read_bytes() for file in files):
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return f"{value:016x}"


def test_the_hash_covers_the_libraries_that_are_not_the_systems():
    build_pair("linked")
    build("alone/libmine.so", COPY.format("f"), "-Wl,--no-as-needed", "-lm")
    points = document("--kernel", "alone/libmine.so:f,linked/libmine.so:f", "-e", 10, *QUICK)["points"]
    assert [point["kernel_library"]["hash"] for point in points] == [
        fnv("alone/libmine.so"),
        fnv("linked/libmine.so", "linked/libcore.so"),
    ]
