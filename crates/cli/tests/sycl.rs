//! The programs in `examples/sycl`. They have a harness of their own, which can report them as skipped.

#[expect(dead_code, reason = "the `cli` tests use the rest")]
#[path = "cli/machine.rs"]
mod machine;

use libtest_mimic::{Arguments, Trial};
use machine::{CHECKOUT, Machine};
use std::path::{Path, PathBuf};
use std::process::Command;

fn main() {
    let trials = vec![
        trial("sycl_heat_matches_the_host", "SORREL_TEST_DPCPP", heat),
        trial("sycl_features_are_all_right", "SORREL_TEST_DPCPP", features),
        trial("sycl_arrays_of_dpnp_match_numpy", "SORREL_TEST_DPNP", arrays),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

/// A test that needs the prefix which a variable names.
fn trial(name: &str, variable: &'static str, test: fn(&Path)) -> Trial {
    let prefix = std::env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from);
    let skipped = prefix.is_none();
    if skipped {
        eprintln!("{name} is skipped, as {variable} is not set: see docs/testing.md.");
    }
    let run = move || {
        test(&prefix.ok_or(format!("{variable} is not set"))?);
        Ok(())
    };
    Trial::test(name, run).with_ignored_flag(skipped)
}

fn on_sorrel(machine: &Machine, command: &mut Command) -> String {
    command.env("SYCL_DEVICE_ALLOWLIST", "BackendName:opencl").env("SORREL_DEVICES", "cpu");
    let printed = machine.run(command).succeeded();
    assert!(printed.starts_with("Sorrel"), "{printed}");
    printed
}

fn compile_and_run(dpcpp: &Path, example: &str) -> String {
    let (machine, libraries) = (Machine::with_sorrel(), dpcpp.join("lib"));
    let mut icpx = machine.command(dpcpp.join("bin/icpx"));
    icpx.args(["-fsycl", "-O2", &format!("{CHECKOUT}/examples/sycl/{example}"), "-o", "example"]);
    icpx.arg("-I").arg(dpcpp.join("include")).arg("-L").arg(&libraries);
    machine.run(icpx.args(["-Xlinker", "-rpath", "-Xlinker"]).arg(&libraries)).succeeded();
    on_sorrel(&machine, &mut machine.sorrel(&["run", "./example"]))
}

fn count_right(printed: &str) -> usize {
    printed.lines().filter(|line| line.ends_with(" right")).count()
}

fn heat(dpcpp: &Path) {
    let printed = compile_and_run(dpcpp, "heat.cpp");
    assert!(printed.ends_with("62.83 degrees after 200 steps: as on the host\n"), "{printed}");
}

fn features(dpcpp: &Path) {
    let printed = compile_and_run(dpcpp, "features.cpp");
    assert_eq!(count_right(&printed), 11, "{printed}");
}

fn arrays(dpnp: &Path) {
    let machine = Machine::with_sorrel();
    let mut run = machine.sorrel(&["run"]);
    run.arg(dpnp.join("bin/python")).arg(format!("{CHECKOUT}/examples/sycl/arrays.py"));
    let printed = on_sorrel(&machine, &mut run);
    assert_eq!(count_right(&printed), 8, "{printed}");
}
