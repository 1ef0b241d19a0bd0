//! The two functions that a driver's library exports, through which a loader finds all others.

use crate::abi::{Out, Text};
use crate::api::device::set_providers;
use crate::api::platform::{self, Platform};
use sorrel_runtime::device::Provider;

/// Makes the calling `cdylib` an OpenCL driver with these [`Provider`]s, in the order in which it
/// lists their devices.
#[macro_export]
macro_rules! driver {
    ($($provider:expr),+ $(,)?) => {
        static PROVIDERS: &[sorrel_runtime::device::Provider] = &[$($provider),+];

        // The loader exports the first of these names too, and its symbol would win. So nothing in
        // the library refers to the exports themselves.
        #[unsafe(no_mangle)]
        unsafe extern "C" fn clGetExtensionFunctionAddress(name: $crate::Text) -> u64 {
            // SAFETY: the loader passes a C string.
            unsafe { $crate::function_address(PROVIDERS, name) }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn clIcdGetPlatformIDsKHR(
            room: u32,
            platforms: *mut $crate::Platform,
            count: $crate::Out<u32>,
        ) -> i32 {
            // SAFETY: the loader passes a list with that much room.
            unsafe { $crate::platforms(PROVIDERS, room, platforms, count) }
        }
    };
}

/// # Safety
///
/// `name` is null or a C string.
pub unsafe fn function_address(providers: &'static [Provider], name: Text) -> u64 {
    set_providers(providers);
    // SAFETY: as the caller promises.
    unsafe { platform::clGetExtensionFunctionAddress(name) }
}

/// # Safety
///
/// `platforms` is null, or has room for `room` platforms.
pub unsafe fn platforms(
    providers: &'static [Provider],
    room: u32,
    platforms: *mut Platform,
    count: Out<u32>,
) -> i32 {
    set_providers(providers);
    // SAFETY: as the caller promises.
    unsafe { platform::clGetPlatformIDs(room, platforms, count) }
}
