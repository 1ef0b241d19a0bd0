//! The benchmark, at a small scale, is also a test of the driver on kernels as people write them.

use serde_json::Value;
use std::process::{Command, Output};

fn bench(arguments: &[&str]) -> Output {
    let driver = format!("sorrel={}", sorrel_tests::tree().driver.display());
    let mut command = Command::new(env!("CARGO_BIN_EXE_sorrel-bench"));
    command.args(["--driver", &driver, "--scale=0.02", "--rounds=1", "--warm-up=1"]);
    command.args(arguments).output().unwrap()
}

#[test]
fn every_kernel_gives_the_hosts_result() {
    let output = bench(&[]);
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{printed}{}", String::from_utf8_lossy(&output.stderr));
    let kernels =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels")).unwrap().count();
    let summary = printed.lines().find(|line| line.starts_with("vectorised:"));
    assert!(summary.is_some_and(|line| line.ends_with(&format!(" of {kernels}"))), "{printed}");
}

#[test]
fn saved_run_is_compared_and_drawn() {
    let folder = sorrel_tests::scratch_folder();
    let [saved, chart] =
        ["saved.json", "chart.svg"].map(|name| folder.path().join(name).display().to_string());
    assert!(bench(&["saxpy", "--json", &saved]).status.success());
    let mut run: Value = serde_json::from_slice(&std::fs::read(&saved).unwrap()).unwrap();
    run["drivers"][0]["name"] = "<peer>".into();
    std::fs::write(&saved, run.to_string()).unwrap();

    let output = bench(&["saxpy", "--compare", &saved, "--svg", &chart]);
    assert!(String::from_utf8_lossy(&output.stdout).contains("lowest of 1: saxpy"));
    let chart = std::fs::read_to_string(chart).unwrap();
    assert!(chart.contains("saxpy") && chart.contains("&lt;peer&gt;"), "{chart}");

    run["scale"] = 10.into();
    std::fs::write(&saved, run.to_string()).unwrap();
    let refusal = bench(&["saxpy", "--compare", &saved]).stderr;
    assert!(String::from_utf8_lossy(&refusal).ends_with("it was run at scale 10, not 0.02\n"));
}

#[test]
fn mistaken_flags_are_refused_before_the_run() {
    for (flags, reason) in [
        (["saxpy", "--json", "missing/run.json"], "cannot write a file at missing/run.json"),
        (["saxpy", "--spirv=.", "--from-source=sorel"], "names sorel, which is not a --driver"),
    ] {
        let output = bench(&flags);
        assert!(String::from_utf8_lossy(&output.stderr).contains(reason), "{output:?}");
        assert!(output.stdout.is_empty(), "{output:?}");
    }
}
