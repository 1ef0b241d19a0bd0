# What ./dev does for Windows. The caller has read setup.sh.
# shellcheck shell=bash

# One list for every call settles the features, so that no test builds anything again.
windows_packages=(-p sorrel-driver -p sorrel-cli -p sorrel-tests)
windows_tree=${target:?}/${windows_triple:?}/emulated

build_for_windows() {
  windows_cargo build "${windows_packages[@]}" --lib --bin sorrel --example relay --test api --test kernels
  cp "$windows_tree/examples/relay.exe" "$windows_tree/sorrel-compiler.exe"
}

prepare_wine() {
  [[ $(uname -m) == x86_64 ]] || fail "the tests for Windows need an x86-64 machine"
  need_build_tools
  need_python
  need_packages gcc-mingw-w64-x86-64-win32 unzip
  need_vulkan_drivers
  need_windows_rust
  need_windows_loader
  export_wine_variables
  side_by_side need_wine build_for_windows
  # These are the options of `./dev test`, so after that nothing is built again.
  in_root cargo build --locked --workspace --all-targets
  export SORREL_TEST_VULKAN=${vulkan:?} SORREL_TEST_TREE=Z:$windows_tree
}

# Runs a command that can reach the Linux compiler.
with_compiler() { python3 "${root:?}/tools/windows/serve.py" "$target/debug/sorrel-compiler" "$@"; }

windows_sorrel() { with_compiler wine "$windows_tree/sorrel.exe" "$@"; }

is_registered() { wine reg query 'HKLM\SOFTWARE\Khronos\OpenCL\Vendors' | grep 'sorrel.dll.*0x0' >/dev/null; }

# Leaves the driver installed.
test_windows_command() {
  windows_sorrel install
  windows_sorrel uninstall
  ! is_registered || fail "sorrel.exe has left its value in the registry"
  windows_sorrel install
  is_registered || fail "sorrel.exe has put no value in the registry"
  rm -f "${windows:?}/built.bin"
  windows_sorrel build "Z:$root/crates/tests/tests/kernels/cases/control/reduction.cl" -o "Z:$windows/built.bin"
  [[ -s $windows/built.bin ]] || fail "sorrel.exe has built nothing"
}

# on_wine cpu|vulkan TEST [FILTER...]
on_wine() {
  echo "dev: testing $2 on $1 under Wine" >&2
  in_root with_compiler env "${windows_variables[@]:?}" cargo test "${windows_options[@]:?}" --quiet \
    --config "target.$windows_triple.runner=['$root/tools/windows/run', '$1']" \
    "${windows_packages[@]}" --test "$2" -- "${@:3}"
}

# Wine's Vulkan needs a display. Wine's server would otherwise start and stop around each program.
start_wine() {
  local number
  read -r number < <(exec Xvfb -displayfd 1 -nolisten tcp -noreset 2>/dev/null)
  export DISPLAY=:$number
  display=$!
  trap 'wineserver --kill || true; kill "$display" || true' EXIT
  wineserver --kill || true
  wineserver --wait
  wineserver --persistent=30
  test_windows_command
}

test_windows() {
  prepare_wine
  start_wine
  export SORREL_TEST_SEEDS=${SORREL_TEST_SEEDS:-0..20}
  on_wine cpu api
  on_wine cpu kernels
  on_wine vulkan api
  SORREL_TEST_MODES=${SORREL_TEST_MODES:-scalar,default} on_wine vulkan kernels
}

# Between them the cases need fibers, large frames and each kind of library call.
test_windows_sample() {
  prepare_wine
  start_wine
  local cases=$root/crates/tests/tests/kernels/cases sample=$windows/sample
  rm -rf "$sample"
  mkdir "$sample"
  cp "$cases"/builtins/{half,sub_group_shuffle}.cl "$cases"/language/{clang_math,wide_integers}.cl \
    "$cases"/control/{barrier_in_helper,large_private_array,spin_lock}.cl "$sample"
  on_wine cpu api
  SORREL_TEST_CASES=Z:$sample SORREL_TEST_MODES="scalar,vector sse4.2" on_wine cpu kernels cases_give
  SORREL_TEST_SEEDS=0..4 on_wine cpu kernels random_kernels
  on_wine vulkan api kernels:: buffers::
}
