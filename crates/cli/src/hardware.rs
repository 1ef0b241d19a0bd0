//! The GPUs that the Linux kernel knows, and which of them an OpenCL device stands for.

use crate::probe::properties::Properties;
use crate::registry::{entries, file_name};
use serde::Serialize;
use std::fs;
use std::path::{Path, PathBuf};

pub const AMD: u64 = 0x1002;
pub const INTEL: u64 = 0x8086;
pub const NVIDIA: u64 = 0x10DE;

#[derive(Default, Serialize)]
pub struct Gpu {
    pub name: String,
    /// A PCI address, or the name of a device on another bus.
    pub address: String,
    pub vendor_id: Option<u64>,
    pub kernel_driver: Option<String>,
    /// The device nodes that an OpenCL driver opens.
    pub nodes: Vec<PathBuf>,
    /// `None` if the devices that drivers list do not say which GPU they are.
    pub served: Option<bool>,
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_default().trim().into()
}

fn read_hex(path: &Path) -> Option<u64> {
    u64::from_str_radix(read(path).trim_start_matches("0x"), 16).ok()
}

fn kernel_driver(device: &Path) -> Option<String> {
    Some(file_name(&fs::read_link(device.join("driver")).ok()?))
}

/// Finds the GPUs under `root`, and matches them with `devices`.
pub fn gpus(root: &Path, devices: &[&Properties]) -> Vec<Gpu> {
    let mut gpus: Vec<_> = entries(&root.join("sys/bus/pci/devices"))
        .iter()
        .filter_map(|device| pci(root, device))
        .collect();
    add_render_nodes(root, &mut gpus);
    add_kfd_nodes(root, &mut gpus);
    if root.join("dev/dxg").exists() {
        // WSL shows the host's GPUs as PCI devices of Microsoft's, which say nothing more.
        gpus.retain(|gpu| gpu.kernel_driver.as_deref() != Some("dxgkrnl"));
        let (name, nodes) = ("the Windows host's GPUs".into(), vec![root.join("dev/dxg")]);
        gpus.push(Gpu {
            name,
            address: "WSL".into(),
            kernel_driver: Some("dxgkrnl".into()),
            nodes,
            ..Gpu::default()
        });
    }
    mark_served(&mut gpus, devices);
    gpus
}

fn pci(root: &Path, device: &Path) -> Option<Gpu> {
    const DISPLAY: u64 = 0x03;
    const ACCELERATOR: u64 = 0x12;
    let (class, vendor) =
        (read_hex(&device.join("class"))? >> 16, read_hex(&device.join("vendor"))?);
    if class != DISPLAY && (class, vendor) != (ACCELERATOR, AMD) {
        return None;
    }
    let (address, kernel_driver) = (file_name(device), kernel_driver(device));
    let mut nodes = Vec::new();
    if kernel_driver.as_deref() == Some("nvidia") {
        let information =
            read(&root.join("proc/driver/nvidia/gpus").join(&address).join("information"));
        let minor = information.lines().find_map(|line| line.strip_prefix("Device Minor:"));
        nodes.push(root.join("dev/nvidiactl"));
        nodes.extend(minor.map(|minor| root.join(format!("dev/nvidia{}", minor.trim()))));
    }
    let name = pci_name(root, vendor, read_hex(&device.join("device"))?);
    Some(Gpu { name, address, vendor_id: Some(vendor), kernel_driver, nodes, served: None })
}

/// The name in the system's copy of the PCI ID list, or else the numbers.
fn pci_name(root: &Path, vendor: u64, device: u64) -> String {
    let list = ["misc", "hwdata"]
        .iter()
        .find_map(|folder| fs::read(root.join("usr/share").join(folder).join("pci.ids")).ok());
    let list = list.unwrap_or_default();
    let list = String::from_utf8_lossy(&list);
    let (vendor_key, device_key) = (format!("{vendor:04x}  "), format!("\t{device:04x}  "));
    let mut lines = list.lines();
    let listed = lines.find_map(|line| line.strip_prefix(&vendor_key));
    let model = lines
        .take_while(|line| line.starts_with(['\t', '#']))
        .find_map(|line| line.strip_prefix(&device_key));
    let maker = match vendor {
        AMD => "AMD",
        INTEL => "Intel",
        NVIDIA => "NVIDIA",
        _ => listed.unwrap_or("PCI"),
    };
    model.map_or_else(
        || format!("{maker} {vendor:04x}:{device:04x}"),
        |model| format!("{maker} {model}"),
    )
}

fn find_or_add(gpus: &mut Vec<Gpu>, new: Gpu) -> &mut Gpu {
    let index = gpus.iter().position(|gpu| gpu.address == new.address).unwrap_or_else(|| {
        gpus.push(new);
        gpus.len() - 1
    });
    &mut gpus[index]
}

fn add_render_nodes(root: &Path, gpus: &mut Vec<Gpu>) {
    for node in entries(&root.join("sys/class/drm"))
        .iter()
        .filter(|node| file_name(node).starts_with("renderD"))
    {
        let Ok(device) = fs::canonicalize(node.join("device")) else { continue };
        let kernel_driver = kernel_driver(&device);
        let name = format!("{} GPU", kernel_driver.as_deref().unwrap_or("DRM"));
        let gpu = find_or_add(
            gpus,
            Gpu { name, address: file_name(&device), kernel_driver, ..Gpu::default() },
        );
        if gpu.kernel_driver.as_deref() != Some("nvidia") {
            gpu.nodes.push(root.join("dev/dri").join(file_name(node)));
        }
    }
}

/// AMD's compute driver has a node for each CPU and each GPU.
fn add_kfd_nodes(root: &Path, gpus: &mut Vec<Gpu>) {
    for node in entries(&root.join("sys/class/kfd/kfd/topology/nodes")) {
        let properties = read(&node.join("properties"));
        let value = |key: &str| {
            let mut pairs = properties.lines().filter_map(|line| line.split_once(' '));
            pairs
                .find(|pair| pair.0 == key)
                .and_then(|pair| pair.1.parse::<u64>().ok())
                .unwrap_or(0)
        };
        if value("simd_count") == 0 {
            continue;
        }
        let (place, version) = (value("location_id"), value("gfx_target_version"));
        let address = format!(
            "{:04x}:{:02x}:{:02x}.{:x}",
            value("domain"),
            place >> 8,
            place >> 3 & 0x1F,
            place & 7
        );
        let gpu = find_or_add(
            gpus,
            Gpu { name: "AMD GPU".into(), address, vendor_id: Some(AMD), ..Gpu::default() },
        );
        if gpu.nodes.contains(&root.join("dev/kfd")) {
            continue;
        }
        gpu.nodes.push(root.join("dev/kfd"));
        if version > 0 {
            gpu.name +=
                &format!(" (gfx{}{:x}{:x})", version / 10_000, version / 100 % 100, version % 100);
        }
    }
}

/// Matches by PCI address where a device gives one, and else by counting each vendor's devices.
fn mark_served(gpus: &mut [Gpu], devices: &[&Properties]) {
    let address = |device: &Properties| device.text("CL_DEVICE_PCI_BUS_INFO_KHR").to_owned();
    let (located, loose): (Vec<&Properties>, Vec<_>) = devices
        .iter()
        .filter(|device| device.device_type() == "GPU")
        .partition(|device| gpus.iter().any(|gpu| gpu.address == address(device)));
    let is_located = |gpu: &Gpu| located.iter().any(|device| address(device) == gpu.address);
    let vendors: Vec<_> =
        gpus.iter().filter(|gpu| !is_located(gpu)).map(|gpu| gpu.vendor_id).collect();
    for gpu in gpus {
        let fits = |device: &&&Properties| {
            let vendor = device.number("CL_DEVICE_VENDOR_ID");
            if gpu.vendor_id.is_some() {
                vendor == gpu.vendor_id
            } else {
                !vendors.contains(&vendor)
            }
        };
        let rivals = vendors.iter().filter(|&&vendor| vendor == gpu.vendor_id).count();
        gpu.served = match loose.iter().filter(fits).count() {
            _ if is_located(gpu) => Some(true),
            0 => Some(false),
            candidates => (candidates >= rivals).then_some(true),
        };
    }
}
