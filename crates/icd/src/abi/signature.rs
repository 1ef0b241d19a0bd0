//! Compares an entry point with its declaration in the Khronos headers, at compile time.
//!
//! The types differ on purpose: ours are checked handles and lists. Each is an integer or a pointer,
//! so two functions are called alike if the sizes agree.

/// A C function's type.
pub trait Signature {
    /// The size of the result, and then that of each parameter.
    const SIZES: &[usize];
}

/// Implements the trait for functions of up to this many parameters.
macro_rules! signatures {
    ($($parameter:ident)*) => {
        impl<R, $($parameter),*> Signature for unsafe extern "C" fn($($parameter),*) -> R {
            const SIZES: &[usize] = &[size_of::<R>(), $(size_of::<$parameter>()),*];
        }
        signatures!(@fewer $($parameter)*);
    };
    (@fewer) => {};
    (@fewer $first:ident $($rest:ident)*) => { signatures!($($rest)*); };
}

signatures!(A B C D E F G H I J K L M N);

pub const fn agree<Ours: Signature, Declared: Signature>() -> bool {
    let (mut ours, mut declared) = (Ours::SIZES, Declared::SIZES);
    while let ([size, rest @ ..], [other, others @ ..]) = (ours, declared)
        && *size == *other
    {
        (ours, declared) = (rest, others);
    }
    ours.is_empty() && declared.is_empty()
}
