"""Released results must open in every later version. Never edit the fixtures: add a folder for a new format."""

import shutil
from pathlib import Path

import jsonschema
import pytest

from harness import QUICK, RIGGED, ROOT, document, read_json, run

FIXTURES = ROOT / "tests/fixtures/format-1"
RECORDS = {
    "put_float_0": "gb_per_s",
    "lat_get_float_0": "latency_ns",
    "matrix": "gb_per_s",
    "distribute": "seconds",
    "flows": "gb_per_s",
    "latency": "latency_ns",
    "iput_float_0": "gb_per_s",
    "issue_put_float_0": "issue_ns",
    "atomic_fetch_add_int64_0": "gb_per_s",
}
SCHEMA = jsonschema.Draft202012Validator(read_json(ROOT / "docs/record.schema.json"))


@pytest.mark.parametrize("name", RECORDS)
def test_a_released_record_is_valid_and_compares_whole(name):
    record = read_json(FIXTURES / f"{name}.json")
    SCHEMA.validate(record)
    judged = document("compare", FIXTURES / f"{name}.json", FIXTURES / f"{name}.json")["points"]
    assert sorted(point["base"] for point in judged) == pytest.approx(
        sorted(point[RECORDS[name]] for point in record["points"])
    )


def test_a_released_survey_is_valid_and_compares_whole():
    record = read_json(FIXTURES / "survey.json")
    SCHEMA.validate(record)
    judged = document("compare", FIXTURES / "survey.json", FIXTURES / "survey.json")["points"]
    assert sorted(point["base"] for point in judged) == pytest.approx(
        sorted(point.get("gb_per_s") or point["latency_ns"] for point in record["points"])
    )


@pytest.mark.parametrize("ending", ["json", "csv"])
def test_released_results_plot(ending):
    for file in FIXTURES.glob(f"*.{ending}"):
        shutil.copy(file, ".")
    run(ROOT / "plot/perf_data_process.py", "-d", ".")
    pictures = " ".join(path.name for path in Path("picture").iterdir())
    drawn = [
        name for name in RECORDS if not name.startswith(("atomic", "iput"))
    ]  # one point makes no picture
    assert all(
        name in pictures
        for name in (
            *drawn,
            *(["comparison", "survey_nodes", "fleet", "history"] if ending == "json" else []),
        )
    )
    assert all(name in Path("performance_report.md").read_text().replace("\\", "") for name in RECORDS)


@pytest.mark.parametrize(
    "words",
    [
        ["-t", "bi_put,put_signal,read", "--engine", "all", "-e", "1,9", "--kernel", "scalar", *QUICK],
        ["--metric", "lat", "-e", 3, *QUICK],
        ["matrix", "--repeat", 2, *QUICK],
        ["distribute", "--size", "100KB", "--samples", 1, "--kernel", "memcpy"],
        ["flows", "--pattern", "halo,relay", "-e", 12, "--kernel", "memcpy", *QUICK[:2], "--samples", 1],
        ["latency", "--load", "0,100", "--mix", "1:2", *QUICK[:2], "--samples", 1, "--loop-count", 4],
        ["survey", "--quick", *QUICK[:2], "--samples", 1],
        ["distribute", "--dry-run"],
        ["-t", "all", "--dry-run"],
    ],
)
def test_real_output_follows_the_schema(words):
    SCHEMA.validate(document(*words))
    for file in Path().glob("output/**/*.json"):
        record = read_json(file)
        SCHEMA.validate(record)
        assert len(record["finding_keywords"]) == len(record["findings"]) and all(record["finding_keywords"])


def test_the_schema_allows_no_figure_on_a_failed_point():
    run(RIGGED, "--kernel", "lossy", "-e", 10, *QUICK, status=1)
    record = read_json("output/put_float_0.json")
    SCHEMA.validate(record)
    record["points"][0]["gb_per_s"] = 1.0
    assert not SCHEMA.is_valid(record)
