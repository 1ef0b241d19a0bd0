//! The loader, and an instance that holds one driver or all of them.

use crate::Cause;
use ash::vk;
use libloading::Library;
use serde::{Deserialize, Serialize};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

/// How an adapter's driver gets into a process.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Route {
    /// This library alone is handed to the loader. Others may crash, or bring an LLVM with them.
    Alone(PathBuf),
    /// The loader opens every driver, since it or this driver is too old for the other way.
    WithAll,
}

/// It is never destroyed, and its libraries are never closed.
pub struct Instance {
    pub entry: ManuallyDrop<ash::Entry>,
    pub api: ash::Instance,
}

impl Instance {
    pub fn open(route: &Route) -> Result<Self, Cause> {
        // SAFETY: the loader may be loaded into any process.
        let entry = unsafe { ash::Entry::load() }.map_err(|why| Cause::NoLoader(why.to_string()));
        let entry = ManuallyDrop::new(entry?);
        let application =
            vk::ApplicationInfo::default().engine_name(c"Sorrel").api_version(vk::API_VERSION_1_3);
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);
        let extensions = [ash::lunarg::direct_driver_loading::NAME.as_ptr()];
        let (drivers, mut list);
        if let Route::Alone(library) = route {
            drivers = [vk::DirectDriverLoadingInfoLUNARG::default()
                .pfn_get_instance_proc_addr(driver_entry(library)?)];
            list = vk::DirectDriverLoadingListLUNARG::default()
                .mode(vk::DirectDriverLoadingModeLUNARG::EXCLUSIVE)
                .drivers(&drivers);
            info = info.enabled_extension_names(&extensions).push_next(&mut list);
        }
        // SAFETY: all that `info` points to is alive.
        match unsafe { entry.create_instance(&info, None) } {
            Ok(api) => Ok(Self { entry, api }),
            Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => Err(Cause::NoDriver),
            Err(code) => Err(Cause::failed("starting the driver")(code)),
        }
    }

    pub fn adapters(&self) -> Result<Vec<vk::PhysicalDevice>, Cause> {
        // SAFETY: the instance is alive.
        match unsafe { self.api.enumerate_physical_devices() } {
            Ok(adapters) if !adapters.is_empty() => Ok(adapters),
            Ok(_) | Err(vk::Result::ERROR_INITIALIZATION_FAILED) => Err(Cause::NoAdapter),
            Err(code) => Err(Cause::failed("listing the GPUs")(code)),
        }
    }
}

fn driver_entry(library: &Path) -> Result<vk::PFN_vkGetInstanceProcAddrLUNARG, Cause> {
    // SAFETY: the loader would load the same library, and call this symbol with this signature.
    unsafe {
        let library = ManuallyDrop::new(Library::new(library).map_err(|_| Cause::NoDriver)?);
        let symbol = library.get(b"vk_icdGetInstanceProcAddr\0").map_err(|_| Cause::NoDriver)?;
        Ok(Some(*symbol))
    }
}
