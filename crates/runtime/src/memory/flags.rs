//! `cl_mem_flags`, and the combinations that make sense.

use crate::{HostPointer, Result, ensure, error};
use opencl_sys as cl;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct MemoryFlags: u64 {
        const READ_WRITE = cl::CL_MEM_READ_WRITE;
        const WRITE_ONLY = cl::CL_MEM_WRITE_ONLY;
        const READ_ONLY = cl::CL_MEM_READ_ONLY;
        const USE_HOST_PTR = cl::CL_MEM_USE_HOST_PTR;
        const ALLOC_HOST_PTR = cl::CL_MEM_ALLOC_HOST_PTR;
        const COPY_HOST_PTR = cl::CL_MEM_COPY_HOST_PTR;
        const IMMUTABLE_EXT = cl::CL_MEM_IMMUTABLE_EXT;
        const HOST_WRITE_ONLY = cl::CL_MEM_HOST_WRITE_ONLY;
        const HOST_READ_ONLY = cl::CL_MEM_HOST_READ_ONLY;
        const HOST_NO_ACCESS = cl::CL_MEM_HOST_NO_ACCESS;
        const SVM_FINE_GRAIN_BUFFER = cl::CL_MEM_SVM_FINE_GRAIN_BUFFER;
        const SVM_ATOMICS = cl::CL_MEM_SVM_ATOMICS;
        const KERNEL_READ_AND_WRITE = cl::CL_MEM_KERNEL_READ_AND_WRITE;
    }
}

impl MemoryFlags {
    pub const DEVICE_ACCESS: Self = Self::READ_WRITE.union(Self::WRITE_ONLY).union(Self::READ_ONLY);
    const HOST_ACCESS: Self =
        Self::HOST_WRITE_ONLY.union(Self::HOST_READ_ONLY).union(Self::HOST_NO_ACCESS);
    const ORIGIN: Self = Self::USE_HOST_PTR.union(Self::ALLOC_HOST_PTR).union(Self::COPY_HOST_PTR);
    /// The flags of buffers and images.
    pub const OBJECT: Self =
        Self::DEVICE_ACCESS.union(Self::HOST_ACCESS).union(Self::ORIGIN).union(Self::IMMUTABLE_EXT);

    /// Refuses bits outside `allowed`, and flags that contradict each other.
    pub fn parse(bits: u64, allowed: Self) -> Result<Self> {
        let flags = Self::from_bits(bits).filter(|flags| allowed.contains(*flags));
        let flags = flags.ok_or_else(|| {
            error!(
                InvalidValue,
                "the memory flags {:#x} are not valid here",
                bits & !allowed.bits()
            )
        })?;
        let exclusive = [
            Self::DEVICE_ACCESS,
            Self::HOST_ACCESS,
            Self::USE_HOST_PTR | Self::ALLOC_HOST_PTR,
            Self::USE_HOST_PTR | Self::COPY_HOST_PTR,
            Self::IMMUTABLE_EXT | Self::READ_WRITE | Self::WRITE_ONLY,
            Self::IMMUTABLE_EXT | Self::HOST_WRITE_ONLY,
        ];
        for chosen in exclusive.map(|group| flags & group) {
            let clash = chosen.bits().count_ones() > 1;
            ensure!(!clash, InvalidValue, "the memory flags {} exclude each other", chosen.names());
        }
        Ok(flags)
    }

    fn names(self) -> String {
        let names: Vec<_> = self.iter_names().map(|(name, _)| format!("CL_MEM_{name}")).collect();
        names.join(" and ")
    }

    /// The flags of a new object that has its own storage.
    pub(super) fn for_new(bits: u64, pointer: Option<HostPointer>) -> Result<Self> {
        let flags = Self::parse(bits, Self::OBJECT)?;
        let asks = flags & (Self::USE_HOST_PTR | Self::COPY_HOST_PTR);
        ensure!(
            !(flags.is_immutable() && asks.is_empty()),
            InvalidValue,
            "CL_MEM_IMMUTABLE_EXT needs CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR"
        );
        ensure!(
            pointer.is_some() || asks.is_empty(),
            InvalidHostPtr,
            "{} needs a host pointer",
            asks.names()
        );
        ensure!(
            pointer.is_none() || !asks.is_empty(),
            InvalidHostPtr,
            "a host pointer needs CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR"
        );
        Ok(if flags.is_empty() { Self::READ_WRITE } else { flags })
    }

    /// The flags of a new object over another API's memory.
    pub(crate) fn for_import(bits: u64) -> Result<Self> {
        let flags = Self::parse(bits, Self::OBJECT - Self::ORIGIN)?;
        Ok(if flags.is_empty() { Self::READ_WRITE } else { flags })
    }

    pub(super) fn allows_any_write(self) -> bool {
        self.device_writes() || (self.host_writes() && !self.is_immutable())
    }

    /// The flags of a view of an object that has these. It may narrow access, but not widen it.
    pub(super) fn for_view(self, bits: u64) -> Result<Self> {
        let mut view = Self::parse(bits, Self::OBJECT - Self::ORIGIN)?;
        if self.is_immutable() {
            view = Self::parse((view | Self::IMMUTABLE_EXT).bits(), Self::OBJECT)?;
        }
        for group in [Self::DEVICE_ACCESS, Self::HOST_ACCESS, Self::ORIGIN] {
            if !view.intersects(group) {
                view |= self & group;
            }
        }
        if view.is_immutable() {
            view -= Self::READ_WRITE;
        }
        let rights = [Self::device_reads, Self::device_writes, Self::host_reads, Self::host_writes];
        ensure!(
            rights.iter().all(|has| has(self) || !has(view)),
            InvalidValue,
            "{} allows more than the parent's {}",
            (view - self).names(),
            (self - view).names()
        );
        Ok(view)
    }

    pub fn device_reads(self) -> bool {
        !self.contains(Self::WRITE_ONLY)
    }

    pub fn device_writes(self) -> bool {
        !self.intersects(Self::READ_ONLY | Self::IMMUTABLE_EXT)
    }

    pub(crate) fn is_immutable(self) -> bool {
        self.contains(Self::IMMUTABLE_EXT)
    }

    pub fn require_mutable(self) -> Result<()> {
        ensure!(
            !self.is_immutable(),
            InvalidOperation,
            "a memory object made with CL_MEM_IMMUTABLE_EXT cannot be changed"
        );
        Ok(())
    }

    fn host_reads(self) -> bool {
        !self.intersects(Self::HOST_WRITE_ONLY | Self::HOST_NO_ACCESS)
    }

    fn host_writes(self) -> bool {
        !self.intersects(Self::HOST_READ_ONLY | Self::HOST_NO_ACCESS)
    }

    pub(crate) fn require_host_access(self, reads: bool, writes: bool) -> Result<()> {
        ensure!(
            (self.host_reads() || !reads) && (self.host_writes() || !writes),
            InvalidOperation,
            "the host may not {} a memory object made with {}",
            if reads && !self.host_reads() { "read" } else { "write" },
            (self & Self::HOST_ACCESS).names()
        );
        Ok(())
    }
}
