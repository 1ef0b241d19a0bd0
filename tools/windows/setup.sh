# Installs what builds Sorrel for Windows and runs it under Wine, in $target/windows.
# The caller sets $root and $target, and has read needs.sh.
# shellcheck shell=bash

windows=${target:?}/windows
windows_triple=x86_64-pc-windows-gnu

without_dependencies() {
  "$(conda_installer)" create --yes --quiet --prefix "$1" --no-deps --override-channels -c conda-forge "$2"
}

# Without Rust's library for Windows, Cargo builds it from its source.
need_windows_rust() {
  windows_options=(--locked --target "$windows_triple" --profile emulated
    --config "target.$windows_triple.rustflags=['-L', '$windows/loader']")
  windows_variables=("CARGO_TARGET_DIR=$target")
  [[ ! -d $(rustc --print target-libdir --target "$windows_triple") ]] || return 0
  windows_options+=(-Zbuild-std)
  windows_variables+=(RUSTC_BOOTSTRAP=1)
  local library=lib/rustlib/src/rust/library version
  [[ ! -d $(rustc --print sysroot)/$library ]] || return 0
  version=$(rustc --version | cut -d' ' -f2)
  if ! installed "$windows/rust-$version" "$library"; then
    conda_installer >/dev/null || fail "Rust's library for Windows is missing: run rustup target add $windows_triple"
    fill "$windows/rust-$version" "rust-src=$version" without_dependencies
  fi
  windows_variables+=("__CARGO_TESTS_ONLY_SRC_ROOT=$windows/rust-$version/$library")
}

# windows_cargo SUBCOMMAND ARGUMENT...
windows_cargo() { in_root env "${windows_variables[@]}" cargo "$1" "${windows_options[@]}" "${@:2}"; }

# Intel's wheel holds a build of Khronos's loader. Nothing else of it is kept.
loader_from_wheel() {
  "${venv:?}/bin/pip" download --quiet --disable-pip-version-check --no-cache-dir --no-deps \
    --only-binary :all: --platform win_amd64 --dest "$1" "$2"
  unzip -qj "$1"/*.whl '*/bin/OpenCL.dll' -d "$1"
  rm "$1"/*.whl
}

need_windows_loader() {
  installed "$windows/loader" OpenCL.dll || fill "$windows/loader" intel-opencl-rt==2026.2.1 loader_from_wheel
}

# Wine's own opencl.dll would call the Linux driver. Through dxgi, the loader would bring in the
# system's Mesa, whose libraries clash with lavapipe's. The others are services that no test needs.
export_wine_variables() {
  export WINEPREFIX=$windows/wine LC_ALL=C.UTF-8 WINEDEBUG=${WINEDEBUG:--all}
  export WINEDLLOVERRIDES='opencl=n;dxgi,mscoree,mshtml,winemenubuilder.exe,winedbg.exe='
}

new_prefix() {
  env -u DISPLAY wine wineboot --init
  wineserver --wait
  local system=$1/drive_c/windows/system32
  cp --remove-destination "$windows/loader/OpenCL.dll" "$system/opencl.dll"
  [[ -e $system/bcryptprimitives.dll ]] ||
    x86_64-w64-mingw32-gcc -shared -o "$system/bcryptprimitives.dll" "${root:?}/tools/windows/random.c"
}

need_wine() {
  # Without the preloader, Linux may put a new process's heap at an address that Wine needs.
  need_packages wine wine64 wine64-preloader xvfb
  installed "$WINEPREFIX" system.reg || fill "$WINEPREFIX" "Wine's files" new_prefix
}
