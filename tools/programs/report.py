"""A run's figures as Markdown and as JSON."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from programs.figures import Measured, Row, ratios, slow_kernels

FIGURES = {
    "steady": ("kernel time of a round, ms", 1e3),
    "cold": ("cold first run, s", 1),
    "later": ("a later run, ms", 1e3),
}


def number(value: float) -> str:
    return f"{value:.0f}" if value >= 99.5 else f"{value:#.3g}"


def times(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:.2f}x"


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heads, ["---", *["--:"] * (len(heads) - 1)], *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def summary(found: Mapping[str, float]) -> dict[str, Any]:
    if not found:
        return {"ratios": {}, "geometric_mean": None, "worst": None}
    mean = statistics.geometric_mean(found.values())
    return {"ratios": found, "geometric_mean": mean, "worst": min(found, key=found.__getitem__)}


def figure_table(rows: Mapping[str, Row], drivers: Sequence[str], figure: str) -> str:
    title, unit = FIGURES[figure]
    found = ratios(rows, figure)

    def cell(run: Measured | str) -> str:
        return number(getattr(run, figure) * unit) if isinstance(run, Measured) else "none"

    lines = [[name, *map(cell, row.values()), times(found.get(name))] for name, row in rows.items()]
    if found:
        whole, gap = summary(found), [""] * len(drivers)
        lines.append([f"geometric mean of {len(found)}", *gap, times(whole["geometric_mean"])])
        lines.append([f"the worst: {whole['worst']}", *gap, times(found[whole["worst"]])])
    return table([title, *drivers, "ratio to the better"], lines)


def rate_table(rows: Mapping[str, Row], drivers: Sequence[str], openblas: float | None) -> str:
    lines = []
    for program, row in rows.items():
        rates = [run.rates if isinstance(run, Measured) else {} for run in row.values()]
        for unit in {unit: None for each in rates for unit in each}:
            own, *peers = values = [each.get(unit, 0) for each in rates]
            ratio = own / max(peers) if own and any(peers) else None
            cells = [number(value) if value else "none" for value in values]
            lines.append([f"{program}: {unit}", *cells, times(ratio)])
            if program == "clblast" and openblas:
                shares = [times(value / openblas) if value else "none" for value in values]
                lines.append([f"the same against OpenBLAS's {number(openblas)}", *shares, ""])
    return table(["rate", *drivers, "ratio to the better"], lines) if lines else ""


def slow_table(rows: Mapping[str, Row]) -> str:
    lines = [
        [f"{each.program}: `{each.kernel}`", f"{each.share:.0%}", number(each.seconds * 1e3)]
        + [each.sizes, each.peer, times(each.ratio)]
        for each in slow_kernels(rows)
    ]
    heads = ["kernel that a peer runs faster", "share", "ms", "global / local", "peer", "ratio"]
    return table(heads, lines) if lines else ""


def markdown(rows: Mapping[str, Row], drivers: Sequence[str], openblas: float | None) -> str:
    failures = "".join(
        f"- {program} on {driver}: {run}\n"
        for program, row in rows.items()
        for driver, run in row.items()
        if isinstance(run, str)
    )
    parts = [figure_table(rows, drivers, figure) for figure in FIGURES]
    parts += [rate_table(rows, drivers, openblas), slow_table(rows), failures]
    return "\n".join(filter(None, parts))


def as_json(rows: Mapping[str, Row], openblas: float | None) -> dict[str, Any]:
    def entry(run: Measured | str) -> dict[str, Any]:
        return {"failure": run} if isinstance(run, str) else {"steady": run.steady, **asdict(run)}

    return {
        "programs": {
            name: {driver: entry(run) for driver, run in row.items()} for name, row in rows.items()
        },
        **{figure: summary(ratios(rows, figure)) for figure in FIGURES},
        "slow_kernels": [asdict(kernel) for kernel in slow_kernels(rows)],
        "openblas_gflops": openblas,
    }
