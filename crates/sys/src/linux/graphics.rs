//! What the system says of its GPUs and their drivers, without opening either.

use super::path;
use crate::environment;
use rustix::fs::{Access, access};
use std::fs;
use std::path::{Path, PathBuf};

/// A file through which a process reaches a GPU.
pub struct DeviceNode {
    pub path: PathBuf,
    pub is_usable: bool,
}

fn entries(folder: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn is_named(path: &Path, start: &str) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(start.as_bytes()))
}

/// The render nodes, NVIDIA's nodes and WSL's. A machine with none has no GPU to compute on.
pub fn device_nodes() -> Vec<DeviceNode> {
    let nvidia = Path::new("/dev/nvidiactl").exists().then(|| entries("/dev"));
    let nvidia = nvidia.into_iter().flatten().filter(|node| is_named(node, "nvidia"));
    let wsl = Some(PathBuf::from("/dev/dxg")).filter(|node| node.exists());
    let render = entries("/dev/dri").filter(|node| is_named(node, "renderD"));
    let mut paths: Vec<_> = render.chain(nvidia).chain(wsl).collect();
    paths.sort();
    let is_usable = |path: &Path| access(path, Access::READ_OK | Access::WRITE_OK).is_ok();
    paths.into_iter().map(|path| DeviceNode { is_usable: is_usable(&path), path }).collect()
}

/// Differs between machines, and between two starts of one.
pub fn boot_id() -> String {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default()
}

/// The folders in which the Vulkan loader looks for drivers' manifests, in its order.
pub fn manifest_folders() -> Vec<PathBuf> {
    let own = |name, usual| {
        environment::path(name).or_else(|| Some(environment::path("HOME")?.join(usual)))
    };
    let shared = |name, usual: &str| {
        let list = environment::path(name).unwrap_or_else(|| usual.into());
        std::env::split_paths(&list).collect::<Vec<_>>()
    };
    (own("XDG_CONFIG_HOME", ".config").into_iter())
        .chain(shared("XDG_CONFIG_DIRS", "/etc/xdg"))
        .chain([PathBuf::from("/etc")])
        .chain(own("XDG_DATA_HOME", ".local/share"))
        .chain(shared("XDG_DATA_DIRS", "/usr/local/share:/usr/share"))
        .map(|folder| folder.join("vulkan/icd.d"))
        .collect()
}

/// The shared libraries in this process.
pub fn loaded_libraries() -> Vec<PathBuf> {
    let maps = fs::read("/proc/self/maps").unwrap_or_default();
    let file = |line: &[u8]| {
        let name = &line[line.iter().position(|&byte| byte == b'/')?..];
        name.windows(3).any(|part| part == b".so").then(|| PathBuf::from(path::from_bytes(name)))
    };
    let mut files: Vec<_> = maps.split(|&byte| byte == b'\n').filter_map(file).collect();
    files.dedup();
    files
}

/// The highest clock of the GPU at this PCI address, if it is AMD's or Intel's.
pub fn clock_mhz([domain, bus, device, function]: [u32; 4]) -> Option<u32> {
    let folder = format!("/sys/bus/pci/devices/{domain:04x}:{bus:02x}:{device:02x}.{function:x}");
    let folder = Path::new(&folder);
    let read = |file: PathBuf| fs::read_to_string(file).ok();
    let intel = |card: PathBuf| read(card.join("gt_max_freq_mhz"))?.trim().parse().ok();
    let amd = read(folder.join("pp_dpm_sclk")).and_then(|levels| highest_level(&levels));
    amd.or_else(|| entries(folder.join("drm")).find_map(intel))
}

fn highest_level(levels: &str) -> Option<u32> {
    let megahertz = |word: &str| word.to_lowercase().strip_suffix("mhz")?.parse().ok();
    levels.split_whitespace().filter_map(megahertz).max()
}

#[cfg(test)]
mod tests {
    use super::highest_level;

    #[test]
    fn the_clock_is_the_highest_of_amd_s_levels() {
        assert_eq!(highest_level("0: 500Mhz\n1: 2304Mhz\n2: 31Mhz *\n"), Some(2304));
        assert_eq!(highest_level(""), None);
    }
}
