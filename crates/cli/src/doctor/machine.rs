//! Findings about the machine, and not about one driver.

use super::finding::{Finding, quoted};
use super::vulkan::Explanation;
use crate::hardware::{AMD, Gpu, INTEL, NVIDIA};
use crate::registry::Registry;
use nix::unistd::{AccessFlags, Gid, Group, access};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

const INSTALL_SORREL: &str = "sudo sorrel install";

pub fn registration(registry: &Registry) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Err(reason) = &registry.loader {
        let advice = "Programs reach drivers through libOpenCL.so.1. Install it: the package is ocl-icd on most \
                      systems, and ocl-icd-libopencl1 on Debian and Ubuntu.";
        findings.push(Finding::fault(
            "no-loader",
            "There is no working OpenCL loader",
            vec![reason.to_string()],
            advice,
        ));
    }
    let (folder, is_empty) = (registry.default_folder.display(), registry.drivers.is_empty());
    match &registry.redirection {
        Some((variable, value)) if is_empty || !registry.hidden.is_empty() => {
            let mut evidence = vec![format!("{variable}={}", quoted(value))];
            evidence.extend(is_empty.then(|| "there is no .icd file there".into()));
            evidence.extend(
                registry
                    .hidden
                    .iter()
                    .map(|name| format!("the loader passes over {name} in {folder}")),
            );
            let title = format!(
                "{variable} hides {}",
                if is_empty { "every driver" } else { "some drivers" }
            );
            let advice = "Unless you mean that, unset the variable.";
            let finding = Finding::fault("hidden-drivers", title, evidence, advice)
                .with_command(format!("unset {variable}"));
            findings.push(if is_empty { finding } else { finding.warning() });
        }
        None if is_empty => {
            let advice = "Install your GPU maker's OpenCL package, or register Sorrel.";
            let evidence = vec![format!("there is no .icd file in {folder}")];
            let finding =
                Finding::fault("no-icd", "No OpenCL driver is registered", evidence, advice);
            findings.push(finding.with_command(INSTALL_SORREL.to_owned()));
        }
        _ => {}
    }
    findings
}

pub fn no_device() -> Finding {
    let (evidence, advice) =
        (vec!["no driver lists one".into()], "Register Sorrel, which runs on the CPU.");
    Finding::fault("no-device", "There is no OpenCL device", evidence, advice)
        .with_command(INSTALL_SORREL.to_owned())
}

/// Why a GPU has no OpenCL device, if it is of a kind that could have one.
pub fn unserved(gpu: &Gpu, root: &Path, explain: impl Fn(&Gpu) -> Explanation) -> Option<Finding> {
    if gpu.served == Some(true) {
        return None;
    }
    let subject = format!("{} at {}", gpu.name, gpu.address);
    let (present, absent): (Vec<_>, Vec<_>) = gpu.nodes.iter().partition(|node| node.exists());
    let is_denied =
        |node: &&PathBuf| access(node.as_path(), AccessFlags::R_OK | AccessFlags::W_OK).is_err();
    let denied: Vec<_> = present.into_iter().filter(is_denied).collect();
    if !denied.is_empty() {
        return Some(no_permission(&subject, &denied, root));
    }
    let package = match gpu.vendor_id {
        _ if gpu.served.is_none() => return None,
        Some(AMD | INTEL) | None => "Mesa's Vulkan drivers, which Sorrel uses",
        Some(NVIDIA) => "NVIDIA's driver, whose libcuda.so.1 Sorrel also uses",
        // The rest on PCI are the display chips of servers and virtual machines.
        Some(_) => return None,
    };
    let (evidence, advice) = match (&gpu.kernel_driver, absent.first()) {
        (None, _) if gpu.nodes.is_empty() => (
            vec!["no kernel driver is bound to it".into()],
            format!("Load its kernel module, and install {package}."),
        ),
        (_, Some(node)) => (
            vec![format!("{} does not exist", node.display())],
            "In a container, pass the device node in. Elsewhere, reload the kernel module.".into(),
        ),
        _ => {
            let Explanation { mut evidence, advice } = explain(gpu);
            evidence.insert(0, "no driver lists a device for it".into());
            (evidence, advice.into())
        }
    };
    Some(
        Finding::fault("unserved-gpu", format!("No driver serves {subject}"), evidence, advice)
            .warning(),
    )
}

fn no_permission(subject: &str, nodes: &[&PathBuf], root: &Path) -> Finding {
    let (mut evidence, mut groups) = (Vec::new(), Vec::new());
    for (node, status) in nodes.iter().filter_map(|node| Some((node, node.metadata().ok()?))) {
        let group = group_name(root, status.gid());
        evidence.push(format!(
            "{} has group {group} and mode {:04o}",
            node.display(),
            status.mode() & 0o777
        ));
        if status.mode() & 0o060 == 0o060 && group != "root" && !groups.contains(&group) {
            groups.push(group);
        }
    }
    let title = format!("You may not open the device nodes of {subject}");
    if groups.is_empty() {
        let advice = "No ordinary group may use them. Add a udev rule that gives them to the group render, with mode 0660.";
        return Finding::fault("permission", title, evidence, advice);
    }
    let advice = format!("Join the group {}, then log out and in again.", groups.join(" and "));
    let command = format!("sudo usermod -aG {} \"$USER\"", quoted(&groups.join(",")));
    Finding::fault("permission", title, evidence, advice).with_command(command)
}

/// Local groups are in `/etc/group`, and the name service knows the rest.
fn group_name(root: &Path, gid: u32) -> String {
    let local = std::fs::read_to_string(root.join("etc/group")).unwrap_or_default();
    let entry = local.lines().find(|line| line.split(':').nth(2) == Some(&gid.to_string()));
    let name = entry.and_then(|line| line.split(':').next()).map(String::from);
    name.or_else(|| Some(Group::from_gid(Gid::from_raw(gid)).ok()??.name))
        .unwrap_or_else(|| gid.to_string())
}
