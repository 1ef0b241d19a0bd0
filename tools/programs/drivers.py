"""The environment that selects a driver, and gives it caches that start empty."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

CACHES = ["XDG_CACHE_HOME", "SORREL_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH"]
AVX2 = {
    "SORREL_CPU_LEVEL": "avx2",
    "CL_CONFIG_CPU_TARGET_ARCH": "core-avx2",
    "POCL_LLVM_CPU_NAME": "haswell",
    "POCL_KERNELLIB_NAME": "avx2",
    "OPENBLAS_CORETYPE": "Haswell",
}


@dataclass
class Driver:
    name: str
    path: Path
    """A prefix, a folder of `.icd` files, one such file, or a library."""
    variables: dict[str, str] = field(default_factory=dict)

    def is_found(self) -> bool:
        """A library's bare name is left to the dynamic linker."""
        return self.path.exists() or (len(self.path.parts) == 1 and ".so" in self.path.suffixes)

    def vendors(self, scratch: Path) -> Path:
        if self.path.is_dir():
            in_prefix = self.path / "etc/OpenCL/vendors"
            return (in_prefix if in_prefix.is_dir() else self.path).resolve()
        library = self.path.resolve() if self.path.exists() else self.path
        line = library.read_text() if self.path.suffix == ".icd" else f"{library}\n"
        (scratch / "driver.icd").write_text(line)
        return scratch

    def environment(self, scratch: Path) -> dict[str, str]:
        (scratch / "cache").mkdir()
        # Wheels bring loaders that know no layers, and conda's drivers need its newer libstdc++.
        preloaded = ["libOpenCL.so.1"]
        if (library := self.path / "lib/libstdc++.so.6").exists():
            preloaded.append(str(library.resolve()))
        return {
            "OCL_ICD_VENDORS": f"{self.vendors(scratch)}/",
            "LD_PRELOAD": ":".join(preloaded),
            **dict.fromkeys(["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"], str(scratch)),
            **dict.fromkeys(CACHES, str(scratch / "cache")),
            **self.variables,
        }
