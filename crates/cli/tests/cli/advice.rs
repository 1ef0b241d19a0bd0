//! What `run`, `check` and `profile` tell of a program that does not go as planned, and the switches
//! that they point to.

use crate::machine::Machine;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

/// A machine that has `choosy.c` as `./choosy`, and shows it no GPU.
fn machine() -> Machine {
    let machine = Machine::with_sorrel();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/choosy.c");
    machine.run(machine.command("cc").args([source, "-o", "program", "-lOpenCL"])).succeeded();
    machine.script("choosy", "ulimit -c 0; SORREL_DEVICES=cpu exec ./program \"$@\"");
    machine
}

#[test]
fn a_program_that_takes_only_gpus_is_told_of_the_switch_and_runs_with_it() {
    let machine = machine();
    let advice = "the program asked for GPUs, and used none.\n  \
        It was given no GPU. If it takes only GPUs, try --as-gpu.\n";
    for command in ["run", "profile", "check"] {
        let ran = machine.ask(&[command, "./choosy", "gpu"]);
        assert!(ran.status == 3 && ran.stderr.ends_with(advice), "{}", ran.stderr);
        let ran = machine.ask(&[command, "--as-gpu", "./choosy", "gpu"]);
        assert!(ran.status == 0 && !ran.stderr.contains("used none"), "{}", ran.stderr);
    }
    machine.ask(&["run", "env", "SORREL_CPU_AS_GPU=1", "./choosy", "gpu"]).succeeded();
}

#[test]
fn a_program_that_takes_only_one_vendor_is_told_of_the_switch_and_runs_with_it() {
    let (machine, name) = (machine(), "Société (R), Inc.");
    let ran = machine.ask(&["run", "./choosy", "vendor", name]);
    let advice = "sorrel: the program asked for all devices, and used none.\n  \
        It read the vendor's name. If it takes only some vendors, try --vendor with one of them.\n";
    assert_eq!((ran.status, ran.stderr.as_str()), (3, advice));
    let ran = machine.ask(&["run", "--vendor", name, "./choosy", "vendor", name]);
    assert_eq!((ran.status, ran.stderr.as_str()), (0, ""));
}

#[test]
fn a_death_inside_a_kernel_names_it_and_a_later_death_does_not() {
    let machine = machine();
    let wild = "kernel void k(global int *p) { p[FAR + p[0]] = 1; }";
    let advice = format!(
        "sorrel: the program died of SIGSEGV while kernel 'k' was running.\n  \
         To find the kernel's faulty access, run: sorrel check -- ./choosy kernel '{wild}'\n"
    );
    for command in ["run", "profile"] {
        let ran = machine.ask(&[command, "./choosy", "kernel", wild]);
        assert!(ran.stderr.ends_with(&advice), "{}", ran.stderr);
    }
    let later = "./choosy kernel 'kernel void k(global int *p) {}'; ulimit -c 0; kill -SEGV $$";
    let output = machine.sorrel(&["run", "sh", "-c", later]).output().unwrap();
    assert_eq!((output.status.signal(), &output.stderr[..]), (Some(libc::SIGSEGV), &b""[..]));
}

#[test]
fn a_signal_for_the_command_reaches_the_program() {
    let machine = Machine::with_sorrel();
    let script = "trap 'exit 9' TERM; echo ready; while :; do sleep 0.05; done";
    let mut child =
        machine.sorrel(&["run", "sh", "-c", script]).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    machine.run(machine.command("sh").args(["-c", &format!("kill {}", child.id())])).succeeded();
    assert_eq!(child.wait().unwrap().code(), Some(9));
}

#[test]
fn after_such_a_signal_the_report_still_comes_and_no_file_is_left() {
    let machine = Machine::with_sorrel();
    for (command, variable) in [("profile", "SORREL_PROFILE"), ("check", "SORREL_CHECK_LOG")] {
        // The signal comes from another process than the program, as a job scheduler's does.
        let script =
            format!("printf %s \"${variable}\" >log-name; (kill -TERM $PPID); exec sleep 600");
        machine.ask(&[command, "--json=report.json", "sh", "-c", &script]);
        assert!(machine.read("report.json").starts_with('{'), "{command}");
        let log = machine.read("log-name");
        assert!(!log.is_empty() && !std::fs::exists(log).unwrap(), "{command}");
        machine.write("report.json", "");
    }
}

#[test]
fn run_works_with_no_temporary_folder() {
    let machine = machine();
    machine
        .run(machine.sorrel(&["run", "--as-gpu", "./choosy", "gpu"]).env("TMPDIR", "/nowhere"))
        .succeeded();
}

#[test]
fn a_check_of_nothing_fails_with_the_reason() {
    let machine = machine();
    for (program, reason) in [
        (&["true"][..], "the program never asked Sorrel for a device."),
        (&["./choosy", "kernel", "nonsense"], "1 build failed. SORREL_LOG=1 shows why."),
        (
            &["./choosy", "kernel", "kernel void other() {}"],
            "the program built kernels, but launched none.",
        ),
    ] {
        let ran = machine.ask(&[&["check"], program].concat());
        assert_eq!(
            (ran.status, ran.stderr),
            (2, format!("sorrel check: nothing was checked: {reason}\n"))
        );
    }
}

#[test]
fn a_line_that_races_with_many_others_is_one_finding() {
    let source = "kernel void k(global int *p) {
        size_t i = get_global_id(0);
        if (i == 0) p[1] = 1;
        if (i == 1) p[2] = 1;
        if (i == 2) p[3] = 1;
        if (i > 2 && i < 6) p[i + 8] = p[i - 2];
    }";
    let ran = machine().ask(&["check", "--races", "./choosy", "kernel", source]);
    assert_eq!(ran.stderr.matches("sorrel: data race").count(), 1, "{}", ran.stderr);
    let end = "data race  k       program.cl:6      3\n\n\
        sorrel check: checked 1 run of 1 kernel, also for races\nsorrel check: 1 finding\n";
    assert!(ran.stderr.ends_with(end), "{}", ran.stderr);
}

#[test]
fn profile_marks_explains_and_saves_a_kernel_on_fibers() {
    let machine = machine();
    let source =
        "// It waits.\nkernel void k(global volatile int *p) { while (p[get_global_id(0)]); }";
    let ran = machine.ask(&["profile", "./choosy", "kernel", source]);
    assert!(
        ran.stderr.contains("\nk [fibers] ") && ran.stderr.contains("--explain"),
        "{}",
        ran.stderr
    );

    let flags = ["profile", "--explain", "--save=kept here", "--json=totals.json"];
    let ran = machine.ask(&[&flags[..], &["./choosy", "kernel", source]].concat());
    let start = "\nkernel k: scalar, on fibers\n  program.cl:2: kernel void k(global volatile";
    assert!(
        ran.stderr.starts_with(start) && ran.stderr.contains("one at a time"),
        "{}",
        ran.stderr
    );
    let totals: Value = serde_json::from_str(&machine.read("totals.json")).unwrap();
    assert_eq!(totals["kernels"][0]["runs_by_mode"], json!({"fibers": 1}));
    let saved = std::fs::read_dir(machine.path("kept here")).unwrap();
    let mut files: Vec<_> = saved.map(|entry| entry.unwrap().path()).collect();
    files.sort();
    let texts: Vec<_> = files.iter().map(|file| std::fs::read_to_string(file).unwrap()).collect();
    assert_eq!(texts, [source, "-DFAR=(1L<<44)"]);

    let plain = "kernel void k(global int *p) { p[get_global_id(0)] += 3; }";
    let ran = machine.ask(&["profile", "./choosy", "kernel", plain]);
    assert!(ran.stderr.contains("\nk  ") && !ran.stderr.contains("--explain"), "{}", ran.stderr);
}
