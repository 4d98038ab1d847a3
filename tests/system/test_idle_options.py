"""Every option of every measuring command changes the plan, is refused, or gets a note."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import ROOT, xferbench

MACHINE = ["--dry-run", "--json", "--topology", ROOT / "tests/model/machines/xeon-max.xml"]
# A value that is not the default.
TRIED = """
    --test-type=get --datatype=int32 --block-size=3 --qp=3 --block-range=2=3 --block-list=3 --exponent=11
    --exponent-range=10=11 --size=4000 --run=2 --stride=3 --offset=4 --contend --cache=hot --arena-size=3MiB
    --kernel=scalar --ub-size=4 --engine=cma --metric=lat --batch=3 --queue-depth=8 --helpers=2 --pes=3
    -pes=3 --prof-pe=1 --memory-type=dram -gnpus=1 -fnpu=1 --cpu-nodes=1,2 --mem-nodes=1,2 --cpus=0:1
    --hbm-nodes=none -ipport=x -fpe=1 --gpus=0,0 --mpi-threads=funneled --verbose --threshold=10
    --allow-other-cpu --allow-missing --recheck-time=1 --repeat=2 --full --pattern=halo --same-lines
    --mode=ladder --working-set=1MiB --mix=2:1 --load=33 --passes=2 --work=1 --strategy=copy --tile=96KiB
    --buffers=3 --fanout=1 --copy-threads=1 --quick
"""
VALUES = {name: values for name, *values in (word.split("=") for word in TRIED.split())}
# These act while it measures, saves or judges, which a dry run does not show.
AFTER_THE_PLAN = """
    --pages --loop-count --samples --point-time --precision --max-time --hosts --mpi-args --timeout
    --output-dir --label --analyse --json --resume --dry-run --topology --baseline --expect --strict
    --relative --junit --markdown --benchmark-json --mess-json --dmidecode --peak --at-least --at-most
    --preset --each-alone --tolerance --soak
"""
RUNS = [
    "sweep -e 10",
    "sweep -t atomic_add",
    "sweep -e 10 --engine mpi",
    "matrix --cpu-nodes 0,1 --mem-nodes 0,8",
    "flows -pes 2",
    "latency --mode load --load 50 --mix read --cpu-nodes 0,1",
    "latency --mode ladder --working-set 4KiB",
    "latency --mode pairs --cpus 0-2",
    "distribute --size 1MB --strategy direct",
    "distribute --size 1MB --strategy tiles",
    "survey --max-time 30",
]


def outcome(words):
    result = xferbench(*words, *MACHINE, status=None)
    record = json.loads(result.stdout or "{}")
    points = [
        {key: value for key, value in point.items() if key not in point["no_effect"]}
        for point in record.get("points", [])
    ]
    return points, record.get("estimated_seconds"), record.get("memory_by_node"), result.stderr


@pytest.mark.parametrize("run", RUNS)
def test_no_option_is_silently_without_effect(run):
    words = run.split()
    names = re.findall(r"^  (?:-[-a-z]+, )?(-[-a-z]+)", xferbench("help", words[0]).stdout, re.MULTILINE)
    # The summary says where the data type makes no difference.
    tried = [name for name in names if name not in [*AFTER_THE_PLAN.split(), *words, "--datatype"]]
    with ThreadPoolExecutor(2) as pool:
        plain, *changed = pool.map(outcome, [words, *([*words, name, *VALUES[name]] for name in tried)])
    assert plain[0]
    assert [name for name, found in zip(tried, changed) if found == plain] == []


def test_a_real_run_gives_the_note_once():
    result = xferbench("-t", "atomic_add", "-e", 10, "--threshold", 3, "--samples", 1)
    assert (
        result.stderr.count("--exponent has no effect on atomics")
        == result.stderr.count("--threshold has no effect")
        == 1
    )
