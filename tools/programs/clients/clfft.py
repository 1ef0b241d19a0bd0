"""clFFT: complex transforms of one, two and three dimensions, against NumPy."""

import ctypes
from ctypes import byref, c_size_t, c_void_p

import numpy as np
import pyopencl as cl

from programs.work import Array, Job, Results, Run, noise, open_device, repeated

FORWARD, OUT_OF_PLACE = -1, 2


def signals(job: Job) -> dict[str, Array]:
    """The first axis of each counts its transforms."""
    batch = job.size(1, 8)
    shapes = {"1D": (128 * batch, 4096), "2D": (2 * batch, 512, 512), "3D": (batch, 60, 60, 60)}
    return {
        name: (noise(*shape, 2) - np.float32(0.5)).view(np.complex64)[..., 0]
        for name, shape in shapes.items()
    }


def expected(job: Job) -> Results:
    return {
        name: np.fft.fftn(each, axes=range(1, each.ndim)).astype(np.complex64).view(np.float32)
        for name, each in signals(job).items()
    }


def start(job: Job) -> Run:
    library = ctypes.CDLL("libclFFT.so.2")

    def call(function: str, *arguments: object) -> None:
        if status := getattr(library, f"clfft{function}")(*arguments):
            raise RuntimeError(f"clfft{function} gave {status}")

    context, queue = open_device()
    queues = byref(c_void_p(queue.int_ptr))
    call("Setup", None)
    transforms = {}
    for name, signal in signals(job).items():
        plan, lengths = c_size_t(), (c_size_t * 3)(*signal.shape[:0:-1])
        call("CreateDefaultPlan", byref(plan), c_void_p(context.int_ptr), signal.ndim - 1, lengths)
        call("SetPlanBatchSize", plan, c_size_t(len(signal)))
        call("SetResultLocation", plan, OUT_OF_PLACE)
        call("BakePlan", plan, 1, queues, None, None)
        buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=signal) for _ in "io"]
        transforms[name] = plan, buffers, np.empty(2 * signal.size, np.float32)

    def one_round() -> Results:
        for plan, buffers, spectrum in transforms.values():
            ends = (byref(c_void_p(buffer.int_ptr)) for buffer in buffers)
            call("EnqueueTransform", plan, FORWARD, 1, queues, 0, None, None, *ends, None)
            cl.enqueue_copy(queue, spectrum, buffers[1])
        return {name: spectrum for name, (_, _, spectrum) in transforms.items()}

    return repeated(one_round)
