//! The shim around every entry point: it groups parameters, stops panics and reports errors.

use super::code;
use sorrel_runtime::{Context, Result, error};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

/// Defines `extern "C"` functions from safe ones.
///
/// Each body returns a `Result`, and the written return type says how its error leaves: `Status` as
/// the return value, `Result<T>` through an added `errcode_ret`, and `NullOnError<T>` as a null
/// pointer alone. Parameters of the types that the rules below name stand for several in C.
macro_rules! entry_points {
    ($($(#[$doc:meta])* fn $name:ident($($parameter:tt)*) -> $form:ident $(<$value:ty>)? $body:block)*) => {$(
        entry_points!(@next [$(#[$doc])* $name $form [$($value)?] [$($parameter)*] $body] [] [] $($parameter)*,);
    )*};

    (@next $function:tt $c:tt $made:tt $name:ident: Info, $($rest:tt)*) => {
        entry_points!(@group $function $c $made $name = $crate::abi::Info, [size value size_ret] [usize, *mut u8, $crate::abi::Out<usize>] $($rest)*);
    };
    (@next $function:tt $c:tt $made:tt $name:ident: Bytes, $($rest:tt)*) => {
        entry_points!(@group $function $c $made $name = $crate::abi::Bytes, [start size] [*const u8, usize] $($rest)*);
    };
    (@next $function:tt $c:tt $made:tt $name:ident: List<$item:ty>, $($rest:tt)*) => {
        entry_points!(@group $function $c $made $name = $crate::abi::List<$item>, [count start] [u32, *const $item] $($rest)*);
    };
    (@next $function:tt $c:tt $made:tt $name:ident: Listing<$item:ty>, $($rest:tt)*) => {
        entry_points!(@group $function $c $made $name = $crate::abi::Listing<$item>, [room start count] [u32, *mut $item, $crate::abi::Out<u32>] $($rest)*);
    };
    (@next $function:tt $c:tt $made:tt $name:ident: Events, $($rest:tt)*) => {
        entry_points!(@group $function $c $made $name = Events, [count start event] [u32, *const $crate::abi::Handle<sorrel_runtime::Event>, $crate::abi::Out<$crate::abi::Handle<sorrel_runtime::Event>>] $($rest)*);
    };
    (@next $function:tt $c:tt $made:tt $name:ident: SyncPoints, $($rest:tt)*) => {
        entry_points!(@group $function $c $made $name = SyncPoints, [count start point mutable] [u32, *const u32, $crate::abi::Out<u32>, $crate::abi::Out<usize>] $($rest)*);
    };
    (@next $function:tt $c:tt $made:tt $name:ident: WorkSize, $($rest:tt)*) => {
        entry_points!(@group $function $c $made $name = WorkSize, [dimensions offset global local] [u32, *const u64, *const u64, *const u64] $($rest)*);
    };
    (@next $function:tt [$($c:tt)*] [$($made:tt)*] $name:ident: $type:ty, $($rest:tt)*) => {
        entry_points!(@next $function [$($c)* $name: $type,] [$($made)* ($name)] $($rest)*);
    };
    (@group $function:tt [$($c:tt)*] [$($made:tt)*] $name:ident = $group:ty, [$($part:ident)*] [$($type:ty),*] $($rest:tt)*) => {
        entry_points!(@next $function [$($c)* $($part: $type,)*] [$($made)* ($name = $group, $($part)*)] $($rest)*);
    };

    (@next [$(#[$doc:meta])* $name:ident Status [] $parameters:tt $body:block] [$($c:tt)*] $made:tt $(,)?) => {
        $(#[$doc])*
        pub unsafe extern "C" fn $name($($c)*) -> i32 {
            entry_points!(@call $name [()] $parameters $body $made).err().unwrap_or(0)
        }
    };
    (@next [$(#[$doc:meta])* $name:ident Result [$($value:tt)*] $parameters:tt $body:block] [$($c:tt)*] $made:tt $(,)?) => {
        $(#[$doc])*
        pub unsafe extern "C" fn $name($($c)* status: $crate::abi::Out<i32>) -> $($value)* {
            let result = entry_points!(@call $name [$($value)*] $parameters $body $made);
            status.set(result.as_ref().err().copied().unwrap_or(0));
            result.unwrap_or($crate::abi::Nullable::NULL)
        }
    };
    (@next [$(#[$doc:meta])* $name:ident NullOnError [$($value:tt)*] $parameters:tt $body:block] [$($c:tt)*] $made:tt $(,)?) => {
        $(#[$doc])*
        pub unsafe extern "C" fn $name($($c)*) -> $($value)* {
            let result = entry_points!(@call $name [$($value)*] $parameters $body $made);
            result.unwrap_or($crate::abi::Nullable::NULL)
        }
    };

    (@call $name:ident [$($value:tt)*] [$($parameter:tt)*] $body:block [$(($argument:ident $(= $group:ty, $($part:ident)*)?))*]) => {{
        fn body($($parameter)*) -> sorrel_runtime::Result<$($value)*> $body
        $($(
            // SAFETY: the caller of an OpenCL function vouches for the pointers that it passes.
            let $argument = unsafe { <$group>::new($($part),*) };
        )?)*
        let subject = entry_points!(@first $($argument)*);
        $crate::abi::guard(stringify!($name), subject, || body($($argument),*))
    }};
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
    let result = catch_unwind(AssertUnwindSafe(body));
    let result = result.unwrap_or_else(|_| Err(internal_error()));
    result.map_err(|error| report(name, subject.context(), &error))
}

fn internal_error() -> sorrel_runtime::Error {
    error!(OutOfResources, "Sorrel met an internal error")
}

#[cold]
fn report(name: &str, context: Option<Arc<Context>>, error: &sorrel_runtime::Error) -> i32 {
    match context {
        Some(context) => context.report(name, error),
        None => sorrel_build::log(format_args!("{name}: {error}")),
    }
    code(error.kind())
}
