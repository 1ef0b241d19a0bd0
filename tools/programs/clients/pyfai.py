"""pyFAI: azimuthal integration of a diffraction image, against its Cython methods."""

from collections.abc import Callable

from pyFAI.detectors import Detector
from pyFAI.integrator.azimuthal import AzimuthalIntegrator

from programs.work import Job, Results, Run, noise, repeated

PIXEL = 1e-4
TOLERANCES = {"histogram": 1e-3, "clipped": 1e-3}


def integration(job: Job, implementation: str) -> Callable[[], Results]:
    side = job.size(512, 1536)
    image = 100 + 900 * noise(side, side)
    detector = Detector(PIXEL, PIXEL, max_shape=(side, side))
    centre = 0.4 * side * PIXEL
    integrator = AzimuthalIntegrator(0.1, centre, centre, detector=detector, wavelength=1e-10)

    def one_round() -> Results:
        sparse, histogram = ("no", "csr", implementation), ("no", "histogram", implementation)
        clipped = integrator.sigma_clip(image, npt=500, method=sparse, error_model="azimuthal")
        return {
            "sparse": integrator.integrate1d(image, 500, method=sparse).intensity,
            "histogram": integrator.integrate1d(image, 500, method=histogram).intensity,
            "clipped": clipped.intensity,
        }

    return one_round


def expected(job: Job) -> Results:
    return integration(job, "cython")()


def start(job: Job) -> Run:
    return repeated(integration(job, "opencl"))
