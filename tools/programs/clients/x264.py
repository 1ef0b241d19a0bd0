"""x264: its OpenCL look-ahead, which must keep the quality that the encoder has without it."""

import re

from programs.figures import ROUNDS
from programs.work import Job, Results, Run, call

FRAMES = 5
TOLERANCES = {"psnr": 0.02}


def encode(job: Job, rounds: int, *options: str) -> float:
    settings = ["--threads", 1, "--preset", "veryfast", "--qp", 24, "--psnr", "--no-progress"]
    # Without B-frames, the launches do not depend on the costs that a driver finds.
    settings += ["--bframes", 0]
    files = ["--frames", rounds * FRAMES, "-o", "clip.264", job.inputs / "clip.y4m"]
    printed = call("x264", *settings, *options, *files, as_gpu=True)
    if re.search(r"opencl.*(error|fail)", printed, re.IGNORECASE):
        raise RuntimeError("x264 gave up OpenCL")
    return float(re.findall(r"Global:(\S+)", printed)[-1])


def expected(job: Job) -> Results:
    pattern = f"testsrc2=s={'4k' if job.large else 'hd720'},format=yuv420p"
    clip = ["-frames", ROUNDS * FRAMES, job.inputs / "clip.y4m"]
    call("ffmpeg", "-v", "error", "-f", "lavfi", "-i", pattern, *clip)
    # The quality depends on the clip's length, so a result is a share of one of these.
    for rounds in (1, ROUNDS):
        (job.inputs / f"psnr-{rounds}").write_text(str(encode(job, rounds)))
    return {"psnr": 1.0}


def start(job: Job) -> Run:
    def run(rounds: int) -> Results:
        plain = float((job.inputs / f"psnr-{rounds}").read_text())
        return {"psnr": encode(job, rounds, "--opencl") / plain}

    return run
