"""Runs a finished build of the Khronos OpenCL-CTS, and counts each suite's results.

The suites are those of the CTS's quick list, and every other test program that the build has.
The exit status is 1 if a test fails, or if a suite crashes or runs out of time.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path

QUICK_LIST = "opencl_conformance_tests_quick.csv"

# How the CTS's harness ends a test, and its results file's word for that.
LAST_WORDS = {" passed": "pass", " FAILED": "fail", " test not supported": "skip"}


@dataclass(frozen=True)
class Suite:
    program: Path
    arguments: tuple[str, ...]
    name: str


@dataclass
class Result:
    suite: str
    passed: int
    failed: int
    skipped: int
    seconds: float
    problem: str
    failures: list[str]


def find_suites(build: Path) -> list[Suite]:
    commands = []
    for line in (build / QUICK_LIST).read_text().splitlines():
        fields = line.strip().split(",")
        if len(fields) > 1 and not fields[0].startswith("#"):
            commands.append(fields[-1].split())
    listed = {build / command[0] for command in commands}
    for path in sorted(build.rglob("test_*")):
        if path.is_file() and os.access(path, os.X_OK) and path not in listed:
            commands.append([str(path.relative_to(build))])
    return [
        Suite(build / program, tuple(arguments), " ".join([str(Path(program).parent), *arguments]))
        for program, *arguments in commands
        if Path(program).parent.name != "gl"
    ]


def outcomes_in_log(log: str) -> dict[str, str]:
    """For a suite that wrote no results file, because it died or has a harness of its own."""
    endings = re.findall(rf"^(\w+)({'|'.join(LAST_WORDS)})\.?$", log, re.MULTILINE)
    return {test: LAST_WORDS[words] for test, words in endings}


def execute(
    command: list[str], folder: Path, log: Path, environment: dict[str, str], limit: float
) -> str:
    """Says what was wrong with the way that the command ended, if anything."""
    with log.open("wb") as output:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        status = process.wait(limit)
    except subprocess.TimeoutExpired:
        return f"stopped after {limit:g} s"
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    if status < 0:
        return f"crashed: {signal.strsignal(-status)}"
    return f"exit status {status}" if status else ""


def run(suite: Suite, options: argparse.Namespace) -> Result:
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
    command = [str(suite.program), *suite.arguments]
    problem = execute(command, suite.program.parent, log, environment, options.timeout)
    seconds = round(time.monotonic() - started, 1)
    try:
        outcomes = json.loads(results.read_text())["results"]
    except (OSError, ValueError):
        outcomes = outcomes_in_log(log.read_text(errors="replace"))
    counts = Counter(outcomes.values())
    failures = [test for test, outcome in outcomes.items() if outcome == "fail"]
    if failures and problem.startswith("exit status"):
        problem = ""
    return Result(
        suite.name, counts["pass"], counts["fail"], counts["skip"], seconds, problem, failures
    )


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
    parser.add_argument("--full", action="store_true", help="do not set CL_WIMPY_MODE")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--logs", type=Path, metavar="FOLDER", help="(default: target/cts)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="save the counts")
    parser.add_argument("--list", action="store_true", help="name the suites, and run none")
    parser.add_argument("--check", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_intermixed_args()
    options.logs = (
        options.logs or Path(os.environ.get("CARGO_TARGET_DIR", "target"), "cts")
    ).resolve()

    places = [options.path.resolve(), options.path.resolve() / "test_conformance"]
    build = next((place for place in places if (place / QUICK_LIST).is_file()), None)
    if build is None:
        parser.error(f"{options.path} is not a build of the CTS: it has no {QUICK_LIST}")
    words = [word.lower() for word in options.filter] or [""]
    suites = [
        s for s in find_suites(build) if any(f"/{word}" in f"/{s.name.lower()}" for word in words)
    ]
    if not suites:
        parser.error("no suite matches; --list names them")
    return options, suites


def main() -> int:
    options, suites = parse()
    if options.check:
        return 0
    if options.list:
        print(*(suite.name for suite in suites), sep="\n")
        return 0
    options.logs.mkdir(parents=True, exist_ok=True)
    width = max(len("suite"), *(len(suite.name) for suite in suites))
    print(f"{'suite':{width}}  passed  failed  skipped  seconds")
    results = []
    for suite in suites:
        print(f"{suite.name:{width}}", end="", flush=True)
        result = run(suite, options)
        more = ["..."] if len(result.failures) > 3 else []
        notes = " ".join(filter(None, [result.problem, *result.failures[:3], *more]))
        counts = f"{result.passed:8}{result.failed:8}{result.skipped:9}{result.seconds:9.1f}"
        print(f"{counts}  {notes}".rstrip())
        results.append(result)
    if options.json:
        options.json.write_text(json.dumps([asdict(result) for result in results], indent=2))

    unfinished = sum(bool(result.problem) for result in results)
    failed = sum(result.failed for result in results)
    passed, skipped = sum(r.passed for r in results), sum(r.skipped for r in results)
    print(f"\nThe logs are in {options.logs}. Suites that did not finish: {unfinished}.")
    print(f"{passed} passed, {failed} failed, {skipped} skipped")
    return 1 if failed or unfinished else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
