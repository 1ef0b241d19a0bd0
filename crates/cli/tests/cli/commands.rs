//! `run`, `profile`, `cache`, `install` and the help.

use crate::examples::primes;
use crate::machine::Machine;
use serde_json::{Value, json};

#[test]
fn run_shows_sorrel_alone() {
    let machine = Machine::with_sorrel().drivers(&["sound"]);
    let mut run = machine.sorrel(&["run", "--", "clinfo", "--list"]);
    let listed =
        machine.run(run.env("OCL_ICD_VENDORS", machine.path("etc/OpenCL/vendors"))).succeeded();
    let platforms: Vec<_> = listed.lines().filter(|line| line.starts_with("Platform")).collect();
    assert_eq!(platforms, ["Platform #0: Sorrel"]);
}

#[test]
fn arguments_and_exit_status_are_passed_on() {
    let machine = Machine::with_sorrel();
    for command in ["run", "profile"] {
        let ran = machine.ask(&[command, "sh", "-c", "echo \"$1\"; exit 7", "sh", "--help $(x) *"]);
        assert_eq!((ran.status, ran.stdout.as_str()), (7, "--help $(x) *\n"));
        let ran = machine.ask(&[command, "--", "./missing"]);
        let message =
            "sorrel: error: cannot run ./missing: No such file or directory (os error 2)\n";
        assert_eq!((ran.status, ran.stderr.as_str()), (127, message));
    }
    assert_eq!(machine.ask(&["profile", "sh", "-c", "kill -9 $$"]).status, 137);
}

#[test]
fn profile_counts_what_a_program_does() {
    let machine = Machine::with_sorrel();
    machine
        .ask(&["profile", "--json=totals.json", "--trace=trace.json", primes(&machine)])
        .succeeded();
    let read = |name| serde_json::from_str::<Value>(&machine.read(name)).unwrap();
    let totals = read("totals.json");
    let facts = |list: &str, key: &str| {
        json!([totals[list][0]["name"], totals[list][0]["count"], totals[list][0][key]])
    };
    assert_eq!(facts("builds", "count"), json!(["count_primes", 1, 1]));
    assert_eq!(facts("kernels", "work_items"), json!(["count_primes", 1, 1_000_000]));
    assert_eq!(facts("transfers", "bytes"), json!(["read", 1, 4]));
    let trace = read("trace.json");
    let kernel = trace["traceEvents"]
        .as_array()
        .unwrap()
        .iter()
        .find(|event| event["cat"] == "kernel")
        .unwrap();
    assert!(kernel["ph"] == "X" && kernel["dur"].as_f64() > Some(0.0));
}

#[test]
fn profile_prints_tables() {
    let machine = Machine::with_sorrel();
    let event = |kind, name, microseconds: u64, rest| {
        let times = format!(r#""start_ns":1000,"end_ns":{}"#, 1000 + microseconds * 1000);
        format!(
            r#"{{"kind":"{kind}","name":"{name}","device":"cpu","pid":1,"queue":1,{times},{rest}}}"#
        )
    };
    let events = [
        event("build", "blur,sum", 31_000, r#""ok":true"#),
        event("build", "", 4000, r#""ok":false"#),
        event("kernel", "sum", 250, r#""global":[1000000,1,1]"#),
        event("kernel", "blur", 2000, r#""global":[1000,1000,1]"#),
        event("kernel", "blur", 3000, r#""global":[1000,1000,1]"#),
        event("transfer", "write", 400, r#""bytes":4194304"#),
        r#"{"kind":"kern"#.into(),
    ];
    machine.write("events", events.join("\n"));
    let mut ran = machine.ask(&["profile", "sh", "-c", "cat events >\"$SORREL_PROFILE\""]);
    let (tables, last) = ran.stderr.split_once("The program ran for").unwrap();
    assert!(last.ends_with(" s: 2 builds, 3 kernel runs, 1 transfer.\n"), "{last}");
    ran.stderr = tables.into();
    ran.snapshot("profile");
}

#[test]
fn cache_is_shown_and_cleared() {
    let machine = Machine::with_sorrel();
    machine.write("empty.cl", "kernel void empty() {}");
    machine.ask(&["build", "empty.cl"]).succeeded();
    let cache = machine.ask(&["cache", "--json"]).json();
    assert_eq!(
        (&cache["folder"], &cache["entries"]),
        (&json!("/home/ada/.cache/sorrel"), &json!(1))
    );
    machine.write("home/ada/.cache/sorrel/notes.txt", "mine");
    assert!(machine.ask(&["cache", "clear"]).succeeded().starts_with("Removed 1 build ("));
    assert_eq!(machine.read("home/ada/.cache/sorrel/notes.txt"), "mine");
    machine.ask(&["cache"]).snapshot("cache");
}

#[test]
fn install_and_uninstall_touch_no_other_driver() {
    let machine = Machine::with_sorrel().drivers(&["sound"]);
    let ask = |command| machine.ask(&[command, "--vendors=etc/OpenCL/vendors"]);
    let platforms = || machine.ask(&["info"]).succeeded().lines().count() - 1;
    ask("install").succeeded();
    assert!(machine.ask(&["info"]).succeeded().contains("sorrel.icd  Sorrel"));
    ask("uninstall").succeeded();
    assert_eq!(platforms(), 1);
    assert_eq!(ask("uninstall").succeeded(), "Sorrel is not registered in etc/OpenCL/vendors\n");

    machine.write("etc/OpenCL/vendors/sorrel.icd", "libother.so\n");
    assert_eq!((ask("install").status, ask("uninstall").status), (2, 2));
    assert_eq!(machine.read("etc/OpenCL/vendors/sorrel.icd"), "libother.so\n");
}

#[test]
fn help_and_completions_cover_each_command() {
    let machine = Machine::new();
    machine.ask(&["--help"]).snapshot("help");
    let completions = machine.ask(&["completions", "bash"]).succeeded();
    machine.ask(&["manual", "."]).succeeded();
    for command in
        ["run", "info", "doctor", "build", "profile", "check", "cache", "install", "uninstall"]
    {
        assert!(machine.ask(&[command, "--help"]).succeeded().contains("\nExample"), "{command}");
        assert!(completions.contains(&format!("sorrel,{command})")), "{command}");
        assert!(machine.read(&format!("sorrel-{command}.1")).contains(".SH NAME"));
    }
}
