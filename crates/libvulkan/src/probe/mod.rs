//! The probe: a child process that loads one driver, and tries each of its adapters.
//!
//! It sends a [`Report`], and then the [`Route`] to the driver. Trying the route comes last, so
//! that a driver which crashes on it still serves.

mod floats;

use crate::describe::describe;
use crate::instance::Instance;
use crate::{Adapter, AdapterKind, Cause, Gpu, MemoryClass, Refusal, Route};
use ash::vk;
use serde::{Deserialize, Serialize};
use sorrel_protocol::wire;
use sorrel_sys::graphics;
use sorrel_sys::parent::Parent;
use std::io;
use std::path::{Path, PathBuf};

/// `sorrel-compiler` calls [`serve`] if it is given this, and then the path of a manifest.
pub const FLAG: &str = "--probe-vulkan";

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Report {
    pub adapters: Vec<Adapter>,
    pub refusals: Vec<Refusal>,
    /// Every library that was loaded. The report is stale once one of them has changed.
    pub libraries: Vec<PathBuf>,
}

/// The environment must name `manifest` as the loader's only driver.
pub fn serve(manifest: &Path) -> io::Result<()> {
    let mut parent = Parent::connect()?;
    let _ = parent.exit_on_hang_up();
    let mut report = Report::default();
    if let Err(cause) = examine_driver(&mut report) {
        let subject = manifest.display().to_string();
        report.refusals.push(Refusal { subject, vendor_id: None, cause });
    }
    report.libraries = graphics::loaded_libraries();
    parent.send(&wire::frame(&report)?)?;
    let alone = library_of(manifest).map(Route::Alone).filter(|route| {
        let opens = |it: &Adapter| Gpu::open(&Adapter { route: route.clone(), ..it.clone() });
        report.adapters.iter().all(|adapter| opens(adapter).is_ok())
    });
    parent.send(&wire::frame(&alone.unwrap_or(Route::WithAll))?)
}

fn examine_driver(report: &mut Report) -> Result<(), Cause> {
    let instance = Instance::open(&Route::WithAll)?;
    for handle in instance.adapters()? {
        let tried = describe(&instance, handle).and_then(|adapter| {
            let (subject, vendor_id) = (adapter.name.clone(), Some(adapter.vendor_id));
            examine_adapter(adapter).map_err(|cause| Refusal { subject, vendor_id, cause })
        });
        match tried {
            Ok(adapter) => report.adapters.push(adapter),
            Err(refusal) => report.refusals.push(refusal),
        }
    }
    Ok(())
}

fn examine_adapter(mut adapter: Adapter) -> Result<Adapter, Cause> {
    let gpu = Gpu::open(&adapter)?;
    let failed = Cause::failed("running a shader");
    let buffer = gpu.allocate(MemoryClass::Host, 4096).map_err(&failed)?;
    floats::measure(&gpu, &buffer, &mut adapter.facts).map_err(&failed)?;
    // Unless it is asked not to, a GPU may flush a `float` in any instruction that was not tried.
    let single = &mut adapter.facts.single;
    single.keeps_denormals &= single.preserves_denormals || adapter.kind == AdapterKind::Software;
    let host_flags = gpu.memory_type(MemoryClass::Host).property_flags;
    adapter.has_unified_memory = adapter.kind != AdapterKind::Discrete
        && host_flags.contains(vk::MemoryPropertyFlags::HOST_CACHED);
    adapter.has_one_pointer = buffer.host_address == Some(buffer.device_address as usize);
    adapter.memory.device_heap = gpu.heap(MemoryClass::Device).1;
    adapter.memory.host_heap = gpu.heap(MemoryClass::Host).1;
    Ok(adapter)
}

/// A bare name is left to the dynamic linker, and any other path starts at the manifest's folder.
fn library_of(manifest: &Path) -> Option<PathBuf> {
    let fields: serde_json::Value = serde_json::from_slice(&std::fs::read(manifest).ok()?).ok()?;
    let library = Path::new(fields["ICD"]["library_path"].as_str()?);
    match library.components().count() {
        1 => Some(library.to_owned()),
        _ => Some(std::path::absolute(manifest).ok()?.with_file_name(library)),
    }
}
