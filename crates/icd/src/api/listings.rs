//! Counts a program's requests for devices, so that `sorrel run` can say why it used none.

use super::disguise;
use opencl_sys as cl;
use sorrel_runtime::LogicalDevice;
use sorrel_runtime::watch::{self, Counter};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The loader ocl-icd counts each platform's devices of these types, in this order, before the
/// program gets its first answer.
const LOADERS_REQUESTS: [u64; 3] =
    [cl::CL_DEVICE_TYPE_GPU, cl::CL_DEVICE_TYPE_CPU, cl::CL_DEVICE_TYPE_ALL];

fn counters(types: u64) -> Vec<Counter> {
    if types & cl::CL_DEVICE_TYPE_ALL == cl::CL_DEVICE_TYPE_ALL {
        return vec![Counter::AskedAll];
    }
    let kinds = [
        (cl::CL_DEVICE_TYPE_DEFAULT, Counter::AskedDefault),
        (cl::CL_DEVICE_TYPE_CPU, Counter::AskedCpu),
        (cl::CL_DEVICE_TYPE_GPU, Counter::AskedGpu),
        (cl::CL_DEVICE_TYPE_ACCELERATOR | cl::CL_DEVICE_TYPE_CUSTOM, Counter::AskedAccelerator),
    ];
    kinds.into_iter().filter(|(bits, _)| types & bits != 0).map(|(_, counter)| counter).collect()
}

pub fn note_request(types: u64) {
    /// How many of the process's first requests were the loader's, or more than all once one was not.
    static MATCHED: AtomicUsize = AtomicUsize::new(0);
    counters(types).into_iter().for_each(watch::count);
    let matched = MATCHED.load(Relaxed);
    let matches = LOADERS_REQUESTS.get(matched) == Some(&types);
    MATCHED.store(if matches { matched + 1 } else { usize::MAX }, Relaxed);
    if matches && matched + 1 == LOADERS_REQUESTS.len() {
        LOADERS_REQUESTS.into_iter().flat_map(counters).for_each(watch::discount);
    }
}

pub fn note_given(devices: &[Arc<LogicalDevice>]) {
    for device in devices {
        let is_gpu = disguise::type_bit(device.properties().kind) == cl::CL_DEVICE_TYPE_GPU;
        watch::count(if is_gpu { Counter::GivenGpu } else { Counter::GivenCpu });
    }
}
