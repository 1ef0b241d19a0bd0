"""Lets pip build Sorrel from a checkout or a git URL, as PEP 517 lays out."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from licences import output
from package import ROOT, Release


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    subprocess.run([ROOT / "dev", "build"], check=True)
    dist = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"), "dist")
    return Release(dist).wheel(Path(wheel_directory)).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    version = output("cargo", "pkgid", "sorrel-cli", folder=ROOT).strip().rpartition("@")[2]
    name = f"sorrel_opencl-{version}"
    facts = f"Metadata-Version: 2.4\nName: sorrel-opencl\nVersion: {version}\n"
    archive = Path(sdist_directory, f"{name}.tar.gz").resolve()
    extra = f"--add-virtual-file={name}/PKG-INFO:{facts}"
    output("git", "archive", f"--prefix={name}/", extra, "-o", archive, "HEAD", folder=ROOT)
    return archive.name
