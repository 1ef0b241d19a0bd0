"""Spreads heat through a plate whose rows are split among MPI ranks.

    sorrel run -- mpiexec -n 4 python3 heat_mpi.py

Each rank steps its own rows with OpenCL, and swaps its edge rows with its neighbours. The result is
the same, to the bit, for any number of ranks.
"""

import hashlib

import numpy as np
import pyopencl as cl
from mpi4py import MPI

SIZE = 512
STEPS = 50

SOURCE = """
kernel void diffuse(global const float *now, global float *next) {
    int width = get_global_size(0), x = get_global_id(0);
    int i = (get_global_id(1) + 1) * width + x;
    float left = x > 0 ? now[i - 1] : 0, right = x < width - 1 ? now[i + 1] : 0;
    next[i] = 0.2f * (now[i] + left + right + now[i - width] + now[i + width]);
}
"""


def main() -> None:
    world = MPI.COMM_WORLD
    rank, ranks = world.Get_rank(), world.Get_size()
    above = rank - 1 if rank > 0 else MPI.PROC_NULL
    below = rank + 1 if rank < ranks - 1 else MPI.PROC_NULL

    # A hot ring, of which this rank keeps its own rows between two rows of its neighbours'.
    y, x = np.ogrid[:SIZE, :SIZE]
    ring = abs(np.hypot(x - SIZE / 2, y - SIZE / 2) - SIZE / 3) < 10
    own = np.array_split(100 * ring.astype(np.float32), ranks)[rank]
    rows, row_bytes = len(own), own[0].nbytes
    padded = np.pad(own, ((1, 1), (0, 0)))

    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    diffuse = cl.Kernel(cl.Program(context, SOURCE).build(), "diffuse")
    now, following = (
        cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=padded) for _ in range(2)
    )

    edge = np.empty(SIZE, np.float32)
    for _ in range(STEPS):
        for sent, target, received, source in (
            (1, above, rows + 1, below),
            (rows, below, 0, above),
        ):
            halo = np.zeros(SIZE, np.float32)
            cl.enqueue_copy(queue, edge, now, src_offset=sent * row_bytes)
            world.Sendrecv(edge, target, recvbuf=halo, source=source)
            cl.enqueue_copy(queue, now, halo, dst_offset=received * row_bytes)
        diffuse(queue, (SIZE, rows), None, now, following)
        now, following = following, now

    cl.enqueue_copy(queue, padded, now)
    parts = world.gather((padded[1:-1], queue.device.max_compute_units))
    if parts is not None:
        plate = np.concatenate([part for part, _ in parts])
        print(f"compute units of each rank: {[units for _, units in parts]}")
        print(
            f"hottest {plate.max():.3f}, checksum {hashlib.sha256(plate.tobytes()).hexdigest()[:16]}"
        )


if __name__ == "__main__":
    main()
