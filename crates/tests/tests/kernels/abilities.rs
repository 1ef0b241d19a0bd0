//! What a device can do, as the names that a case's `needs` line and the grammar's conditions use.

use crate::claims::offered;
use sorrel_tests::{cl, device, device_info, device_text, query_list};
use std::env;
use std::ptr::null_mut;

const NVIDIA: u32 = 0x10de;

type Test = fn() -> bool;

/// The abilities that are neither extensions nor features of OpenCL C, each with its test.
pub const OTHERS: [(&str, Test); 10] = [
    ("ragged_groups", || device_info::<u32>(cl::CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT) != 0),
    ("denormals", || has_float_flag(cl::CL_FP_DENORM)),
    ("rounded_division", || has_float_flag(cl::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT)),
    ("svm", || device_info::<u64>(cl::CL_DEVICE_SVM_CAPABILITIES) != 0),
    ("large_buffers", || device_info::<u64>(cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE) > 4 << 30),
    ("cpu", is_cpu),
    // The driver fuses multiplications and additions at every level but SSE4.2.
    ("fusing_cpu", || {
        let is_held_back = env::var("SORREL_CPU_LEVEL").is_ok_and(|level| level == "sse4.2");
        is_cpu() && sorrel_tests::host::simd_levels()[0] != "sse4.2" && !is_held_back
    }),
    // In a short branch that no work-item takes, lavapipe still stops at a barrier, and still loads
    // from an address that all of them share.
    ("inert_branches", || !device_text(cl::CL_DEVICE_NAME).contains("llvmpipe")),
    // A Vulkan device refuses an array of 256 KiB.
    ("large_private_arrays", || {
        is_cpu() || device_text(cl::CL_DEVICE_VENDOR).starts_with("NVIDIA")
    }),
    // One work-item can wait for another. No query says so.
    ("independent_work_items", || {
        is_cpu() || (device_info::<u32>(cl::CL_DEVICE_VENDOR_ID) == NVIDIA && !is_before_volta())
    }),
];

/// With a number after it, this says that a kernel may require sub-groups of that size.
pub const SUB_GROUPS_OF: &str = "sub_groups_of_";

fn is_cpu() -> bool {
    device_info::<u64>(cl::CL_DEVICE_TYPE) & cl::CL_DEVICE_TYPE_CPU != 0
}

fn is_before_volta() -> bool {
    device_text(cl::CL_DEVICE_EXTENSIONS).contains("cl_nv_device_attribute_query")
        && device_info::<u32>(cl::CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) < 7
}

fn has_float_flag(flag: u64) -> bool {
    device_info::<u64>(cl::CL_DEVICE_SINGLE_FP_CONFIG) & flag != 0
}

pub fn abilities() -> Vec<String> {
    let mut names = offered();
    names.extend(OTHERS.into_iter().filter(|(_, holds)| holds()).map(|(name, _)| name.into()));
    // SAFETY: this is only given a buffer of the size that is stated, or none.
    let ask = |size, list, used: *mut usize| unsafe {
        cl::clGetDeviceInfo(device(), cl::CL_DEVICE_SUB_GROUP_SIZES_INTEL, size, list, used)
    };
    if ask(0, null_mut(), &mut 0) == cl::CL_SUCCESS {
        let sizes = query_list::<usize>(ask);
        names.extend(sizes.iter().map(|size| format!("{SUB_GROUPS_OF}{size}")));
    }
    names
}
