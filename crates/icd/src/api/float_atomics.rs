//! The queries of `cl_ext_float_atomics`, whose constants `opencl-sys` lacks.

use super::bits;
use sorrel_runtime::LogicalDevice;

pub const DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: u32 = 0x4231;
pub const DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: u32 = 0x4232;
pub const DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT: u32 = 0x4233;

const DEVICE_GLOBAL_FP_ATOMIC_LOAD_STORE_EXT: u64 = 1 << 0;
const DEVICE_GLOBAL_FP_ATOMIC_ADD_EXT: u64 = 1 << 1;
const DEVICE_GLOBAL_FP_ATOMIC_MIN_MAX_EXT: u64 = 1 << 2;
const DEVICE_LOCAL_FP_ATOMIC_LOAD_STORE_EXT: u64 = 1 << 16;
const DEVICE_LOCAL_FP_ATOMIC_ADD_EXT: u64 = 1 << 17;
const DEVICE_LOCAL_FP_ATOMIC_MIN_MAX_EXT: u64 = 1 << 18;

/// What the device can do with a floating-point type of `width` bits.
pub fn capabilities(device: &LogicalDevice, width: u32) -> u64 {
    let has = |what: &str| device.has(&format!("__opencl_c_ext_fp{width}_{what}"));
    // Loads and stores of the wider types are core functions, and have no feature of their own.
    let is_core = width == 32
        || width == 64 && device.has("cl_khr_fp64") && device.has("cl_khr_int64_base_atomics");
    bits([
        (is_core || has("global_atomic_load_store"), DEVICE_GLOBAL_FP_ATOMIC_LOAD_STORE_EXT),
        (has("global_atomic_add"), DEVICE_GLOBAL_FP_ATOMIC_ADD_EXT),
        (has("global_atomic_min_max"), DEVICE_GLOBAL_FP_ATOMIC_MIN_MAX_EXT),
        (is_core || has("local_atomic_load_store"), DEVICE_LOCAL_FP_ATOMIC_LOAD_STORE_EXT),
        (has("local_atomic_add"), DEVICE_LOCAL_FP_ATOMIC_ADD_EXT),
        (has("local_atomic_min_max"), DEVICE_LOCAL_FP_ATOMIC_MIN_MAX_EXT),
    ])
}
