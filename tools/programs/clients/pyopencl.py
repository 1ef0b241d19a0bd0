"""PyOpenCL's parallel algorithms: sort, scan, filter, reductions and maps, against NumPy."""

from importlib import import_module

import numpy as np

from programs.work import Array, Job, Results, Run, noise, open_device, repeated

TOLERANCES = dict.fromkeys(["sorted", "scan", "kept"], 0.0)


def data(job: Job) -> tuple[Array, Array]:
    values = noise(job.size(1 << 19, 1 << 23))
    return values, (values * 65536).astype(np.int32)


def expected(job: Job) -> Results:
    values, keys = data(job)
    return {
        "sorted": np.sort(keys),
        "scan": np.cumsum(keys, dtype=np.int32),
        "kept": keys[keys % 3 == 0],
        "dot": np.dot(values.astype(float), values),
        "map": np.exp(values) * np.sin(values),
    }


def start(job: Job) -> Run:
    # Its type hints leave out much of what is called here.
    algorithm, array, clmath, scan = (
        import_module(f"pyopencl.{part}") for part in ["algorithm", "array", "clmath", "scan"]
    )
    context, queue = open_device()
    values, keys = (array.to_device(queue, each) for each in data(job))
    sort = algorithm.RadixSort(context, "int *keys", key_expr="keys[i]", sort_arg_names=["keys"])
    running_sum = scan.InclusiveScanKernel(context, np.int32, "a + b", neutral="0")

    def one_round() -> Results:
        kept, count, _ = algorithm.copy_if(keys, "ary[i] % 3 == 0")
        return {
            "sorted": sort(keys, key_bits=16)[0][0].get(),
            "scan": running_sum(keys, array.empty_like(keys)).get(),
            "kept": kept.get()[: int(count.get())],
            "dot": array.dot(values, values).get(),
            "map": (clmath.exp(values) * clmath.sin(values)).get(),
        }

    return repeated(one_round)
