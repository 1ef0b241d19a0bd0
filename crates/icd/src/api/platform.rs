//! The one platform, and the loader's way in.

use super::disguise;
use crate::abi::{Info, Listing, Subject, Text, set_dispatch_data, stamp};
use crate::dispatch;
use opencl_sys as cl;
use sorrel_protocol::features::{Feature, Features};
use sorrel_runtime::watch::{self, Counter};
use sorrel_runtime::{Header, Result, ensure};
use sorrel_sys::sync::LazyLock;

/// The version of OpenCL that the platform and its devices implement.
pub const VERSION: [u32; 3] = [3, 1, 0];

pub const RELEASE: &str = env!("CARGO_PKG_VERSION");

static PLATFORM: LazyLock<Header> = LazyLock::new(Header::default);

/// A `cl_platform_id`. It is compared, and never followed.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Platform(pub u64);

impl Subject for Platform {}

impl Platform {
    pub fn own() -> Self {
        Self(std::ptr::from_ref(&*PLATFORM) as u64)
    }

    pub fn require_own(self) -> Result<()> {
        ensure!(self.0 == Self::own().0, InvalidPlatform, "{:#x} is not Sorrel's platform", self.0);
        Ok(())
    }

    /// The specification lets a null platform mean the default one.
    pub fn require_own_or_null(self) -> Result<()> {
        if self.0 == 0 { Ok(()) } else { self.require_own() }
    }
}

/// A `cl_name_version`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct NameVersion {
    version: u32,
    name: [u8; 64],
}

impl NameVersion {
    pub fn new(text: &str, version: [u32; 3]) -> Self {
        let mut name = [0; 64];
        name[..63].iter_mut().zip(text.bytes()).for_each(|(place, byte)| *place = byte);
        Self { version: packed_version(version), name }
    }

    pub fn list(features: impl Iterator<Item = &'static Feature>) -> Vec<Self> {
        features.map(|feature| Self::new(feature.name, feature.version)).collect()
    }
}

pub fn packed_version([major, minor, patch]: [u32; 3]) -> u32 {
    major << 22 | minor << 12 | patch
}

pub fn version_text() -> String {
    format!("OpenCL {}.{} Sorrel {RELEASE}", VERSION[0], VERSION[1])
}

pub fn names(features: impl Iterator<Item = &'static Feature>) -> String {
    features.map(|feature| feature.name).collect::<Vec<_>>().join(" ")
}

entry_points!(
    fn clGetPlatformIDs(platforms: Listing<Platform>) -> Status {
        platforms.require_purpose()?;
        stamp(&PLATFORM);
        platforms.give(1, [Platform::own()]);
        Ok(())
    }

    fn clGetPlatformInfo(platform: Platform, name: u32, info: Info) -> Status {
        platform.require_own_or_null()?;
        match name {
            cl::CL_PLATFORM_PROFILE => info.text("FULL_PROFILE"),
            cl::CL_PLATFORM_VERSION => info.text(version_text()),
            cl::CL_PLATFORM_NUMERIC_VERSION => info.uint(packed_version(VERSION)),
            cl::CL_PLATFORM_NAME => info.text("Sorrel"),
            cl::CL_PLATFORM_VENDOR => {
                watch::count(Counter::ReadVendor);
                info.text(disguise::vendor("Sorrel"))
            }
            cl::CL_PLATFORM_ICD_SUFFIX_KHR => info.text("SORREL"),
            cl::CL_PLATFORM_EXTENSIONS => info.text(names(Features::ALL.extensions())),
            cl::CL_PLATFORM_EXTENSIONS_WITH_VERSION => {
                info.list(&NameVersion::list(Features::ALL.extensions()))
            }
            cl::CL_PLATFORM_HOST_TIMER_RESOLUTION => info.ulong(1),
            _ => super::external::answer(name, None, info),
        }
    }

    fn clUnloadPlatformCompiler(platform: Platform) -> Status {
        platform.require_own()?;
        sorrel_toolchain::release_compilers();
        Ok(())
    }

    fn clUnloadCompiler() -> Status {
        sorrel_toolchain::release_compilers();
        Ok(())
    }

    fn clGetExtensionFunctionAddress(name: Text) -> NullOnError<u64> {
        Ok(name.bytes().map_or(0, dispatch::extension_function))
    }

    fn clGetExtensionFunctionAddressForPlatform(
        platform: Platform,
        name: Text,
    ) -> NullOnError<u64> {
        platform.require_own()?;
        Ok(name.bytes().map_or(0, dispatch::extension_function))
    }

    fn clIcdGetFunctionAddressForPlatformKHR(platform: Platform, name: Text) -> NullOnError<u64> {
        platform.require_own()?;
        Ok(name.bytes().map_or(0, dispatch::any_function))
    }

    fn clIcdSetPlatformDispatchDataKHR(platform: Platform, data: usize) -> Status {
        platform.require_own()?;
        set_dispatch_data(data);
        stamp(&PLATFORM);
        Ok(())
    }
);
