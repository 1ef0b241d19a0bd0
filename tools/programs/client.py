"""The process in which one program runs on one driver, or computes its expected results."""

from __future__ import annotations

import argparse
import importlib
import json
import os
import time
from pathlib import Path

import numpy as np

from programs import family
from programs.figures import ROUNDS
from programs.work import Job, Run, check

BURST_SECONDS = 0.3


def warm_up(run: Run) -> float:
    """Runs bursts of rounds, and gives the shortest round. A long round is a burst in itself."""
    rounds = []
    for _ in range(2):
        deadline = time.monotonic() + BURST_SECONDS
        while (started := time.monotonic()) < deadline:
            run(1)
            rounds.append(time.monotonic() - started)
        family.wait_until_idle()
        if min(rounds) > BURST_SECONDS:
            break
    return min(rounds)


def measure(name: str, job: Job) -> None:
    """Leaves `run.json` and `times` in the working folder."""
    family.keep_together()
    wall, processor = time.monotonic(), family.processor_seconds()
    program = importlib.import_module(f"programs.clients.{name}")
    run = program.start(job)
    results = run(1)
    cold = {"wall": time.monotonic() - wall, "cpu": family.processor_seconds() - processor}

    expected = np.load(job.inputs / "expected.npz")
    tolerances = getattr(program, "TOLERANCES", {})
    check(results, expected, tolerances)
    later = warm_up(run)
    os.environ["PROGRAMS_TIMES"] = str(Path("times").resolve())
    check(run(ROUNDS), expected, tolerances)
    rates = program.rates(job) if hasattr(program, "rates") else {}
    Path("run.json").write_text(json.dumps({"cold": cold, "later": later, "rates": rates}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["expect", "measure"])
    parser.add_argument("program")
    parser.add_argument("inputs", type=Path)
    parser.add_argument("--large", action="store_true")
    arguments = parser.parse_args()
    job = Job(arguments.inputs, arguments.large)
    if arguments.step == "measure":
        measure(arguments.program, job)
    else:
        program = importlib.import_module(f"programs.clients.{arguments.program}")
        np.savez(job.inputs / "expected.npz", **program.expected(job))


if __name__ == "__main__":
    main()
