//! A program on the device: its constants and variables, and a pipeline for each shape of group.

use crate::context::{Context, Entered};
use crate::memory::Memory;
use crate::pace::Pace;
use crate::{exit, stream};
use ash::vk;
use sorrel_protocol::job::Product;
use sorrel_protocol::metadata::{self, Executable, PrintfSite};
use sorrel_protocol::options::Options;
use sorrel_protocol::shader::{Data, Shader, Shaders, Shape};
use sorrel_runtime::device::gpu::{GpuCode, GpuKernel};
use sorrel_runtime::device::{
    BuiltProgram, HostAddress, KernelLimits, LoadedKernel, LoadedProgram, MemoryKind, Operation,
    Place,
};
use sorrel_runtime::{Result, bail, error};
use sorrel_sys::sync::Mutex;
use sorrel_sys::thread;
use sorrel_toolchain::saved;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

/// A compute unit has four SIMD units of up to 64 lanes, so this many work-items occupy all.
const ITEMS_PER_UNIT: u64 = 256;

/// More than the registers of any GPU hold. NVIDIA's driver refuses 256 KiB, and names no cause.
const MUCH_PRIVATE_BYTES: u64 = 16 << 10;

pub type Kernel = GpuKernel<Code>;

pub struct Program {
    built: Arc<BuiltProgram>,
    module: Arc<Module>,
}

/// One executable.
struct Module {
    context: &'static Context,
    shaders: Shaders,
    /// Holds [`Shaders::data`], unless that is empty.
    memory: Option<Memory>,
}

/// One compiled form of a kernel.
pub struct Code {
    module: Arc<Module>,
    index: usize,
    private_bytes: u64,
    pub name: Arc<str>,
    /// Present if the kernel prints.
    pub printf_sites: Option<Vec<PrintfSite>>,
    pub pace: Arc<Pace>,
    pipelines: Arc<Pipelines>,
}

/// In the order in which they were made.
type Pipelines = Mutex<Vec<(Shape, vk::Pipeline)>>;

impl Program {
    pub fn load(
        context: &'static Context,
        product: &Arc<Product>,
        options: &Options,
    ) -> Result<Self> {
        let built = BuiltProgram::new(product, options, &context.properties.target)?;
        Ok(Self { module: Module::load(context, built.executable(), None)?, built })
    }
}

impl Module {
    /// A variant shares the variables of the `general` code.
    fn load(
        context: &'static Context,
        executable: &Executable,
        general: Option<&Self>,
    ) -> Result<Arc<Self>> {
        let damaged = || error!(InvalidBinary, "the program's code is damaged");
        let shaders = Shaders::from_bytes(&executable.code)
            .filter(|shaders| shaders.kernels.len() == executable.kernels.len())
            .filter(|Shaders { data, .. }| data.initial.len() as u64 <= data.bytes)
            .ok_or_else(damaged)?;
        let Data { bytes, alignment, .. } = shaders.data;
        if bytes == 0 {
            return Ok(Arc::new(Self { context, shaders, memory: None }));
        }
        let memory = Memory::new(&context.enter()?, MemoryKind::Device, bytes, alignment)?;
        let general = general.map(|module| (&module.shaders.data, module.address()));
        let initial = shaders.data.relocated(memory.address().0, general).ok_or_else(damaged)?;
        let (source, given) = (HostAddress::of(initial.as_ptr()), initial.len() as u64);
        let (from, to) = (Place::start_of(&source), Place::start_of(&memory));
        // SAFETY: the memory is new and has `bytes` bytes, of which `initial` holds the first.
        unsafe {
            if given > 0 {
                stream::execute(context, &Operation::Copy { from, to, bytes: given })?;
            }
            if given < bytes {
                let (to, bytes) = (to.offset(given), bytes - given);
                stream::execute(context, &Operation::Fill { to, bytes, pattern: &[0] })?;
            }
        }
        Ok(Arc::new(Self { context, shaders, memory: Some(memory) }))
    }

    fn address(&self) -> u64 {
        self.memory.as_ref().map_or(0, |memory| memory.address().0)
    }
}

impl LoadedProgram for Program {
    fn kernel(&self, index: usize) -> Result<Arc<dyn LoadedKernel>> {
        let Self { built, module } = self;
        let (description, device) = (built.kernel(index)?, &module.context.properties);
        let pace = Arc::new(Pace::new(u64::from(device.compute_units) * ITEMS_PER_UNIT));
        let general = Code::new(module.clone(), built.executable(), index, pace.clone());
        let (base, used) = (module.clone(), Arc::downgrade(&general.pipelines));
        let load = move |executable: &Executable, _: &metadata::Kernel| {
            let module = Module::load(base.context, executable, Some(&base))?;
            let variant = Code::new(module, executable, 0, pace.clone());
            variant.prepare(&used).map(|()| variant)
        };
        Ok(Arc::new(Kernel::new(device, built, description, general, true, load)))
    }
}

impl Code {
    fn new(module: Arc<Module>, executable: &Executable, index: usize, pace: Arc<Pace>) -> Self {
        let kernel = &executable.kernels[index];
        Self {
            module,
            index,
            private_bytes: kernel.private_bytes,
            name: kernel.name.as_str().into(),
            printf_sites: kernel.uses_printf.then(|| executable.printf_sites.clone()),
            pace,
            pipelines: Arc::default(),
        }
    }

    pub fn shader(&self) -> &Shader {
        &self.module.shaders.kernels[self.index]
    }

    pub fn data_address(&self) -> u64 {
        self.module.address()
    }

    /// In the background, makes the pipeline that the general code made last. The launch that
    /// first runs a variant then need not wait for the driver's compiler.
    fn prepare(&self, general: &Weak<Pipelines>) -> Result<()> {
        let latest = general.upgrade().and_then(|made| Some(made.lock().last()?.0));
        match latest.filter(|_| thread::is_ours()) {
            Some(shape) => self.pipeline(&self.module.context.enter()?, shape).map(drop),
            None => Ok(()),
        }
    }

    pub fn pipeline(&self, vulkan: &Entered, shape: Shape) -> Result<vk::Pipeline> {
        if let Some(&(_, known)) = self.pipelines.lock().iter().find(|it| it.0 == shape) {
            return Ok(known);
        }
        let (made, name) = (compile(vulkan, &self.shader().words, shape), &self.name);
        if made == Err(vk::Result::ERROR_UNKNOWN) && self.private_bytes >= MUCH_PRIVATE_BYTES {
            bail!(
                OutOfResources,
                "the GPU's driver cannot compile kernel '{name}', most likely since each work-item \
                 has {} bytes of private memory",
                self.private_bytes
            );
        }
        let made = vulkan.check(made, format_args!("compiling kernel '{name}'"))?;
        self.pipelines.lock().push((shape, made));
        Ok(made)
    }
}

/// `words` is valid SPIR-V for the device, and `shape` keeps to its limits.
pub fn compile(vulkan: &Entered, words: &[u32], shape: Shape) -> Result<vk::Pipeline, vk::Result> {
    static HAS_COMPILED: AtomicBool = AtomicBool::new(false);
    // A driver's compiler may start threads, and registers exit handlers on its first run.
    let made = thread::with_signals_blocked(|| compile_with_cache(vulkan, words, shape));
    if !HAS_COMPILED.swap(true, Ordering::Relaxed) {
        exit::watch();
    }
    made
}

/// Each pipeline has a `VkPipelineCache` of its own, which is one entry of Sorrel's cache.
fn compile_with_cache(
    vulkan: &Entered,
    words: &[u32],
    shape: Shape,
) -> Result<vk::Pipeline, vk::Result> {
    let (api, adapter) = (vulkan.api(), &vulkan.gpu.adapter);
    let constants = (shape.local_size, shape.local_units);
    let key = ("vulkan pipeline", adapter.pipeline_cache_uuid, adapter.facts, constants, words);
    let known: Vec<u8> = saved::load(&key).unwrap_or_default();
    let info = vk::PipelineCacheCreateInfo::default().initial_data(&known);
    // SAFETY: the cache's entry has a checksum, the compiler made the words for this adapter, and
    // the runtime has checked the shape.
    unsafe {
        let cache = api.create_pipeline_cache(&info, None)?;
        let made = vulkan.gpu.pipeline(words, &shape, cache, vk::PipelineCreateFlags::empty());
        if made.is_ok()
            && known.is_empty()
            && let Ok(data) = api.get_pipeline_cache_data(cache)
            && data.len() > size_of::<vk::PipelineCacheHeaderVersionOne>()
        {
            saved::store(&key, &data);
        }
        api.destroy_pipeline_cache(cache, None);
        made
    }
}

impl GpuCode for Code {
    fn limits(&self) -> KernelLimits {
        let device = &self.module.context.properties;
        KernelLimits {
            max_group_size: device.target.max_group_size,
            preferred_group_multiple: device.preferred_group_multiple,
            private_bytes: self.private_bytes,
        }
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        let pipelines = std::mem::take(&mut *self.pipelines.lock());
        if !pipelines.is_empty()
            && let Ok(vulkan) = self.module.context.enter()
        {
            for (_, pipeline) in pipelines {
                // SAFETY: a command keeps its kernel, and so its code, until it has ended.
                unsafe { vulkan.api().destroy_pipeline(pipeline, None) };
            }
        }
    }
}
