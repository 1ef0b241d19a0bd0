"""hashcat: the kernels of its benchmark for MD5 and SHA-256, which must find a known word."""

import hashlib
from pathlib import Path

from programs.work import Job, Rates, Results, Run, call

MODES = {"md5": 0, "sha256": 1400}
LAST_DIGITS = "0123456789abcdef"
DIGITS_A_ROUND = 2
TOLERANCES = dict.fromkeys(MODES, 0.0)


def word(job: Job) -> bytes:
    return b"5ca1ab1e"[: job.size(6, 8)] + b"1"


def expected(job: Job) -> Results:
    return {name: list(word(job)) for name in MODES}


def rates(job: Job) -> Rates:
    millions = 16 ** (len(word(job)) - 1) * DIGITS_A_ROUND / 1e6
    return {f"mode {mode}, MH/s": (f"m{mode:05}_", millions) for mode in MODES.values()}


def search(job: Job, name: str, rounds: int) -> list[int]:
    found = Path("found")
    found.unlink(missing_ok=True)
    # Fixed sizes keep it from tuning, and give every driver the same launches.
    sizes = ["-n", job.size(512, 16), "-u", 1024, "-T", job.size(1, 256)]
    quiet = ["--quiet", "--potfile-disable", "--restore-disable", "--hwmon-disable"]
    devices = ["--force", "-D", "1,2", "--backend-ignore-cuda", "--self-test-disable"]
    mask = ["-1", LAST_DIGITS[: rounds * DIGITS_A_ROUND], "?h" * (len(word(job)) - 1) + "?1"]
    attack = ["-O", "-a", 3, "-m", MODES[name], "--keep-guessing"]
    output = ["-o", found, "--outfile-format", 2]
    digest = hashlib.new(name, word(job)).hexdigest()
    # Status 1 says that it came to the end of the mask.
    call("hashcat", *sizes, *quiet, *devices, *attack, *output, digest, *mask, success=1)
    return list(found.read_bytes().strip()) if found.exists() else []


def start(job: Job) -> Run:
    return lambda rounds: {name: search(job, name, rounds) for name in MODES}
