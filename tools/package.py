"""Makes a .deb, a tarball and a wheel from the tree that ./dev build lays out."""

from __future__ import annotations

import base64
import gzip
import hashlib
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import licences
from licences import output

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ["bin/sorrel", "lib/libsorrel.so", "libexec/sorrel-compiler"]
SUMMARY = "A fast OpenCL driver for CPUs and NVIDIA GPUs"
COMPLETIONS = {
    "bash": "share/bash-completion/completions/sorrel",
    "fish": "share/fish/vendor_completions.d/sorrel.fish",
    "zsh": "share/zsh/vendor-completions/_sorrel",
}

# By ELF's number for a processor, the names that Linux and Debian have for it.
MACHINES = {62: ("x86_64", "amd64"), 183: ("aarch64", "arm64")}

# What a manylinux wheel may expect of the system, of the libraries that Rust programs use.
SYSTEM_LIBRARIES = {
    "ld-linux-aarch64.so.1",
    "ld-linux-x86-64.so.2",
    "libc.so.6",
    "libdl.so.2",
    "libgcc_s.so.1",
    "libm.so.6",
    "libpthread.so.0",
    "librt.so.1",
}

# The contents of a package, by path.
Files = dict[str, bytes]


def is_executable(path: str) -> bool:
    return Path(path).parent.name in ("bin", "libexec")


def under(folder: str, files: Files) -> Files:
    return {f"{folder}/{path}": contents for path, contents in files.items()}


def lay_out(files: Files, folder: Path) -> None:
    for path, contents in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(contents)
    for each in [folder, *folder.rglob("*")]:
        each.chmod(0o755 if each.is_dir() or is_executable(str(each)) else 0o644)


def oldest_glibc(dist: Path) -> tuple[int, int]:
    """The newest symbol version that a program asks for. Other needs would make the tags untrue."""
    dynamic = output(
        "readelf", "--wide", "--dynamic", "--version-info", *(dist / p for p in PROGRAMS)
    )
    others = set(re.findall(r"Shared library: \[(.*)\]", dynamic)) - SYSTEM_LIBRARIES
    if others:
        raise SystemExit(f"the programs link {', '.join(sorted(others))}, which users may lack")
    return max((int(a), int(b)) for a, b in re.findall(r"GLIBC_(\d+)\.(\d+)", dynamic))


class Release:
    def __init__(self, dist: Path) -> None:
        self.programs = {path: (dist / path).read_bytes() for path in PROGRAMS}
        self.machine, self.debian_machine = MACHINES[self.programs["bin/sorrel"][18]]
        emulator = [] if self.machine == platform.machine() else [f"qemu-{self.machine}"]
        self.command = [*emulator, str(dist / "bin/sorrel")]
        self.version = output(*self.command, "--version").split()[-1]
        self.glibc = oldest_glibc(dist)
        self.licences = licences.files(ROOT, f"{self.machine}-unknown-linux-gnu")

    def shared_files(self) -> Files:
        """The manual and the shells' completions."""
        files = {
            path: output(*self.command, "completions", shell).encode()
            for shell, path in COMPLETIONS.items()
        }
        with tempfile.TemporaryDirectory() as folder:
            output(*self.command, "manual", folder)
            for page in Path(folder).iterdir():
                files[f"share/man/man1/{page.name}.gz"] = gzip.compress(page.read_bytes(), mtime=0)
        pages = [*ROOT.glob("README.md"), *(ROOT / "docs").iterdir()]
        manual = {
            str(page.relative_to(ROOT)): page.read_bytes() for page in pages if page.is_file()
        }
        return {**files, **under("share/doc/sorrel", {**manual, **self.licences})}

    def tarball(self, folder: Path) -> Path:
        name = f"sorrel-{self.version}-linux-{self.machine}"
        archive = folder / f"{name}.tar.xz"
        with tempfile.TemporaryDirectory() as stage:
            lay_out({**self.programs, **self.shared_files()}, Path(stage, name))
            output(
                "tar",
                "--owner=0",
                "--group=0",
                "--sort=name",
                "-I",
                "xz -T0",
                "-cf",
                archive,
                "-C",
                stage,
                name,
            )
        return archive

    def deb(self, folder: Path) -> Path:
        files = {
            **under("usr/lib/sorrel", self.programs),
            **under("usr", self.shared_files()),
            "usr/share/doc/sorrel/copyright": self.licences["LICENSE-MIT"]
            + b"\nSorrel may also be used under LICENSE-APACHE. For what it links, see THIRD-PARTY.txt.\n",
            # This is no conffile: one would outlive the package, and name a library that is gone.
            "etc/OpenCL/vendors/sorrel.icd": b"/usr/lib/sorrel/lib/libsorrel.so\n",
        }
        control = {
            "Package": "sorrel",
            "Version": self.version,
            "Architecture": self.debian_machine,
            "Maintainer": "The Sorrel contributors",
            "Installed-Size": sum(map(len, files.values())) // 1024,
            "Depends": "libc6 (>= {}.{}), libgcc-s1, ocl-icd-libopencl1 | libopencl1".format(
                *self.glibc
            ),
            "Recommends": "libvulkan1, mesa-vulkan-drivers | vulkan-icd",
            "Provides": "opencl-icd",
            "Section": "libs",
            "Priority": "optional",
            "Description": f"{SUMMARY}\n It comes with the sorrel command, which says why OpenCL does not work.",
        }
        files["DEBIAN/control"] = "".join(
            f"{key}: {value}\n" for key, value in control.items()
        ).encode()
        archive = folder / f"sorrel_{self.version}_{self.debian_machine}.deb"
        with tempfile.TemporaryDirectory() as stage:
            Path(stage, "usr/bin").mkdir(parents=True)
            lay_out(files, Path(stage))
            Path(stage, "usr/bin/sorrel").symlink_to("../lib/sorrel/bin/sorrel")
            output("dpkg-deb", "--root-owner-group", "-Zxz", "--build", stage, archive)
        return archive

    def wheel(self, folder: Path) -> Path:
        name, tag = (
            f"sorrel_opencl-{self.version}",
            "py3-none-manylinux_{}_{}_{}".format(*self.glibc, self.machine),
        )
        metadata = [
            "Metadata-Version: 2.4",
            "Name: sorrel-opencl",
            f"Version: {self.version}",
            f"Summary: {SUMMARY}",
            "License-Expression: MIT OR Apache-2.0",
            *(f"License-File: {file}" for file in self.licences),
            "Requires-Python: >=3.9",
        ]
        information = {
            "METADATA": "\n".join([*metadata, ""]).encode(),
            "WHEEL": f"Wheel-Version: 1.0\nGenerator: sorrel\nRoot-Is-Purelib: false\nTag: {tag}\n".encode(),
            "entry_points.txt": b"[console_scripts]\nsorrel = sorrel_opencl:main\n",
            **under("licenses", self.licences),
        }
        files = {
            **under("sorrel_opencl", self.programs),
            "sorrel_opencl/__init__.py": (ROOT / "tools/launcher.py").read_bytes(),
            # pyopencl's loader is in this folder and reads it, and dlopen expands $ORIGIN to it.
            "pyopencl/.libs/sorrel.icd": b"$ORIGIN/../../sorrel_opencl/lib/libsorrel.so\n",
            **under(f"{name}.dist-info", information),
        }
        record = f"{name}.dist-info/RECORD"
        lines = [
            f"{path},sha256={digest(contents)},{len(contents)}\n"
            for path, contents in files.items()
        ]
        files[record] = "".join([*lines, f"{record},,\n"]).encode()
        archive = folder / f"{name}-{tag}.whl"
        with zipfile.ZipFile(archive, "w") as wheel:
            for path, contents in files.items():
                entry = zipfile.ZipInfo(path)
                entry.external_attr = (0o100755 if is_executable(path) else 0o100644) << 16
                wheel.writestr(entry, contents, zipfile.ZIP_DEFLATED)
        return archive


def digest(contents: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(contents).digest()).decode().rstrip("=")


def main(dist: Path, folder: Path) -> None:
    release = Release(dist)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for make in (release.deb, release.tarball, release.wheel):
        archive = make(folder)
        print(f"{archive.stat().st_size / 1e6:6.1f} MB  {archive}", flush=True)
    print("They need glibc {}.{} or later.".format(*release.glibc))


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]), Path(sys.argv[2]))
    except subprocess.CalledProcessError as error:
        sys.exit(str(error))
