"""The arithmetic: from the times of launches to ratios between drivers.

A ratio is a peer's time over that of the first driver, so more is better.
"""

from __future__ import annotations

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

ROUNDS = 4
"""How many rounds are timed. The first does not count, since it may load code."""
LEAST_SHARE = 0.01


@dataclass(frozen=True)
class Kernel:
    seconds: float
    """In one round."""
    launches: float
    sizes: str
    """The global and local sizes that took the most time."""


@dataclass(frozen=True)
class Measured:
    """One program on one driver."""

    cold: float
    later: float
    kernels: dict[str, Kernel]
    rates: dict[str, float] = field(default_factory=dict)

    @property
    def steady(self) -> float:
        return sum(kernel.seconds for kernel in self.kernels.values())


Row = Mapping[str, "Measured | str"]
"""One program on each driver, in their order. A sentence says why a driver has no figures."""


@dataclass(frozen=True)
class SlowKernel:
    program: str
    kernel: str
    share: float
    seconds: float
    peer: str
    ratio: float
    sizes: str


def round_seconds(launches: Sequence[float]) -> float:
    """Cuts a kernel's launches into rounds, and gives the median of all but the first."""
    cuts = [len(launches) * at // ROUNDS for at in range(1, ROUNDS + 1)]
    means = (statistics.fmean(launches[start:end]) for start, end in zip(cuts, cuts[1:]))
    return statistics.median(means) * len(launches) / ROUNDS


def read_kernels(lines: Iterable[str], clock: str) -> dict[str, Kernel]:
    """Reads the layer's lines. A kernel with fewer launches than rounds only sets things up."""
    times: dict[str, list[float]] = defaultdict(list)
    sizes: dict[str, Counter[str]] = defaultdict(Counter)
    for line in lines:
        name, wall, processor, global_size, local_size = line.split()
        seconds = float(processor if clock == "cpu" else wall)
        times[name].append(seconds)
        sizes[name][f"{global_size} / {local_size}"] += round(seconds * 1e9)
    return {
        name: Kernel(round_seconds(each), len(each) / ROUNDS, sizes[name].most_common(1)[0][0])
        for name, each in times.items()
        if len(each) >= ROUNDS
    }


def rate(kernels: Mapping[str, Kernel], prefix: str, work: float) -> float:
    return work / sum(each.seconds for name, each in kernels.items() if name.startswith(prefix))


def split(row: Row) -> tuple[Measured | None, dict[str, Measured]]:
    """The first driver's figures, and those of the peers that have any."""
    (_, first), *others = row.items()
    peers = {name: each for name, each in others if isinstance(each, Measured)}
    return first if isinstance(first, Measured) else None, peers


def ratios(rows: Mapping[str, Row], figure: str) -> dict[str, float]:
    """Each program's ratio to its better peer, where the first driver and a peer have figures."""
    found = {}
    for program, row in rows.items():
        first, peers = split(row)
        if first and peers:
            best = min(getattr(peer, figure) for peer in peers.values())
            found[program] = best / getattr(first, figure)
    return found


def slow_kernels(rows: Mapping[str, Row]) -> list[SlowKernel]:
    """Those with over 1% of their program's time that some peer runs faster, the worst first."""
    found = []
    for program, row in rows.items():
        first, peers = split(row)
        if not first:
            continue
        for name, own in first.kernels.items():
            rivals = [(p.kernels[name].seconds, n) for n, p in peers.items() if name in p.kernels]
            best, peer = min(rivals, default=(own.seconds, ""))
            share, ratio = own.seconds / first.steady, best / own.seconds
            if share > LEAST_SHARE and ratio < 1:
                found.append(SlowKernel(program, name, share, own.seconds, peer, ratio, own.sizes))
    return sorted(found, key=lambda kernel: kernel.ratio)
