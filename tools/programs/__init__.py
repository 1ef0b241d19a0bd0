"""Times real programs on several OpenCL drivers. `./dev bench programs` runs `__main__`."""
