"""Halide: a blur through local memory, a tiled product and a tone curve, against its LLVM target."""

from typing import Any

import halide as hl
import numpy as np

from programs.work import Array, Job, Results, Run, noise, repeated

TOLERANCES = {"blur": 0.0}


def buffer(values: Array) -> Any:
    """A pipeline does not keep an array alive, so this holds a copy."""
    return hl.Buffer(values).copy()


def pipelines(job: Job, on_device: bool) -> dict[str, tuple[Any, int]]:
    """Each with the side of its output."""
    x, y, column, row, across, down, lane, line = (hl.Var(f"v{at}") for at in range(8))
    side, order = job.size(1024, 4096), job.size(512, 2048)
    picture = buffer((255 * noise(side, side)).astype(np.uint8))
    light, matrix = buffer(noise(side, side)), buffer(noise(order, order))
    rows, blur, total, product, curve = map(hl.Func, ["rows", "blur", "total", "product", "curve"])

    edged = hl.BoundaryConditions.repeat_edge(picture)
    rows[x, y] = hl.u16(edged[x - 1, y]) + 2 * hl.u16(edged[x, y]) + edged[x + 1, y]
    blur[x, y] = hl.u8((rows[x, y - 1] + 2 * rows[x, y] + rows[x, y + 1]) / 16)
    step = hl.RDom([(0, order)])
    total[x, y] = hl.f32(0)
    total[x, y] += matrix[step.x, y] * matrix[x, step.x]
    product[x, y] = total[x, y]
    curve[x, y] = hl.pow(light[x, y], 0.45) / (1 + hl.exp(4 - 8 * light[x, y]))

    if on_device:
        blur.gpu_tile(x, y, column, row, across, down, 32, 8)
        rows.compute_at(blur, column).gpu_threads(x, y)
        product.tile(x, y, lane, line, 4, 4).vectorize(lane).unroll(line)
        product.gpu_tile(x, y, column, row, across, down, 8, 8)
        total.compute_at(product, across).vectorize(x).unroll(y)
        total.update().reorder(x, y, step.x).vectorize(x).unroll(y)
        curve.gpu_tile(x, y, column, row, across, down, 16, 16)
    return {"blur": (blur, side), "product": (product, order), "curve": (curve, side)}


def realise(outputs: dict[str, tuple[Any, int]], target: str) -> Results:
    results = {}
    for name, (function, side) in outputs.items():
        output = function.realize([side, side], hl.Target(target))
        output.copy_to_host()
        results[name] = np.array(output)
    return results


def expected(job: Job) -> Results:
    return realise(pipelines(job, on_device=False), "host")


def start(job: Job) -> Run:
    outputs = pipelines(job, on_device=True)
    return repeated(lambda: realise(outputs, "host-opencl"))
