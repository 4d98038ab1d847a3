"""Real processes that are killed, stopped or interrupted in the middle of a sample that never ends by itself."""

import os
import signal
import time
from pathlib import Path

import pytest

from harness import MPIRUN, QUICK, RIGGED, XFERBENCH, assert_refused, read_json, read_rows, run

# The kernel holds up transfers of 16 KiB, so each command has sampled two points once, and has two to go.
SIZES = ["-t", "put", "-e", "12,13,14,15", "-b", 1, "--kernel", "gated", *QUICK]
TILES = ["--strategy", "tiles", "--size", "64K", "--tile", "4K,8K,16K,32K", "--buffers", 1]
COMMANDS = {
    "put_float_0": ["sweep", *SIZES],
    "matrix": ["matrix", "--cpu-nodes", 0, "--mem-nodes", 0, *SIZES],
    "distribute": ["distribute", *TILES, "-b", 1, "--kernel", "gated", "--samples", 1],
}


@pytest.fixture(params=COMMANDS)
def name(request):
    return request.param


def assert_resumes(name):
    before = read_json(f"output/{name}.json")
    assert (len(before["points"]), before["complete"]) == (2, False)
    assert len(read_rows(f"output/{name}.csv")) == 3
    assert "2 points" in run(RIGGED, *COMMANDS[name], "--resume").stderr
    after = read_json(f"output/{name}.json")
    assert (len(after["points"]), after["complete"]) == (4, True)
    for old, new in zip(before["points"], after["points"]):
        if name == "distribute":  # it was to take one sample
            assert new == {**old, "launch": before["launch"]}
        else:
            assert "partial" in old["marks"]
            assert ("partial" in new["marks"], "resumed" in new["marks"]) == (False, True)
            assert (new["samples_gb_per_s"][:1], len(new["samples_gb_per_s"])) == (old["samples_gb_per_s"], 3)
    run(RIGGED, *COMMANDS[name], "--resume")
    assert read_json(f"output/{name}.json") == after


def test_a_killed_pe_is_named(start, name):
    job = start(RIGGED, *COMMANDS[name], "--json")
    os.kill(job.pe(1), signal.SIGKILL)
    assert "PE 1 was lost" in job.finish(1)
    assert read_json("stdout") == read_json(f"output/{name}.json")
    assert_resumes(name)


def test_a_repeat_that_loses_a_pe_prints_every_series_that_it_saved(start):
    job = start(RIGGED, *COMMANDS["put_float_0"], "--kernel", "memcpy,gated", "--repeat", 2, "--json")
    os.kill(job.pe(1), signal.SIGKILL)
    assert job.process.wait(120) == 1
    printed = read_json("stdout")
    saved = [one for file in sorted(Path("output").rglob("*.json")) for one in read_json(file)["points"]]
    assert [one["gb_per_s"] for one in printed["points"]] == [one["gb_per_s"] for one in saved]
    assert ({one["kernel"] for one in saved}, printed["complete"]) == ({"memcpy", "gated"}, False)


def test_a_stopped_pe_is_named_after_the_timeout(start, name):
    job = start(RIGGED, *COMMANDS[name], "--timeout", 2)
    os.kill(job.pe(1), signal.SIGSTOP)
    assert "PE 1 gave no sign" in job.finish(1)
    assert_resumes(name)


@pytest.mark.parametrize(("pe", "way"), [(1, signal.SIGSTOP), (2, signal.SIGSTOP), (1, signal.SIGKILL)])
def test_the_users_own_job_prints_what_it_had_when_it_lost_a_pe(start, pe, way):
    job = start(*MPIRUN, "-np", 3, RIGGED, *COMMANDS["put_float_0"], "--timeout", 2, "--json")
    os.kill(job.pe(pe), way)
    messages = job.finish(1 if way == signal.SIGSTOP else 137)
    assert way == signal.SIGKILL or f"PE {pe} gave no sign" in messages
    printed, saved = read_json("stdout"), read_json("output/put_float_0.json")
    assert printed["points"] == saved["points"] and not printed["complete"]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root for a PID namespace")
@pytest.mark.parametrize("others", [40, 41])
def test_a_pe_is_one_process_where_a_container_holds_the_whole_job(start, others):
    # Other processes go first, so that no PE is among the container's first. With one of the two counts, the ids
    # do not happen to suit the ranks.
    container = ["unshare", "--pid", "--fork", "--mount-proc"]
    container += ["sh", "-c", f'seq {others} | xargs -n 1 true; "$@"', "sh"]
    job = start(*container, *MPIRUN, "--bind-to", "none", "-np", 4, RIGGED, *COMMANDS["put_float_0"])
    assert len({job.pe(rank) for rank in range(4)}) == 4
    job.gate.write_text("open")
    job.finish(0)


def test_ctrl_c_saves_finished_points(start, name):
    job = start(RIGGED, *COMMANDS[name])
    job.process.send_signal(signal.SIGINT)
    job.finish(130)
    assert_resumes(name)


def test_a_schedulers_sigterm_to_every_process_saves_finished_points(start, name):
    job = start(RIGGED, *COMMANDS[name])
    for pid in sorted(job.environments(), key=lambda pid: pid != job.process.pid):
        os.kill(pid, signal.SIGTERM)
    job.finish(143)
    assert_resumes(name)


def test_a_long_sample_is_no_timeout_and_a_second_run_is_kept_out(start, name):
    job = start(RIGGED, *COMMANDS[name], "--timeout", 2)
    assert_refused(run(XFERBENCH, "-e", 3, *QUICK, status=2), "another xferbench run")
    time.sleep(3)
    job.gate.write_text("open")
    job.finish(0)


def test_resume_refuses_damaged_samples_of_a_partial_point(start):
    job = start(RIGGED, *COMMANDS["put_float_0"])
    job.process.send_signal(signal.SIGINT)
    job.finish(130)
    record = Path("output/put_float_0.json")
    record.write_text(record.read_text().replace('"flows":[{', '"flows":[],"other":[{'))
    assert_refused(run(RIGGED, *COMMANDS["put_float_0"], "--resume", status=2), "put_float_0.json", "damaged")


def test_resume_refuses_a_damaged_record_and_measures_other_work_anew():
    run(XFERBENCH, "-e", 3, *QUICK)
    run(XFERBENCH, "-e", 3, "--cache", "hot", "--resume", *QUICK)
    (point,) = read_json("output/put_float_0.json")["points"]
    assert (point["cache"], "launch" in point) == ("hot", False)
    record = Path("output/put_float_0.json")
    record.write_text(record.read_text().replace('"core_ticks"', '"other"'))
    assert_refused(
        run(XFERBENCH, "-e", 3, "--cache", "hot", "--resume", *QUICK, status=2), "put_float_0.json", "damaged"
    )


def test_a_stopped_mpirun_meets_the_timeout(start):
    job = start(RIGGED, *COMMANDS["put_float_0"], "--timeout", 2)
    (mpirun,) = Path(f"/proc/{job.process.pid}/task/{job.process.pid}/children").read_text().split()
    os.kill(int(mpirun), signal.SIGSTOP)
    assert "mpirun was stopped" in job.finish(1)
    assert_resumes("put_float_0")
