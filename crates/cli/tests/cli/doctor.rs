//! `sorrel doctor` on drivers that load, and then misbehave.

use crate::machine::Machine;

fn diagnose(faults: &[&str], name: &str) {
    Machine::new().drivers(faults).ask(&["doctor"]).snapshot(name);
}

#[test]
fn sound_driver_has_no_fault() {
    diagnose(&["sound"], "doctor_sound");
}

#[test]
fn sorrel_has_no_fault_and_is_left_as_it_was() {
    let machine = Machine::with_sorrel();
    machine.ask(&["install", "--vendors", "etc/OpenCL/vendors"]).succeeded();
    let report = machine.ask(&["doctor", "--json", "--timeout=100"]).json();
    assert_eq!(report["findings"], serde_json::json!([]));
    let devices = report["drivers"][0]["devices"].as_array().unwrap();
    for check in ["kernel", "double", "half", "images", "SPIR-V", "SPIR", "options", "build log"] {
        assert_eq!(devices.last().unwrap()["checks"][check], true, "{check}");
    }
    assert!(!machine.path("home/ada").exists());
}

#[test]
fn queue_that_fails_only_under_a_debugger() {
    diagnose(&["no_queue_if_traced"], "doctor_traced");
}

#[test]
fn compiler_that_hangs_on_a_gpu_with_one_unit_at_12_mhz() {
    let machine = Machine::new().drivers(&["hang_on_build", "slow_clock"]);
    machine.ask(&["doctor", "--timeout=2"]).snapshot("doctor_hang_and_clock");
}

#[test]
fn spir_that_is_advertised_and_cannot_be_built() {
    diagnose(&["false_spir"], "doctor_spir");
}

#[test]
fn crash_while_listing_spares_the_other_drivers() {
    diagnose(&["crash_on_list", "sound"], "doctor_crash_on_list");
}

#[test]
fn refused_option_and_empty_log() {
    diagnose(&["refuses_g", "empty_log"], "doctor_options_and_log");
}

#[test]
fn other_false_claims() {
    diagnose(&["false_spirv", "false_double", "false_half", "false_images"], "doctor_claims");
}

#[test]
fn failures_at_each_step() {
    let faults = [
        "crash_on_load",
        "exit_on_context",
        "no_queue",
        "crash_on_launch",
        "wrong_result",
        "crash_at_exit",
    ];
    diagnose(&faults, "doctor_steps");
}

#[test]
fn wrong_and_missing_answers() {
    diagnose(&["big_buffer", "failed_query"], "doctor_answers");
}

#[test]
fn pair_that_clashes_is_picked_out() {
    diagnose(&["rival_a", "rival_b", "sound"], "doctor_clash");
}

#[test]
fn driver_without_devices_is_a_fault_only_if_it_is_the_last() {
    let machine = Machine::new().drivers(&["no_device"]);
    machine
        .run(machine.sorrel(&["doctor"]).env("ROCR_VISIBLE_DEVICES", ""))
        .snapshot("doctor_no_device");
    machine.drivers(&["sound"]).ask(&["doctor"]).succeeded();
}

#[test]
fn drivers_text_stays_text() {
    let machine = Machine::new().drivers(&["wild_name"]);
    let mut coloured = machine.sorrel(&["doctor"]);
    let terminal = machine.run(coloured.env("CLICOLOR_FORCE", "1")).stdout;
    assert!(terminal.contains("\x1b[1m") && !terminal.contains("\x1b[2J"), "{terminal}");

    let json = machine.ask(&["doctor", "--json"]).json();
    assert_eq!(json["drivers"][0]["devices"][0]["name"], "<b>GPU</b> \x1b[2J`a`|[x](y)\n# \"b\"");

    let markdown = machine.ask(&["doctor", "--report"]).stdout;
    let title =
        r#"### fault: \<b\>GPU\</b\> \\u{1b}\[2J\`a\`\|\[x\](y)\\n\# "b" (wild\_name.icd) reports"#;
    assert!(markdown.lines().any(|line| line.starts_with(title)), "{markdown}");
}

#[test]
fn report_names_no_user_or_host() {
    let machine = Machine::new();
    let host = nix::unistd::gethostname().unwrap().into_string().unwrap();
    machine.register("a", &machine.path("home/ada/liba.so"));
    machine.register("b", format!("/nfs/{host}/ada/canada/libb.so").as_ref());
    machine.register("c", "/home/grace/libc1.so".as_ref());
    machine.register("d", "/home/grace".as_ref());
    let ran = machine.run(machine.sorrel(&["doctor", "--report", "report.md"]).env("USER", "ada"));
    assert_eq!(ran.status, 1);
    let report = machine.read("report.md");
    for line in
        ["a.icd: HOME/liba.so", "b.icd: /nfs/HOST/USER/canada/libb.so", "c.icd: HOME/libc1.so"]
    {
        assert!(report.contains(line), "{report}");
    }
    assert!(
        !report.contains("/ada")
            && !report.contains("grace")
            && !report.contains(&format!("/{host}/"))
    );
}
