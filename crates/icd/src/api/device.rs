//! Finding devices, and dividing them.

use super::disguise::type_bit;
use super::platform::Platform;
use super::{device_info, listings};
use crate::abi::{Handle, Info, Listing, Out, Properties};
use opencl_sys as cl;
use sorrel_runtime::device::{DeviceKind, Provider, Search};
use sorrel_runtime::{LogicalDevice, Partition, Result, bail, ensure};
use sorrel_sys::sync::OnceLock;
use sorrel_sys::{clock, environment};
use std::sync::Arc;

/// Each of the driver's providers, and its devices once they have been asked for.
static PROVIDERS: OnceLock<Vec<(&Provider, OnceLock<Roots>)>> = OnceLock::new();

type Roots = Vec<Arc<LogicalDevice>>;

/// Only the first call counts.
pub fn set_providers(providers: &'static [Provider]) {
    PROVIDERS.get_or_init(|| providers.iter().map(|it| (it, OnceLock::new())).collect());
}

fn word_for(kind: DeviceKind) -> &'static str {
    match kind {
        DeviceKind::Cpu => "cpu",
        DeviceKind::Gpu => "gpu",
    }
}

/// The devices that `provider` finds, unless `SORREL_DEVICES` hides them.
fn roots(provider: &Provider) -> Roots {
    let providers = || PROVIDERS.get().into_iter().flatten();
    let mut words = vec!["all", "cpu", "gpu"];
    words.extend(providers().map(|(it, _)| it.name).filter(|&name| name != "cpu"));
    let chosen = environment::choices("SORREL_DEVICES", &words).unwrap_or_else(|| vec!["all"]);
    let is_named = chosen.contains(&provider.name);
    if !is_named && !chosen.contains(&"all") && !chosen.contains(&word_for(provider.kind)) {
        return Vec::new();
    }
    let found = providers().filter_map(|(_, found)| found.get()).flatten();
    let search = Search { is_named, served: found.map(|it| it.properties().uuid).collect() };
    let devices: Vec<_> = (provider.find)(&search).into_iter().map(LogicalDevice::root).collect();
    for device in &devices {
        Handle::publish(device.clone());
    }
    devices
}

/// In the order of the providers. The first of all is the default device.
pub fn of_type(types: u64) -> Result<Roots> {
    let known = (cl::CL_DEVICE_TYPE_CUSTOM << 1) - 1;
    let is_valid =
        types == cl::CL_DEVICE_TYPE_ALL || types == u64::MAX || (1..=known).contains(&types);
    ensure!(is_valid, InvalidDeviceType, "{types:#x} is not a device type");
    listings::note_request(types);
    let mut devices = Vec::new();
    for (provider, found) in PROVIDERS.get().into_iter().flatten() {
        let found = || found.get_or_init(|| roots(provider));
        if types & type_bit(provider.kind) != 0 {
            devices.extend(found().iter().cloned());
        } else if types & cl::CL_DEVICE_TYPE_DEFAULT != 0 && devices.is_empty() {
            devices.extend(found().first().cloned());
        }
    }
    ensure!(!devices.is_empty(), DeviceNotFound, "there is no device of the type {types:#x}");
    Ok(devices)
}

fn partition(properties: Properties) -> Result<Partition> {
    const EQUALLY: u64 = cl::CL_DEVICE_PARTITION_EQUALLY as u64;
    const BY_COUNTS: u64 = cl::CL_DEVICE_PARTITION_BY_COUNTS as u64;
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
        if listing.wants_items() {
            listings::note_given(&devices);
        }
        listing.give(devices.len(), devices.iter().map(|device| Handle::of(&**device)));
        Ok(())
    }

    fn clGetDeviceInfo(device: Handle<LogicalDevice>, name: u32, info: Info) -> Status {
        match name {
            cl::CL_DEVICE_REFERENCE_COUNT => info.uint(device.references()?),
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
        let now = clock::now();
        on_device.set(now);
        on_host.set(now);
        Ok(())
    }

    fn clGetHostTimer(device: Handle<LogicalDevice>, on_host: Out<u64>) -> Status {
        device.get()?;
        ensure!(!on_host.is_null(), InvalidValue, "the place for the timestamp is null");
        on_host.set(clock::now());
        Ok(())
    }
);
