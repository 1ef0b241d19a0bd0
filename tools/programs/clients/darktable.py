"""darktable: develops a raw file with four edits, against the same without OpenCL."""

import shutil
import struct
from pathlib import Path

import numpy as np
import tifffile

from programs.work import Job, Results, Run, call, noise

# Each module's version, and its parameters as that version lays them out.
EDITS = {
    "bilat": (3, struct.pack("<i4f", 0, 20, 25, 0.4, 0.5)),
    "sharpen": (1, struct.pack("<3f", 2, 0.6, 0.5)),
    "vibrance": (2, struct.pack("<f", 30)),
    "velvia": (2, struct.pack("<2f", 20, 1)),
}
TOLERANCES = {"picture": 0.05}


def write_raw(path: Path, width: int, height: int) -> None:
    y, x = np.indices((height, width))
    waves = 0.3 + 0.2 * np.sin(x / 37 + 2 * (x % 2)) * np.cos(y / 23 + y % 2)
    mosaic = 16000 * (waves + 0.15 * ((x // 64 + y // 48) % 2) + 0.01 * noise(height, width))
    identity = [part for at in range(9) for part in (int(at % 4 == 0), 1)]
    tags = {
        "Make": ("s", 0, "Sorrel"),
        "Model": ("s", 0, "Pattern"),
        "CFARepeatPatternDim": ("H", 2, (2, 2)),
        "CFAPattern": ("B", 4, (0, 1, 1, 2)),
        "DNGVersion": ("B", 4, (1, 4, 0, 0)),
        "UniqueCameraModel": ("s", 0, "Sorrel Pattern"),
        "WhiteLevel": ("H", 1, 16383),
        "ColorMatrix1": ("2i", 9, identity),
        "AsShotNeutral": ("2I", 3, (1,) * 6),
        "CalibrationIlluminant1": ("H", 1, 21),
    }
    extra = [(tifffile.TIFF.TAGS[name], *value) for name, value in tags.items()]
    pixels = mosaic.astype(np.uint16)
    tifffile.imwrite(path, pixels, photometric="cfa", subfiletype=0, metadata=None, extratags=extra)


def sidecar() -> str:
    history = "".join(
        f'<rdf:li darktable:num="{at}" darktable:operation="{name}" darktable:enabled="1" '
        f'darktable:modversion="{version}" darktable:params="{parameters.hex()}" '
        'darktable:multi_name="" darktable:multi_priority="0"/>'
        for at, (name, (version, parameters)) in enumerate(EDITS.items())
    )
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description rdf:about="" xmlns:darktable="http://darktable.sf.net/" '
        'darktable:xmp_version="4" darktable:auto_presets_applied="0" '
        f'darktable:iop_order_version="2" darktable:history_end="{len(EDITS)}">'
        f"<darktable:history><rdf:Seq>{history}</rdf:Seq></darktable:history>"
        "</rdf:Description></rdf:RDF></x:xmpmeta>"
    )


def develop(job: Job, copies: int, *options: str) -> Results:
    for folder in map(Path, ["raw", "developed"]):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    for copy in range(copies):
        shutil.copy(job.inputs / "pattern.dng", f"raw/{copy}.dng")
        Path(f"raw/{copy}.dng.xmp").write_text(sidecar())
    plain = [f"plugins/imageio/format/tiff/{each}" for each in ["bpp=16", "compress=0"]]
    settings = [word for each in plain for word in ("--conf", each)]
    files = ["raw", "developed/$(FILE_NAME)", "--out-ext", "tif"]
    printed = call("darktable-cli", *files, "--core", *settings, *options, as_gpu=True)
    if "falling back" in printed.lower():
        raise RuntimeError("darktable fell back to its own code")
    return {"picture": tifffile.imread(f"developed/{copies - 1}.tif")}


def expected(job: Job) -> Results:
    write_raw(job.inputs / "pattern.dng", job.size(960, 4800), job.size(640, 3200))
    return develop(job, 1, "--disable-opencl")


def start(job: Job) -> Run:
    settings = ["--conf", "opencl=TRUE", "--conf", "opencl_scheduling_profile=very fast GPU"]
    return lambda rounds: develop(job, rounds, "-d", "opencl", *settings)
