"""Gathers the licences of everything that is linked into the released programs."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path

RELEASED = ["sorrel-cli", "sorrel-compiler", "sorrel-driver"]
PREFIXES = ("licen", "copying", "copyright", "notice", "unlicense")

# The libraries in sorrel-compiler, and the folders in /usr/share/doc that may hold their terms.
SYSTEM_LIBRARIES = {
    "LLVM and Clang": ["llvm-22-dev"],
    "libstdc++ and libgcc": ["libstdc++6", "libstdc++"],
    "zlib": ["zlib1g-dev", "zlib"],
    "zstd": ["libzstd-dev", "libzstd"],
}


def output(*command: str | Path, folder: Path | None = None) -> str:
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def crates(root: Path, triple: str) -> dict[str, str]:
    cargo = ["cargo", "--locked", "--quiet"]
    chosen = [f"--package={name}" for name in RELEASED] + [f"--target={triple}"]
    tree = output(
        *cargo, "tree", *chosen, "--edges=normal,no-proc-macro", "--prefix=none", folder=root
    )
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    query = ["metadata", "--format-version=1", f"--filter-platform={triple}"]
    texts = {}
    for package in json.loads(output(*cargo, *query, folder=root))["packages"]:
        name, version = package["name"], package["version"]
        if package["source"] is None or (name, f"v{version}") not in linked:
            continue
        files = sorted(Path(package["manifest_path"]).parent.iterdir())
        terms = [
            f.read_text(errors="replace")
            for f in files
            if f.is_file() and f.name.lower().startswith(PREFIXES)
        ]
        stated = f"Licensed under {package['license']} by {', '.join(package['authors']) or 'its authors'}."
        texts[f"{name} {version} ({package['license']})"] = "\n".join(terms) or stated
    return texts


def system_libraries() -> dict[str, str]:
    texts = {}
    for name, folders in SYSTEM_LIBRARIES.items():
        places = [Path("/usr/share/doc", folder, "copyright") for folder in folders]
        places += [
            file for folder in folders for file in Path("/usr/share/licenses", folder).glob("*")
        ]
        found = next((place for place in places if place.is_file()), None)
        if found is None:
            raise SystemExit(f"the licence of {name} is not at {places[0]}")
        texts[name] = found.read_text(errors="replace")
    return texts


def files(root: Path, triple: str) -> dict[str, bytes]:
    """The licence files of a package, by name. A text that many libraries share stands once."""
    users: dict[str, list[str]] = {}
    for name, text in {**system_libraries(), **crates(root, triple)}.items():
        users.setdefault(text.strip(), []).append(name)
    rule = "=" * 80
    sections = ["\n".join([rule, *names, rule, "", text, ""]) for text, names in users.items()]
    rust = Path(output("rustc", "--print=sysroot").strip(), "share/doc/rust/COPYRIGHT-library.html")
    return {
        **{name: (root / name).read_bytes() for name in ["LICENSE-APACHE", "LICENSE-MIT"]},
        "THIRD-PARTY.txt": "\n".join(sections).encode(),
        **({"RUST-LIBRARY.html": rust.read_bytes()} if rust.is_file() else {}),
    }
