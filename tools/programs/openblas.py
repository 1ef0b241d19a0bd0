"""Prints the GFLOPS of SGEMM at 1024 in the OpenBLAS that NumPy's wheel has, by a given clock."""

import statistics
import sys
import time

import numpy as np

from programs.work import noise

SIZE = 1024


def main() -> None:
    clock = time.process_time if sys.argv[1] == "cpu" else time.perf_counter
    left, right, product = (noise(SIZE, SIZE, seed=seed) for seed in range(3))
    seconds = []
    for _ in range(20):
        started = clock()
        np.matmul(left, right, out=product)
        seconds.append(clock() - started)
    print(2 * SIZE**3 / statistics.median(seconds) / 1e9)


if __name__ == "__main__":
    main()
