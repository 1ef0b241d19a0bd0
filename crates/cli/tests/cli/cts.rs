//! The runner behind `./dev cts`, on made-up builds of the suite.

use crate::machine::{CHECKOUT, Machine, Ran};
use serde_json::{Value, json};

/// A build with this quick list, and a shell script for each of these suites.
fn build(list: &str, suites: &[(&str, &str)]) -> Machine {
    let machine = Machine::new();
    machine.write("cts/test_conformance/opencl_conformance_tests_quick.csv", list);
    for (suite, body) in suites {
        machine.script(&format!("cts/test_conformance/{suite}/test_{suite}"), body);
    }
    machine
}

/// The command with which a suite writes its results file.
fn results(outcomes: Value) -> String {
    format!(r#"echo '{}' >"$CL_CONFORMANCE_RESULTS_FILENAME""#, json!({ "results": outcomes }))
}

fn cts(machine: &Machine, arguments: &[&str]) -> Ran {
    let mut command = machine.command("python3");
    command.arg(format!("{CHECKOUT}/tools/cts.py")).args(["cts", "--json=counts.json"]);
    machine.run(command.args(arguments))
}

fn rows(machine: &Machine) -> Value {
    let counts: Vec<Value> = serde_json::from_str(&machine.read("counts.json")).unwrap();
    let keys = ["suite", "passed", "failed", "skipped", "problem"];
    counts.iter().map(|suite| json!(keys.map(|key| &suite[key]))).collect()
}

#[test]
fn suites_are_counted_however_they_end() {
    let list = "# comment\nGood,good/test_good fast\nGL,gl/test_gl\nCL_DEVICE_TYPE_CPU, Bad,bad/test_bad\nGone,gone/test_gone\n";
    let good = results(json!({ "a": "pass", "b": "skip" }));
    let machine = build(
        list,
        &[
            ("good", &format!("test \"$1$CL_WIMPY_MODE\" = fast1 && {good}")),
            ("bad", &(results(json!({ "a": "fail" })) + "; exit 1")),
            ("crashes", "echo a passed; kill -SEGV $$"),
            ("hangs", "echo a passed; sleep 1000"),
            ("idle", &("echo PASSED test.; ".to_owned() + &results(json!({})))),
        ],
    );
    assert_eq!(cts(&machine, &["--timeout=2"]).status, 1);
    let expected = json!([
        ["good fast", 1, 0, 1, ""],
        ["bad", 0, 1, 0, ""],
        ["gone", 0, 0, 0, "not built"],
        ["crashes", 1, 0, 0, "crashed: Segmentation fault"],
        ["hangs", 1, 0, 0, "stopped after 2 s"],
        ["idle", 0, 0, 0, "ran no test"],
    ]);
    assert_eq!(rows(&machine), expected);
    assert!(cts(&machine, &["good"]).succeeded().ends_with("1 passed, 0 failed, 1 skipped\n"));
    assert_eq!(cts(&machine, &["idle"]).status, 1);
}

#[test]
fn a_test_that_skips_itself_is_no_pass() {
    let log = "Start
whole...\nDevice does not support copies. Skipping test.\nwhole passed
hint...\ncl_khr_hints is not supported.\nhint passed
part...\nDevice does not support CL_FLAG. Skipping the memory flag.\npart passed";
    let mixed = results(json!({ "whole": "pass", "hint": "pass", "part": "pass" }));
    let mipmaps = "Start\n2D...\n---\nSkipping mipmapped image test. \n---\nTesting\n2D passed";
    let machine = build(
        "",
        &[("mixed", &format!("echo '{log}'; {mixed}")), ("mipmaps", &format!("echo '{mipmaps}'"))],
    );
    let printed = cts(&machine, &[]).succeeded();
    assert_eq!(rows(&machine), json!([["mipmaps", 0, 0, 1, ""], ["mixed", 1, 0, 2, ""]]));
    let mipmaps = printed.lines().find(|line| line.starts_with("mipmaps")).unwrap();
    assert!(mipmaps.ends_with("  skipped"), "{printed}");
}

#[test]
fn each_suite_gets_arguments_that_run_its_tests_on_the_chosen_device() {
    let list = "A,allocations/test_allocations single 5 all\nM,math/test_math -w\nCL_DEVICE_TYPE_CPU, L,math/test_math linear\n";
    let record = r#"echo "$CL_DEVICE_TYPE,$CL_WIMPY_MODE,$*" >>../../../calls; echo a passed"#;
    let suites = ["allocations", "math", "non_uniform_work_group"].map(|suite| (suite, record));
    let calls = |arguments| {
        let machine = build(list, &suites);
        cts(&machine, arguments).succeeded();
        machine.read("calls")
    };
    assert_eq!(calls(&[]), "cpu,1,-w\ncpu,1,linear\ncpu,1,*\ncpu,1,single 5 *\n");
    assert_eq!(calls(&["--device=gpu", "--full"]), "gpu,,\ngpu,,*\ngpu,,single 5 *\n");
}

#[test]
fn each_part_of_spir_is_counted() {
    let spir = r#"case $1 in
--list) printf '\tapi\n\tconversions\n\thalf\n' ;;
api) printf 'a.b...\nkernel k passed.\na.b passed.\nc...\nSkipped. (No images).\nd... Skipped. (No fp64).\n' ;;
conversions) echo Extracting test suite conversions; exit 2 ;;
half) printf 'e...\ne FAILED\n'; exit 1 ;;
esac"#;
    let machine = build("SPIR,spir/test_spir\n", &[("spir", spir)]);
    assert_eq!(cts(&machine, &[]).status, 1);
    let expected = json!([
        ["spir api", 1, 0, 2, ""],
        ["spir conversions", 0, 0, 0, "the build lacks conversions.zip"],
        ["spir half", 0, 1, 0, ""],
    ]);
    assert_eq!(rows(&machine), expected);
}

#[test]
fn jobs_run_side_by_side() {
    // Each end of a named pipe waits for the other.
    let machine = build(
        "",
        &[("reads", "cat ../../../pipe"), ("writes", "echo a passed | tee ../../../pipe")],
    );
    machine.run(machine.command("mkfifo").arg("pipe")).succeeded();
    cts(&machine, &["--jobs=2", "--timeout=60"]).succeeded();
    assert_eq!(rows(&machine), json!([["reads", 1, 0, 0, ""], ["writes", 1, 0, 0, ""]]));
    assert!(cts(&machine, &["--jobs=0"]).stderr.contains("--jobs must be at least 1"));
}
