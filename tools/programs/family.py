"""This process and its descendants, among which are some drivers' compilers."""

from __future__ import annotations

import contextlib
import ctypes
import os
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36
IDLE_LIMIT = 5.0


def keep_together() -> None:
    """Makes this process the parent of descendants that leave theirs."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def fields(stat: Path) -> list[str]:
    """Those of a `stat` file from the state on, or none if the process has gone."""
    with contextlib.suppress(OSError):
        return stat.read_text(errors="replace").rpartition(")")[2].split()
    return []


def members() -> Iterator[Path]:
    children = defaultdict(list)
    for process in Path("/proc").glob("[0-9]*"):
        if found := fields(process / "stat"):
            children[found[1]].append(process)
    waiting = [Path(f"/proc/{os.getpid()}")]
    while waiting:
        process = waiting.pop()
        waiting += children[process.name]
        yield process


def processor_seconds() -> float:
    ticks = sum(int(field) for process in members() for field in fields(process / "stat")[11:15])
    return ticks / os.sysconf("SC_CLK_TCK")


def is_busy() -> bool:
    with contextlib.suppress(OSError):
        threads = (thread for process in members() for thread in (process / "task").iterdir())
        others = (thread for thread in threads if thread.name != str(os.getpid()))
        return any(fields(thread / "stat")[:1] in (["R"], ["D"]) for thread in others)
    return True


def wait_until_idle() -> None:
    """Waits for spinning threads to sleep, and for background compilation to end."""
    deadline, idle_looks = time.monotonic() + IDLE_LIMIT, 0
    while idle_looks < 2 and time.monotonic() < deadline:
        time.sleep(0.02)
        idle_looks = 0 if is_busy() else idle_looks + 1
