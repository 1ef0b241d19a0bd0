"""Starts the processes of a run, each in its own folder and with a limit on its time."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from programs import figures
from programs.drivers import AVX2, Driver
from programs.figures import Measured

HERE = Path(__file__).resolve().parent
CLIENTS = HERE / "clients"
# It covers compiling a C++ program on a slow machine.
PREPARATION_LIMIT = 900


class Failure(Exception):
    """Why a program has no figures."""


@dataclass(frozen=True)
class Runner:
    folder: Path
    device: str
    clock: str
    avx2: bool
    timeout: float

    @property
    def layer(self) -> Path:
        return self.folder / "layer.so"

    def build_layer(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        flags = ["-O2", "-shared", "-fPIC", "-Wall", "-Wextra"]
        subprocess.run(["cc", *flags, HERE / "layer.c", "-o", self.layer], check=True)

    def python(
        self, words: list[str], folder: Path, variables: dict[str, str], limit: float
    ) -> str:
        """Runs a module of this package, and gives what it printed, which is kept in `log`."""
        paths = filter(None, [str(HERE.parent), os.environ.get("PYTHONPATH")])
        environment = {
            **os.environ,
            **(AVX2 if self.avx2 else {}),
            "PYTHONPATH": os.pathsep.join(paths),
            **variables,
        }
        environment.pop("OCL_ICD_FILENAMES", None)
        with (folder / "log").open("w") as log:
            child = subprocess.Popen(
                [sys.executable, "-m", *words],
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            status = child.wait(limit)
        except subprocess.TimeoutExpired:
            raise Failure(f"it ran for over {limit:g} s") from None
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
        printed = (folder / "log").read_text(errors="replace")
        if status < 0:
            raise Failure(f"it ended with {signal.Signals(-status).name}")
        if status:
            errors = re.findall(r"^[\w.]*(?:Error|Exception): (.*)", printed, re.MULTILINE)
            raise Failure(errors[-1] if errors else f"it ended with status {status}")
        return printed

    def inputs(self, program: str) -> Path:
        return self.folder / f"inputs-{self.device}" / program

    def client(self, step: str, program: str) -> list[str]:
        large = ["--large"] if self.device == "gpu" else []
        return ["programs.client", step, program, str(self.inputs(program)), *large]

    def prepare(self, program: str) -> None:
        """Makes a program's inputs and expected results, unless its files have not changed."""
        sources = [HERE / "work.py", HERE / "requirements.txt", *CLIENTS.glob(f"{program}.*")]
        digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources)))
        done = self.inputs(program) / digest.hexdigest()
        if not done.exists():
            folder = emptied(self.inputs(program))
            no_driver = Driver("none", folder).environment(folder)
            self.python(self.client("expect", program), folder, no_driver, PREPARATION_LIMIT)
            done.touch()

    def measure(self, program: str, driver: Driver) -> Measured:
        folder = emptied(self.folder / "runs" / program / driver.name)
        variables = {
            "OPENCL_LAYERS": str(self.layer),
            "PROGRAMS_DEVICE": self.device,
            # Its threads would spin beside the driver's.
            "OPENBLAS_NUM_THREADS": "1",
            **driver.environment(folder),
        }
        self.python(self.client("measure", program), folder, variables, self.timeout)
        times = folder / "times"
        lines = times.read_text().splitlines() if times.exists() else []
        if not (kernels := figures.read_kernels(lines, self.clock)):
            raise Failure("no launch was seen: it used no device, or the ICD loader has no layers")
        run = json.loads((folder / "run.json").read_text())
        rates = {unit: figures.rate(kernels, *work) for unit, work in run["rates"].items()}
        return Measured(run["cold"][self.clock], run["later"], kernels, rates)

    def openblas_gflops(self) -> float:
        folder = emptied(self.folder / "runs" / "openblas")
        threads = {"OPENBLAS_NUM_THREADS": "1"} if self.clock == "cpu" else {}
        return float(self.python(["programs.openblas", self.clock], folder, threads, self.timeout))


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder
