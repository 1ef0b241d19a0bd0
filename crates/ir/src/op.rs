//! The operations. Arithmetic means what it means in LLVM, lane by lane.

use crate::{Block, FunctionId, Var};

/// Declares an enum whose variants have names in the text form.
macro_rules! named {
    ($(#[$doc:meta])* $name:ident { $($(#[$note:meta])* $variant:ident = $text:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($(#[$note])* $variant),* }

        impl $name {
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text),* }
            }

            pub fn parse(text: &str) -> Option<Self> {
                match text { $($text => Some(Self::$variant),)* _ => None }
            }
        }
    };
}

named!(Binary {
    Add = "add", Sub = "sub", Mul = "mul", UDiv = "udiv", SDiv = "sdiv", URem = "urem", SRem = "srem",
    And = "and", Or = "or", Xor = "xor", Shl = "shl", LShr = "lshr", AShr = "ashr",
    SMin = "smin", SMax = "smax", UMin = "umin", UMax = "umax",
    FAdd = "fadd", FSub = "fsub", FMul = "fmul", FDiv = "fdiv", FRem = "frem",
    FMin = "minnum", FMax = "maxnum",
});

impl Binary {
    pub fn is_division(self) -> bool {
        matches!(self, Self::UDiv | Self::SDiv | Self::URem | Self::SRem)
    }

    pub fn is_float(self) -> bool {
        use Binary::{FAdd, FDiv, FMax, FMin, FMul, FRem, FSub};
        matches!(self, FAdd | FSub | FMul | FDiv | FRem | FMin | FMax)
    }

    pub fn commutes(self) -> bool {
        use Binary::{Add, And, Mul, Or, SMax, SMin, UMax, UMin, Xor};
        matches!(self, Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax)
    }
}

named!(Compare {
    Eq = "eq", Ne = "ne", ULt = "ult", ULe = "ule", UGt = "ugt", UGe = "uge",
    SLt = "slt", SLe = "sle", SGt = "sgt", SGe = "sge",
    FOEq = "foeq", FOGt = "fogt", FOGe = "foge", FOLt = "folt", FOLe = "fole", FONe = "fone",
    FOrd = "ford", FUno = "funo",
    FUEq = "fueq", FUGt = "fugt", FUGe = "fuge", FULt = "fult", FULe = "fule", FUNe = "fune",
});

impl Compare {
    /// The integer comparison that holds when this one does not.
    pub fn negated(self) -> Option<Self> {
        use Compare::{Eq, Ne, SGe, SGt, SLe, SLt, UGe, UGt, ULe, ULt};
        [(Eq, Ne), (ULt, UGe), (ULe, UGt), (SLt, SGe), (SLe, SGt)]
            .into_iter()
            .find_map(|(a, b)| if self == a { Some(b) } else { (self == b).then_some(a) })
    }

    /// The integer comparison that gives the same answer with the operands exchanged.
    pub fn swapped(self) -> Self {
        use Compare::{SGe, SGt, SLe, SLt, UGe, UGt, ULe, ULt};
        [(ULt, UGt), (ULe, UGe), (SLt, SGt), (SLe, SGe)]
            .into_iter()
            .find_map(|(a, b)| if self == a { Some(b) } else { (self == b).then_some(a) })
            .unwrap_or(self)
    }

    /// The same comparison of signed integers.
    pub fn signed(self) -> Self {
        match self {
            Self::ULt => Self::SLt,
            Self::ULe => Self::SLe,
            Self::UGt => Self::SGt,
            Self::UGe => Self::SGe,
            other => other,
        }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::SLt | Self::SLe | Self::SGt | Self::SGe)
    }

    /// Whether this orders two integers.
    pub fn is_order(self) -> bool {
        self.swapped() != self
    }
}

named!(Cast {
    Trunc = "trunc", ZExt = "zext", SExt = "sext", FpTrunc = "fptrunc", FpExt = "fpext",
    FpToUi = "fptoui", FpToSi = "fptosi", UiToFp = "uitofp", SiToFp = "sitofp",
    FpToUiSat = "fptoui.sat", FpToSiSat = "fptosi.sat",
    PtrToInt = "ptrtoint", IntToPtr = "inttoptr", Bits = "bitcast",
});

named!(
    /// Functions whose operands all have the result's type. Most are LLVM intrinsics of that name.
    Math {
    FNeg = "fneg", Freeze = "freeze", FAbs = "fabs", CopySign = "copysign", Sqrt = "sqrt",
    Fma = "fma", MulAdd = "fmuladd", Floor = "floor", Ceil = "ceil", Truncate = "ftrunc",
    Rint = "rint", NearbyInt = "nearbyint", RoundEven = "roundeven", Round = "round",
    Minimum = "minimum", Maximum = "maximum", MinimumNum = "minimumnum", MaximumNum = "maximumnum",
    Canonicalize = "canonicalize", Abs = "abs", Ctlz = "ctlz", Cttz = "cttz", Ctpop = "ctpop",
    ByteSwap = "bswap", BitReverse = "bitreverse", FunnelLeft = "fshl", FunnelRight = "fshr",
    SAddSat = "sadd.sat", UAddSat = "uadd.sat", SSubSat = "ssub.sat", USubSat = "usub.sat",
    EstimateRecip = "estimate_recip", EstimateRsqrt = "estimate_rsqrt",
});

impl Math {
    /// The number of operands.
    pub fn arity(self) -> usize {
        match self {
            Self::Fma | Self::MulAdd | Self::FunnelLeft | Self::FunnelRight => 3,
            Self::Minimum | Self::Maximum | Self::MinimumNum | Self::MaximumNum => 2,
            Self::SAddSat | Self::UAddSat | Self::SSubSat | Self::USubSat | Self::CopySign => 2,
            _ => 1,
        }
    }
}

named!(
    /// The address space of an access. Private addresses are offsets into a work-item's frame.
    Space { Private = "private", Global = "global", Constant = "constant", Local = "local", Generic = "generic" }
);

named!(Atomic {
    Load = "load", Store = "store", Exchange = "exchange", CompareExchange = "compare_exchange",
    Add = "add", Sub = "sub", And = "and", Or = "or", Xor = "xor",
    SMin = "smin", SMax = "smax", UMin = "umin", UMax = "umax",
    FAdd = "fadd", FSub = "fsub", FMin = "minnum", FMax = "maxnum",
});

impl Atomic {
    /// The arithmetic that this applies to memory.
    pub fn binary(self) -> Option<Binary> {
        Binary::parse(self.name())
    }
}

named!(
    /// How an atomic operation or a fence orders the accesses around it, as in OpenCL C.
    MemoryOrder {
    Relaxed = "relaxed", Acquire = "acquire", Release = "release", AcquireRelease = "acq_rel",
    Sequential = "seq_cst",
});

impl MemoryOrder {
    /// Whether later accesses must stay after the operation.
    pub fn acquires(self) -> bool {
        !matches!(self, Self::Relaxed | Self::Release)
    }

    /// Whether earlier accesses must stay before the operation.
    pub fn releases(self) -> bool {
        !matches!(self, Self::Relaxed | Self::Acquire)
    }

    /// The weakest order that promises all that either does.
    pub fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Sequential, _) | (_, Self::Sequential) => Self::Sequential,
            (Self::Relaxed, order) | (order, Self::Relaxed) => order,
            _ if self == other => self,
            _ => Self::AcquireRelease,
        }
    }

    /// What is left of the order when the operation only reads, as a failed exchange does.
    pub fn for_load(self) -> Self {
        match self {
            Self::Release => Self::Relaxed,
            Self::AcquireRelease => Self::Acquire,
            order => order,
        }
    }
}

named!(
    /// The work-items that an atomic operation or a fence synchronises with.
    MemoryScope {
    WorkItem = "work_item", SubGroup = "sub_group", WorkGroup = "work_group", Device = "device",
    /// All devices, and the host.
    System = "system",
});

impl MemoryScope {
    pub fn is_within_group(self) -> bool {
        !matches!(self, Self::Device | Self::System)
    }
}

named!(Form { Reduce = "reduce", Inclusive = "inclusive", Exclusive = "exclusive" });

named!(
    /// What a work-item can ask about its launch. Sizes and ids take a dimension.
    Query {
    LocalId = "local_id", GlobalId = "global_id",
    /// The global id less the offset.
    Position = "position",
    GroupId = "group_id", GlobalSize = "global_size", GlobalOffset = "global_offset",
    LocalSize = "local_size", EnqueuedLocalSize = "enqueued_local_size", GroupCount = "group_count",
    WorkDim = "work_dim", SubGroupId = "sub_group_id", PrintfBuffer = "printf_buffer",
    LocalMemory = "local_memory", LocalBytes = "local_bytes", Arguments = "arguments",
    /// The bytes from [`Op::Frames`] on that hold private variables.
    PrivateBytes = "private_bytes",
    /// Counters that are added to a buffer when the entry returns.
    Tally = "tally",
    /// The linear local id, when a group is walked as a single row.
    LinearId = "linear_id",
});

impl Query {
    /// Whether this counts up by one from each work-item to the next in its dimension.
    pub fn is_id(self) -> bool {
        matches!(self, Self::LocalId | Self::GlobalId | Self::Position | Self::LinearId)
    }
}

/// Promises about a result, which is poison if they are broken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags {
    pub no_signed_wrap: bool,
    pub no_unsigned_wrap: bool,
    pub no_nan: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub space: Space,
    pub align: u32,
    pub volatile: bool,
    /// The store bypasses the caches.
    pub streaming: bool,
    /// The load reads a record of the driver's, such as an image's descriptor.
    pub descriptor: bool,
    /// Only an [`Op::Atomic`] has another order than `Relaxed`, or a use for its scope.
    pub order: MemoryOrder,
    pub scope: MemoryScope,
    /// The frame offset and the size of the private array, if it is known and has one element size.
    pub array: Option<(u32, u32)>,
}

impl Access {
    pub const fn new(space: Space, align: u32) -> Self {
        let (order, scope) = (MemoryOrder::Relaxed, MemoryScope::System);
        let [volatile, streaming, descriptor] = [false; 3];
        Self { space, align, volatile, streaming, descriptor, order, scope, array: None }
    }

    /// The access `offset` bytes further on.
    pub fn at(self, offset: u64) -> Self {
        Self { align: 1 << (offset | u64::from(self.align)).trailing_zeros(), ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    // Values that stand in no block.
    /// These bits in every lane, zero-extended.
    Const(u64),
    Table(Box<[u64]>),
    Undef,
    /// The address of something that the front end numbered.
    Symbol(u32),
    /// A parameter of a block. Those of the entry block are the function's.
    Param,

    Binary(Binary, Flags),
    Compare(Compare),
    Cast(Cast),
    Math(Math),
    /// LLVM's `is.fpclass`.
    Class(u32),
    Select,
    /// A pure operation that one back end numbered. It means nothing to the passes here.
    Foreign(u16),
    /// A pointer plus a signed count of `scale` bytes.
    PtrAdd {
        scale: u32,
    },

    /// Takes the pointer, and a mask if only some lanes load. A vector of pointers gathers.
    Load(Access),
    /// Takes the pointer, the value, and a mask if only some lanes store.
    Store(Access),
    /// Takes the pointer and its operands, and gives the old value. A compare-and-exchange that
    /// fails has the order [`MemoryOrder::for_load`].
    Atomic(Atomic, Access),
    Fence(MemoryOrder, MemoryScope),
    /// The processor's count of ticks.
    Clock,
    /// Takes a pointer and, before widening, a distance from it in bytes.
    Prefetch {
        writes: bool,
    },
    /// Memory that lasts as long as the function's call.
    Alloca {
        bytes: u64,
        align: u32,
    },
    Call(FunctionId),
    /// One of a call's results.
    Result(u32),
    /// Variables are a pass's way to leave SSA form for a while.
    Get(Var),
    Set(Var),

    // Only before widening.
    Query(Query, u8),
    /// The kernel's argument at this offset of the argument block.
    Argument(u32),
    /// The work-item's lane, which is its id in the sub-group.
    Lane,
    /// The address of the frames of all lanes.
    Frames,
    /// A sub-group's barrier. Its lanes are always in step, so this only keeps accesses in order.
    Meet,
    Ballot,
    /// The first operand, from the lane that the second names.
    ReadLane,
    Fold(Binary, Form),
    /// The operand's last value in the loop with this header, for uses after that loop.
    Hold(Block),
    /// Hands a value that the whole group shares on to later regions.
    Keep(u32),
    /// Gives the work-items back to the masked code unless this holds for all of them.
    Require,
    /// If this holds for any work-item, the later ones of its row have nothing to do.
    Stop,
    /// The same for a whole tile, and 1 only if the operand is 1 for all of its active work-items.
    Unanimous,

    // Only after widening.
    Splat,
    Extract,
    Insert,
    /// Picks lanes from two vectors, as if they were joined.
    Shuffle(Box<[u16]>),
    /// Picks lanes from a vector by a vector of indices, which are in range.
    Permute,
}

impl Op {
    pub const BYTE_ADD: Self = Self::PtrAdd { scale: 1 };

    pub fn is_floating(&self) -> bool {
        matches!(self, Self::Const(_) | Self::Table(_) | Self::Undef | Self::Symbol(_))
    }

    /// Whether the result depends on the operands and the work-item alone.
    pub fn is_pure(&self) -> bool {
        self.is_floating()
            || matches!(self, Self::Binary(..) | Self::Compare(_) | Self::Cast(_) | Self::Math(_))
            || matches!(self, Self::Class(_) | Self::Select | Self::PtrAdd { .. })
            || matches!(self, Self::Query(..) | Self::Argument(_) | Self::Lane | Self::Frames)
            || matches!(self, Self::Splat | Self::Extract | Self::Insert | Self::Shuffle(_))
            || matches!(self, Self::Permute | Self::Foreign(_))
    }

    /// Whether the instruction must run even if nothing uses its result.
    pub fn has_effect(&self) -> bool {
        matches!(self, Self::Load(Access { volatile: true, .. }) | Self::Set(_) | Self::Keep(_))
            || matches!(self, Self::Meet | Self::Require | Self::Stop | Self::Prefetch { .. })
            || *self == Self::Clock
            || self.writes()
    }

    pub fn writes(&self) -> bool {
        matches!(self, Self::Store(_) | Self::Atomic(..) | Self::Fence(..) | Self::Call(_))
    }

    /// Whether another thread may conclude from this that the earlier stores are done.
    ///
    /// Beside a release, that is any flag that is stored as an atomic or `volatile` value: programs
    /// for OpenCL 1 have nothing else, and a barrier may stand in for their fence.
    pub fn publishes(&self) -> bool {
        let is_shared = |access: Access| !matches!(access.space, Space::Private | Space::Local);
        match *self {
            Self::Fence(order, _) => order.releases(),
            Self::Atomic(Atomic::Load, _) => false,
            Self::Atomic(op, access) => {
                is_shared(access) && (access.order.releases() || op == Atomic::Store)
            }
            Self::Store(access) => is_shared(access) && access.volatile,
            _ => false,
        }
    }

    pub fn access(&self) -> Option<Access> {
        match *self {
            Self::Load(access) | Self::Store(access) | Self::Atomic(_, access) => Some(access),
            _ => None,
        }
    }

    /// Whether this sees which lane runs it, or the other lanes.
    pub fn uses_sub_group(&self) -> bool {
        matches!(self, Self::Lane | Self::Meet | Self::Ballot | Self::ReadLane | Self::Fold(..))
            || matches!(self, Self::Query(Query::SubGroupId, _))
    }
}
