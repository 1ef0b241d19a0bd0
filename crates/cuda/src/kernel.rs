//! A kernel on the GPU: its general code, its variants, and their launches.

use crate::context::Current;
use crate::program::Module;
use crate::{WARP, grid};
use sorrel_libcuda::{FunctionAttribute, Handle, LIMIT_STACK_BYTES, Status, fetch};
use sorrel_protocol::abi::gpu_symbol;
use sorrel_protocol::assumption::Assumption;
use sorrel_protocol::metadata::{self, ArgumentKind, Executable, PrintfSite};
use sorrel_runtime::Result;
use sorrel_runtime::device::{KernelLimits, Launch, LoadedKernel, NdRange, fit_local_size};
use sorrel_runtime::process::now;
use sorrel_runtime::specialise::{Facts, PlannedLaunch, Specialiser};
use std::ffi::CString;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The largest group that we choose. It fills a multiprocessor at any register count.
const CHOSEN_GROUP: u64 = 256;
/// The shared memory that a kernel may have without asking.
const PLAIN_SHARED_BYTES: u64 = 48 << 10;

/// The driver reserves a kernel's private memory for every thread that the GPU can hold, and keeps
/// it. From this size on that is gigabytes, which are given back when the kernel goes.
const MUCH_PRIVATE_BYTES: u64 = 8 << 10;

/// Timing each launch would slow it. Its cost is guessed from its size, at the speed of the lightest
/// kernels, and from the time since the one before. Small launches are bound by their latency,
/// which no variant cuts.
const ITEMS_PER_NANOSECOND: u64 = 100;
const LONGEST_GAP: u64 = 250_000;
const SMALL_LAUNCH: u64 = 1024;

pub struct Kernel {
    description: metadata::Kernel,
    pub general: Code,
    specialiser: Specialiser<Code>,
    last_launch: AtomicU64,
}

/// One compiled form of a kernel.
pub struct Code {
    module: Arc<Module>,
    function: Handle,
    pub name: Arc<str>,
    pub limits: KernelLimits,
    /// Present if the kernel prints.
    pub printf_sites: Option<Vec<PrintfSite>>,
    /// For code with much private memory, the context's stack size from before it.
    earlier_stack_bytes: Option<usize>,
}

impl Kernel {
    pub fn new(
        description: metadata::Kernel,
        general: Code,
        specialiser: Specialiser<Code>,
    ) -> Self {
        Self { description, general, specialiser, last_launch: AtomicU64::new(now()) }
    }

    /// The best variant that there is for a launch, if any.
    pub fn choose(&self, launch: &Launch, local: [u64; 3]) -> Result<Option<Arc<Code>>> {
        let items = launch.range.global.into_iter().fold(1, u64::saturating_mul);
        let planned = PlannedLaunch { kernel: &self.description, launch, local_size: &|| local };
        if !self.specialiser.wants_facts() || (items < SMALL_LAUNCH && !self.specialiser.always()) {
            return self.specialiser.choose_plain(&planned);
        }
        let mut facts = Facts::of(&self.description, launch, Some(local), |_| true);
        if self.description.approximates {
            facts.list.retain(|fact| match *fact {
                Assumption::Scalar(index, _) => {
                    self.description.arguments[index as usize].kind == ArgumentKind::Sampler
                }
                Assumption::LocalSize(_) | Assumption::GlobalSize(_) | Assumption::ZeroOffset => {
                    false
                }
                _ => true,
            });
        }
        let variant = self.specialiser.choose(&mut facts, &planned)?;
        let time = now();
        let gap = time.saturating_sub(self.last_launch.swap(time, Relaxed));
        self.specialiser.note(facts, gap.min(LONGEST_GAP) + items / ITEMS_PER_NANOSECOND);
        // A variant may need more registers, and so allow only smaller groups.
        match variant.filter(|code| code.limits.max_group_size >= local.iter().product()) {
            None => self.specialiser.choose_plain(&planned),
            variant => Ok(variant),
        }
    }
}

impl LoadedKernel for Kernel {
    fn limits(&self) -> KernelLimits {
        self.general.limits
    }

    fn suggest_local_size(&self, range: &NdRange) -> [u64; 3] {
        self.description.required_local_size.unwrap_or_else(|| {
            let device = &self.general.module.device;
            let items = range.global.into_iter().fold(1, u64::saturating_mul);
            let room = (items / u64::from(device.compute_units)).clamp(WARP, CHOSEN_GROUP);
            let room = room.min(self.general.limits.max_group_size);
            let ragged = !self.description.uniform_groups;
            fit_local_size(range.global, room, [WARP, 1, 1], device.max_local_size, ragged)
        })
    }
}

impl Code {
    /// `module` is the loaded code of `executable`, whose kernel number `index` is `kernel`.
    pub fn new(
        module: Arc<Module>,
        executable: &Executable,
        kernel: &metadata::Kernel,
        index: usize,
    ) -> Result<Self> {
        let symbol = CString::new(gpu_symbol(index, &kernel.name)).unwrap_or_default();
        let cuda = module.context.enter()?;
        let action = &format!("loading kernel '{}'", kernel.name);
        // SAFETY: `fetch` passes a valid place, the module is alive, and the name is a C string.
        let function = cuda.fetch(action, |function| unsafe {
            (cuda.function)(function, module.handle, symbol.as_ptr())
        })?;
        let attribute = |name| {
            // SAFETY: `fetch` passes a valid place, and the function is alive.
            cuda.fetch(action, |value| unsafe { (cuda.function_attribute)(value, name, function) })
        };
        let limits = KernelLimits {
            max_group_size: attribute(FunctionAttribute::MaxThreadsPerBlock)? as u64,
            preferred_group_multiple: WARP,
            private_bytes: attribute(FunctionAttribute::LocalBytes)? as u64,
        };
        // SAFETY: `fetch` passes a valid place.
        let stack_bytes = || fetch(|bytes| unsafe { (cuda.limit)(bytes, LIMIT_STACK_BYTES) }).ok();
        let earlier_stack_bytes =
            (limits.private_bytes >= MUCH_PRIVATE_BYTES).then(stack_bytes).flatten();
        drop(cuda);
        let printf_sites = kernel.uses_printf.then(|| executable.printf_sites.clone());
        Ok(Self {
            module,
            function,
            name: kernel.name.as_str().into(),
            limits,
            printf_sites,
            earlier_stack_bytes,
        })
    }

    /// # Safety
    ///
    /// The launch has a local size. Its addresses, and `printf` if the kernel prints, are valid
    /// until it has run.
    pub unsafe fn launch(
        &self,
        cuda: &Current,
        stream: Handle,
        launch: &Launch,
        printf: u64,
    ) -> Result<(), Status> {
        if launch.local_bytes > PLAIN_SHARED_BYTES {
            let most = self.module.device.local_memory_bytes as i32;
            // SAFETY: the function is alive.
            unsafe {
                (cuda.set_function_attribute)(
                    self.function,
                    FunctionAttribute::MaxDynamicSharedBytes,
                    most,
                )
            }
            .result()?;
        }
        grid::grids(launch.range, launch.range.local.unwrap_or([1; 3]), printf).try_for_each(
            |grid| {
                let parameters =
                    [std::ptr::from_ref(&grid.launch).cast(), launch.arguments.as_ptr()];
                let ([bx, by, bz], [tx, ty, tz]) = (grid.blocks, grid.threads);
                let (shared, parameters) = (launch.local_bytes as u32, parameters.as_ptr());
                // SAFETY: these are the parameters that `GpuLaunch` describes, and they are copied.
                unsafe {
                    (cuda.launch)(
                        self.function,
                        bx,
                        by,
                        bz,
                        tx,
                        ty,
                        tz,
                        shared,
                        stream,
                        parameters,
                        0,
                    )
                }
                .result()
            },
        )
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        if let Some(earlier) = self.earlier_stack_bytes
            && let Ok(cuda) = self.module.context.enter()
        {
            // SAFETY: `fetch` passes a valid place, and a launch that needs more raises the limit.
            unsafe {
                if fetch(|bytes| (cuda.limit)(bytes, LIMIT_STACK_BYTES))
                    .is_ok_and(|now| now > earlier)
                {
                    (cuda.set_limit)(LIMIT_STACK_BYTES, earlier);
                }
            }
        }
    }
}
