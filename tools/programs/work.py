"""What a module of `clients` holds, and what such modules share.

    def expected(job: Job) -> Results    computes the results without OpenCL, and writes input files
    def start(job: Job) -> Run           sets the program up on the OpenCL device
    TOLERANCES: dict[str, float]         for results that may differ by more than `TOLERANCE`
    def rates(job: Job) -> Rates         if the program has a customary measure of speed

A `Run` does so many rounds of equal work, and gives the results of the last.
"""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Results = Mapping[str, Any]
Run = Callable[[int], Results]
Rates = dict[str, tuple[str, float]]
"""For each unit: how the names of the kernels that count begin, and a round's work in that unit."""

TOLERANCE = 1e-4


@dataclass(frozen=True)
class Job:
    inputs: Path
    """Where `expected` leaves files. The working folder is another, which starts empty."""
    large: bool
    """Whether the work should fill a GPU."""

    def size(self, small: int, large: int) -> int:
        return large if self.large else small


def repeated(one_round: Callable[[], Results]) -> Run:
    def run(rounds: int) -> Results:
        for _ in range(rounds - 1):
            one_round()
        return one_round()

    return run


def noise(*shape: int, seed: int = 0) -> Array:
    """The same floats between 0 and 1 in every process."""
    return np.random.default_rng(seed).random(shape, dtype=np.float32)


@cache
def open_device() -> tuple[Any, Any]:
    """PyOpenCL's context and queue, which last as long as the process."""
    import pyopencl as cl

    context = cl.Context(cl.get_platforms()[0].get_devices())
    return context, cl.CommandQueue(context)


def call(*command: object, as_gpu: bool = False, success: int = 0) -> str:
    """Runs a command, and gives all that it printed."""
    environment = {**os.environ, **({"PROGRAMS_AS_GPU": "1"} if as_gpu else {})}
    words = [str(word) for word in command]
    ran = subprocess.run(
        words,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        check=False,
    )
    print(ran.stdout, flush=True)
    if ran.returncode not in (0, success):
        raise RuntimeError(f"{words[0]} ended with status {ran.returncode}")
    return ran.stdout


def check(results: Results, expected: Results, tolerances: Mapping[str, float]) -> None:
    """Compares each result's distance from the expected one with that one's length."""
    faults = []
    for name, wanted in expected.items():
        want, got = (np.asarray(each, np.float64).ravel() for each in (wanted, results[name]))
        if got.size != want.size:
            faults.append(f"{name} has {got.size} values, not {want.size}")
            continue
        error = np.linalg.norm(got - want) / np.linalg.norm(want)
        print(f"{name} is off by {error:.2g}")
        if not error <= tolerances.get(name, TOLERANCE):
            faults.append(f"{name} is off by {error:.2g}")
    if faults:
        raise ValueError(f"wrong result: {', '.join(faults)}")
