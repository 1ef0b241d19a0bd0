//! What the user has Sorrel call itself, to get past a program that discards devices by their type
//! or their vendor. Nothing but these answers changes.

use opencl_sys as cl;
use sorrel_runtime::device::DeviceKind;
use sorrel_sys::environment;
use sorrel_sys::sync::LazyLock;

/// The `cl_device_type` under which a device of this kind is listed.
pub fn type_bit(kind: DeviceKind) -> u64 {
    static CPU_AS_GPU: LazyLock<bool> = LazyLock::new(|| environment::flag("SORREL_CPU_AS_GPU"));
    match kind {
        DeviceKind::Cpu if !*CPU_AS_GPU => cl::CL_DEVICE_TYPE_CPU,
        DeviceKind::Cpu | DeviceKind::Gpu => cl::CL_DEVICE_TYPE_GPU,
    }
}

/// The vendor to report for the platform or for a device whose own is `true_vendor`.
pub fn vendor(true_vendor: &str) -> &[u8] {
    static CHOSEN: LazyLock<Option<std::ffi::OsString>> =
        LazyLock::new(|| std::env::var_os("SORREL_VENDOR").filter(|text| !text.is_empty()));
    CHOSEN.as_ref().map_or(true_vendor.as_bytes(), |text| text.as_encoded_bytes())
}
