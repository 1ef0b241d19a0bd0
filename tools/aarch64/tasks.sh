# What ./dev does for AArch64 on an x86-64 machine. The caller has read cross.sh.
# shellcheck shell=bash

build_aarch64() {
  need_build_tools
  need_packages llvm-22
  need_arm_tools
  need_arm_llvm
  arm_cargo build --release -p sorrel-driver -p sorrel-compiler -p sorrel-cli
  lay_out "${target:?}/${arm_triple:?}/release" "${arm:?}/dist" --strip-program=llvm-strip-22
}

package_aarch64() {
  build_aarch64
  need_packages python3 dpkg-dev xz-utils
  python3 "${root:?}/tools/package.py" "$arm/dist" "$arm/packages"
}

# The emulated driver starts this machine's own compiler, which makes the same code at full speed.
# These are the options of `./dev test`, so after that nothing is built again.
need_host_compiler() {
  in_root cargo build --locked --workspace --all-targets
  ln -sfr "$target/debug/sorrel-compiler" "$SORREL_TEST_TREE/"
}

# prepare_emulation TEST... builds the driver and these test programs.
prepare_emulation() {
  need_build_tools
  need_packages libmpfr-dev
  need_arm_tools
  export SORREL_TEST_TREE=$target/$arm_triple/emulated SORREL_TEST_EMULATOR=qemu-aarch64
  # QEMU can hang in a child if another thread was in a system call at the fork.
  export RUST_TEST_THREADS=1
  arm_cargo build --profile emulated -p sorrel-driver -p sorrel-tests --lib "${@/#/--test=}"
  need_host_compiler
}

# emulated TEST [FILTER...]
emulated() {
  arm_cargo test --quiet --profile emulated -p sorrel-driver -p sorrel-tests --test "$1" -- "${@:2}"
}

# side_by_side FUNCTION FUNCTION fails if either does, once both have ended.
side_by_side() {
  "$1" &
  local first=$! status=0
  "$2" &
  wait $! || status=$?
  wait "$first" && return "$status"
}

# QEMU cannot fork a busy process or limit its address space, and ldd reads no foreign library.
unfit_for_qemu=(--skip a_forked_child --skip with_no_room --skip links_no_compiler --skip soak::)

# Between them these need each part of the port, such as fibers, relocations and both kinds of atomics.
sample_of_cases() {
  local cases=$root/crates/tests/tests/kernels/cases sample=$arm/sample
  rm -rf "$sample"
  mkdir "$sample"
  ln -s "$cases"/builtins/{atomic_denormals,atomic_legacy,byte_dots,half,sub_group_shuffle}.cl \
    "$cases"/control/{barrier_in_helper,divergent_loop,large_private_array,reduction,spin_lock}.cl \
    "$cases"/language/{clang_math,cyclic_variables,wide_integers}.cl \
    "$cases"/widening/{half_rounding,tile_product,transpose}.cl "$sample"
  SORREL_TEST_CASES=$sample SORREL_TEST_MODES="scalar,vector armv8.2,specialised neon" emulated kernels cases_give
}

# The smallest processor that is served, with each of the larger sizes of page.
sample_of_hosts() {
  export QEMU_CPU=cortex-a53
  QEMU_PAGESIZE=16384 emulated host binaries:: float_mode
  QEMU_PAGESIZE=65536 emulated host tiny_stack a_variant_serves
  QEMU_PAGESIZE=65536 SORREL_TEST_CASES=$root/crates/tests/tests/kernels/cases/control/spin_lock.cl \
    SORREL_TEST_MODES=scalar emulated kernels cases_give
}

test_aarch64_sample() {
  prepare_emulation kernels host
  side_by_side sample_of_cases sample_of_hosts
}

all_kernels() {
  SORREL_TEST_SEEDS=${SORREL_TEST_SEEDS:-0..100} emulated kernels
  emulated build assembly_runs reads_nothing_after
}

all_but_kernels() {
  (sample_of_hosts)
  emulated api "${unfit_for_qemu[@]}"
  QEMU_PAGESIZE=65536 emulated api buffers:: new_memory:: usm::
  emulated math
}

test_aarch64() {
  prepare_emulation kernels host api math build
  in_root cargo test --locked -p sorrel-cpu --features loom --test handover
  arm_cargo test --profile emulated -p sorrel-cpu --lib
  side_by_side all_kernels all_but_kernels
}
