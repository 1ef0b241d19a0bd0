//! What checked code, the CPU device and `sorrel check` share.
//!
//! A checked kernel has one more argument than its source says: the address of a [`State`], at
//! [`state_offset`] in the argument block.

use serde::{Deserialize, Serialize};

/// What `SORREL_CHECK` asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Checks {
    /// Accesses, barriers and divisions.
    Faults,
    /// Those, and data races and reads of unwritten local memory.
    Races,
}

/// The places and variables that a program's checks name by number.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Table {
    pub sites: Vec<Site>,
    pub variables: Vec<Variable>,
    /// In a program that looks for races, the bytes that no access splits: 1, 2 or 4.
    pub race_granule: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Site {
    /// The file and line.
    pub location: Option<(String, u32)>,
    pub action: Action,
}

/// What happens at a site, and so what its [`Record::details`] are.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Action {
    /// The object, the offset into it and the bytes accessed.
    Access(Access),
    /// The address of the image's descriptor, and three coordinates.
    Image {
        writes: bool,
    },
    Barrier,
    Division,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Access {
    pub writes: bool,
    pub atomic: bool,
    /// An atomic operation through which a work-item can learn that others are done.
    pub acquires: bool,
    /// A load that only serves to write part of a vector back.
    pub rewrites: bool,
    pub alignment: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    /// Such as "local variable 'tile'".
    pub description: String,
    pub bytes: u64,
}

/// An object's number is an index into [`State::extents`], or this plus one into [`Table::variables`].
pub const FIRST_VARIABLE: u64 = 1 << 32;
pub const NULL_OBJECT: u64 = FIRST_VARIABLE - 1;
pub const UNKNOWN_OBJECT: u64 = FIRST_VARIABLE - 2;

/// No memory lies below this address, so a pointer there is a null pointer plus an offset.
pub const NULL_BYTES: u64 = 4096;

/// How a pointer lies in its object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Bounds {
    pub offset: u64,
    pub bytes: u64,
    /// All the bytes, or none.
    pub writable_bytes: u64,
}

impl Bounds {
    /// For memory that the driver does not know, where any access passes.
    pub const OPEN: Self = Self { offset: 1 << 61, bytes: 1 << 62, writable_bytes: 1 << 62 };

    pub fn whole(bytes: u64, writable: bool) -> Self {
        Self { offset: 0, bytes, writable_bytes: if writable { bytes } else { 0 } }
    }

    /// [`Self::OPEN`], with an offset that is as aligned as `address`.
    pub fn open(address: u64) -> Self {
        Self { offset: Self::OPEN.offset + address % NULL_BYTES, ..Self::OPEN }
    }
}

/// The bounds of a pointer to `address`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Extent {
    pub address: u64,
    pub offset: u64,
    pub bytes: u64,
    pub writable_bytes: u64,
}

impl Extent {
    pub fn new(address: u64, Bounds { offset, bytes, writable_bytes }: Bounds) -> Self {
        Self { address, offset, bytes, writable_bytes }
    }
}

#[repr(C)]
#[derive(Debug)]
pub struct State {
    /// One for each argument. Then, from `first_sorted` on, `sorted_count` that cover all addresses
    /// from 0 up, for pointers that the kernel finds in memory.
    pub extents: *const Extent,
    pub first_sorted: u64,
    pub sorted_count: u64,
    /// One for each site.
    pub records: *mut Record,
    /// Not zero once any record is.
    pub has_faults: u64,
    /// The device's race detector.
    pub races: *mut (),
}

/// A site's faults in one launch. The first to count itself fills in the rest.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Record {
    pub count: u64,
    pub global_id: [u64; 3],
    pub details: [u64; 4],
}

pub fn state_offset(argument_bytes: u32) -> u32 {
    argument_bytes.next_multiple_of(8)
}

/// The device's functions that code calls when it looks for races. Each takes the state, the linear
/// group id and the linear local id, and then what its comment says. All parameters have 64 bits.
pub mod hook {
    /// The site, the address, the bytes, the object, the offset into it, and the flags below.
    pub const ACCESS: &str = "sorrel.check.access";
    pub const IS_LOCAL: u64 = 1;
    pub const IS_PRIVATE: u64 = 2;
    /// A store of the value that is there already.
    pub const IS_SILENT: u64 = 4;

    /// Before and after a barrier: 1 if it is a sub-group's, and its `cl_mem_fence_flags`.
    pub const ARRIVE: &str = "sorrel.check.arrive";
    pub const LEAVE: &str = "sorrel.check.leave";
}

/// One fault, as a line of the file that `SORREL_CHECK_LOG` names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    pub kernel: String,
    #[serde(flatten)]
    pub place: Occurrence,
    /// The argument or variable.
    pub object: Option<String>,
    /// Both in bytes.
    pub offset: Option<i64>,
    pub size: Option<u64>,
    /// The earlier access of a race.
    pub other: Option<Occurrence>,
    pub count: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    OutOfBounds,
    NullPointer,
    Misaligned,
    ReadOnly,
    ImageRange,
    DivergentBarrier,
    DivisionByZero,
    DataRace,
    UnwrittenRead,
}

impl Kind {
    pub fn title(self) -> &'static str {
        match self {
            Self::OutOfBounds => "access out of bounds",
            Self::NullPointer => "null pointer",
            Self::Misaligned => "misaligned access",
            Self::ReadOnly => "write to read-only memory",
            Self::ImageRange => "image access out of range",
            Self::DivergentBarrier => "divergent barrier",
            Self::DivisionByZero => "division by zero",
            Self::DataRace => "data race",
            Self::UnwrittenRead => "read of unwritten local memory",
        }
    }
}

/// Who did what, and where.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Occurrence {
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The line's text.
    pub text: Option<String>,
    pub work_item: [u64; 3],
    /// A sentence's predicate, whose subject is the work-item.
    pub action: String,
}

impl Occurrence {
    pub fn position(&self) -> String {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => format!("{file}:{line}"),
            _ => "an unknown line".to_owned(),
        }
    }
}

impl Finding {
    /// Findings with the same identity are repeats of one fault.
    pub fn identity(&self) -> (String, String, Kind, Option<String>, Option<String>) {
        let other = self.other.as_ref().map(Occurrence::position);
        (self.kernel.clone(), self.place.position(), self.kind, self.object.clone(), other)
    }
}
