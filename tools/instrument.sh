#!/usr/bin/env bash
# Cargo's RUSTC_WORKSPACE_WRAPPER for ./dev coverage: counts the lines that the compiler runs.
#
# The driver kills a compiler that it no longer needs, so the counters must live in the profile's
# file, and not be written at exit. That takes relocation here and %c in LLVM_PROFILE_FILE.
case ${CARGO_PKG_NAME:-}/${CARGO_CRATE_NAME:-} in
  */build_script_*) exec "$@" ;;
  sorrel-ir/* | sorrel-compiler/*)
    exec "$@" -C instrument-coverage -C llvm-args=-runtime-counter-relocation
    ;;
  *) exec "$@" ;;
esac
