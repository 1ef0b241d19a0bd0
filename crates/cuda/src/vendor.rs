//! What programs ask of a device whose vendor is NVIDIA.

use sorrel_libcuda::{DeviceAttribute, Driver, Status};
use sorrel_protocol::target::WARP_SIZE;
use sorrel_runtime::device::PciAddress;

/// As NVIDIA's own driver spells it. Libraries look their tuned parameters up by this text.
pub const NAME: &str = "NVIDIA Corporation";
pub const PCI_ID: u32 = 0x10de;

/// `CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV`. The other queries follow it without a gap.
const FIRST_QUERY: u32 = 0x4000;

pub fn pci_address(driver: &Driver, device: i32) -> Result<PciAddress, Status> {
    Ok(PciAddress {
        domain: driver.attribute(device, DeviceAttribute::PciDomain)?,
        bus: driver.attribute(device, DeviceAttribute::PciBus)?,
        device: driver.attribute(device, DeviceAttribute::PciDevice)?,
        // CUDA does not tell. A card's GPU is its first function.
        function: 0,
    })
}

/// The seven queries of `cl_nv_device_attribute_query`, and the four that NVIDIA's driver has added.
pub fn answers(driver: &Driver, device: i32, pci: PciAddress) -> Result<Vec<(u32, u32)>, Status> {
    let attribute = |attribute| driver.attribute(device, attribute);
    let copy_engines = attribute(DeviceAttribute::CopyEngines)?;
    let copies_overlap_kernels = copy_engines > 0;
    let slot = pci.device << 3 | pci.function;
    let answers = [
        attribute(DeviceAttribute::Major)?,
        attribute(DeviceAttribute::Minor)?,
        attribute(DeviceAttribute::MaxRegistersPerBlock)?,
        WARP_SIZE,
        copies_overlap_kernels.into(),
        attribute(DeviceAttribute::KernelTimeout)?,
        attribute(DeviceAttribute::Integrated)?,
        copy_engines,
        pci.bus,
        slot,
        pci.domain,
    ];
    Ok((FIRST_QUERY..).zip(answers).collect())
}
