"""Runs real programs on each driver in turn, checks their results, and compares their times.

The first driver is compared with the better of the others. The exit status is 1 if it fails a program.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import signal
import sys
import time
from pathlib import Path

from programs import report
from programs.drivers import Driver
from programs.figures import Measured, Row
from programs.runner import CLIENTS, Failure, Runner

PROGRAMS = sorted(path.stem for path in CLIENTS.glob("[a-z]*.py"))
# Neither Intel's runtime nor PoCL gives these two a right result.
WITH_CPU_PEERS = [name for name in PROGRAMS if name not in ("clfft", "x264")]


def pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"'{text}' does not start with NAME=")
    return name, value


def setting(text: str) -> tuple[str, str, str]:
    driver, rest = pair(text)
    return driver, *pair(rest)


def parse() -> tuple[argparse.Namespace, list[Driver]]:
    parser = argparse.ArgumentParser(prog="./dev bench programs", description=__doc__)
    add = parser.add_argument
    add("programs", nargs="*", metavar="PROGRAM", help=f"any of {', '.join(PROGRAMS)}")
    add(
        *("-d", "--driver"),
        type=pair,
        action="append",
        default=[],
        metavar="NAME=PATH",
        help="a prefix, a folder of .icd files, one such file, or a library",
    )
    add("--env", type=setting, action="append", default=[], metavar="DRIVER=VARIABLE=VALUE")
    add("--device", choices=["cpu", "gpu"], default="cpu", help="a GPU gets larger work")
    add("--avx2", action="store_true", help="cap Sorrel, the peers and OpenBLAS at AVX2")
    add("--clock", choices=["wall", "cpu"], default="wall", help="cpu suits a busy machine")
    add("--timeout", type=float, default=90, help="seconds for one program on one driver")
    add("--json", type=Path, metavar="FILE", help="also write all figures, after each program")
    add("--folder", type=Path, default=Path("target/programs"), help="for inputs and logs")
    add("--prepare", action="store_true", help="only make the inputs and expected results")
    arguments = parser.parse_intermixed_args()

    if unknown := [name for name in arguments.programs if name not in PROGRAMS]:
        parser.error(f"there is no program '{unknown[0]}'; there are {', '.join(PROGRAMS)}")
    drivers = {name: Driver(name, Path(path)) for name, path in arguments.driver}
    if not drivers and not arguments.prepare:
        parser.error("name a driver with --driver")
    for name, driver in drivers.items():
        if not name.replace("-", "_").isidentifier():
            parser.error(f"a driver's name is one word, and '{name}' is not")
        if not driver.is_found():
            parser.error(f"{driver.path} does not exist")
    for name, variable, value in arguments.env:
        if name not in drivers:
            parser.error(f"--env names '{name}', which is no driver")
        drivers[name].variables[variable] = value
    return arguments, list(drivers.values())


def run_on_each(runner: Runner, program: str, drivers: list[Driver]) -> Row:
    try:
        runner.prepare(program)
    except Failure as failure:
        print(f"{program}: {failure}", file=sys.stderr)
        return {driver.name: f"it could not be prepared: {failure}" for driver in drivers}
    row: dict[str, Measured | str] = {}
    for driver in drivers:
        started = time.monotonic()
        try:
            row[driver.name] = run = runner.measure(program, driver)
            outcome = f"{run.steady * 1e3:.2f} ms a round, {run.cold:.2f} s cold"
        except Failure as failure:
            row[driver.name] = outcome = str(failure)
        took = time.monotonic() - started
        print(f"{program} on {driver.name} ({took:.0f} s): {outcome}", file=sys.stderr)
    return row


def main() -> int:
    arguments, drivers = parse()
    folder = arguments.folder.resolve()
    runner = Runner(folder, arguments.device, arguments.clock, arguments.avx2, arguments.timeout)
    programs = arguments.programs or (WITH_CPU_PEERS if arguments.device == "cpu" else PROGRAMS)
    if arguments.prepare:
        for program in programs:
            runner.prepare(program)
        return 0

    runner.build_layer()
    is_compared = "clblast" in programs and arguments.device == "cpu"
    openblas = runner.openblas_gflops() if is_compared else None
    rows: dict[str, Row] = {}
    # A run that is stopped still reports the programs that it has finished.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        for program in programs:
            rows[program] = run_on_each(runner, program, drivers)
            if arguments.json:
                arguments.json.write_text(
                    json.dumps(report.as_json(rows, openblas), indent=1) + "\n"
                )
    print(report.markdown(rows, [driver.name for driver in drivers], openblas), end="")
    return not all(
        isinstance(rows.get(name, {}).get(drivers[0].name), Measured) for name in programs
    )


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (Failure, OSError) as error:
        sys.exit(f"programs: {error}")
