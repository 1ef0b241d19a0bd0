//! Kernels: a function of a program, and the arguments set for it so far.

mod arguments;
mod family;
mod launch;
mod sub_groups;

pub use crate::program::Variant;
pub use arguments::{ArgumentValue, Indirect};
pub(crate) use family::Mailbox;
pub(crate) use launch::PreparedLaunch;
pub use sub_groups::SubGroups;

use crate::program::{Loaded, Origin};
use crate::sync::Mutex;
use crate::{Header, LogicalDevice, Program, Result, bail, ensure, error};
use arguments::Arguments;
use sorrel_protocol::metadata;
use std::sync::Arc;
use std::sync::atomic::Ordering;

#[repr(C)]
pub struct Kernel {
    pub header: Header,
    /// For each of the program's devices that has an executable.
    homes: Vec<Option<Home>>,
    /// Any one of them. All take the same arguments.
    first: Home,
    arguments: Mutex<Arguments>,
    pub program: Arc<Program>,
}

/// A kernel's place in the executable of one device.
#[derive(Clone)]
struct Home {
    loaded: Arc<Loaded>,
    index: usize,
}

impl Home {
    fn find(loaded: &Arc<Loaded>, name: &str) -> Result<Option<Self>> {
        Ok(loaded.open(name)?.map(|index| Self { loaded: loaded.clone(), index }))
    }

    fn signature(&self) -> &metadata::Kernel {
        &self.loaded.kernels()[self.index]
    }

    fn has_signature_of(&self, other: &Self) -> bool {
        let shape = |argument: &metadata::Argument| (argument.kind, argument.size);
        self.signature().arguments.iter().map(shape).eq(other
            .signature()
            .arguments
            .iter()
            .map(shape))
    }
}

impl Kernel {
    pub fn new(program: &Arc<Program>, name: &str) -> Result<Arc<Self>> {
        let executables = program.executables()?;
        let find = |loaded: &Option<_>| loaded.as_ref().map_or(Ok(None), |it| Home::find(it, name));
        let homes = executables.iter().map(find).collect::<Result<Vec<_>>>()?;
        let Some(first) = homes.iter().flatten().next().cloned() else {
            let names = program.kernel_names()?.join(", ");
            bail!(InvalidKernelName, "the program has no kernel called '{name}', only: {names}")
        };
        let alike = homes.iter().flatten().filter(|home| home.has_signature_of(&first));
        ensure!(
            alike.count() == executables.iter().flatten().count(),
            InvalidKernelDefinition,
            "the kernel {name} is not the same on each of the program's devices"
        );
        let arguments = Arguments::new(first.signature().arguments.len());
        Ok(Self::attach(program, homes, first, arguments))
    }

    /// One of each kernel that is the same on all of the program's devices.
    pub fn all_of(program: &Arc<Program>) -> Result<Vec<Arc<Self>>> {
        let differs =
            |error: &crate::Error| error.kind() == crate::ErrorKind::InvalidKernelDefinition;
        let kernels = program.kernel_names()?.into_iter().map(|name| Self::new(program, &name));
        kernels.filter(|kernel| !kernel.as_ref().is_err_and(differs)).collect()
    }

    /// A new kernel with the same arguments.
    pub fn duplicate(&self) -> Arc<Self> {
        let arguments = self.arguments.lock().clone();
        Self::attach(&self.program, self.homes.clone(), self.first.clone(), arguments)
    }

    fn attach(
        program: &Arc<Program>,
        homes: Vec<Option<Home>>,
        first: Home,
        arguments: Arguments,
    ) -> Arc<Self> {
        program.attached_kernels.fetch_add(1, Ordering::AcqRel);
        let (arguments, program) = (Mutex::new(arguments), program.clone());
        Arc::new(Self { header: Header::default(), homes, first, arguments, program })
    }

    /// The name, attributes and arguments, which are the same on every device.
    pub fn signature(&self) -> &metadata::Kernel {
        self.first.signature()
    }

    pub fn argument(&self, index: u32) -> Result<&metadata::Argument> {
        let kernel = self.signature();
        kernel.arguments.get(index as usize).ok_or_else(|| {
            let count = kernel.arguments.len();
            error!(
                InvalidArgIndex,
                "the kernel {} has {count} arguments, and none at index {index}", kernel.name
            )
        })
    }

    /// SPIR-V says for itself whether it has names. Any other program must be built to keep them.
    pub fn argument_info(&self, index: u32) -> Result<&metadata::ArgumentInfo> {
        let info = self.argument(index)?.info.as_ref();
        ensure!(
            self.first.loaded.describes_arguments
                || matches!(self.program.origin, Origin::SpirV(..)),
            KernelArgInfoNotAvailable,
            "the program was not built with -cl-kernel-arg-info"
        );
        info.ok_or_else(|| {
            error!(
                KernelArgInfoNotAvailable,
                "the program has no name for {}",
                self.describe(index)
            )
        })
    }

    /// The kernel on `device`, which may be left out if the program has only one. This waits for its
    /// code, if that was deferred.
    pub fn on(&self, device: Option<&LogicalDevice>) -> Result<Arc<Variant>> {
        self.for_queries(self.home(device)?)
    }

    /// The largest work-group on `device`. This seldom needs the kernel's code.
    pub fn max_group_size(&self, device: Option<&LogicalDevice>) -> Result<u64> {
        let home = self.home(device)?;
        match home.loaded.promised_group_size(home.index) {
            Some(size) => Ok(size),
            None => Ok(self.for_queries(home)?.limits.max_group_size),
        }
    }

    /// What the kernel's declaration says on `device`, which needs no code.
    pub fn signature_on(&self, device: Option<&LogicalDevice>) -> Result<&metadata::Kernel> {
        self.home(device).map(Home::signature)
    }

    fn for_queries(&self, home: &Home) -> Result<Arc<Variant>> {
        home.loaded.for_queries(home.index, || self.image_formats())
    }

    fn home(&self, device: Option<&LogicalDevice>) -> Result<&Home> {
        let Some(device) = device else {
            let count = self.homes.len();
            ensure!(count == 1, InvalidDevice, "the program has {count} devices, so name one");
            return Ok(&self.first);
        };
        self.homes[self.program.index_of(device)?].as_ref().ok_or_else(|| {
            error!(InvalidDevice, "the program has not been built for {}", device.properties().name)
        })
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        self.program.attached_kernels.fetch_sub(1, Ordering::AcqRel);
    }
}
