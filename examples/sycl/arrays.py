"""Compares dpnp with numpy on the default SYCL device. docs/sycl.md says how to run it."""

import sys
from collections.abc import Callable
from typing import Any

import dpnp  # type: ignore[import-not-found, unused-ignore]
import numpy

random = numpy.random.default_rng(0)
reals = random.random(100_003, dtype=numpy.float32) + numpy.float32(0.1)
table = random.random((301, 257))
small = random.integers(-100, 100, 70_001, dtype=numpy.int8)
left, right = random.integers(-9, 9, (67, 129)), random.integers(-9, 9, (129, 45))

# Each takes the array library, and then the arrays that follow it.
CHECKS: dict[str, tuple[Callable[..., Any], list[Any]]] = {
    "element-wise math": (lambda np, x: np.sin(x) + np.exp(x) * np.sqrt(x), [reals]),
    "sum": (lambda np, x: np.sum(x, axis=0), [table]),
    "argmax": (lambda np, x: np.argmax(x), [reals]),
    "merge sort": (lambda np, x: np.sort(x), [reals]),
    "radix sort": (lambda np, x: np.sort(x), [small]),
    "cumsum": (lambda np, x: np.cumsum(x), [small]),
    "indexing": (lambda np, x, i: x[x > 0.5][i], [reals, small]),
    "integer matmul": (lambda np, a, b: np.matmul(a, b), [left, right]),
}


def main() -> int:
    print(dpnp.zeros(1).sycl_device.sycl_platform.name)
    failures = 0
    for name, (function, arrays) in CHECKS.items():
        actual = dpnp.asnumpy(function(dpnp, *map(dpnp.asarray, arrays)))
        agrees = numpy.allclose(actual, function(numpy, *arrays), rtol=1e-5)
        print(f"{name:20}{'right' if agrees else 'WRONG'}")
        failures += not agrees
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
