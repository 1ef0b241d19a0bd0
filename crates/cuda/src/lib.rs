//! Runs commands on NVIDIA GPUs, through the driver API alone.

mod activity;
mod context;
mod event;
mod external;
mod flag;
mod kernel;
mod managed;
mod memory;
mod pool;
mod program;
mod replay;
mod stack;
mod staging;
mod stream;
mod texture;
mod transfer;
mod tuning;
mod vendor;

use context::Context;
use external::{FindTwin, Twin};
use sorrel_libcuda::{DeviceAttribute, Driver, Status, fetch};
use sorrel_protocol::abi::{GPU_ARGUMENT_BYTES, ImageDescriptor, gpu_local_start};
use sorrel_protocol::job::Product;
use sorrel_protocol::options::Options;
use sorrel_protocol::target::{Generator, Target, WARP_SIZE};
use sorrel_runtime::Result;
use sorrel_runtime::device::{
    Allocation, Device, DeviceAddress, DeviceKind, ImageTextures, LoadedProgram, MemoryKind,
    MemoryModel, Operation, Place, Properties, SharedMemory, Sharing, Stream,
};
use sorrel_sys::log;
use sorrel_sys::sync::Mutex;
use std::ffi::CStr;
use std::sync::Arc;
use stream::GpuStream;

/// Maxwell. No driver that is new enough supports an older one.
const OLDEST_ARCHITECTURE: u32 = 50;
const WARP: u64 = WARP_SIZE as u64;
/// The same as on the CPU device, so that a program loses no output by moving.
const PRINTF_BUFFER_BYTES: u64 = 16 << 20;

/// The GPUs that Sorrel can use. The log says why any is left out.
/// `host` gives the device that copies between pageable and pinned memory, once there is a GPU.
/// `twin` is asked only when a semaphore is to be exported.
pub fn devices(host: impl Fn() -> Option<Arc<dyn Device>>, twin: FindTwin) -> Vec<Arc<dyn Device>> {
    let Ok(driver) = Driver::get().inspect_err(|why| log(format_args!("no GPU: {why}"))) else {
        return Vec::new();
    };
    let usable = |device| {
        let properties = properties(driver, device)
            .inspect_err(|&why| {
                log(format_args!("GPU {device} does not answer: {}", driver.describe(why)))
            })
            .ok()?;
        if let Generator::Cuda { sm: sm @ ..OLDEST_ARCHITECTURE } = properties.target.generator {
            log(format_args!(
                "{} is sm_{sm}, and Sorrel needs sm_{OLDEST_ARCHITECTURE}",
                properties.name
            ));
            return None;
        }
        let context = Arc::new(Context::new(driver, device, properties.memory_bytes, host()));
        Some(Gpu { properties, context, spare_streams: Mutex::default(), twin: Twin::new(twin) })
    };
    let gpus: Vec<_> = driver.devices().into_iter().filter_map(usable).collect();
    activity::finish_at_exit(gpus.iter().map(|gpu| gpu.context.clone()).collect());
    gpus.into_iter().map(|gpu| Arc::new(gpu) as Arc<dyn Device>).collect()
}

fn properties(driver: &Driver, device: i32) -> Result<Properties, Status> {
    use DeviceAttribute::{
        ClockKilohertz, EccEnabled, L2Bytes, MaxBlockX, MaxBlockY, MaxBlockZ, MaxSharedBytes,
        MaxSharedBytesOptIn, Multiprocessors,
    };
    let attribute = |attribute| driver.attribute(device, attribute);
    let size = |name| attribute(name).map(u64::from);
    let mut name = [0; 256];
    // SAFETY: each result goes to a local of the size that the call expects.
    let (uuid, memory_bytes) = unsafe {
        (driver.device_name)(name.as_mut_ptr(), 255, device).result()?;
        (
            fetch(|uuid| (driver.device_uuid)(uuid, device))?,
            fetch(|bytes| (driver.device_memory)(bytes, device))?,
        )
    };
    let pci_address = vendor::pci_address(driver, device)?;
    let sm = driver.architecture(device)?;
    // Before Volta there is nothing to opt in to, and a driver may answer 0.
    let shared_bytes = size(MaxSharedBytesOptIn)?.max(size(MaxSharedBytes)?);
    Ok(Properties {
        kind: DeviceKind::Gpu,
        target: Target::cuda(sm, driver.identity()),
        name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned(),
        vendor: vendor::NAME.to_owned(),
        vendor_id: vendor::PCI_ID,
        pci_address: Some(pci_address),
        vendor_answers: vendor::answers(driver, device, pci_address)?,
        uuid,
        compute_units: attribute(Multiprocessors)?,
        clock_mhz: attribute(ClockKilohertz)? / 1000,
        partitionable: false,
        uses_host_cores: false,
        memory_model: MemoryModel::Discrete,
        memory_bytes,
        // The context and the kernels' stacks take some of the memory.
        max_allocation_bytes: (memory_bytes - (memory_bytes / 4).min(2 << 30)) & !0xf_ffff,
        error_correction: attribute(EccEnabled)? != 0,
        cache_bytes: size(L2Bytes)?,
        cache_line_bytes: 128,
        local_memory_bytes: shared_bytes.saturating_sub(gpu_local_start(sm)),
        dedicated_local_memory: true,
        constant_buffer_bytes: 4 << 20,
        argument_bytes: GPU_ARGUMENT_BYTES,
        printf_buffer_bytes: PRINTF_BUFFER_BYTES,
        max_local_size: [size(MaxBlockX)?, size(MaxBlockY)?, size(MaxBlockZ)?],
        preferred_group_multiple: WARP,
        vector_bytes: 0,
        shared_memory: SharedMemory::Coarse,
        timer_resolution_ns: 500,
    })
}

struct Gpu {
    properties: Properties,
    context: Arc<Context>,
    /// For operations outside any queue.
    spare_streams: Mutex<Vec<GpuStream>>,
    twin: Twin,
}

impl Device for Gpu {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn is_started(&self) -> bool {
        self.context.is_started()
    }

    fn allocate(&self, kind: MemoryKind, size: u64, alignment: u64) -> Result<Box<dyn Allocation>> {
        let mut memory = memory::Memory::new(&self.context, kind, size, alignment)?;
        if memory.is_cleared_faster_on_gpu() {
            let place = Place::start_of(&memory);
            // SAFETY: the allocation has `size` bytes, and nobody else has it yet.
            unsafe {
                self.execute(&Operation::Prefetch { place, bytes: size, to_host: false })?;
                self.execute(&Operation::Fill { to: place, bytes: size, pattern: &[0] })?;
            }
            memory.is_cleared = true;
        }
        Ok(Box::new(memory))
    }

    fn address_of(&self, place: Place<'_>) -> Option<DeviceAddress> {
        memory::address_of(&self.context, place)
    }

    fn textures(&self, image: &ImageDescriptor) -> Result<Option<Box<dyn ImageTextures>>> {
        Ok(texture::Objects::new(&self.context, image)?.map(|it| Box::new(it) as _))
    }

    fn load(&self, product: &Arc<Product>, options: &Options) -> Result<Arc<dyn LoadedProgram>> {
        Ok(Arc::new(program::Program::load(&self.context, &self.properties, product, options)?))
    }

    unsafe fn execute(&self, operation: &Operation<'_>) -> Result<()> {
        let spare = self.spare_streams.lock().pop();
        let mut stream = spare.map_or_else(|| GpuStream::new(&self.context), Ok)?;
        // SAFETY: the addresses are valid until we return, which is after the fence.
        let submitted = unsafe { stream.submit(operation) };
        let finished = stream.fence(false).and_then(|fence| fence.wait());
        self.spare_streams.lock().push(stream);
        submitted.and(finished)
    }

    fn sharing(&self) -> Option<&dyn Sharing> {
        Some(self)
    }

    fn is_quick(&self, _: &Operation<'_>) -> bool {
        false
    }

    fn stream(&self) -> Result<Option<Box<dyn Stream>>> {
        Ok(Some(Box::new(GpuStream::new(&self.context)?)))
    }
}
