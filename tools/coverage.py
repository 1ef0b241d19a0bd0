"""Says which lines of the optimiser some tests ran, from the profiles of an instrumented compiler.

`./dev coverage` runs this after the random kernels.
"""

import argparse
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMPILER = "crates/compiler/src"
COUNTED = ("crates/ir/src/", f"{COMPILER}/import/", f"{COMPILER}/vector/", f"{COMPILER}/middle/")
# No kernel's build for the CPU is meant to reach these. They serve tests, or a GPU and the checker.
LEFT_OUT = (
    "crates/ir/src/text/",
    "crates/ir/src/verify",
    f"{COMPILER}/middle/divergence.rs",
    f"{COMPILER}/middle/flow.rs",
    f"{COMPILER}/middle/lock_step.rs",
)

Lines = dict[int, bool]


def read_profiles(compiler: Path, folder: Path) -> dict[str, Lines]:
    """For each counted file, its lines of code and whether each ran."""
    merged = folder / "merged.profdata"
    profiles = sorted(folder.glob("*.profraw"))
    if not profiles:
        sys.exit(f"coverage: {folder} holds no profile, so the compiler never ran")
    subprocess.run(["llvm-profdata-22", "merge", "-sparse", "-o", merged, *profiles], check=True)
    export = ["llvm-cov-22", "export", "-format=lcov", "-skip-functions"]
    command = [*export, f"-instr-profile={merged}", str(compiler)]
    report = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    files: dict[str, Lines] = defaultdict(dict)
    name = ""
    for line in report.splitlines():
        if line.startswith("SF:"):
            name = line.removeprefix("SF:").removeprefix(f"{ROOT}/")
        elif line.startswith("DA:") and name.startswith(COUNTED):
            number, count = line.removeprefix("DA:").split(",")[:2]
            files[name][int(number)] = count != "0"
    return files


def share(files: list[Lines]) -> str:
    ran, total = sum(sum(lines.values()) for lines in files), sum(map(len, files))
    return f"{100 * ran / max(total, 1):5.1f}% of {total:5} lines"


def missed_text(name: str, lines: Lines) -> str:
    text = (ROOT / name).read_text().splitlines()
    missed = [f"{number:5} {text[number - 1]}\n" for number, ran in lines.items() if not ran]
    return f"{name}\n{''.join(missed)}" if missed else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("compiler", type=Path)
    parser.add_argument("profiles", type=Path, help="a folder, which also gets missed.txt")
    arguments = parser.parse_args()
    every = read_profiles(arguments.compiler, arguments.profiles)
    files = {name: lines for name, lines in sorted(every.items()) if not name.startswith(LEFT_OUT)}
    listing = arguments.profiles / "missed.txt"
    listing.write_text("".join(missed_text(name, lines) for name, lines in files.items()))
    for folder in COUNTED:
        print(share([lines for name, lines in files.items() if name.startswith(folder)]), folder)
    print(share(list(files.values())), "in all")
    print(share(list(every.values())), "with the files that are left out")
    print(f"The lines that never ran are in {listing}")


if __name__ == "__main__":
    main()
