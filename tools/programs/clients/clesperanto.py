"""pyclesperanto: filters, projections and labels of a microscope's volume, against SciPy."""

import numpy as np
import pyclesperanto as cle

from programs.work import Job, Results, Run, noise, repeated

WEIGHTS = noise(3, 3, 3)
THRESHOLD = 0.52
TOLERANCES = {"blur": 1e-3, "sum": 1e-3, "labels": 0.0}


def expected(job: Job) -> Results:
    from scipy import ndimage

    side = job.size(128, 384)
    volume = ndimage.gaussian_filter(noise(job.size(24, 48), side, side), 2)
    np.save(job.inputs / "volume.npy", volume)
    return {
        "blur": ndimage.gaussian_filter(volume, 2, mode="nearest"),
        "maximum": ndimage.maximum_filter(volume, 3, mode="nearest"),
        "mean": ndimage.uniform_filter(volume, 3, mode="nearest"),
        "convolution": ndimage.correlate(volume, WEIGHTS, mode="nearest"),
        "projection": volume.max(axis=0),
        "sum": volume.sum(dtype=float),
        "transposed": volume.T,
        "labels": ndimage.label(volume > np.float32(THRESHOLD), np.ones((3, 3, 3)))[1],
    }


def start(job: Job) -> Run:
    cle.select_device()
    volume, weights = cle.push(np.load(job.inputs / "volume.npy")), cle.push(WEIGHTS)
    radii = {"radius_x": 1, "radius_y": 1, "radius_z": 1}

    def one_round() -> Results:
        objects = cle.greater_constant(volume, scalar=THRESHOLD)
        return {
            "blur": cle.gaussian_blur(volume, sigma_x=2, sigma_y=2, sigma_z=2),
            "maximum": cle.maximum_filter(volume, **radii),
            "mean": cle.mean_filter(volume, **radii),
            "convolution": cle.convolve(volume, weights),
            "projection": cle.maximum_z_projection(volume),
            "sum": cle.sum_of_all_pixels(volume),
            "transposed": cle.transpose_xz(volume),
            "labels": cle.connected_component_labeling(objects, connectivity="box").max(),
        }

    return repeated(one_round)
