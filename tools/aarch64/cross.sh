# Installs what builds for AArch64 on an x86-64 machine, in $target/aarch64.
# The caller sets $root and $target, and has read needs.sh.
# shellcheck shell=bash

arm=${target:?}/aarch64
arm_triple=aarch64-unknown-linux-gnu

# Runs apt-get as on an empty arm64 system, whose lists and downloads stay in $arm/apt.
arm_apt() {
  local state=$arm/apt
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Acquire::Languages=none
    -o "Dir::State::Lists=$state/lists" -o Dir::State::Status=/dev/null -o "Dir::Cache=$state"
    -o "APT::Sandbox::User=$(id -un)" -o Debug::NoLocking=true)
  if [[ ! -v has_arm_lists ]]; then
    mkdir -p "$state"/{lists,archives}/partial
    "${apt[@]}" update || true
    has_arm_lists=1
  fi
  (cd "$state/archives" && "${apt[@]}" "$@")
}

# unpack PREFIX moves the contents of the downloaded packages there.
unpack() {
  mkdir -p "$1"
  printf '%s\0' "$arm"/apt/archives/*.deb | xargs -0 -P "$(nproc)" -I{} dpkg-deb -x {} "$1"
  rm "$arm"/apt/archives/*.deb
  # An absolute link would lead to the host's file.
  local link
  while IFS= read -rd '' link; do
    ln -sfnr "$1$(readlink "$link")" "$link"
  done < <(find "$1" -lname '/*' -print0)
}

# from_arm64 PREFIX PACKAGES unpacks packages for arm64, with those that they depend on.
from_arm64() {
  local packages
  read -ra packages <<<"$2"
  arm_apt install --download-only --no-install-recommends "${packages[@]}"
  unpack "$1"
}

# from_debians_rust PREFIX PACKAGES unpacks a compiler, and its standard library for both processors.
from_debians_rust() {
  local packages
  read -ra packages <<<"$2"
  arm_apt download libstd-rust-web-dev
  (cd "$arm/apt/archives" && apt-get -qq -o "APT::Sandbox::User=$(id -un)" download "${packages[@]}")
  unpack "$1"
}

need_arm_rust() {
  [[ ! -d $(rustc --print target-libdir --target "$arm_triple") ]] || return 0
  if ! installed "$arm/rust" usr/bin/rustc; then
    local version
    version=$(apt-cache show --no-all-versions rustc-web 2>/dev/null | sed -n 's/^Version: \([0-9]*\.[0-9]*\).*/\1/p') ||
      fail "Rust's library for AArch64 is missing: run rustup target add $arm_triple"
    fill "$arm/rust" "rustc-web libstd-rust-web-dev libstd-rust-web-$version" from_debians_rust
  fi
  arm_variables+=("RUSTC=${root:?}/tools/aarch64/rustc")
}

need_arm_tools() {
  [[ $(uname -m) == x86_64 ]] || fail "this builds for AArch64 on x86-64: on an Arm machine, leave out 'aarch64'"
  have apt-get || fail "the libraries for AArch64 come from apt, which this system lacks"
  need_packages qemu-user lld-22
  export SORREL_SYSROOT=$arm/sysroot
  installed "$SORREL_SYSROOT" usr/bin/clinfo ||
    fill "$SORREL_SYSROOT" "libstdc++-$(c++ -dumpversion)-dev zlib1g-dev libzstd-dev libmpfr-dev ocl-icd-opencl-dev clinfo" from_arm64
  arm_variables=("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=$root/tools/aarch64/clang"
    "CC_aarch64_unknown_linux_gnu=$root/tools/aarch64/clang" AR_aarch64_unknown_linux_gnu=ar
    CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=qemu-aarch64)
  need_arm_rust
  # The built-in library's bitcode is the same for every processor.
  mkdir -p "$target/builtins" "$target/$arm_triple"
  ln -sfn ../builtins "$target/$arm_triple/builtins"
  # QEMU 7 can hang after a fork in GLib's own allocator.
  export QEMU_LD_PREFIX=$SORREL_SYSROOT G_SLICE=always-malloc
}

# Only the compiler needs these, which take 700 MB. Their programs and shared libraries are left out.
need_arm_llvm() {
  [[ ! -e $SORREL_SYSROOT/has-llvm ]] || return 0
  echo "dev: installing LLVM for arm64 in $SORREL_SYSROOT" >&2
  arm_apt download llvm-22-dev libclang-22-dev
  unpack "$SORREL_SYSROOT"
  touch "$SORREL_SYSROOT/has-llvm"
}

# arm_cargo SUBCOMMAND ARGUMENT...
arm_cargo() { in_root env "${arm_variables[@]}" cargo "$1" --locked --target "$arm_triple" "${@:2}"; }
