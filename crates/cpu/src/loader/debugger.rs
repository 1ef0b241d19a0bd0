//! Tells a debugger about generated code, through gdb's JIT interface.
//!
//! The debugger breaks on one function and reads a list of objects from one variable. It finds both
//! by name in each library's symbol table, so ours are hidden, and cannot clash with another JIT's.

use super::Header;
use object::read::elf::FileHeader;
use object::{LittleEndian as Le, elf, pod};
use sorrel_sys::sync::Mutex;
use std::ptr::{NonNull, null_mut};

// Rust cannot hide a symbol with a fixed name. `ret` is the same word on x86-64, AArch64 and RISC-V.
std::arch::global_asm!(
    ".pushsection .text",
    ".globl __jit_debug_register_code",
    #[cfg(unix)]
    ".hidden __jit_debug_register_code",
    #[cfg(unix)]
    ".type __jit_debug_register_code, @function",
    "__jit_debug_register_code: ret",
    #[cfg(unix)]
    ".size __jit_debug_register_code, . - __jit_debug_register_code",
    ".popsection",
    ".pushsection .data",
    ".balign 8",
    ".globl __jit_debug_descriptor",
    #[cfg(unix)]
    ".hidden __jit_debug_descriptor",
    #[cfg(unix)]
    ".type __jit_debug_descriptor, @object",
    "__jit_debug_descriptor: .quad 1, 0, 0",
    #[cfg(unix)]
    ".size __jit_debug_descriptor, 24",
    ".popsection",
);

unsafe extern "C" {
    fn __jit_debug_register_code();
    static mut __jit_debug_descriptor: JitDescriptor;
}

const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

#[repr(C)]
struct JitDescriptor {
    version: u32,
    action: u32,
    relevant: *mut Link,
    first: *mut Link,
}

#[repr(C)]
struct Link {
    next: *mut Link,
    previous: *mut Link,
    object: *const u8,
    size: u64,
}

/// Keeps an object on the debugger's list.
pub struct Announcement {
    link: NonNull<Link>,
    _object: Vec<u8>,
}

// SAFETY: the link is touched only under `LIST_LOCK`.
unsafe impl Send for Announcement {}
// SAFETY: nothing can be done through a shared reference.
unsafe impl Sync for Announcement {}

static LIST_LOCK: Mutex<()> = Mutex::new(());

impl Announcement {
    /// `addresses` says where each of the object's sections was loaded.
    pub fn new(object: &[u8], addresses: impl Iterator<Item = Option<usize>>) -> Self {
        let mut object = object.to_vec();
        for (section, address) in section_headers(&mut object).into_iter().flatten().zip(addresses)
        {
            section.sh_addr.set(Le, address.unwrap_or(0) as u64);
        }
        let size = object.len() as u64;
        let link = Link { next: null_mut(), previous: null_mut(), object: object.as_ptr(), size };
        let link = NonNull::from(Box::leak(Box::new(link)));
        let _guard = LIST_LOCK.lock();
        // SAFETY: the lock is held, and every link on the list is alive.
        unsafe {
            (*link.as_ptr()).next = __jit_debug_descriptor.first;
            if let Some(next) = __jit_debug_descriptor.first.as_mut() {
                next.previous = link.as_ptr();
            }
            __jit_debug_descriptor.first = link.as_ptr();
            notify(REGISTER, link.as_ptr());
        }
        Self { link, _object: object }
    }
}

impl Drop for Announcement {
    fn drop(&mut self) {
        let _guard = LIST_LOCK.lock();
        // SAFETY: the lock is held, every link on the list is alive, and ours came from a `Box`.
        unsafe {
            let Link { next, previous, .. } = *self.link.as_ptr();
            match previous.as_mut() {
                Some(previous) => previous.next = next,
                None => __jit_debug_descriptor.first = next,
            }
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
            notify(UNREGISTER, self.link.as_ptr());
            drop(Box::from_raw(self.link.as_ptr()));
        }
    }
}

/// # Safety
///
/// The list's lock is held.
unsafe fn notify(action: u32, link: *mut Link) {
    // SAFETY: the lock guards the descriptor, and the function only returns.
    unsafe {
        __jit_debug_descriptor.action = action;
        __jit_debug_descriptor.relevant = link;
        __jit_debug_register_code();
    }
}

fn section_headers(object: &mut [u8]) -> Option<&mut [elf::SectionHeader64<Le>]> {
    let header = Header::parse(&*object).ok()?;
    let (start, count) = (header.e_shoff(Le) as usize, header.shnum(Le, &*object).ok()?);
    Some(pod::slice_from_bytes_mut(object.get_mut(start..)?, count).ok()?.0)
}
