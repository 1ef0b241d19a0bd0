//! `libsorrel.so`: the C ABI, and the list of the back ends that are shipped.

use sorrel_runtime::device::{Device, DeviceKind, Provider, Search};
use std::sync::Arc;

fn host() -> Option<Arc<dyn Device>> {
    sorrel_cpu::device().ok()
}

/// A GPU under Vulkan, whether or not it is listed so.
fn twin(uuid: [u8; 16]) -> Option<Arc<dyn Device>> {
    let all = sorrel_vulkan::devices(&Search { is_named: true, ..Search::default() }, host);
    all.into_iter().find(|device| device.properties().uuid == uuid)
}

// The first device is the default one. Vulkan's come last, since they have the fewest features.
sorrel_icd::driver![
    Provider { name: "nvidia", kind: DeviceKind::Gpu, find: |_| sorrel_cuda::devices(host, twin) },
    sorrel_cpu::PROVIDER,
    Provider {
        name: "vulkan",
        kind: DeviceKind::Gpu,
        find: |search| sorrel_vulkan::devices(search, host),
    },
];
