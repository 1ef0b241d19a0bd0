//! The Rust side of `cpp/clang.cpp`.

use super::{Context, Module, borrowed, c_string};
use llvm_sys::prelude::{LLVMContextRef, LLVMModuleRef};
use std::ffi::{OsString, c_char, c_void};
use std::path::Path;

/// What a path names. Two paths with one `identity` are the same thing.
pub enum Entry<'a> {
    Missing,
    /// `contents` ends in an extra zero byte, and stays where it is until the compilation ends.
    File {
        identity: u64,
        contents: &'a [u8],
    },
    Folder {
        identity: u64,
    },
}

/// Clang's whole view of the world.
pub trait Host {
    /// The tokens that macros and includes may produce.
    const MAX_TOKENS: u64;
    /// The stack that the parser may use.
    const MAX_STACK_BYTES: u64;

    fn open(&mut self, path: &Path) -> Entry<'_>;
    fn log(&mut self, text: &[u8]);
    /// The source is about to be read again, with repairs.
    fn clear_log(&mut self);
    /// Ends the job: Clang cannot be unwound.
    fn refuse(&mut self, reason: &str) -> !;
}

pub struct Translation {
    /// `None` if the source has errors.
    pub module: Option<Module>,
    pub reads_clock: bool,
}

#[repr(C)]
struct Bytes {
    data: *const c_char,
    size: usize,
}

#[repr(C)]
struct RawHost {
    state: *mut c_void,
    open: extern "C" fn(*mut c_void, Bytes, &mut Bytes, &mut u64) -> u32,
    log: extern "C" fn(*mut c_void, Bytes),
    clear_log: extern "C" fn(*mut c_void),
    refuse: extern "C" fn(*mut c_void, Bytes),
    max_tokens: u64,
    max_stack_bytes: u64,
    reads_clock: bool,
}

unsafe extern "C" {
    fn sorrel_clang(
        context: LLVMContextRef,
        arguments: *const *const c_char,
        count: usize,
        host: *mut RawHost,
    ) -> LLVMModuleRef;
}

fn host<'a, H>(state: *mut c_void) -> &'a mut H {
    // SAFETY: `state` is the host that `translate` borrows, and Clang makes one call at a time.
    unsafe { &mut *state.cast() }
}

extern "C" fn open<H: Host>(
    state: *mut c_void,
    path: Bytes,
    bytes: &mut Bytes,
    id: &mut u64,
) -> u32 {
    let path = sorrel_sys::path::from_bytes(borrowed(path.data, path.size));
    match host::<H>(state).open(Path::new(&path)) {
        Entry::Missing => 0,
        Entry::File { identity, contents } => {
            (*id, *bytes) =
                (identity, Bytes { data: contents.as_ptr().cast(), size: contents.len() - 1 });
            1
        }
        Entry::Folder { identity } => {
            *id = identity;
            2
        }
    }
}

extern "C" fn log<H: Host>(state: *mut c_void, text: Bytes) {
    host::<H>(state).log(borrowed(text.data, text.size));
}

extern "C" fn clear_log<H: Host>(state: *mut c_void) {
    host::<H>(state).clear_log();
}

extern "C" fn refuse<H: Host>(state: *mut c_void, reason: Bytes) {
    host::<H>(state).refuse(&super::borrowed_text(reason.data, reason.size));
}

/// Runs the front end with the arguments of `clang -cc1`.
pub fn translate<H: Host>(context: Context, arguments: &[OsString], host: &mut H) -> Translation {
    let arguments: Vec<_> =
        arguments.iter().map(|word| c_string(word.as_encoded_bytes())).collect();
    let arguments: Vec<_> = arguments.iter().map(|word| word.as_ptr()).collect();
    let mut raw = RawHost {
        state: std::ptr::from_mut(host).cast(),
        open: open::<H>,
        log: log::<H>,
        clear_log: clear_log::<H>,
        refuse: refuse::<H>,
        max_tokens: H::MAX_TOKENS,
        max_stack_bytes: H::MAX_STACK_BYTES,
        reads_clock: false,
    };
    let module = ffi!(self::sorrel_clang(context.0, arguments.as_ptr(), arguments.len(), &mut raw));
    Translation {
        module: (!module.is_null()).then_some(Module(module)),
        reads_clock: raw.reads_clock,
    }
}
