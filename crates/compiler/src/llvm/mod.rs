//! A thin wrapper of LLVM's C API.
//!
//! Handles are `Copy` and borrow nothing. All belong to the [`Context`] of one job, and the caller
//! keeps LLVM's own rules: use no handle after erasing its object, and ask of a value only what its
//! kind can answer. A breach crashes this helper process, which fails one build and nothing else.

/// Calls a function of `llvm_sys::core`, or the function at a path.
macro_rules! ffi {
    ($function:ident($($argument:expr),* $(,)?)) => {
        ffi!(llvm_sys::core::$function($($argument),*))
    };
    ($($part:ident)::+($($argument:expr),* $(,)?)) => {{
        // SAFETY: the handles are live and of the right kind, by this module's contract, and each
        // pointer and length come from one slice or string that outlives the call.
        unsafe { $($part)::+($($argument),*) }
    }};
}

mod assembly;
mod builder;
pub mod clang;
mod debug;
mod function;
mod glue;
mod instruction;
mod machine;
mod module;
mod types;
mod value;

pub use assembly::Assembly;
pub use builder::Builder;
pub use function::{AttributeOwner, Block, Loop};
pub use llvm_sys::{
    LLVMAtomicOrdering as Ordering, LLVMAtomicRMWBinOp as AtomicOperation,
    LLVMIntPredicate as IntPredicate, LLVMLinkage as Linkage, LLVMOpcode as Opcode,
    LLVMRealPredicate as FloatPredicate, LLVMTypeKind as TypeKind, LLVMValueKind as ValueKind,
};
pub use machine::{Machine, initialise, initialise_aarch64};
pub use module::{Context, Module};
pub use types::{DataLayout, Type};
pub use value::Value;

use std::ffi::{CStr, CString, c_char};

/// The address spaces of `spir64`.
pub mod space {
    pub const PRIVATE: u32 = 0;
    pub const GLOBAL: u32 = 1;
    pub const CONSTANT: u32 = 2;
    pub const LOCAL: u32 = 3;
    pub const GENERIC: u32 = 4;
}

/// A failure, in LLVM's own words.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

const UNNAMED: *const c_char = c"".as_ptr();

/// The text up to its first zero byte.
fn c_string(text: impl AsRef<[u8]>) -> CString {
    let bytes = text.as_ref().split(|&byte| byte == 0).next().unwrap_or_default();
    CString::new(bytes).unwrap_or_default()
}

/// Bytes that LLVM owns, which last until their owner is changed.
fn borrowed(data: *const c_char, length: usize) -> &'static [u8] {
    if data.is_null() { &[] } else { ffi!(std::slice::from_raw_parts(data.cast(), length)) }
}

fn borrowed_text(data: *const c_char, length: usize) -> String {
    String::from_utf8_lossy(borrowed(data, length)).into_owned()
}

/// Copies and frees a message that LLVM allocated.
fn take_message(message: *mut c_char) -> String {
    if message.is_null() {
        return String::new();
    }
    let text = ffi!(CStr::from_ptr(message)).to_string_lossy().into_owned();
    ffi!(LLVMDisposeMessage(message));
    text
}

/// Walks one of LLVM's linked lists. It reads one item ahead, so the current item may be erased.
fn walk<T>(
    first: *mut T,
    next: unsafe extern "C" fn(*mut T) -> *mut T,
) -> impl Iterator<Item = *mut T> {
    std::iter::successors((!first.is_null()).then_some(first), move |&item| {
        // SAFETY: `item` is live, as the caller has not seen it yet, and `next` suits its list.
        let following = unsafe { next(item) };
        (!following.is_null()).then_some(following)
    })
}
