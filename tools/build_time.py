"""Measures how a build's time grows with its source, on the shapes that generators of kernels write.

Each shape is built at a size and at ten times that size, with no cache and no deferred kernel.
A time is the processor time of `sorrel build` and its compiler, less that of an empty kernel.
"""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import os
import random
import resource
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

Shape = Callable[[int], str]

SHAPES: dict[str, tuple[Shape, int]] = {}
PR_SET_CHILD_SUBREAPER = 36
BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"


def shape(size: int) -> Callable[[Shape], Shape]:
    """Lists a function that writes a source, with the smaller of its two sizes."""

    def register(write: Shape) -> Shape:
        SHAPES[write.__name__] = (write, size)
        return write

    return register


def kernel(lines: Iterable[str], start: str = "", end: str = "", name: str = "k") -> str:
    body = "\n".join(lines)
    return (
        f"kernel void {name}(global uint *o, uint n) {{\n"
        f"uint i = get_global_id(0), x = o[i]; {start}\n{body}\n{end} o[i] = x;\n}}\n"
    )


@shape(100)
def equality_chain(size: int) -> str:
    return kernel(f"if (x == {at}) o[i + {64 * at}] = n;" for at in range(1, size + 1))


@shape(100)
def else_if_chain(size: int) -> str:
    lines = (f"if (x < {3 * at}) o[i + {64 * at}] = n; else" for at in range(1, size + 1))
    return kernel(lines, end=";")


@shape(100)
def switch_in_a_loop(size: int) -> str:
    cases = (f"case {at}: x = x * {2 * at + 3} + o[{at}]; break;" for at in range(size))
    return kernel(cases, "for (uint at = 0; at < n; at++) switch (o[i + at]) {", "}")


@shape(40)
def state_machine(size: int) -> str:
    choices = random.Random(size)

    def state(at: int) -> str:
        return (
            f"s{at}: x = x * {2 * at + 3} + o[x & 63]; if (n-- == 0) goto end;\n"
            f"if (x & 16) goto s{choices.randrange(size)};"
        )

    return kernel(map(state, range(size)), end="end:")


@shape(1)
def machines_with_barriers(size: int) -> str:
    def state(machine: int, at: int) -> str:
        meet = f"l[me] = x; {BARRIER} x += l[me ^ 1]; {BARRIER}" if at % 5 == 2 else ""
        return (
            f"s{machine}_{at}: v[{at % 4}] = v[{at % 4}] * 3 + x; x = x * 31 + v[{at % 3}]; {meet}\n"
            f"if (++step < 20 && (n + step) * 0x9e3779b9u >> {16 + at} & 1) "
            f"goto s{machine}_{max(at - 1 - at % 2, 0)};"
        )

    def machine(number: int) -> str:
        entries = "".join(f"case {at}: goto s{number}_{at};" for at in range(12))
        states = "\n".join(state(number, at) for at in range(12))
        return f"step = 0; switch (o[{number}] % 12) {{ {entries} }}\n{states}"

    start = "local uint l[64]; uint me = get_local_id(0), step, v[4] = {x, n, i, 1};"
    return kernel(map(machine, range(size)), start, "x ^= v[0] ^ v[1] ^ v[2] ^ v[3];")


@shape(50)
def printf_calls(size: int) -> str:
    return kernel(f'printf("line {at}: %u %u\\n", i, x + {at});' for at in range(size))


@shape(50)
def guarded_printf_calls(size: int) -> str:
    return kernel(f'if (o[i + {at}] > n) printf("line {at}: %u\\n", i);' for at in range(size))


@shape(100)
def loops_in_a_row(size: int) -> str:
    loop = "for (uint at = 0; at < n; at++) x = x * {} + o[at + {}];"
    return kernel(loop.format(2 * at + 3, at) for at in range(size))


@shape(20)
def barriers(size: int) -> str:
    step = f"l[me] = x; {BARRIER} x = x * 3 + l[me ^ {{}}]; {BARRIER}"
    lines = (step.format(at % 63 + 1) for at in range(size))
    return kernel(lines, "local uint l[64]; uint me = get_local_id(0);")


def rounds(size: int, kind: str) -> Iterable[str]:
    """Those of a hash, on the variables `a` to `d`."""
    for at in range(size):
        a, b, c, d = ("abcd"[(place - at) % 4] for place in range(4))
        yield (
            f"{a} += bitselect({c}, {d}, {b}) + w[{at * 7 % 8}] + {at * 2654435761 % 2**32}u;"
            f"{a} = rotate({a}, ({kind}){at % 29 + 1}) + {b}; w[{at % 8}] ^= {a};"
        )


def hash_kernel(lines: Iterable[str], kind: str, start: str = "") -> str:
    words = ", ".join(f"v[i * 8 + {at}]" for at in range(8))
    start += f"global {kind} *v = (global {kind} *)o; {kind} w[8] = {{{words}}};"
    return kernel(lines, f"{start} {kind} a = x, b = n, c = 2, d = 3;", "v[i] = a ^ b ^ c ^ d;")


@shape(200)
def unrolled_hash(size: int) -> str:
    return hash_kernel(rounds(size, "uint"), "uint")


@shape(100)
def uint16_hash(size: int) -> str:
    return hash_kernel(rounds(size, "uint16"), "uint16")


@shape(40)
def uint16_beside_a_barrier(size: int) -> str:
    start = f"local uint l[64]; l[get_local_id(0)] = x; {BARRIER} x = l[n];"
    return hash_kernel(rounds(size, "uint16"), "uint16", start)


@shape(10)
def image_reads(size: int) -> str:
    reads = "".join(f"sum += read_imagef(in, at + (int2)({at}, 1));\n" for at in range(size))
    return (
        "kernel void k(read_only image2d_t in, write_only image2d_t out) {\n"
        f"int2 at = (int2)(get_global_id(0), get_global_id(1)); float4 sum = 0;\n{reads}"
        "write_imagef(out, at, sum);\n}\n"
    )


@shape(50)
def small_kernels(size: int) -> str:
    return "".join(kernel([f"x = x * n + {at};"], name=f"k{at}") for at in range(size))


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def build_seconds(source: str, file: Path, arguments: argparse.Namespace) -> float:
    file.write_text(source)
    before = children_seconds()
    command = [arguments.sorrel, "build", "--target", arguments.target, str(file)]
    environment = {**os.environ, "SORREL_CACHE_SIZE": "0"}
    subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
    # A compiler that outlives the command has become our child, and counts once it is reaped.
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    return children_seconds() - before


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench builds", description=__doc__)
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=", ".join(SHAPES))
    parser.add_argument("--sorrel", default="sorrel", help="the command to measure")
    parser.add_argument("--target", default="host", help="as for sorrel build")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the sources there")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.shapes if name not in SHAPES]:
        parser.error(f"there is no shape {unknown[0]}, only {', '.join(SHAPES)}")
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        empty = build_seconds("kernel void k() {}", folder / "empty.cl", arguments)
        print(f"{'shape':24} {'size':>5} {'seconds':>8} {'ten times':>10} {'growth':>7}")
        for name in arguments.shapes or SHAPES:
            write, size = SHAPES[name]
            small, large = (
                build_seconds(write(count), folder / f"{name}-{count}.cl", arguments) - empty
                for count in (size, 10 * size)
            )
            growth = large / max(small, 0.001)
            print(f"{name:24} {size:5} {small:8.2f} {large:10.2f} {growth:6.1f}x", flush=True)


if __name__ == "__main__":
    main()
