//! Handles: the address of a runtime object, which starts with a tagged header.

use super::{Nullable, Subject};
use crate::dispatch::DISPATCH;
use smallvec::SmallVec;
use sorrel_runtime::command::{CommandBuffer, MutableCommand};
use sorrel_runtime::{
    Context, Error, ErrorKind, Event, Header, Kernel, LogicalDevice, Memory, Program, Queue,
    Result, Sampler, Semaphore,
};
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// No object lies this low, so a small integer that is passed as a handle is never followed.
const LOWEST_ADDRESS: usize = 1 << 16;

/// What a `cl_khr_icd` 2.0 loader wants in every object, or 0 if none has said.
static DISPATCH_DATA: AtomicUsize = AtomicUsize::new(0);

pub fn set_dispatch_data(data: usize) {
    DISPATCH_DATA.store(data, Ordering::Relaxed);
}

/// Makes a header fit for the latest loader. A process may have several, one after another, so an
/// object is stamped each time that it is handed out.
pub fn stamp(header: &Header) {
    let table = std::ptr::from_ref(&DISPATCH).expose_provenance();
    // The application may pass an object from an older loader to a newer one, which follows the
    // data at once. The known loaders keep a dispatch table there, so ours can stand in.
    let data = Some(DISPATCH_DATA.load(Ordering::Relaxed)).filter(|&data| data != 0);
    header.dispatch.store(table, Ordering::Relaxed);
    header.dispatch_data.store(data.unwrap_or(table), Ordering::Relaxed);
}

/// A type that has handles.
///
/// # Safety
///
/// Its first field is a [`Header`], its values live in `Arc`s, and no other type has its tag.
pub unsafe trait Object: Sized {
    const TAG: u64;
    const NAME: &str;
    const INVALID: ErrorKind;
    fn header(&self) -> &Header;
    fn owner(this: &Arc<Self>) -> Option<&Arc<Context>>;
}

macro_rules! objects {
    ($($type:ty, $tag:literal, $name:literal, $invalid:ident, |$this:pat_param| $owner:expr;)*)
    => {$(
        const _: () = assert!(std::mem::offset_of!($type, header) == 0);
        // SAFETY: the offset is asserted above, constructors return `Arc`s, and the tags differ.
        unsafe impl Object for $type {
            const TAG: u64 = u64::from_le_bytes(*$tag);
            const NAME: &str = $name;
            const INVALID: ErrorKind = ErrorKind::$invalid;
            fn header(&self) -> &Header {
                &self.header
            }
            fn owner($this: &Arc<Self>) -> Option<&Arc<Context>> {
                $owner
            }
        }
    )*};
}

objects! {
    LogicalDevice, b"Sorrel:D", "device", InvalidDevice, |_| None;
    Context, b"Sorrel:C", "context", InvalidContext, |it| Some(it);
    Queue, b"Sorrel:Q", "command queue", InvalidCommandQueue, |it| Some(&it.context);
    Memory, b"Sorrel:M", "memory object", InvalidMemObject, |it| Some(&it.context);
    Sampler, b"Sorrel:S", "sampler", InvalidSampler, |it| Some(&it.context);
    Semaphore, b"Sorrel:W", "semaphore", InvalidSemaphore, |it| Some(&it.context);
    Program, b"Sorrel:P", "program", InvalidProgram, |it| Some(&it.context);
    Kernel, b"Sorrel:K", "kernel", InvalidKernel, |it| Some(&it.program.context);
    Event, b"Sorrel:E", "event", InvalidEvent, |it| Some(it.context());
    MutableCommand, b"Sorrel:U", "mutable command", InvalidMutableCommand,
        |it| Some(&it.kernel.program.context);
    CommandBuffer, b"Sorrel:B", "command buffer", InvalidCommandBuffer,
        |it| Some(&it.queue.context);
}

/// Null, or the address of an object of any type, which may be another driver's.
#[repr(transparent)]
pub struct Handle<T>(*const T);

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

// SAFETY: it is an address, and the objects may be used from any thread.
unsafe impl<T: Send + Sync> Send for Handle<T> {}
// SAFETY: as above.
unsafe impl<T: Send + Sync> Sync for Handle<T> {}

impl<T> Nullable for Handle<T> {
    const NULL: Self = Self(std::ptr::null());
}

impl<T: Object> Subject for Handle<T> {
    fn context(self) -> Option<Arc<Context>> {
        T::owner(&*self.get().ok()?).cloned()
    }
}

/// An object that the application keeps alive for the length of a call.
pub struct Borrowed<T>(ManuallyDrop<Arc<T>>);

impl<T> Deref for Borrowed<T> {
    type Target = Arc<T>;

    fn deref(&self) -> &Arc<T> {
        &self.0
    }
}

pub fn arcs<T>(objects: &[Borrowed<T>]) -> SmallVec<[&Arc<T>; 4]> {
    objects.iter().map(Deref::deref).collect()
}

impl<T: Object> Handle<T> {
    /// Gives the application its first reference to an object.
    pub fn publish(object: Arc<T>) -> Self {
        let header = object.header();
        stamp(header);
        header.tag.store(T::TAG, Ordering::Relaxed);
        header.references.store(1, Ordering::Relaxed);
        Self(Arc::into_raw(object))
    }

    /// The handle of an object that has been published. It adds no reference.
    pub fn of(object: &T) -> Self {
        stamp(object.header());
        Self(object)
    }

    pub fn of_optional(object: Option<&Arc<T>>) -> Self {
        object.map_or(Self::NULL, |object| Self::of(object))
    }

    /// The handle that a property's value holds.
    pub fn from_property(value: u64) -> Self {
        Self(std::ptr::with_exposed_provenance(value as usize))
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    #[inline]
    pub fn get(self) -> Result<Borrowed<T>> {
        let header = self.0.cast::<Header>();
        let plausible = header.addr() >= LOWEST_ADDRESS && header.is_aligned();
        // SAFETY: the address is that of some object, which is larger than a header's first words.
        if !plausible || unsafe { (*header).tag.load(Ordering::Relaxed) } != T::TAG {
            return Err(self.invalid());
        }
        // SAFETY: only `publish` writes this tag, in a `T` that lives in an `Arc`, and the object's
        // drop clears it. `ManuallyDrop` leaves the count as it is.
        Ok(Borrowed(ManuallyDrop::new(unsafe { Arc::from_raw(self.0) })))
    }

    #[cold]
    fn invalid(self) -> Error {
        match self.is_null() {
            true => Error::new(T::INVALID, format!("the {} is null", T::NAME)),
            false => Error::new(T::INVALID, format!("{:p} is not a live {}", self.0, T::NAME)),
        }
    }

    pub fn get_optional(self) -> Result<Option<Borrowed<T>>> {
        (!self.is_null()).then(|| self.get()).transpose()
    }

    pub fn references(self) -> Result<u32> {
        Ok(self.get()?.header().references.load(Ordering::Relaxed))
    }

    /// It also revives an object that only other objects keep alive, such as a queue's context.
    pub fn retain(self) -> Result<()> {
        let object = self.get()?;
        if object.header().references.fetch_add(1, Ordering::AcqRel) == 0 {
            std::mem::forget(Arc::clone(&object));
        }
        Ok(())
    }

    pub fn release(self) -> Result<()> {
        let object = self.get()?;
        let references = &object.header().references;
        match references.fetch_update(Ordering::AcqRel, Ordering::Acquire, |it| it.checked_sub(1)) {
            Ok(1) => drop(ManuallyDrop::into_inner(object.0)),
            Ok(_) => {}
            Err(_) => {
                let message = format!("the {} has been released more often than retained", T::NAME);
                return Err(Error::new(T::INVALID, message));
            }
        }
        Ok(())
    }
}
