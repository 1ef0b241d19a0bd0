//! Finding devices, and dividing them.

use super::device_info;
use super::platform::Platform;
use crate::abi::{Handle, Info, Listing, Out, Properties};
use crate::cl;
use sorrel_runtime::device::Device;
use sorrel_runtime::{LogicalDevice, Partition, Result, bail, ensure, process};
use sorrel_sys::environment;
use std::sync::{Arc, LazyLock};

/// Each kind of device is looked for when it is first asked for.
static CPUS: LazyLock<Vec<Arc<LogicalDevice>>> = LazyLock::new(|| {
    let complain = |error: &_| sorrel_sys::log(format_args!("there is no CPU device: {error}"));
    roots("cpu", || sorrel_cpu::device().inspect_err(complain).into_iter().collect())
});
static GPUS: LazyLock<Vec<Arc<LogicalDevice>>> =
    LazyLock::new(|| roots("gpu", || sorrel_cuda::devices(|| sorrel_cpu::device().ok())));

/// The devices that `find` returns, unless `SORREL_DEVICES` hides this kind.
fn roots(kind: &str, find: impl FnOnce() -> Vec<Arc<dyn Device>>) -> Vec<Arc<LogicalDevice>> {
    let choices = [("all", None), ("cpu", Some("cpu")), ("gpu", Some("gpu"))];
    if environment::choice("SORREL_DEVICES", &choices).flatten().is_some_and(|only| only != kind) {
        return Vec::new();
    }
    let devices: Vec<_> = find().into_iter().map(LogicalDevice::root).collect();
    for device in &devices {
        Handle::publish(device.clone());
    }
    devices
}

/// GPUs come first, so the first one is the default device.
pub fn of_type(types: u64) -> Result<Vec<Arc<LogicalDevice>>> {
    let known = (cl::DEVICE_TYPE_CUSTOM << 1) - 1;
    let is_valid =
        types == cl::DEVICE_TYPE_ALL || types == u64::MAX || (1..=known).contains(&types);
    ensure!(is_valid, InvalidDeviceType, "{types:#x} is not a device type");
    let wanted = [(cl::DEVICE_TYPE_GPU, &GPUS), (cl::DEVICE_TYPE_CPU, &CPUS)];
    let mut devices = Vec::new();
    let mut wants_default = types & cl::DEVICE_TYPE_DEFAULT != 0;
    for (kind, found) in wanted {
        if types & kind != 0 {
            devices.extend(found.iter().cloned());
        } else if wants_default {
            devices.extend(found.first().cloned());
        }
        wants_default &= devices.is_empty();
    }
    ensure!(!devices.is_empty(), DeviceNotFound, "there is no device of the type {types:#x}");
    Ok(devices)
}

fn partition(properties: Properties) -> Result<Partition> {
    const EQUALLY: u64 = cl::DEVICE_PARTITION_EQUALLY as u64;
    const BY_COUNTS: u64 = cl::DEVICE_PARTITION_BY_COUNTS as u64;
    match properties.words(1).as_slice() {
        [EQUALLY, share, ..] => Ok(Partition::Equally(*share)),
        [BY_COUNTS, counts @ .., 0] => Ok(Partition::ByCounts(counts.to_vec())),
        _ => bail!(InvalidValue, "a device is partitioned equally or by counts"),
    }
}

entry_points!(
    fn clGetDeviceIDs(
        platform: Platform,
        types: u64,
        listing: Listing<Handle<LogicalDevice>>,
    ) -> Status {
        platform.require_own_or_null()?;
        listing.require_purpose()?;
        let devices = of_type(types).inspect_err(|_| listing.give(0, []))?;
        listing.give(devices.len(), devices.iter().map(|device| Handle::of(&**device)));
        Ok(())
    }

    fn clGetDeviceInfo(device: Handle<LogicalDevice>, name: u32, info: Info) -> Status {
        match name {
            cl::DEVICE_REFERENCE_COUNT => info.uint(device.references()?),
            _ => device_info::answer(&*device.get()?, name, info),
        }
    }

    fn clCreateSubDevices(
        device: Handle<LogicalDevice>,
        properties: Properties,
        listing: Listing<Handle<LogicalDevice>>,
    ) -> Status {
        let (device, partition) = (device.get()?, partition(properties)?);
        let count = device.shares(&partition)?.len();
        listing.require_room(count)?;
        let parts = if listing.wants_items() { device.split(&partition)? } else { Vec::new() };
        listing.give(count, parts.into_iter().map(Handle::publish));
        Ok(())
    }

    fn clRetainDevice(device: Handle<LogicalDevice>) -> Status {
        device.get()?.parent().map_or(Ok(()), |_| device.retain())
    }

    fn clReleaseDevice(device: Handle<LogicalDevice>) -> Status {
        let is_root = device.get()?.parent().is_none();
        if is_root { Ok(()) } else { device.release() }
    }

    fn clGetDeviceAndHostTimer(
        device: Handle<LogicalDevice>,
        on_device: Out<u64>,
        on_host: Out<u64>,
    ) -> Status {
        device.get()?;
        let has_places = !on_device.is_null() && !on_host.is_null();
        ensure!(has_places, InvalidValue, "the place for a timestamp is null");
        let now = process::now();
        on_device.set(now);
        on_host.set(now);
        Ok(())
    }

    fn clGetHostTimer(device: Handle<LogicalDevice>, on_host: Out<u64>) -> Status {
        device.get()?;
        ensure!(!on_host.is_null(), InvalidValue, "the place for the timestamp is null");
        on_host.set(process::now());
        Ok(())
    }
);
