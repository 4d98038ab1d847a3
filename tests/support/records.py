"""Made-up records, for tests that need more than this machine can measure."""

import json
from pathlib import Path

CSV_HEADER = "DataSize/B,Npus,Blocks,UBsize/KB,Bandwidth/GB/s (1000),Bandwidth/GiB/s (1024),CoreMaxTime/us,SingleCoreTime/us"


def point(size_bytes, gb_per_s, blocks=1, route=(0, 0, 0), core_ticks=None, **changes):
    ticks = core_ticks or [1000] * blocks
    transfer = {"pe": 0, "peer": 1, "cpus": list(range(len(ticks))), "core_ticks": ticks}
    transfer.update(zip(("cpu_node", "src_node", "dst_node"), route))
    return {
        "test": "put", "datatype": "float", "metric": "bw", "size_bytes": size_bytes, "blocks": blocks, "cache": "cold",
        "engine": "direct", "kernel": "auto", "kernel_used": "avx2", "batch": 0, "ub_kib": 16, "pes": 2,
        "memory_type": "dram", "pages": "huge", "status": "ok", "reason": None, "warnings": [], "gb_per_s": gb_per_s,
        "samples_gb_per_s": [gb_per_s * factor for factor in (0.9, 0.96, 1, 1.04, 1.1)], "loop_count": 1,
        "transfers": [transfer], **changes,
    }  # fmt: skip


def latency_point(size_bytes, latency_ns, **changes):
    figures = {"latency_ns": latency_ns, "latency_p99_ns": 2 * latency_ns, "samples_ns": [latency_ns] * 3}
    made = point(size_bytes, 0, metric="lat", **figures, **changes)
    return {key: value for key, value in made.items() if "gb_per_s" not in key}


def around(figure, margin=0.04):
    return [figure * (1 - margin), figure * (1 + margin)]


def sure_point(size_bytes, gb_per_s, blocks=1, **changes):
    """With an interval, and a quarter as fast one at a time."""
    single = {"single_gb_per_s": gb_per_s / 4, "single_interval": around(gb_per_s / 4)}
    return point(size_bytes, gb_per_s, blocks, **{"interval": around(gb_per_s), **single, **changes})


def curve(points, equivalents=1, saturation=(), **changes):
    """What a record concludes of these points. Its intervals are ±1%, and its peak is the last point."""
    cells = [
        {
            **{key: one.get(key) for key in ("size_bytes", "blocks", "single_gb_per_s", "single_interval")},
            "figure": one["gb_per_s"], "interval": around(one["gb_per_s"], 0.01),
            "cores": len(one["transfers"][0]["cpus"]), "marks": one.get("marks", []),
        }
        for one in points
    ]  # fmt: skip
    last, test = cells[-1], points[0]["test"]
    peak = {
        **last,
        "sizes": [cells[0]["size_bytes"], last["size_bytes"]],
        "block_counts": [last["blocks"]] * 2,
    }
    crossings = {"half_from": {"text": "4 KiB to 8 KiB"}, "ninety_from": {"text": "64 KiB or more"}}
    single = {"size_bytes": 8, "transfer_ns": 200, "interval": [190, 204], **crossings}
    return {
        "label": test, "test": test, "unit": "GB/s", "datatype": None, "ub_kib": None, "twins": equivalents,
        "peak": peak, "single": single, "saturation": list(saturation), "points": cells, **changes,
    }  # fmt: skip


def save_main_job(folder="."):
    """Four tests by three data types, whose medians are 8 and 20 GB/s."""
    for test in ("put", "bi_put", "get", "bi_get"):
        pooled = curve([sure_point(8, 8, test=test), sure_point(64, 20, test=test)], equivalents=3)
        for datatype, luck in (("int8", 0.5), ("float", 1.1), ("char", 2)):
            points = [
                sure_point(size, luck * figure, test=test, datatype=datatype)
                for size, figure in ((8, 8), (64, 20))
            ]
            save(f"{folder}/{test}_{datatype}_0.json", points, curves=[pooled], findings=["Control: 1.02."])


def record(
    points, launch="one", kind="sweep", nodes=("dram",), cpu_model="Made-up CPU", cores=None, **changes
):
    machine = {
        "cpu_model": cpu_model,
        **({"cores": cores} if cores else {}),
        "timer": {"source": "tsc", "hz": 1e9},
        "caches": [{"level": 1, "bytes": 2**15, "count": 36}, {"level": 2, "bytes": 2**20, "count": 36}],
        "nodes": [{"id": index, "kind": node, "bytes": 2**32} for index, node in enumerate(nodes)],
    }
    started = {"id": launch, "started": "2026-12-25T10:00:00Z"}
    return {
        "format": 1,
        "kind": kind,
        "launch": started,
        "command": ["-t", "put"],
        "machine": machine,
        "points": points,
        **changes,
    }


def save(path, points, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(record(points, **options)))


def save_launch(folder, index, points, **options):
    save(f"{folder}/run-{index}/put_float_0.json", points, launch=f"{folder}{index}", **options)


def save_launches(
    folder, launches=5, factor=1.0, make=point, cpu_model="Made-up CPU", sizes=(8, 16, 32), **changes
):
    """Only the first size is scaled by `factor`."""
    for index in range(launches):
        points = [
            make(size, size * (factor if size == 8 else 1) * (1 + index / 500), **changes) for size in sizes
        ]
        save_launch(folder, index, points, cpu_model=cpu_model)


GOOD = json.dumps(record([point(8, 1)]))


def judged(size_bytes, new, verdict, series="put", **changes):
    """An entry of a comparison against 10 GB/s. Without a size it is a whole series."""
    place = {"size_bytes": size_bytes, "blocks": 1} if size_bytes else {}
    return {
        "name": f"{series} {size_bytes or 'all'}", "series": series, **place, "unit": "GB/s", "base": 10, "new": new,
        "change": new / 10 - 1, "interval": [new / 10 - 1.1, new / 10 - 0.9], "verdict": verdict, **changes,
    }  # fmt: skip


def save_comparison(path, points, name="b", launches=(), **changes):
    new = {"name": name, "launches": [{"id": launch} for launch in launches]}
    save(path, points, kind="comparison", base={"name": "a"}, new=new, verdict="regressed", **changes)


def saturating(size_bytes, blocks):
    """10 GB/s a core up to 80, reached at large sizes; half of it at 1 KiB."""
    return min(10 * blocks, 80) * size_bytes / (size_bytes + 1000)


def scaling_sweep(**changes):
    return [
        point(2**e, saturating(2**e, blocks), blocks, **changes)
        for blocks in range(1, 37)
        for e in range(3, 23)
    ]


def wide_matrix():
    """16 CPU nodes by 32 memory nodes, and each CPU node's route within its DRAM."""
    routes = [(cores, cores + 16, far) for cores in range(16) for far in range(32)]
    figures = [
        (300 if far >= 16 else 100) / (1 + (far % 16 != cores) + 2 * (far % 16 // 8 != cores // 8))
        for cores, _, far in routes
    ]
    points = [point(2**20, figure, route=route) for route, figure in zip(routes, figures)]
    return points + [point(2**20, 55, route=(cores, cores, cores)) for cores in range(16)]
