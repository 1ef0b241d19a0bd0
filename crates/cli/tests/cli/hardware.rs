//! GPUs in made-up `/sys` and `/dev` trees. The faulty driver's device has AMD's vendor id.

use crate::machine::Machine;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;

fn pci(machine: &Machine, address: &str, [class, vendor, device]: [u32; 3], driver: Option<&str>) {
    let folder = format!("sys/bus/pci/devices/{address}");
    for (name, value) in [("class", class), ("vendor", vendor), ("device", device)] {
        machine.write(&format!("{folder}/{name}"), format!("{value:#06x}\n"));
    }
    if let Some(driver) = driver {
        machine.link(&format!("{folder}/driver"), format!("../../drivers/{driver}"));
    }
}

fn radeon(machine: &Machine) {
    pci(machine, "0000:03:00.0", [0x03_0000, 0x1002, 0x73bf], Some("amdgpu"));
    machine.link("sys/class/drm/renderD128/device", "../../../bus/pci/devices/0000:03:00.0");
    let nodes = "sys/class/kfd/kfd/topology/nodes";
    machine.write(&format!("{nodes}/0/properties"), "cpu_cores_count 16\nsimd_count 0\n");
    let gpu = "simd_count 160\ngfx_target_version 100300\nlocation_id 768\ndomain 0\n";
    machine.write(&format!("{nodes}/1/properties"), gpu);
    machine.write("usr/share/misc/pci.ids", "1002  Advanced Micro Devices\n\t73bf  Navi 21\n");
    machine.write("dev/kfd", "");
    machine.write("dev/dri/renderD128", "");
}

#[test]
fn gpus_are_matched_with_devices() {
    let machine = Machine::new().drivers(&["sound"]);
    radeon(&machine);
    pci(&machine, "0000:00:02.0", [0x03_0000, 0x8086, 0x46a6], None);
    pci(&machine, "0000:00:1f.3", [0x04_0300, 0x8086, 0x51c8], Some("snd_hda_intel"));
    pci(&machine, "0000:05:00.0", [0x03_0000, 0x1a03, 0x2000], Some("ast"));
    pci(&machine, "0000:41:00.0", [0x03_0200, 0x10de, 0x2330], Some("nvidia"));
    machine.link("sys/devices/platform/fb000000.gpu/driver", "../panfrost");
    machine.link("sys/class/drm/renderD129/device", "../../../devices/platform/fb000000.gpu");
    machine.write("dev/dri/renderD129", "");
    machine.ask(&["info"]).snapshot("info_gpus");
    machine.ask(&["doctor"]).snapshot("doctor_gpus");
}

#[test]
fn one_device_without_an_address_may_be_either_of_two_gpus() {
    let machine = Machine::new().drivers(&["sound"]);
    radeon(&machine);
    pci(&machine, "0000:04:00.0", [0x03_0000, 0x1002, 0x164e], Some("amdgpu"));
    let gpus = &machine.ask(&["info", "--json"]).json()["gpus"];
    assert_eq!(gpus.as_array().unwrap().iter().filter(|gpu| gpu["served"].is_null()).count(), 2);
}

#[test]
fn wsl_has_one_node_for_all_gpus() {
    let machine = Machine::new();
    pci(&machine, "5d1c:00:00.0", [0x03_0200, 0x1414, 0x008e], Some("dxgkrnl"));
    machine.write("dev/dxg", "");
    machine.ask(&["info"]).snapshot("info_wsl");
    assert_eq!(
        machine.drivers(&["sound"]).ask(&["info", "--json"]).json()["gpus"][0]["served"],
        true
    );
}

#[test]
fn a_card_without_a_device_gets_advice_about_vulkan() {
    let advice = |machine: &Machine| {
        let findings = machine.ask(&["doctor", "--json"]).json()["findings"].clone();
        let mut findings = findings.as_array().unwrap().iter();
        findings.find(|finding| finding["kind"] == "unserved-gpu").unwrap().to_string()
    };
    let machine = Machine::with_own_command().drivers(&["no_device"]);
    radeon(&machine);
    assert!(advice(&machine).contains("mesa-vulkan-drivers"));
    machine.write("usr/share/vulkan/icd.d/radeon_icd.json", "{}");
    machine.script("moved tree/libexec/sorrel-compiler", "kill -SEGV $$");
    let crashed = advice(&machine);
    assert!(crashed.contains("radeon_icd.json: the driver could not be probed"), "{crashed}");

    let wsl = Machine::new().drivers(&["no_device"]);
    wsl.write("dev/dxg", "");
    assert!(advice(&wsl).contains("Dozen"));
}

#[test]
fn node_without_permission_names_the_group_to_join() {
    const NOBODY: u32 = 65534;
    let machine = Machine::with_own_command().drivers(&["no_device"]);
    radeon(&machine);
    machine.run(machine.command("chmod").args(["-R", "o+rX", "."])).succeeded();
    // The owner's bits count for the owner, so this mode shuts out whoever runs the test.
    let node = machine.path("dev/kfd");
    fs::set_permissions(&node, Permissions::from_mode(0o060)).unwrap();
    fs::set_permissions(machine.path("dev/dri/renderD128"), Permissions::from_mode(0o666)).unwrap();
    machine.write("etc/group", format!("render:x:{}:\n", node.metadata().unwrap().gid()));
    let mut doctor = machine.sorrel(&["doctor"]);
    if nix::unistd::geteuid().is_root() {
        doctor.uid(NOBODY).gid(NOBODY);
    }
    machine.run(&mut doctor).snapshot("doctor_permission");
}
