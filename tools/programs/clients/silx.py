"""silx: a median filter, a convolution and statistics of a detector's image, against SciPy."""

import numpy as np

from programs.work import Array, Job, Results, Run, noise, repeated

WEIGHTS = noise(7, 7, seed=1)


def picture(job: Job) -> Array:
    return noise(job.size(384, 2048), job.size(384, 2048))


def expected(job: Job) -> Results:
    from scipy import ndimage

    image = picture(job)
    return {
        "median": ndimage.median_filter(image, 5, mode="nearest"),
        "convolution": ndimage.convolve(image, WEIGHTS),
        "statistics": [image.min(), image.max(), image.mean(dtype=float), image.std(dtype=float)],
    }


def start(job: Job) -> Run:
    from silx.opencl.convolution import Convolution
    from silx.opencl.medfilt import MedianFilter2D
    from silx.opencl.statistics import Statistics

    image = picture(job)
    median = MedianFilter2D(image.shape, (5, 5))
    convolve = Convolution(image.shape, WEIGHTS, ctx=median.ctx)
    describe = Statistics(template=image, ctx=median.ctx)

    def one_round() -> Results:
        found = describe(image)
        return {
            "median": median.medfilt2d(image),
            "convolution": convolve(image),
            "statistics": np.array([found.min, found.max, found.mean, found.std]),
        }

    return repeated(one_round)
