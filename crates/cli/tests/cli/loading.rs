//! `sorrel doctor` on drivers that the loader cannot load, or does not see.

use crate::machine::{FAULTY_SOURCE, Machine};

#[test]
fn no_loader() {
    let machine = Machine::new().drivers(&["sound"]);
    machine.write("broken/libOpenCL.so.1", "");
    let mut doctor = machine.sorrel(&["doctor"]);
    machine.run(doctor.env("LD_LIBRARY_PATH", machine.path("broken"))).snapshot("doctor_no_loader");
}

#[test]
fn no_icd_file() {
    Machine::new().ask(&["doctor"]).snapshot("doctor_no_icd");
}

#[test]
fn variable_that_hides_drivers() {
    let machine = Machine::new().drivers(&["sound", "other"]);
    let doctor = |vendors| {
        machine.run(machine.sorrel(&["doctor"]).env("OCL_ICD_VENDORS", machine.path(vendors)))
    };
    doctor("nowhere").snapshot("doctor_all_hidden");
    machine.write("chosen/sound.icd", machine.read("etc/OpenCL/vendors/sound.icd"));
    doctor("chosen").snapshot("doctor_some_hidden");
}

#[test]
fn icd_files_as_editors_save_them() {
    let machine = Machine::new().drivers(&["sound"]);
    let library = machine.path("lib/libsound.so").display().to_string();
    for (name, text) in [
        ("bom", format!("\u{feff}{library}\n")),
        ("crlf", format!("{library}\r\n")),
        ("empty", String::new()),
        ("space", format!("{library} \n")),
        ("sound", library),
    ] {
        machine.write(&format!("etc/OpenCL/vendors/{name}.icd"), text);
    }
    machine.ask(&["doctor"]).snapshot("doctor_icd_files");
}

#[test]
fn libraries_that_are_missing_foreign_or_no_drivers() {
    let machine = Machine::new().drivers(&["arm", "i386"]);
    for (name, place, byte) in [("lib/libarm.so", 18, 183), ("lib/libi386.so", 4, 1)] {
        let mut library = std::fs::read(machine.path(name)).unwrap();
        library[place] = byte;
        machine.write(name, library);
    }
    machine
        .register("gone", &machine.path("lib/libgone.so"))
        .register("math", "libm.so.6".as_ref());
    machine.ask(&["doctor"]).snapshot("doctor_libraries");
}

/// Builds a library whose one function has this symbol version.
fn dependency(machine: &Machine, folder: &str, name: &str, version: &str) {
    machine.write("dependency.c", "int dependency(void) { return 0; }");
    machine.write("versions", format!("{version} {{ dependency; }};"));
    let soname = format!("-Wl,-soname,{name},--version-script,versions");
    machine.shared_library(&format!("{folder}/{name}"), &["dependency.c", &soname]);
}

/// A machine with a driver that ships a new version of a library, beside it.
fn dependent_driver(name: &str) -> Machine {
    let machine = Machine::new();
    dependency(&machine, "vendor", name, "NEW_2");
    let flags = [
        FAULTY_SOURCE,
        "-DDEPENDENT",
        &format!("vendor/{name}"),
        "-Wl,--enable-new-dtags,-rpath,$ORIGIN",
    ];
    machine.register("vendor", &machine.shared_library("vendor/libvendor.so", &flags));
    machine
}

#[test]
fn dependency_that_is_old_or_missing() {
    let machine = dependent_driver("libhelper.so.1");
    dependency(&machine, "old", "libhelper.so.1", "OLD_1");
    let mut doctor = machine.sorrel(&["doctor"]);
    machine
        .run(doctor.env("LD_LIBRARY_PATH", machine.path("old")))
        .snapshot("doctor_symbol_version");
    std::fs::remove_file(machine.path("vendor/libhelper.so.1")).unwrap();
    machine.ask(&["doctor"]).snapshot("doctor_dependency");
}

#[test]
fn driver_that_vanishes_under_the_systems_libstdcxx() {
    let report = dependent_driver("libstdc++.so.6").ask(&["doctor", "--json"]).json();
    let finding = &report["findings"][0];
    assert_eq!(report["drivers"][0]["devices"][0]["checks"]["kernel"], true);
    assert_eq!(finding["kind"], "old-libstdc++");
    assert!(finding["evidence"][0].as_str().unwrap().contains("version `NEW_2' not found"));
    assert_eq!(finding["command"], "export LD_PRELOAD=/vendor/libstdc++.so.6");
}
