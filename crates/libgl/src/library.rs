//! Tables of C functions, and the libraries that they come from.

use crate::{Fault, Result};
use libloading::Library;
use std::ffi::CStr;

/// Defines a struct of function pointers, with `resolve`, which fills it in by their names.
macro_rules! functions {
    ($table:ident { $(fn $name:ident($($parameter:ty),*) $(-> $result:ty)?;)* }) => {
        #[allow(non_snake_case)]
        #[derive(Clone, Copy)]
        pub struct $table {
            $(pub $name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        impl $table {
            /// `find` gives the address of the function of a name, or 0.
            pub fn resolve(find: impl Fn(&std::ffi::CStr) -> usize) -> $crate::Result<Self> {
                Ok(Self {$($name: {
                    let name = concat!(stringify!($name), "\0");
                    let address = $crate::library::require(name, &find)?;
                    // SAFETY: the address is not null, and this is the function's type in its
                    // specification.
                    unsafe {
                        std::mem::transmute::<usize, unsafe extern "C" fn($($parameter),*) $(-> $result)?>(address)
                    }
                },)*})
            }
        }
    };
}

pub fn require(name: &str, find: impl Fn(&CStr) -> usize) -> Result<usize> {
    match CStr::from_bytes_with_nul(name.as_bytes()).map_or(0, find) {
        0 => Fault::Unsupported
            .because(format!("the OpenGL libraries lack {}", name.trim_end_matches('\0'))),
        address => Ok(address),
    }
}

/// Opens the first of these libraries that is there, for good, and returns a way to its functions.
pub fn open(names: &[&str]) -> Result<impl Fn(&CStr) -> usize + use<>> {
    // SAFETY: these are the system's own libraries, which the application has loaded already.
    let library = names.iter().find_map(|name| unsafe { Library::new(name) }.ok());
    let Some(library) = library.map(std::mem::ManuallyDrop::new) else {
        return Fault::Unsupported.because(format!("{} cannot be loaded", names[0]));
    };
    // SAFETY: only the symbol's address is taken.
    Ok(move |name: &CStr| unsafe { library.get(name.to_bytes_with_nul()) }.map_or(0, |it| *it))
}
