//! An executable on its device, and the code of each of its kernels.

use super::deferred::Bundles;
use crate::device::{KernelLimits, LoadedKernel, LoadedProgram};
use crate::trace::{self, Activity};
use crate::tuning::MAX_FORMAT_VARIANTS;
use crate::{ErrorKind, LogicalDevice, Result, error};
use smallvec::SmallVec;
use sorrel_protocol::job::Product;
use sorrel_protocol::metadata::{self, ArgumentKind};
use sorrel_protocol::options::Options;
use sorrel_sys::clock::now;
use sorrel_sys::sync::{Mutex, OnceLock};
use sorrel_toolchain::ProgramJobs;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The index and format of each image argument.
pub(crate) type ImageFormats = SmallVec<[(u32, u32); 4]>;

type ForFormats = (ImageFormats, Arc<Variant>);

pub(crate) struct Loaded {
    /// By the kernel's index.
    slots: Vec<Slot>,
    indices: HashMap<String, usize>,
    bundles: Arc<Bundles>,
    loaded_bundles: Vec<OnceLock<Unit>>,
    whole: Unit,
    /// The format of an image for which a kernel was last compiled, or 0.
    recent_format: AtomicU32,
    device: Arc<LogicalDevice>,
    /// Whether it was built with `-cl-kernel-arg-info`.
    pub describes_arguments: bool,
    /// Whether it was built with `-g`, under which a kernel is told why its enqueue failed.
    pub explains_refusals: bool,
}

/// What one job has made, on the device.
#[derive(Clone)]
struct Unit {
    program: Arc<dyn LoadedProgram>,
    product: Arc<Product>,
}

#[derive(Default)]
struct Slot {
    general: OnceLock<Arc<Variant>>,
    /// Present for a deferred kernel with images. Code for given formats is several times smaller
    /// than code for all, and most kernels meet only one or two sets of them.
    for_formats: Option<Mutex<Vec<ForFormats>>>,
}

/// A kernel's code on one device.
pub struct Variant {
    /// It is dropped before its program.
    pub(crate) code: Arc<dyn LoadedKernel>,
    pub limits: KernelLimits,
    index: usize,
    unit: Unit,
}

impl Variant {
    pub fn metadata(&self) -> &metadata::Kernel {
        &self.unit.kernels()[self.index]
    }
}

impl Unit {
    fn kernels(&self) -> &[metadata::Kernel] {
        self.product.executable.as_ref().map_or(&[], |executable| &executable.kernels)
    }

    fn variant(&self, index: usize) -> Result<Variant> {
        let code = self.program.kernel(index)?;
        Ok(Variant { limits: code.limits(), code, index, unit: self.clone() })
    }

    fn variant_named(&self, name: &str) -> Result<Variant> {
        let index = self.kernels().iter().position(|kernel| kernel.name == name);
        self.variant(index.ok_or_else(|| error!(OutOfResources, "kernel '{name}' got no code"))?)
    }
}

impl Loaded {
    pub fn new(
        product: &Arc<Product>,
        options: &Options,
        device: &Arc<LogicalDevice>,
    ) -> Result<Self> {
        let program = device.backend().load(product, options)?;
        let whole = Unit { program, product: product.clone() };
        let jobs = ProgramJobs::new(product, options, &device.properties().target);
        let bundles = Bundles::new(jobs, whole.kernels());
        let slot = |kernel: &metadata::Kernel| Slot {
            for_formats: (kernel.bundle.is_some() && kernel.has_images()).then(Mutex::default),
            ..Slot::default()
        };
        Ok(Self {
            slots: whole.kernels().iter().map(slot).collect(),
            indices: whole.kernels().iter().map(|kernel| kernel.name.clone()).zip(0..).collect(),
            loaded_bundles: (0..bundles.count()).map(|_| OnceLock::new()).collect(),
            bundles,
            whole,
            recent_format: AtomicU32::new(0),
            describes_arguments: options.kernel_arg_info,
            explains_refusals: options.debug,
            device: device.clone(),
        })
    }

    /// Of a deferred kernel these hold only what its declaration says.
    pub fn kernels(&self) -> &[metadata::Kernel] {
        self.whole.kernels()
    }

    pub fn global_variable_bytes(&self) -> u64 {
        self.whole.product.executable.as_ref().map_or(0, |it| it.global_variable_bytes)
    }

    /// The index of a kernel that the application is creating, if there is one of that name.
    pub fn open(&self, name: &str) -> Result<Option<usize>> {
        let is_visible = |&&it: &&usize| self.kernels()[it].role == metadata::Role::Application;
        let Some(&index) = self.indices.get(name).filter(is_visible) else { return Ok(None) };
        match self.kernels()[index].bundle {
            None => _ = self.general(index)?,
            Some(bundle) => {
                let is_loaded = self.loaded_bundles[bundle as usize].get().is_some();
                if !is_loaded && self.slots[index].for_formats.is_none() {
                    self.bundles.expect(bundle as usize);
                }
            }
        }
        Ok(Some(index))
    }

    /// Code for a launch. `formats` gives those of the kernel's images, if all are set.
    pub fn for_launch(
        &self,
        index: usize,
        formats: impl FnOnce() -> Option<ImageFormats>,
    ) -> Result<Arc<Variant>> {
        let Slot { general, for_formats } = &self.slots[index];
        let Some((made, formats)) = for_formats.as_ref().and_then(|it| Some((it, formats()?)))
        else {
            return self.general(index);
        };
        let find =
            |made: &[ForFormats]| made.iter().find(|it| it.0 == formats).map(|it| it.1.clone());
        let count = {
            let made = made.lock();
            if let Some(variant) = find(&made) {
                return Ok(variant);
            }
            made.len()
        };
        if general.get().is_some() || count >= MAX_FORMAT_VARIANTS {
            return self.general(index);
        }
        formats.first().inspect(|&&(_, format)| self.recent_format.store(format, Relaxed));
        let variant = self.make(index, &formats)?;
        let mut made = made.lock();
        Ok(find(&made).unwrap_or_else(|| {
            made.push((formats.clone(), variant.clone()));
            variant
        }))
    }

    /// Code that answers queries. It is the first that the kernel had, so answers never change.
    pub fn for_queries(
        &self,
        index: usize,
        formats: impl FnOnce() -> Option<ImageFormats>,
    ) -> Result<Arc<Variant>> {
        let formats = || formats().or_else(|| self.likely_formats(index));
        self.first(index).map_or_else(|| self.for_launch(index, formats), Ok)
    }

    /// A guess for images that are not set yet. Code for the wrong formats answers as well as any,
    /// and is made several times sooner than code for all.
    fn likely_formats(&self, index: usize) -> Option<ImageFormats> {
        let format = Some(self.recent_format.load(Relaxed)).filter(|&it| it != 0)?;
        let arguments = (0..).zip(&self.kernels()[index].arguments);
        let images = arguments.filter(|(_, it)| matches!(it.kind, ArgumentKind::Image(..)));
        Some(images.map(|(place, _)| (place, format)).collect())
    }

    /// The largest group of a deferred kernel, if the device can tell it without the code.
    pub fn promised_group_size(&self, index: usize) -> Option<u64> {
        let kernel = &self.kernels()[index];
        kernel.bundle.and_then(|_| self.whole.program.promised_group_size(kernel))
    }

    fn first(&self, index: usize) -> Option<Arc<Variant>> {
        let Slot { general, for_formats } = &self.slots[index];
        let first = for_formats.as_ref().and_then(|made| Some(made.lock().first()?.1.clone()));
        first.or_else(|| general.get().cloned())
    }

    /// Code for any launch.
    pub fn general(&self, index: usize) -> Result<Arc<Variant>> {
        let general = &self.slots[index].general;
        if let Some(known) = general.get() {
            return Ok(known.clone());
        }
        // A fork would wait for an initialiser, so the code is made outside it.
        let variant = self.make(index, &[])?;
        Ok(general.get_or_init(|| variant).clone())
    }

    fn make(&self, index: usize, formats: &[(u32, u32)]) -> Result<Arc<Variant>> {
        let kernel = &self.kernels()[index];
        let Some(bundle) = kernel.bundle else { return self.whole.variant(index).map(Arc::new) };
        let mut variant = self.bundle(bundle as usize, formats)?.variant_named(&kernel.name)?;
        variant.limits = self.first(index).map_or(variant.limits, |first| first.limits);
        if let Some(promised) = self.promised_group_size(index) {
            variant.limits.max_group_size = promised;
        }
        Ok(Arc::new(variant))
    }

    fn bundle(&self, bundle: usize, formats: &[(u32, u32)]) -> Result<Unit> {
        let shared = formats.is_empty().then_some(&self.loaded_bundles[bundle]);
        if let Some(unit) = shared.and_then(OnceLock::get) {
            return Ok(unit.clone());
        }
        let (began, product) = (trace::clock(), self.bundles.get(bundle, formats));
        if let Some(began) = began {
            let name = &self.bundles.kernels(bundle).join(",");
            let activity = Activity::Build { name, ok: product.is_ok(), options: "" };
            trace::record(activity, &self.device, 0, began..now());
        }
        let load = |product| {
            self.whole.program.load_bundle(&product).map(|program| Unit { program, product })
        };
        let unit = load(product?).or_else(|error| match error.kind() {
            ErrorKind::InvalidBinary => load(self.bundles.get_anew(bundle, formats)?),
            _ => Err(error),
        });
        let unit = unit.map_err(|why| why.with_kind(ErrorKind::OutOfResources))?;
        Ok(match shared {
            Some(shared) => shared.get_or_init(|| unit).clone(),
            None => unit,
        })
    }
}
