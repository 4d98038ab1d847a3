"""xferbench's JSON record."""

from __future__ import annotations

import shlex
import statistics
from pathlib import PurePath

from plot.model import Delivery, InputError, Launch, Point, Route, Series, grouped
from plot.reading.fields import Fields
from plot.reading.from_csv import axes_from_path
from plot.wording import size_text


def launch_of(record: Fields) -> Launch:
    machine, software = record.child("machine"), record.child("software")
    caches = [
        (cache.whole("level"), cache.whole("bytes", 1), cache.text("count", "1"))
        for cache in machine.children("caches")
    ]
    kinds = grouped(machine.children("nodes"), lambda node: node.text("kind"))
    facts = {
        "Host": machine.text("host", ""),
        "CPU": machine.text("cpu_model", ""),
        "Cores": machine.text("cores", ""),
        "Caches": ", ".join(f"L{level} {count} × {size_text(size)}" for level, size, count in caches),
        "Memory nodes": ", ".join(
            f"{len(nodes)} {kind} ({size_text(sum(node.number('bytes') for node in nodes))})"
            for kind, nodes in kinds.items()
        ),
        "Warnings": ". ".join(record.texts("warnings")),
        "System": machine.text("os", ""),
        "Software": f"xferbench {software.text('xferbench', '')}, {software.text('mpi', '')}"
        if software.values
        else "",
    }
    environment = record.child("environment")
    settings = [shlex.quote(f"{name}={environment.text(name)}") for name in environment.values]
    return Launch(
        record.child("launch").text("id", ""),
        record.child("launch").text("started", ""),
        " ".join(
            [*(["env", *settings] if settings else []), "xferbench", shlex.join(record.texts("command"))]
        ).strip(),
        tuple((name, value) for name, value in facts.items() if value),
        tuple({level: size for level, size, _ in caches}.items()),
    )


def quartiles_of(samples: list[float]) -> tuple[float, float] | None:
    if len(samples) < 2:
        return None
    low, _, high = statistics.quantiles(samples, n=4, method="inclusive")
    return low, high


def point_of(fields: Fields, record: Fields, kind: str) -> Point:
    is_latency = fields.text("metric", "bw") == "lat"
    transfers = fields.children("transfers") or [Fields({})]
    profiled = next(
        (one for one in transfers if one.text("pe", "0") == record.text("profiled_pe", "0")), transfers[0]
    )
    hz = record.child("machine").child("timer").optional_number("hz") or 0
    ticks_per_us = 0 if is_latency else hz / 1e6 * (fields.optional_number("loop_count") or 0)
    return Point(
        fields.whole("size_bytes", 1),
        fields.whole("blocks", 1),
        fields.number("latency_ns" if is_latency else "gb_per_s"),
        fields.whole("ub_kib") if fields.has("ub_kib") else 16,
        quartiles_of(fields.numbers("samples_ns" if is_latency else "samples_gb_per_s")),
        fields.optional_number("total_gb_per_s") if len(transfers) > 1 else None,
        fields.optional_number("latency_p99_ns"),
        tuple(ticks / ticks_per_us for ticks in profiled.numbers("core_ticks")) if ticks_per_us else (),
        tuple(map(int, profiled.numbers("cpus"))),
        fields.text("kernel_used", ""),
        fields.texts("warnings"),
        Route(*map(profiled.whole, ("cpu_node", "src_node", "dst_node"))) if kind == "matrix" else None,
        fields.optional_number("submit_ns"),
        fields.optional_number("submitter_free_share"),
    )


def delivery_point_of(fields: Fields) -> Point:
    tile_bytes, buffers = (fields.whole(key) if fields.has(key) else 0 for key in ("tile_bytes", "buffers"))
    figures = ("delivered_gb_per_s", "waiting_seconds", "memory_bytes", "slowest_pe")
    return Point(
        fields.whole("size_bytes", 1),
        fields.whole("blocks", 1),
        fields.number("seconds"),
        quartiles=quartiles_of(fields.numbers("samples_seconds")),
        kernel_used=fields.text("kernel_used", ""),
        warnings=fields.texts("warnings"),
        delivery=Delivery(
            fields.text("strategy"), tile_bytes, buffers, *map(fields.optional_number, figures)
        ),
    )


def series_from_record(record: Fields, name: PurePath) -> list[Series]:
    kind = record.text("kind", name.stem if name.stem in ("matrix", "distribute") else "sweep")
    if kind not in ("sweep", "matrix", "distribute"):
        raise InputError(f"it is of the kind '{kind}', which this version cannot draw")
    if not record.items("points"):
        raise InputError("it has no points")
    launch = launch_of(record)
    source = axes_from_path(name)["source"]
    node_kinds = {node.whole("id"): node.text("kind") for node in record.child("machine").children("nodes")}
    found: dict[tuple[str, ...], Series] = {}
    for fields in record.children("points"):
        axes = {axis: fields.text(axis, "") for axis in ("datatype", "cache", "kernel", "engine", "batch")}
        axes.update(
            test=kind if kind == "distribute" else fields.text("test"),
            pe=record.text("profiled_pe", ""),
            source=source,
        )
        if kind == "distribute":
            axes.update(kernel="", engine="")  # one ranking holds them all
        if kind != "matrix":
            axes["memory_type"] = fields.text("memory_type", "")
        metric = fields.text("metric", "bw")
        key = (metric, *axes.values())
        if key not in found:
            found[key] = Series(
                str(name.with_suffix("")),
                kind,
                metric,
                axes,
                [],
                launch,
                node_kinds,
                record.texts("findings"),
            )
        if fields.text("status") == "ok":
            found[key].points.append(
                delivery_point_of(fields) if kind == "distribute" else point_of(fields, record, kind)
            )
        else:
            found[key].gaps.append(f"{fields.text('status')}: {fields.text('reason', 'not measured')}")
    return list(found.values())
