//! The device's memory: host memory whose address the runtime is never told.

use sorrel_runtime::device::{Allocation, DeviceAddress, HostAddress, Place, Strided};
use sorrel_runtime::host_memory::HostMemory;
use sorrel_runtime::{Result, ensure, error};

/// Set in each of the device's addresses. No processor maps an address that has it.
const ADDRESS_TAG: u64 = 1 << 54;

/// What new memory is filled with.
const GARBAGE: u8 = 0xCD;

pub struct Memory {
    hidden: HostMemory,
    start: HostAddress,
    size: u64,
}

impl Memory {
    pub fn new(size: u64, alignment: u64) -> Result<Self> {
        let hidden = HostMemory::new(size, alignment)?;
        let start = hidden.host_address().expect("host memory is mapped");
        // SAFETY: the memory has `size` bytes, and nobody else has it.
        unsafe { start.as_ptr().write_bytes(GARBAGE, size as usize) };
        Ok(Self { hidden, start, size })
    }

    pub fn address(&self) -> DeviceAddress {
        DeviceAddress(self.start.bits() | ADDRESS_TAG)
    }
}

impl Allocation for Memory {
    fn host_address(&self) -> Option<HostAddress> {
        None
    }
}

/// Where the CPU device reaches what this device has at `address`.
pub fn translate(address: DeviceAddress) -> Result<DeviceAddress> {
    let DeviceAddress(bits) = address;
    ensure!(bits & ADDRESS_TAG != 0, InvalidValue, "{bits:#x} is no address of the test device");
    Ok(DeviceAddress(bits & !ADDRESS_TAG))
}

/// A box that must lie within the device's own memory, as the CPU device names it.
pub fn own(side: Strided<Place<'_>>, extent: [u64; 3]) -> Result<Strided<Place<'_>>> {
    let foreign = || error!(InvalidValue, "the test device does not reach the memory");
    let memory = side.start.downcast::<Memory>().ok_or_else(foreign)?;
    let ([width, height, depth], offset) = (extent, side.start.offset);
    let end = offset + (depth - 1) * side.slice_pitch + (height - 1) * side.row_pitch + width;
    ensure!(end <= memory.size, InvalidValue, "byte {end} is past the {} bytes", memory.size);
    Ok(side.at(Place { allocation: &memory.hidden, offset }))
}

/// As [`own`], for a side of a copy, which may also be the host's.
pub fn own_or_mapped(side: Strided<Place<'_>>, extent: [u64; 3]) -> Result<Strided<Place<'_>>> {
    if side.start.host_address().is_some() { Ok(side) } else { own(side, extent) }
}
