//! Why Sorrel's Vulkan device does not serve a GPU, and what would change that.

use crate::hardware::Gpu;
use sorrel_libvulkan::{Adapter, AdapterKind, Cause, Refusal, Survey};

pub struct Explanation {
    pub evidence: Vec<String>,
    pub advice: &'static str,
}

fn is_on_wsl(gpu: &Gpu) -> bool {
    gpu.kernel_driver.as_deref() == Some("dxgkrnl")
}

pub fn explain(gpu: &Gpu, survey: &Survey) -> Explanation {
    let is_its_vendor = |id: u32| gpu.vendor_id.is_none_or(|own| own == u64::from(id));
    let serves = |adapter: &&Adapter| match adapter.pci_address {
        Some([domain, bus, device, function]) if !is_on_wsl(gpu) => {
            gpu.address == format!("{domain:04x}:{bus:02x}:{device:02x}.{function:x}")
        }
        _ => adapter.kind != AdapterKind::Software && is_its_vendor(adapter.vendor_id),
    };
    if let Some(adapter) = survey.adapters.iter().find(serves) {
        return Explanation {
            evidence: vec![format!("Vulkan has it, as {} on {}", adapter.name, adapter.driver)],
            advice: "Sorrel can drive it. Register Sorrel, and see that neither SORREL_DEVICES nor \
                     CUDA_VISIBLE_DEVICES hides it.",
        };
    }
    let because = |wanted: &dyn Fn(&Refusal) -> bool, advice| {
        let refusal = survey.refusals.iter().find(|refusal| wanted(refusal))?;
        Some(Explanation { evidence: vec![refusal.to_string()], advice })
    };
    let is_refused = |refusal: &Refusal| {
        refusal.cause != Cause::OldLavapipe && refusal.vendor_id.is_some_and(is_its_vendor)
    };
    let has_failed = |it: &Refusal| matches!(it.cause, Cause::Crashed(_) | Cause::Failed { .. });
    let no_loader = "Sorrel reaches it through Vulkan. Install the loader: the package is \
                     libvulkan1 on Debian and Ubuntu, and vulkan-loader on most other systems.";
    because(&|refusal| matches!(refusal.cause, Cause::NoLoader(_)), no_loader)
        .or_else(|| {
            because(
                &is_refused,
                "Update its Vulkan driver. If that is not enough, Sorrel cannot use it.",
            )
        })
        .or_else(|| because(&has_failed, "Update that Vulkan driver, or remove its manifest."))
        .unwrap_or_else(|| no_driver(gpu))
}

fn no_driver(gpu: &Gpu) -> Explanation {
    let advice = match gpu.kernel_driver.as_deref() {
        _ if is_on_wsl(gpu) => {
            "On WSL, Sorrel needs NVIDIA's Windows driver, or else Mesa's Vulkan driver Dozen. Debian \
             and Ubuntu leave that out. Install vulkan-dzn on Arch Linux, or build Mesa with \
             -Dvulkan-drivers=microsoft-experimental."
        }
        Some("radeon") => {
            "Vulkan needs the kernel driver amdgpu. For a card from 2012 on, boot with \
             radeon.si_support=0 radeon.cik_support=0 amdgpu.si_support=1 amdgpu.cik_support=1."
        }
        Some("nvidia") => "Install the libraries of NVIDIA's driver. Sorrel uses libcuda.so.1.",
        _ => {
            "If you want to compute on it, install the Vulkan loader and Mesa's Vulkan drivers, which \
             Sorrel uses. The packages are libvulkan1 and mesa-vulkan-drivers on Debian and Ubuntu."
        }
    };
    Explanation { evidence: vec!["no Vulkan driver has it".to_owned()], advice }
}
