//! Programs: where their code came from, and what has been made of it for each device.

mod build;
mod deferred;
mod loaded;
mod save;

pub use loaded::Variant;
pub(crate) use loaded::{ImageFormats, Loaded};

use crate::sync::Mutex;
use crate::{Context, Header, LogicalDevice, Result, bail, ensure, error};
use sorrel_protocol::il;
use sorrel_protocol::job::Product;
use sorrel_protocol::metadata;
use sorrel_protocol::options::Options;
use sorrel_sys::sync::OnceLock;
use sorrel_toolchain::binary::{self, Binary};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

#[repr(C)]
pub struct Program {
    pub header: Header,
    pub devices: Vec<Arc<LogicalDevice>>,
    pub origin: Origin,
    /// One for each device.
    builds: Mutex<Vec<Build>>,
    /// The specialisation constants that have been set.
    constants: Mutex<BTreeMap<u32, Vec<u8>>>,
    pub(crate) attached_kernels: AtomicUsize,
    pub context: Arc<Context>,
}

pub enum Origin {
    Source(Vec<u8>),
    SpirV(Vec<u8>, il::Summary),
    /// One for each device.
    Binaries(Vec<StoredBinary>),
    Link,
}

/// A binary that the application gave, once it has been checked.
pub struct StoredBinary(Stored);

enum Stored {
    Spir(Vec<u8>),
    Own(Arc<Artefact>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BuildStatus {
    #[default]
    None,
    InProgress,
    Failed,
    Succeeded,
}

/// What the last build, compilation or link did for one device.
#[derive(Clone, Default)]
pub struct Build {
    pub status: BuildStatus,
    pub options: String,
    pub log: String,
    artefact: Option<Arc<Artefact>>,
    loaded: Option<Arc<Loaded>>,
}

/// An object, a library or an executable.
struct Artefact {
    kind: binary::Kind,
    options: Options,
    product: Arc<Product>,
    encoded: OnceLock<Vec<u8>>,
}

impl Artefact {
    fn new(kind: binary::Kind, options: Options, product: Product) -> Arc<Self> {
        Arc::new(Self { kind, options, product: Arc::new(product), encoded: OnceLock::new() })
    }
}

impl Build {
    pub fn binary_kind(&self) -> Option<binary::Kind> {
        self.artefact.as_ref().map(|artefact| artefact.kind)
    }

    pub fn global_variable_bytes(&self) -> u64 {
        self.loaded.as_ref().map_or(0, |loaded| loaded.global_variable_bytes())
    }
}

impl StoredBinary {
    pub fn read(bytes: &[u8], device: &LogicalDevice) -> Result<Self> {
        if binary::is_spir(bytes) && device.has("cl_khr_spir") {
            return Ok(Self(Stored::Spir(bytes.to_vec())));
        }
        let decoded = Binary::decode(bytes, &device.properties().target);
        let Binary { kind, options, module, executable } =
            decoded.map_err(|cause| error!(InvalidBinary, "{cause}"))?;
        Ok(Self(Stored::Own(Artefact::new(kind, options, Product { module, executable }))))
    }
}

impl Program {
    fn new(context: &Arc<Context>, devices: Vec<Arc<LogicalDevice>>, origin: Origin) -> Arc<Self> {
        let mut builds = vec![Build::default(); devices.len()];
        if let Origin::Binaries(binaries) = &origin {
            for (build, binary) in builds.iter_mut().zip(binaries) {
                if let Stored::Own(artefact) = &binary.0 {
                    build.artefact = Some(artefact.clone());
                }
            }
        }
        Arc::new(Self {
            header: Header::default(),
            devices,
            origin,
            builds: Mutex::new(builds),
            constants: Mutex::default(),
            attached_kernels: AtomicUsize::new(0),
            context: context.clone(),
        })
    }

    pub fn from_source(context: &Arc<Context>, source: Vec<u8>) -> Arc<Self> {
        Self::new(context, context.devices().to_vec(), Origin::Source(source))
    }

    pub fn from_il(context: &Arc<Context>, bytes: &[u8]) -> Result<Arc<Self>> {
        context.require_feature("cl_khr_il_program", "SPIR-V")?;
        let summary = il::Summary::read(bytes).map_err(|cause| error!(InvalidValue, "{cause}"))?;
        Ok(Self::new(context, context.devices().to_vec(), Origin::SpirV(bytes.to_vec(), summary)))
    }

    /// Each device must be one of the context's.
    pub fn from_binaries(
        context: &Arc<Context>,
        binaries: Vec<(Arc<LogicalDevice>, StoredBinary)>,
    ) -> Arc<Self> {
        let (devices, binaries) = binaries.into_iter().unzip();
        Self::new(context, devices, Origin::Binaries(binaries))
    }

    pub fn set_constant(&self, id: u32, value: &[u8]) -> Result<()> {
        self.context.require_feature("cl_khr_il_program", "SPIR-V")?;
        let Origin::SpirV(_, summary) = &self.origin else {
            bail!(InvalidProgram, "the program was not made from SPIR-V")
        };
        let Some(size) = summary.constant_size(id) else {
            bail!(InvalidSpecId, "the module has no specialisation constant {id}")
        };
        ensure!(
            value.len() == size,
            InvalidValue,
            "the specialisation constant {id} has {size} bytes, not {}",
            value.len()
        );
        self.constants.lock().insert(id, value.to_vec());
        Ok(())
    }

    /// The index of `device` or, failing that, of the nearest device that it is a part of.
    pub(crate) fn index_of(&self, device: &LogicalDevice) -> Result<usize> {
        let listed =
            |it: &LogicalDevice| self.devices.iter().position(|own| std::ptr::eq(&**own, it));
        device.lineage().find_map(listed).ok_or_else(|| {
            error!(
                InvalidDevice,
                "{} is not one of the program's devices",
                device.properties().name
            )
        })
    }

    pub fn build_for(&self, device: &LogicalDevice) -> Result<Build> {
        Ok(self.builds.lock()[self.index_of(device)?].clone())
    }

    /// Whether the device's binary is SPIR that has not been compiled.
    pub fn is_intermediate(&self, device: &LogicalDevice) -> Result<bool> {
        let index = self.index_of(device)?;
        Ok(self.spir(index).is_some() && self.builds.lock()[index].artefact.is_none())
    }

    fn spir(&self, index: usize) -> Option<&[u8]> {
        match &self.origin {
            Origin::Binaries(binaries) => match &binaries[index].0 {
                Stored::Spir(bytes) => Some(bytes),
                Stored::Own(_) => None,
            },
            _ => None,
        }
    }

    /// Shows `look` the binary for the device at `index`, which is empty if there is none.
    pub fn with_binary<T>(&self, index: usize, look: impl FnOnce(&[u8]) -> T) -> T {
        let artefact = self.builds.lock()[index].artefact.clone();
        let Some(artefact) = artefact else { return look(self.spir(index).unwrap_or_default()) };
        look(artefact.encoded.get_or_init(|| {
            let Product { module, executable } = Product::clone(&artefact.product);
            let (kind, options) = (artefact.kind, artefact.options.clone());
            let binary = Binary { kind, options, module, executable };
            binary.encode(&self.devices[index].properties().target)
        }))
    }

    /// The executable of each device that has one, if any has.
    pub(crate) fn executables(&self) -> Result<Vec<Option<Arc<Loaded>>>> {
        let loaded: Vec<_> = self.builds.lock().iter().map(|build| build.loaded.clone()).collect();
        let is_built = loaded.iter().any(Option::is_some);
        ensure!(is_built, InvalidProgramExecutable, "the program has not been built successfully");
        Ok(loaded)
    }

    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let first = self.executables()?.into_iter().flatten().next();
        Ok(first.map(|loaded| names(loaded.kernels())).unwrap_or_default())
    }
}

fn names(kernels: &[metadata::Kernel]) -> Vec<String> {
    let visible = kernels.iter().filter(|kernel| kernel.role == metadata::Role::Application);
    visible.map(|kernel| kernel.name.clone()).collect()
}
