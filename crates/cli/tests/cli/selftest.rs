use crate::machine::Machine;

/// On the CPU, or under `tools/on-vulkan` on that driver's device too.
#[test]
fn every_quick_check_passes_and_the_report_says_so() {
    let machine = Machine::with_sorrel();
    let mut command = machine.sorrel(&["selftest", "--json", "--report", "report.md"]);
    let help = machine.ask(&["selftest", "--help"]).succeeded();
    let (_, names) = help.split_once("[possible values: ").expect(&help);
    let names: Vec<_> = names[..names.find(']').unwrap()].split(',').map(str::trim).collect();
    for name in names.iter().filter(|&&name| name != "long-launch") {
        command.args(["--check", name]);
    }
    let is_passed_on =
        |name: &str| ["VK_", "LD_", "SORREL_VULKAN"].iter().any(|it| name.starts_with(it));
    command.envs(std::env::vars().filter(|(name, _)| is_passed_on(name)));
    let is_vulkan = std::env::var("SORREL_DEVICES").is_ok_and(|list| list.contains("vulkan"));
    let ran = machine.run(command.env("SORREL_DEVICES", if is_vulkan { "vulkan" } else { "cpu" }));
    let checks = ran.json()["devices"][0]["checks"].as_array().unwrap().clone();
    assert_eq!(checks.len(), names.len() - 1);
    assert!(checks.iter().all(|check| check["outcome"] == "passed"), "{}", ran.stdout);
    assert_eq!(ran.status, 0);
    assert!(machine.read("report.md").contains("    passed  float        with"));
}

#[test]
fn a_check_that_cannot_build_fails_alone() {
    let machine = Machine::with_sorrel();
    let mut command = machine.sorrel(&["selftest", "--check=transfers", "--check=bytes"]);
    command.env("SORREL_DEVICES", "cpu").env("SORREL_BUILD_OPTIONS", "-D barrier=absent");
    let ran = machine.run(&mut command);
    assert!(ran.stdout.contains("passed  transfers\n  failed  bytes "), "{}", ran.stdout);
    assert!(ran.stdout.contains("1 check failed."), "{}", ran.stdout);
    assert_eq!(ran.status, 1);
}

#[test]
fn a_wrong_result_is_named() {
    let machine = Machine::with_sorrel();
    let mut command = machine.sorrel(&["selftest", "--check=integers", "--check=float"]);
    command.env("SORREL_DEVICES", "cpu").env("SORREL_BUILD_OPTIONS", "-D clz=ctz -D sin=cos");
    let printed = machine.run(&mut command).stdout;
    assert!(printed.contains("integer arithmetic: result 0 is ["), "{printed}");
    assert!(printed.contains("sin(x) at [") && printed.contains("2 checks failed"), "{printed}");
}

#[test]
fn a_device_that_is_not_there_is_refused() {
    let ran = Machine::with_sorrel().ask(&["selftest", "--device", "99"]);
    assert!(ran.status == 2 && ran.stderr.contains("there is no device 99"), "{}", ran.stderr);
}
