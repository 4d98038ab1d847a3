"""A user's kernel against those that it took turns with."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from plot.charts.shapes import Chart, Line, LineChart
from plot.model import Series, grouped


def kernel_ratio_charts(sweeps: Sequence[Series]) -> Iterator[Chart]:
    ratios = dict.fromkeys(ratio for one in sweeps for ratio in one.kernel_ratios if len(ratio.by_size) > 1)
    for (kernel, against), same in grouped(ratios, lambda ratio: (ratio.kernel, ratio.against)).items():
        yield LineChart(
            f"ratio {kernel} against {against}",
            f"{kernel} against {against}",
            "ratios are taken within each round; bands are 95% intervals",
            "Size of one transfer",
            "Times as fast",
            [
                Line(
                    ratio.work,
                    [size for size, _ in ratio.by_size],
                    [estimate.value for _, estimate in ratio.by_size],
                    [estimate.interval for _, estimate in ratio.by_size],
                )
                for ratio in same
            ],
            level=(1, "equally fast"),
        )
