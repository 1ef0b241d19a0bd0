"""Computes pi as the area under 4 / (1 + x^2), with pyopencl's arrays.

sorrel run -- python3 integrate.py
"""

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array

STRIPS = 1_000_000


def main() -> None:
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    x = cl_array.to_device(queue, (np.arange(STRIPS) + 0.5) / STRIPS)
    area = cl_array.sum(4 / (1 + x * x)).get() / STRIPS
    print(f"pi is {area:.10f}, computed on {queue.device.name}")


if __name__ == "__main__":
    main()
