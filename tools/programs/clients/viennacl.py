"""ViennaCL: sparse products and conjugate gradients, a dense product and LU, against NumPy."""

import os
from pathlib import Path

import numpy as np

from programs.work import Array, Job, Results, Run, call, noise


def sizes(job: Job) -> tuple[int, int]:
    """The side of the sparse system's grid, and the order of the dense matrix."""
    return job.size(192, 1024), job.size(256, 2048)


def stencil(grid: Array) -> Array:
    """The product with the sparse matrix of `viennacl.cpp`."""
    return np.asarray(5 * grid - sum(np.roll(grid, by, axis) for by in (1, -1) for axis in (0, 1)))


def expected(job: Job) -> Results:
    call("g++", "-std=c++14", "-w", Path(__file__).with_suffix(".cpp"), "-o", "solve", "-lOpenCL")
    side, order = sizes(job)
    grid = noise(side, side).astype(float)
    dense = noise(order, order).astype(float) + order * np.eye(order) / 4
    vector = noise(order).astype(float)
    np.concatenate([grid.ravel(), dense.ravel(), vector]).tofile(job.inputs / "numbers")
    return {
        "csr": stencil(grid),
        "coo": stencil(grid),
        "cg": grid,
        "product": dense @ dense @ vector,
        "lu": np.linalg.solve(dense, vector),
    }


def start(job: Job) -> Run:
    os.environ["VIENNACL_CACHE_PATH"] = f"{Path.cwd()}/"

    def run(rounds: int) -> Results:
        call(job.inputs / "solve", job.inputs / "numbers", *sizes(job), rounds)
        return {name: np.fromfile(name) for name in ["csr", "coo", "cg", "product", "lu"]}

    return run
