//! The constants of `CL/cl.h` that clients name, without their `CL_` prefix.

pub const DEVICE_NOT_FOUND: i32 = -1;
pub(crate) const MEM_OBJECT_ALLOCATION_FAILURE: i32 = -4;
pub const PLATFORM_NOT_FOUND_KHR: i32 = -1001;

pub const PLATFORM_VERSION: u32 = 0x0901;
pub const PLATFORM_NAME: u32 = 0x0902;

pub const DEVICE_TYPE_CPU: u64 = 1 << 1;
pub const DEVICE_TYPE_GPU: u64 = 1 << 2;
pub const DEVICE_TYPE_ALL: u64 = 0xFFFF_FFFF;

pub const DEVICE_MAX_COMPUTE_UNITS: u32 = 0x1002;
pub const DEVICE_MAX_WORK_GROUP_SIZE: u32 = 0x1004;
pub const DEVICE_ADDRESS_BITS: u32 = 0x100D;
pub const DEVICE_IMAGE_SUPPORT: u32 = 0x1016;
pub const DEVICE_SINGLE_FP_CONFIG: u32 = 0x101B;
pub const DEVICE_NAME: u32 = 0x102B;
pub const DEVICE_VENDOR: u32 = 0x102C;
pub const DRIVER_VERSION: u32 = 0x102D;
pub const DEVICE_VERSION: u32 = 0x102F;
pub const DEVICE_EXTENSIONS: u32 = 0x1030;
pub const DEVICE_PLATFORM: u32 = 0x1031;
pub const DEVICE_DOUBLE_FP_CONFIG: u32 = 0x1032;
pub const DEVICE_SVM_CAPABILITIES: u32 = 0x1053;
pub const DEVICE_MAX_NUM_SUB_GROUPS: u32 = 0x105C;
pub const DEVICE_SUB_GROUP_SIZES_INTEL: u32 = 0x4108;

pub const FP_DENORM: u64 = 1;

pub const R: u32 = 0x10B0;
pub const RGBA: u32 = 0x10B5;
pub const UNORM_INT8: u32 = 0x10D2;
pub const FLOAT: u32 = 0x10DE;

pub(crate) const MEM_READ_WRITE: u64 = 1;
pub(crate) const MAP_READ_AND_WRITE: u64 = 3;
pub(crate) const MEM_OBJECT_IMAGE2D: u32 = 0x10F1;
pub(crate) const PROGRAM_BUILD_LOG: u32 = 0x1183;
pub(crate) const KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE: u32 = 0x11B3;
