# Installs the Vulkan drivers that the tests run on, none of which needs a GPU, in $target/vulkan.
# The caller sets $target, and has read needs.sh.
# shellcheck shell=bash

vulkan=${target:?}/vulkan

# from_backports PREFIX PACKAGES unpacks packages of Debian's backports. It keeps apt's lists in the
# prefix too, so the system's own Mesa and its apt sources stay as they are.
from_backports() {
  local state=$1/apt suite mirror packages package
  read -ra packages <<<"$2"
  suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  # shellcheck disable=SC2016 # apt fills this in.
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: $suite" | sed -n 1p)
  mkdir -p "$state/lists/partial"
  echo "deb $mirror $suite-backports main" >"$state/sources.list"
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/nonexistent
    -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  (cd "$state" && "${apt[@]}" download "${packages[@]/%//$suite-backports}")
  for package in "$state"/*.deb; do
    dpkg-deb -x "$package" "$1"
  done
  rm -r "$state"
}

need_vulkan_drivers() {
  if ! installed "$vulkan/conda" lib/libvulkan_lvp.so; then
    conda_installer >/dev/null ||
      fail "the Vulkan test drivers come from conda-forge: install micromamba, mamba or conda"
    fill "$vulkan/conda" "mesa-lavapipe=26 vulkan-validation-layers spirv-tools libvulkan-loader" from_conda_forge
  fi
  # The prefix's other libraries must not take the place of the system's.
  mkdir -p "$vulkan/lib"
  ln -sfr "$vulkan"/conda/lib/{libvulkan.so.1,libVkLayer_khronos_validation.so,libstdc++.so.6} "$vulkan/lib"
  if ! grep -qx VERSION_CODENAME=bookworm /etc/os-release; then
    echo "dev: the old lavapipe and RADV come from Debian 12's backports, so their tests are left out here" >&2
    return
  fi
  need_packages libllvm15 libelf1 libx11-xcb1 libxcb-dri3-0 libxcb-present0 libxcb-randr0 libxcb-shm0 \
    libxcb-sync1 libxcb-xfixes0 libxshmfence1 libwayland-client0
  installed "$vulkan/debian" usr/share/vulkan ||
    fill "$vulkan/debian" "mesa-vulkan-drivers mesa-drm-shim libdrm2 libdrm-amdgpu1 libdrm-common" from_backports
}
