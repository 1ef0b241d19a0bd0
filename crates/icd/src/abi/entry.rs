//! The shim around every entry point: it groups parameters, stops panics and reports errors.

use super::code;
use sorrel_runtime::{ApplicationAddress, Context, Result, error};
use sorrel_sys::thread::Uncancellable;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

/// Defines `extern "C"` functions from safe ones.
///
/// Each body returns a `Result`, and the written return type says how its error leaves: `Status` as
/// the return value, `Result<T>` through an added `errcode_ret`, and `NullOnError<T>` as a null
/// pointer alone. Parameters of the types that `parameters!` names stand for several in C.
macro_rules! entry_points {
    ($(
        $(#[$doc:meta])*
        fn $name:ident($($parameter:tt)*) -> $form:ident $(<$value:ty>)? $body:block
    )*) => {$(
        parameters!(
            [$(#[$doc])* $name $form [$($value)?] [$($parameter)*] $body] [] [] $($parameter)*,
        );
    )*};
}

/// Takes one parameter at a time. It gathers the C parameters in `$c`, and in `$made` how each of
/// the body's arguments is made from them.
macro_rules! parameters {
    ($f:tt $c:tt $made:tt $name:ident: Info, $($rest:tt)*) => {
        parameters!(@group $f $c $made $name: Info,
            [size: usize, value: *mut u8, size_ret: $crate::abi::Out<usize>] $($rest)*);
    };
    ($f:tt $c:tt $made:tt $name:ident: Bytes, $($rest:tt)*) => {
        parameters!(@group $f $c $made $name: Bytes, [start: *const u8, size: usize] $($rest)*);
    };
    ($f:tt $c:tt $made:tt $name:ident: List<$item:ty>, $($rest:tt)*) => {
        parameters!(@group $f $c $made $name: List<$item>,
            [count: u32, start: *const $item] $($rest)*);
    };
    ($f:tt $c:tt $made:tt $name:ident: Listing<$item:ty>, $($rest:tt)*) => {
        parameters!(@group $f $c $made $name: Listing<$item>,
            [room: u32, start: *mut $item, count: $crate::abi::Out<u32>] $($rest)*);
    };
    ($f:tt $c:tt $made:tt $name:ident: Events, $($rest:tt)*) => {
        parameters!(@group $f $c $made $name: Events, [
            count: u32,
            start: *const Handle<sorrel_runtime::Event>,
            event: $crate::abi::Out<Handle<sorrel_runtime::Event>>
        ] $($rest)*);
    };
    ($f:tt $c:tt $made:tt $name:ident: SyncPoints, $($rest:tt)*) => {
        parameters!(@group $f $c $made $name: SyncPoints,
            [count: u32, start: *const u32, point: Out<u32>, mutable: Out<Handle<MutableCommand>>]
            $($rest)*);
    };
    ($f:tt $c:tt $made:tt $name:ident: WorkSize, $($rest:tt)*) => {
        parameters!(@group $f $c $made $name: WorkSize,
            [dimensions: u32, offset: *const u64, global: *const u64, local: *const u64] $($rest)*);
    };
    ($f:tt [$($c:tt)*] [$($made:tt)*] $name:ident: $type:ty, $($rest:tt)*) => {
        parameters!($f [$($c)* $name: $type,] [$($made)* ($name)] $($rest)*);
    };
    (
        @group $f:tt [$($c:tt)*] [$($made:tt)*] $name:ident: $group:ty,
        [$($part:ident: $type:ty),*] $($rest:tt)*
    ) => {
        parameters!(
            $f [$($c)* $($part: $type,)*] [$($made)* ($name = $group, $($part)*)] $($rest)*
        );
    };
    ([$($f:tt)*] $c:tt $made:tt $(,)?) => {
        shim!($($f)* $c $made);
    };
}

/// Writes the C function, in the form that the return type names.
macro_rules! shim {
    ($(#[$doc:meta])* $name:ident Status [] $safe:tt $body:block [$($c:tt)*] $made:tt) => {
        shim!(@signature $name i32, $($c)*);
        $(#[$doc])*
        pub unsafe extern "C" fn $name($($c)*) -> i32 {
            shim!(@call $name (), $safe $body $made).err().unwrap_or(0)
        }
    };
    ($(#[$doc:meta])* $name:ident Result [$value:ty] $safe:tt $body:block [$($c:tt)*] $made:tt) => {
        shim!(@signature $name $value, $($c)* status: $crate::abi::Out<i32>,);
        $(#[$doc])*
        pub unsafe extern "C" fn $name($($c)* status: $crate::abi::Out<i32>) -> $value {
            let result = shim!(@call $name $value, $safe $body $made);
            status.set(result.as_ref().err().copied().unwrap_or(0));
            result.unwrap_or($crate::abi::Nullable::NULL)
        }
    };
    (
        $(#[$doc:meta])* $name:ident NullOnError [$value:ty] $safe:tt $body:block
        [$($c:tt)*] $made:tt
    ) => {
        shim!(@signature $name $value, $($c)*);
        $(#[$doc])*
        pub unsafe extern "C" fn $name($($c)*) -> $value {
            shim!(@call $name $value, $safe $body $made).unwrap_or($crate::abi::Nullable::NULL)
        }
    };
    (
        @call $name:ident $value:ty, [$($parameter:tt)*] $body:block
        [$(($argument:ident $(= $group:ty, $($part:ident)*)?))*]
    ) => {{
        fn body($($parameter)*) -> sorrel_runtime::Result<$value> $body
        $($(
            // SAFETY: the caller of an OpenCL function vouches for the pointers that it passes.
            let $argument = unsafe { <$group>::new($($part),*) };
        )?)*
        let subject = shim!(@first $($argument)*);
        $crate::abi::guard(stringify!($name), subject, || body($($argument),*))
    }};
    // A type with the function's name, which the dispatch table checks against its own.
    (@signature $name:ident $result:ty, $($part:ident: $type:ty,)*) => {
        #[allow(non_camel_case_types, dead_code)]
        pub enum $name {}
        impl $crate::abi::Signature for $name {
            const SIZES: &[usize] = &[size_of::<$result>(), $(size_of::<$type>()),*];
        }
    };
    (@first $first:ident $($rest:ident)*) => { $first };
    (@first) => { () };
}

/// What a failed call returns.
pub trait Nullable {
    const NULL: Self;
}

/// An address.
impl Nullable for u64 {
    const NULL: Self = 0;
}

impl Nullable for ApplicationAddress {
    const NULL: Self = Self(0);
}

impl Nullable for () {
    const NULL: Self = ();
}

/// An entry point's first parameter, which may lead to a context that wants to hear of errors.
pub trait Subject: Copy {
    fn context(self) -> Option<Arc<Context>> {
        None
    }
}

impl Subject for () {}

/// Runs an entry point's body, and turns its error into a report and a code.
#[inline]
pub fn guard<T>(
    name: &str,
    subject: impl Subject,
    body: impl FnOnce() -> Result<T>,
) -> Result<T, i32> {
    let _uncancellable = Uncancellable::begin();
    let result = match sorrel_sys::fork::is_inconsistent() {
        true => Ok(Err(inconsistent_fork())),
        false => catch_unwind(AssertUnwindSafe(body)),
    };
    let result = result.unwrap_or_else(|_| Err(internal_error()));
    result.map_err(|error| report(name, subject.context(), &error))
}

fn internal_error() -> sorrel_runtime::Error {
    error!(OutOfResources, "Sorrel met an internal error")
}

#[cold]
fn inconsistent_fork() -> sorrel_runtime::Error {
    if cfg!(windows) {
        return error!(OutOfResources, "the process is ending, and Sorrel's threads are gone");
    }
    error!(
        OutOfResources,
        "Sorrel cannot be used in this process: it was forked while another thread held one of \
         Sorrel's locks for seconds"
    )
}

#[cold]
fn report(name: &str, context: Option<Arc<Context>>, error: &sorrel_runtime::Error) -> i32 {
    match context {
        Some(context) => context.report(name, error),
        None => sorrel_sys::log(format_args!("{name}: {error}")),
    }
    code(error.kind())
}
