"""CLBlast: SGEMM with the parameters that it ships, against NumPy."""

import ctypes
from ctypes import c_float, c_size_t, c_void_p

import numpy as np
import pyopencl as cl

from programs.work import Array, Job, Rates, Results, Run, noise, open_device

ROW_MAJOR, NOT_TRANSPOSED = 101, 111
# The rows that are compared.
CHECKED = np.s_[::37]


def side(job: Job) -> int:
    return job.size(1024, 4096)


def factors(job: Job) -> list[Array]:
    return [noise(side(job), side(job), seed=seed) - np.float32(0.5) for seed in range(2)]


def expected(job: Job) -> Results:
    left, right = factors(job)
    return {"product": left[CHECKED] @ right}


def rates(job: Job) -> Rates:
    return {f"SGEMM at {side(job)}, GFLOPS": ("", 2 * side(job) ** 3 / 1e9)}


def start(job: Job) -> Run:
    library = ctypes.CDLL("libclblast.so.1")
    context, queue = open_device()
    product = np.zeros((side(job), side(job)), np.float32)
    flags = cl.mem_flags.COPY_HOST_PTR
    buffers = [cl.Buffer(context, flags, hostbuf=each) for each in [*factors(job), product]]
    size = c_size_t(side(job))
    a, b, c = ((c_void_p(buffer.int_ptr), c_size_t(0), size) for buffer in buffers)
    arguments = [ROW_MAJOR, NOT_TRANSPOSED, NOT_TRANSPOSED, size, size, size, c_float(1), *a, *b]
    arguments += [c_float(0), *c, ctypes.byref(c_void_p(queue.int_ptr)), None]

    def run(rounds: int) -> Results:
        for _ in range(rounds):
            if status := library.CLBlastSgemm(*arguments):
                raise RuntimeError(f"CLBlastSgemm gave {status}")
        cl.enqueue_copy(queue, product, buffers[2])
        return {"product": product[CHECKED]}

    return run
