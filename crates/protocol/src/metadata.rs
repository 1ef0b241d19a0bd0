//! What the compiler tells the driver about a built program.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Executable {
    /// A relocatable, position-independent ELF object for a CPU; PTX or a cubin for an NVIDIA
    /// GPU; [`crate::shader::Shaders`] for a Vulkan device.
    #[serde(with = "serde_bytes")]
    pub code: Vec<u8>,
    pub kernels: Vec<Kernel>,
    /// The program's `printf` calls. A record in the output buffer starts with an index into this.
    pub printf_sites: Vec<PrintfSite>,
    /// The total size of the program-scope variables in the global address space.
    pub global_variable_bytes: u64,
    /// Whether kernels run with denormal numbers flushed to zero.
    pub flush_denormals: bool,
    /// Present if the kernels are checked.
    pub checks: Option<crate::check::Table>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Kernel {
    pub name: String,
    pub role: Role,
    pub arguments: Vec<Argument>,
    /// If the kernel uses device queues or events, the place in the argument block of the argument
    /// that [`crate::enqueue::HIDDEN_BYTES`] describes.
    pub mailbox_offset: Option<u32>,
    /// The index of some image arguments, each with the place in the argument block that holds a copy of
    /// its descriptor's first [`crate::abi::ImageDescriptor::HEAD_BYTES`].
    pub descriptor_copies: Vec<(u32, u32)>,
    /// The size of the argument block, which is aligned to [`crate::abi::ALIGNMENT`].
    pub argument_bytes: u32,
    /// `CL_KERNEL_ATTRIBUTES`.
    pub attributes: String,
    pub required_local_size: Option<[u64; 3]>,
    pub required_sub_group_size: Option<u32>,
    /// The sub-groups that each work-group must have.
    pub required_sub_group_count: Option<u32>,
    pub sub_group_size: u32,
    /// Whether the local size must divide the global size.
    pub uniform_groups: bool,
    /// The kernel's own `__local` variables. They start a group's local memory.
    pub local_bytes: u64,
    /// The bytes to add to each `__local` argument, so that the code can round its start up to an
    /// alignment over [`crate::abi::ALIGNMENT`].
    pub local_padding: u64,
    /// Of a deferred kernel, a bound: the bytes of all its variables, once every call is inlined.
    pub private_bytes: u64,
    /// The kernel uses a pointer that it loads or makes from an integer. That may lead into any
    /// argument's memory, so its buffers never count as disjoint.
    pub follows_pointers: bool,
    pub uses_printf: bool,
    /// The most instructions that one work-item can execute, or `None` if the kernel has a loop.
    pub instruction_bound: Option<u64>,
    /// Whether the code tests its accesses. See [`crate::check`].
    pub checked: bool,
    /// All that the code takes for granted. It may run only for launches that meet every entry.
    pub assumptions: Vec<crate::assumption::Assumption>,
    /// The checks that were hoisted out of the code.
    pub premises: crate::ranges::Premises,
    /// A GPU kernel uses approximate instructions that the driver's compiler may fold to other values
    /// than the hardware gives, so new constants could change the kernel's results.
    pub approximates: bool,
    /// Present if the kernel is deferred. It then has no code, and of the other fields only those that
    /// come from its declaration are set. Kernels with the same number are compiled together.
    pub bundle: Option<u32>,
    /// Present for a CPU target.
    pub cpu: Option<CpuCode>,
    /// What the optimiser decided, and why.
    pub remarks: Vec<Remark>,
}

impl Kernel {
    pub fn has_images(&self) -> bool {
        self.arguments.iter().any(|argument| matches!(argument.kind, ArgumentKind::Image(..)))
    }
}

/// Who launches a kernel. The application sees only those that it launches itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    #[default]
    Application,
    /// Kernels enqueue it, by this number. It takes what it has captured, and then `__local` pointers.
    /// If it `is_counted`, a kernel asks how many sub-groups it will have. Its local size is then
    /// never left to the device.
    Block { number: u32, is_counted: bool },
    /// The runtime launches it to store a `ulong2` through a pointer that only the device can follow.
    StoresTimes,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Argument {
    pub kind: ArgumentKind,
    /// The argument's place in the argument block.
    pub offset: u32,
    pub size: u32,
    /// Whether the kernel may read, or write, this argument's memory, through any pointer.
    pub reads: bool,
    pub writes: bool,
    /// Absent when the program carries no names, as SPIR-V may not.
    pub info: Option<ArgumentInfo>,
}

impl Argument {
    /// Whether nothing writes what this pointer reaches while the kernel runs. `disjoint` says that
    /// the launch's buffers are.
    pub fn is_constant(&self, disjoint: bool) -> bool {
        let is_restrict = self.info.as_ref().is_some_and(|info| info.is_restrict);
        self.kind == ArgumentKind::Global && !self.writes && (disjoint || is_restrict)
    }
}

/// What an argument is, and so what its slot in the argument block holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ArgumentKind {
    /// An address.
    Global,
    /// An address.
    Constant,
    /// A 64-bit offset into the group's local memory, aligned to [`crate::abi::ALIGNMENT`].
    Local,
    /// The address of an [`crate::abi::ImageDescriptor`].
    Image(ImageType, Access),
    /// The bits of an OpenCL C sampler constant, as 64 bits.
    Sampler,
    /// The address of a [`crate::abi::PipeHeader`].
    Pipe(Access),
    /// A device queue's number in its [family](crate::enqueue), as 64 bits.
    Queue,
    /// The bytes of a scalar integer.
    Integer,
    /// The bytes of any other value.
    Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ImageType {
    D1,
    D1Array,
    D1Buffer,
    D2,
    D2Array,
    D2Depth,
    D2ArrayDepth,
    D3,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}

/// The answers to `clGetKernelArgInfo` that the argument's kind does not give.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ArgumentInfo {
    pub name: String,
    pub type_name: String,
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
}

/// How to call a kernel's [`crate::abi::Entry`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CpuCode {
    pub symbol: String,
    /// The work-items that one pass of the code covers, per dimension. Multiples waste no lane.
    pub step: [u32; 3],
    /// The SIMD lanes of one vector. It is 1 for scalar code.
    pub lanes: u32,
    /// The kernel cannot tell its groups apart, so the device may run it with any local size, even
    /// one that is above the device's limit or leaves ragged groups.
    pub free_tiling: bool,
    /// Scratch bytes per work-item. Count the items with each local size rounded up to `step`.
    pub scratch_per_item: u64,
    /// Each work-item runs as a fiber, and its scratch is its stack.
    pub uses_fibers: bool,
    /// An upper bound on the stack that the entry uses.
    pub stack_bytes: u64,
    /// The kernel may rely on neighbours running in lock step, which holds for `lanes` of them.
    pub lock_step: bool,
    /// Whether a [`crate::job::Specialisation`] can make the code faster.
    pub specialisable: bool,
    /// The integer arguments whose value would help most: divisors, strides, bounds and trip counts.
    pub key_arguments: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remark {
    /// The file and line, where the remark is about one place.
    pub location: Option<(String, u32)>,
    pub text: String,
}

/// One call of `printf`. See [`crate::abi::PrintfHeader`] for its records.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PrintfSite {
    /// `None` if it is not known until the kernel runs. It is then the first of the arguments.
    pub format: Option<Vec<u8>>,
    pub arguments: Vec<PrintfArgument>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum PrintfArgument {
    /// `count` integers of `bytes` each, packed. A pointer is one integer of 8 bytes.
    Integer { bytes: u8, count: u8 },
    /// `count` floating-point numbers of `bytes` each, packed.
    Float { bytes: u8, count: u8 },
    /// A string literal: a 64-bit index into the literals that the argument can be.
    Text(Vec<Vec<u8>>),
    /// Any other string: its address and its length, in 64 bits each, and then a copy of its bytes.
    Copied,
}
