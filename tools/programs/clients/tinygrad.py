"""tinygrad: a convolution with pooling, and a layer of attention, against NumPy."""

import os

import numpy as np

from programs.work import Array, Job, Results, Run, noise, repeated


def data(job: Job) -> list[Array]:
    batch, tokens = job.size(4, 64), job.size(256, 1024)
    shapes = [(batch, 32, 34, 34), (32, 32, 3, 3), *[(job.size(4, 16), tokens, 64)] * 3]
    return [noise(*shape, seed=seed) - np.float32(0.5) for seed, shape in enumerate(shapes)]


def expected(job: Job) -> Results:
    images, filters, queries, keys, values = data(job)
    windows = np.lib.stride_tricks.sliding_window_view(images, (3, 3), axis=(2, 3))
    features = np.einsum("bcyxij,fcij->bfyx", windows, filters, optimize=True).clip(min=0)
    scores = np.exp(queries @ keys.transpose(0, 2, 1) / 8)
    return {
        "pooled": features.reshape(-1, 32, 16, 2, 16, 2).max(axis=(3, 5)),
        "attention": scores / scores.sum(axis=-1, keepdims=True) @ values,
    }


def start(job: Job) -> Run:
    os.environ["DEV"] = "CL"
    from tinygrad import Tensor

    images, filters, queries, keys, values = (Tensor(each).realize() for each in data(job))

    def one_round() -> Results:
        return {
            "pooled": images.conv2d(filters).relu().max_pool2d().numpy(),
            "attention": queries.scaled_dot_product_attention(keys, values).numpy(),
        }

    return repeated(one_round)
