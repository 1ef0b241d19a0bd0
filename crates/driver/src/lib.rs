//! `libsorrel.so`: the C ABI, and the list of the back ends that are shipped.

use sorrel_runtime::device::{DeviceKind, Provider};

// GPUs come first, so that one of them is the default device.
sorrel_icd::driver![
    Provider { kind: DeviceKind::Gpu, find: || sorrel_cuda::devices(|| sorrel_cpu::device().ok()) },
    sorrel_cpu::PROVIDER,
];
