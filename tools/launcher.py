"""The Sorrel OpenCL driver. pyopencl finds it by itself; this module starts the sorrel command."""

import os
import sys


def main() -> None:
    command = os.path.join(os.path.dirname(__file__), "bin", "sorrel")
    os.execv(command, [command, *sys.argv[1:]])
