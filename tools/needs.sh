# Installs what ./dev lacks or, where it cannot, names it. The caller sets $root and $target.
# shellcheck shell=bash

venv=${target:?}/venv
programs_venv=$target/programs/venv

fail() {
  echo "dev: $*" >&2
  exit 2
}

have() { command -v "$1" >/dev/null; }

links() { [[ $(cc "-print-file-name=$1" 2>/dev/null) == /* ]]; }

in_llvm() { [[ -e $("${LLVM_CONFIG:-llvm-config-22}" --libdir 2>/dev/null)/$1 ]]; }

# Succeeds if what a Debian package provides is here, from whatever source. Sets $what to words
# that mean something on any system.
present() {
  case $1 in
    g++) what="a C++ compiler with a static libstdc++" && links libstdc++.a ;;
    binutils) what="strip and readelf" && have strip && have readelf ;;
    llvm-22-dev) what="LLVM 22's static libraries (LLVM_CONFIG names its llvm-config)" && in_llvm libLLVMCore.a ;;
    libclang-22-dev) what="Clang 22's static libraries and headers" && in_llvm libclangCodeGen.a ;;
    clang-22) what="Clang 22 (CLANG names it)" && have "${CLANG:-clang-22}" ;;
    llvm-22) what="llvm-cov-22 and llvm-profdata-22" && have llvm-cov-22 ;;
    zlib1g-dev) what="a static zlib" && links libz.a ;;
    libzstd-dev) what="a static zstd" && links libzstd.a ;;
    libmpfr-dev) what="MPFR's library and headers" && links libmpfr.so ;;
    ocl-icd-opencl-dev) what="an OpenCL ICD loader and the OpenCL headers" && links libOpenCL.so ;;
    python3-venv) what="Python's venv module" && python3 -c 'import ensurepip' 2>/dev/null ;;
    qemu-user) what="qemu-aarch64" && have qemu-aarch64 ;;
    lld-22) what="LLVM's linker" && have ld.lld-22 ;;
    gcc-mingw-w64-x86-64-win32) what="MinGW's GCC for x86-64" && have x86_64-w64-mingw32-gcc ;;
    wine64) what="Wine for 64-bit programs" && have wineserver ;;
    wine64-preloader) what=$1 && { ! have dpkg || dpkg -s "$1" &>/dev/null; } ;;
    mpich) what="MPICH" && have mpiexec.hydra ;;
    spirv-tools) what="spirv-as" && have spirv-as ;;
    dpkg-dev) what="dpkg-deb" && have dpkg-deb ;;
    xvfb) what="Xvfb" && have Xvfb ;;
    xz-utils) what="xz" && have xz ;;
    lib*) what=$1 && [[ $(dpkg-query -Wf '${db:Status-Status}' "$1" 2>/dev/null) == installed* ]] ;;
    *) what=$1 && have "$1" ;;
  esac
}

need_packages() {
  local package what missing=() described=() as_root=()
  for package; do
    present "$package" || { missing+=("$package") && described+=("$what"); }
  done
  ((${#missing[@]})) || return 0
  have apt-get || fail "install these, and try again:$(printf '\n  %s' "${described[@]}")"
  if ((EUID != 0)); then
    have sudo || fail "ask root to run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  echo "dev: installing ${missing[*]}" >&2
  # One source that cannot be reached must not hide the packages of the others.
  "${as_root[@]}" apt-get update -qq >&2 || true
  for package in "${missing[@]}"; do
    apt-cache show "$package" &>/dev/null && continue
    [[ $package != *-22* ]] || fail "apt has no $package: add the LLVM project's own apt source for LLVM 22"
    fail "apt has no $package"
  done
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}" >&2
}

need_rust() {
  have cargo || fail "install Rust $(sed -n 's/^rust-version = "\(.*\)"/\1/p' "${root:?}/Cargo.toml") or later"
}

need_build_tools() {
  need_rust
  need_packages g++ binutils llvm-22-dev libclang-22-dev clang-22 zlib1g-dev libzstd-dev ocl-icd-opencl-dev
}

# need_environment FOLDER REQUIREMENTS makes a virtual environment with the packages of that file.
need_environment() {
  cmp -s "$2" "$1/requirements.txt" && return
  need_packages python3 python3-venv
  python3 -m venv --clear "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check -r "$2" >&2
  cp "$2" "$1/requirements.txt"
}

need_python() { need_environment "$venv" "$root/tools/requirements.txt"; }

need_real_programs() {
  need_packages darktable ffmpeg hashcat x264 libclblast1 libclfft2 libviennacl-dev
  need_environment "$programs_venv" "$root/tools/programs/requirements.txt"
}

need_linters() {
  need_packages shellcheck libmpfr-dev
  need_python
  if ! { cargo fmt --version && cargo clippy --version; } &>/dev/null; then
    have rustup || fail "install rustfmt and clippy"
    rustup component add rustfmt clippy
  fi
}

need_test_tools() {
  need_packages gdb clinfo libmpfr-dev spirv-tools mpich
  need_python
  ln -sf "$venv"/lib/python*/site-packages/nvidia/cuda_nvcc/bin/ptxas "$venv/bin/"
  # mpi4py's wheel looks for MPICH under its upstream name, which Debian does not use.
  if links libmpich.so.12; then
    ln -sf "$(realpath "$(cc -print-file-name=libmpich.so.12)")" "$venv/lib/libmpi.so.12"
  fi
}

conda_installer() { type -P micromamba || type -P mamba || type -P conda; }

# installed PREFIX FILE
installed() { [[ -e $1/$2 && ! -e $1.unfinished ]]; }

# fill PREFIX PACKAGE SOURCE installs a package with a function below. A prefix cannot be made
# elsewhere and moved into place, so a file beside it marks it until it is complete.
fill() {
  [[ ! -e $1.unfinished ]] || rm -rf "$1"
  [[ ! -e $1 ]] || rmdir "$1" 2>/dev/null || fail "$1 lacks $2: move it away, and try again"
  echo "dev: installing $2 in $1" >&2
  mkdir -p "$(dirname "$1")"
  touch "$1.unfinished"
  "$3" "$1" "$2" >&2
  rm "$1.unfinished"
}

from_conda_forge() {
  local packages
  read -ra packages <<<"$2"
  "$(conda_installer)" create --yes --quiet --prefix "$1" --override-channels -c conda-forge "${packages[@]}"
}

from_pypi() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check --no-cache-dir "$2"
}

# need_peer NAME PREFIX
need_peer() {
  [[ $1 != intel || $(realpath -m "$2") != *" "* ]] ||
    fail "Intel's runtime fails in a folder whose path has a space: pass --peers FOLDER"
  installed "$2" etc/OpenCL/vendors && return
  conda_installer >/dev/null ||
    fail "the peers come from conda-forge: install micromamba, mamba or conda, or pass --no-peers"
  local -A packages=([intel]=intel-opencl-rt [pocl]="pocl-cpu>=7.1")
  fill "$2" "${packages[$1]}" from_conda_forge
}

# want_sycl_tool VARIABLE PREFIX FILE PACKAGE SOURCE names the prefix in the variable, if it can.
want_sycl_tool() {
  [[ ! -v $1 ]] || return 0
  if ! installed "$2" "$3"; then
    conda_installer >/dev/null || return 0
    fill "$2" "$4" "$5"
  fi
  export "$1=$2"
}

# These take 6 GB. A machine with no conda installer gets neither, and skips their tests.
want_sycl_tools() {
  want_sycl_tool SORREL_TEST_DPCPP "$target/dpcpp" bin/icpx dpcpp_impl_linux-64=2025.3 from_conda_forge
  want_sycl_tool SORREL_TEST_DPNP "$target/dpnp" bin/python dpnp==0.20.0 from_pypi
}
