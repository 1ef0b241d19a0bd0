"""FFmpeg: six OpenCL filters of video, against its filters of the same names."""

import numpy as np

from programs.work import Job, Results, Run, call

FRAMES = 3
FILTERS = {
    "transpose": "=clock",
    "dilation": "",
    "sobel": "",
    "boxblur": "=3:1",
    "convolution": "=" + ":".join(["1 2 1 2 4 2 1 2 1"] * 4 + ["0.0625"] * 4),
    "prewitt": "",
}
# The two kinds of filter round differently, and differ at the border.
TOLERANCES = {"dilation": 0.02, "sobel": 0.1, "boxblur": 0.02, "convolution": 0.02, "prewitt": 0.1}
FFMPEG = ["ffmpeg", "-v", "error", "-y", "-threads", "1", "-filter_complex_threads", "1"]


def filtered(job: Job, frames: int, on_device: bool) -> Results:
    """Gives each filter's last frame."""
    upload, suffix, download = ("hwupload,", "_opencl", "hwdownload,") if on_device else ("",) * 3
    graph = f"{upload}split={len(FILTERS)}" + "".join(f"[{name}_in]" for name in FILTERS)
    outputs = []
    for name, options in FILTERS.items():
        last = f"format=yuv420p,trim=start_frame={frames - 1},setpts=0"
        graph += f";[{name}_in]{name}{suffix}{options},{download}{last}[{name}]"
        outputs += ["-map", f"[{name}]", "-f", "rawvideo", f"{name}.yuv"]
    device = ["-init_hw_device", "opencl=cl:0.0", "-filter_hw_device", "cl"] if on_device else []
    source = ["-stream_loop", frames - 1, "-i", job.inputs / "frame.nut"]
    call(*FFMPEG, *device, *source, "-filter_complex", graph, *outputs)
    return {name: np.fromfile(f"{name}.yuv", np.uint8) for name in FILTERS}


def expected(job: Job) -> Results:
    pattern = f"testsrc2=s={'4k' if job.large else 'hd720'},noise=alls=12,format=yuv420p"
    frame = ["-frames", 1, "-c:v", "rawvideo", job.inputs / "frame.nut"]
    call(*FFMPEG, "-f", "lavfi", "-i", pattern, *frame)
    return filtered(job, 1, on_device=False)


def start(job: Job) -> Run:
    return lambda rounds: filtered(job, rounds * FRAMES, on_device=True)
