"""OpenCV: a photograph's usual operations on a `UMat`, against the same on a `Mat`."""

from typing import Any

import cv2
import numpy as np

from programs.work import Array, Job, Results, Run, noise, repeated

# Bytes may round the other way, and so tip an edge.
TOLERANCES = {
    **dict.fromkeys(["grey", "blur", "resized", "warped", "bilateral", "equalised"], 1e-2),
    "edges": 0.2,
}


def picture(job: Job) -> Array:
    width, height = job.size(1280, 3840), job.size(720, 2160)
    coarse = (255 * noise(height // 16, width // 16, 3)).astype(np.uint8)
    return np.asarray(cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC))


def operations(colour: Any, width: int, height: int) -> dict[str, Any]:
    grey = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), 20, 1.1)
    return {
        "grey": grey,
        "blur": cv2.GaussianBlur(colour, (7, 7), 1.5),
        "resized": cv2.resize(colour, (width * 3 // 4, height * 3 // 4)),
        "warped": cv2.warpAffine(grey, turn, (width, height), borderMode=cv2.BORDER_CONSTANT),
        "median": cv2.medianBlur(grey, 5),
        "bilateral": cv2.bilateralFilter(grey, 5, 30, 3),
        "dilated": cv2.dilate(grey, np.ones((5, 5), np.uint8)),
        "gradient": cv2.Sobel(grey, cv2.CV_32F, 1, 0),
        "equalised": cv2.equalizeHist(grey),
        "edges": cv2.Canny(grey, 20, 60),
    }


def expected(job: Job) -> Results:
    colour = picture(job)
    return operations(colour, colour.shape[1], colour.shape[0])


def start(job: Job) -> Run:
    colour = picture(job)
    on_device = cv2.UMat(colour)

    def one_round() -> Results:
        results = operations(on_device, colour.shape[1], colour.shape[0])
        return {name: result.get() for name, result in results.items()}

    return repeated(one_round)
