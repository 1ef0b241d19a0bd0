"""Runs a finished build of the Khronos OpenCL-CTS, and counts each suite's results.

The suites are those of the CTS's quick list, and every other test program that the build has.
The exit status is 1 if a test fails, or if a suite crashes, runs out of time or runs no test.
"""

from __future__ import annotations

import argparse
import asyncio
import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

QUICK_LIST = "opencl_conformance_tests_quick.csv"

# How the CTS's harness ends a test, and its results file's word for that.
LAST_WORDS = {" passed": "pass", " FAILED": "fail", " test not supported": "skip"}

# Many tests say that they skip themselves, and then return success. A test that says much more
# than that has skipped only some of its cases, except in the mipmap suites.
SKIPPED_ITSELF = re.compile(
    r"\A(.*\n)?.*\bskipping (the |this |long )?test\W*\Z"
    r"|\A((device does not support \w+|cl_\w+ is not supported)\.\n?)+\Z"
    r"|skipping mipmapped image test",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Suite:
    program: Path
    arguments: tuple[str, ...]
    name: str

    @property
    def family(self) -> str:
        return self.program.parent.name

    def command(self) -> list[str]:
        # The harness takes a last `all` for a device type, which overrides CL_DEVICE_TYPE.
        arguments = ["*" if word == "all" else word for word in self.arguments]
        # This one takes its first argument for its own name, and runs nothing without one.
        if self.family == "non_uniform_work_group":
            arguments.insert(0, "*")
        return [str(self.program), *arguments]


@dataclass
class Result:
    suite: str
    passed: int
    failed: int
    skipped: int
    seconds: float
    problem: str
    failures: list[str]


def find_suites(build: Path, device: str, full: bool) -> list[Suite]:
    commands, listed = [], set()
    for line in (build / QUICK_LIST).read_text().splitlines():
        first, *rest = line.strip().split(",")
        if rest and not first.startswith("#"):
            command = rest[-1].split()
            listed.add(build / command[0])
            if len(rest) == 1 or first.strip() == f"CL_DEVICE_TYPE_{device.upper()}":
                commands.append([word for word in command if not (full and word == "-w")])
    for path in sorted(build.rglob("test_*")):
        if path.is_file() and os.access(path, os.X_OK) and path not in listed:
            commands.append([str(path.relative_to(build))])
    suites = [
        Suite(build / program, tuple(arguments), " ".join([str(Path(program).parent), *arguments]))
        for program, *arguments in commands
    ]
    return [part for suite in suites if suite.family != "gl" for part in parts(suite)]


def parts(suite: Suite) -> list[Suite]:
    """Splits `spir`, whose own harness gives up at the first part that it cannot unpack."""
    if suite.family != "spir" or not suite.program.is_file():
        return [suite]
    listing = subprocess.run([suite.program, "--list"], capture_output=True, text=True, check=False)
    names = listing.stdout.split()
    return [Suite(suite.program, (name,), f"{suite.name} {name}") for name in names] or [suite]


def outcomes_in_log(log: str) -> dict[str, str]:
    """For a suite that wrote no results file, because it died or has a harness of its own."""
    endings = re.findall(rf"^(\S+)({'|'.join(LAST_WORDS)})\.?$", log, re.MULTILINE)
    skipped = re.findall(r"^(\S+)(?:\.\.\.\sSkipped\.| skipped \(requires)", log, re.MULTILINE)
    return {test: LAST_WORDS[words] for test, words in endings} | dict.fromkeys(skipped, "skip")


def skipped_itself(test: str, log: str) -> bool:
    output = log.partition(f"\n{test}...\n")[2].partition(f"{test} passed")[0]
    return bool(SKIPPED_ITSELF.search(output.strip()))


def read_outcomes(results: Path, log: str) -> dict[str, str]:
    try:
        outcomes = json.loads(results.read_text())["results"]
    except (OSError, ValueError):
        outcomes = outcomes_in_log(log)
    return {
        test: "skip" if outcome == "pass" and skipped_itself(test, log) else outcome
        for test, outcome in outcomes.items()
    }


async def execute(
    command: list[str], folder: Path, log: Path, environment: dict[str, str], limit: float
) -> str:
    """Says what was wrong with the way that the command ended, if anything."""
    with log.open("wb") as output:
        process = await asyncio.create_subprocess_exec(
            *command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        status = await asyncio.wait_for(process.wait(), limit)
    except asyncio.TimeoutError:
        return f"stopped after {limit:g} s"
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()
    if status < 0:
        return f"crashed: {signal.strsignal(-status)}"
    return f"exit status {status}" if status else ""


async def run(suite: Suite, options: argparse.Namespace) -> Result:
    if not suite.program.is_file():
        return Result(suite.name, 0, 0, 0, 0, "not built", [])
    stem = re.sub(r"\W+", "_", suite.name).strip("_")
    log, results = options.logs / f"{stem}.log", options.logs / f"{stem}.json"
    results.unlink(missing_ok=True)
    environment = {**os.environ, "CL_CONFORMANCE_RESULTS_FILENAME": str(results)}
    environment["CL_DEVICE_TYPE"] = options.device
    if not options.full:
        environment["CL_WIMPY_MODE"] = "1"

    started = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="cts-") as scratch:
        # A part of `spir` unpacks its kernels where it runs, and two parts may share an archive.
        folder = Path(scratch) if suite.family == "spir" else suite.program.parent
        problem = await execute(suite.command(), folder, log, environment, options.timeout)
    seconds = round(time.monotonic() - started, 1)

    text = log.read_text(errors="replace")
    outcomes = read_outcomes(results, text)
    counts = Counter(outcomes.values())
    failures = [test for test, outcome in outcomes.items() if outcome == "fail"]
    if failures and problem.startswith("exit status"):
        problem = ""
    for archive in re.findall(r"^Extracting test suite (\w+)$", text, re.MULTILINE):
        if not suite.program.with_name(f"{archive}.zip").is_file():
            problem = f"the build lacks {archive}.zip"
    if not outcomes and not problem:
        problem = "ran no test"
    return Result(
        suite.name, counts["pass"], counts["fail"], counts["skip"], seconds, problem, failures
    )


def row(result: Result, width: int) -> str:
    notes = [result.problem, *result.failures[:3], "..." if len(result.failures) > 3 else ""]
    if not (result.passed or result.failed or result.problem):
        notes = ["skipped"]
    counts = f"{result.passed:8}{result.failed:8}{result.skipped:9}{result.seconds:9.1f}"
    return f"{result.suite:{width}}{counts}  {' '.join(filter(None, notes))}".rstrip()


async def run_all(suites: list[Suite], options: argparse.Namespace) -> list[Result]:
    """Prints a row and saves the counts as each suite ends, so that an interruption loses none."""
    width = max(len("suite"), *(len(suite.name) for suite in suites))
    print(f"{'suite':{width}}  passed  failed  skipped  seconds", flush=True)
    results: dict[Suite, Result] = {}

    async def work(waiting: Iterator[Suite]) -> None:
        for suite in waiting:
            results[suite] = await run(suite, options)
            print(row(results[suite], width), flush=True)
            if options.json:
                saved = [asdict(results[suite]) for suite in suites if suite in results]
                options.json.write_text(json.dumps(saved, indent=2))

    # `allocations` takes all the memory that it can get, so it runs alone.
    shared = (suite for suite in suites if suite.family != "allocations")
    await asyncio.gather(*(work(shared) for _ in range(options.jobs)))
    await work(suite for suite in suites if suite.family == "allocations")
    return list(results.values())


def parse() -> tuple[argparse.Namespace, list[Suite]]:
    parser = argparse.ArgumentParser(prog="./dev cts", description=__doc__)
    parser.add_argument("path", type=Path, help="the folder in which the CTS was built")
    parser.add_argument("filter", nargs="*", help="run the suites that start like one of these")
    parser.add_argument(
        "--timeout",
        type=float,
        default=1800,
        metavar="SECONDS",
        help="for each suite (default: 1800)",
    )
    parser.add_argument(
        "--jobs", type=int, default=1, metavar="N", help="suites to run at once (default: 1)"
    )
    parser.add_argument("--full", action="store_true", help="leave out CL_WIMPY_MODE and -w")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--logs", type=Path, metavar="FOLDER", help="(default: target/cts)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="save the counts")
    parser.add_argument("--list", action="store_true", help="name the suites, and run none")
    parser.add_argument("--check", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_intermixed_args()
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    if options.json and not options.json.resolve().parent.is_dir():
        parser.error(f"--json: there is no folder {options.json.parent}")
    options.logs = (
        options.logs or Path(os.environ.get("CARGO_TARGET_DIR", "target"), "cts")
    ).resolve()

    places = [options.path.resolve(), options.path.resolve() / "test_conformance"]
    build = next((place for place in places if (place / QUICK_LIST).is_file()), None)
    if build is None:
        parser.error(f"{options.path} is not a build of the CTS: it has no {QUICK_LIST}")
    words = [word.lower() for word in options.filter] or [""]
    suites = [
        suite
        for suite in find_suites(build, options.device, options.full)
        if any(f"/{word}" in f"/{suite.name.lower()}" for word in words)
    ]
    if not suites:
        parser.error("no suite matches; --list names them")
    return options, suites


def main() -> int:
    options, suites = parse()
    if options.list:
        print(*(suite.name for suite in suites), sep="\n")
    if options.list or options.check:
        return 0
    options.logs.mkdir(parents=True, exist_ok=True)
    results = asyncio.run(run_all(suites, options))

    unfinished = sum(bool(result.problem) for result in results)
    failed = sum(result.failed for result in results)
    passed, skipped = sum(r.passed for r in results), sum(r.skipped for r in results)
    print(f"\nThe logs are in {options.logs}. Suites that did not finish: {unfinished}.")
    print(f"{passed} passed, {failed} failed, {skipped} skipped")
    return 1 if failed or unfinished else 0


if __name__ == "__main__":
    # The suites have sessions of their own, so they end with us only if we end them.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
