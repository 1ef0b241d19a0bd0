//! `libsorrel.so`: the C ABI, and the list of the back ends that are shipped.

use sorrel_runtime::device::{Device, DeviceKind, Provider};
use std::sync::Arc;

fn host() -> Option<Arc<dyn Device>> {
    sorrel_cpu::device().ok()
}

// The first device is the default one. Vulkan's come last, since they have the fewest features.
sorrel_icd::driver![
    Provider { name: "nvidia", kind: DeviceKind::Gpu, find: |_| sorrel_cuda::devices(host) },
    sorrel_cpu::PROVIDER,
    Provider {
        name: "vulkan",
        kind: DeviceKind::Gpu,
        find: |search| sorrel_vulkan::devices(search, host),
    },
];
