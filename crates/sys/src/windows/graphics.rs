//! What the system says of its GPUs and their drivers, without opening either.

use super::library;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};
use windows_registry::LOCAL_MACHINE;
use windows_sys::Win32::System::SystemInformation::GetTickCount64;

/// It has a key for each display adapter.
const ADAPTERS: &str =
    r"SYSTEM\CurrentControlSet\Control\Class\{4d36e968-e325-11ce-bfc1-08002be10318}";
/// The name of each value is a manifest, and the value is zero unless it is switched off.
const OTHER_DRIVERS: &str = r"SOFTWARE\Khronos\Vulkan\Drivers";

/// What shows that there may be a GPU.
pub struct DeviceNode {
    pub path: PathBuf,
    pub is_usable: bool,
}

/// A GPU has no file of its own here, so the manifest of its driver stands for it.
pub fn device_nodes() -> Vec<DeviceNode> {
    let node = |path: PathBuf| DeviceNode { is_usable: path.is_file(), path };
    manifest_folders().into_iter().map(node).collect()
}

/// Differs between machines, and between two starts of one. It also changes if the clock is set.
pub fn boot_id() -> String {
    let machine = LOCAL_MACHINE.open(r"SOFTWARE\Microsoft\Cryptography");
    let machine = machine.and_then(|key| key.get_string("MachineGuid")).unwrap_or_default();
    // SAFETY: it has no preconditions.
    let running = Duration::from_millis(unsafe { GetTickCount64() });
    let started = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(running);
    format!("{machine} {}", started.as_secs() / 60)
}

/// Where the Vulkan loader finds drivers' manifests. The registry names each file, and no folder.
pub fn manifest_folders() -> Vec<PathBuf> {
    let of_adapters = || {
        let class = LOCAL_MACHINE.open(ADAPTERS).ok()?;
        let adapters = class.keys().ok()?.filter_map(|name| class.open(name).ok());
        let lists = adapters.filter_map(|adapter| {
            let list = adapter.get_multi_string("VulkanDriverName");
            list.or_else(|_| adapter.get_string("VulkanDriverName").map(|one| vec![one])).ok()
        });
        Some(lists.flatten().collect::<Vec<_>>())
    };
    let others = || {
        let list = LOCAL_MACHINE.open(OTHER_DRIVERS).ok()?;
        let names = list.values().ok()?.map(|value| value.0);
        Some(names.filter(|name| list.get_u32(name).is_ok_and(|off| off == 0)).collect())
    };
    let names = [of_adapters(), others()].into_iter().flatten().flatten();
    let mut files: Vec<_> = names.filter(|name| !name.is_empty()).map(PathBuf::from).collect();
    files.sort();
    files.dedup();
    files
}

/// The shared libraries in this process.
pub fn loaded_libraries() -> Vec<PathBuf> {
    library::all().into_iter().filter_map(library::file_of).collect()
}

/// Only each maker's own library would tell a GPU's clock.
pub fn clock_mhz(_pci_address: [u32; 4]) -> Option<u32> {
    None
}
