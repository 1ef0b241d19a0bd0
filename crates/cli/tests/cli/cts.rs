//! The runner behind `./dev cts`, on a made-up build of the suite.

use crate::machine::{CHECKOUT, Machine};
use serde_json::{Value, json};

#[test]
fn suites_are_counted_however_they_end() {
    let machine = Machine::new();
    let list = "# comment\nGood,good/test_good fast\nGL,gl/test_gl\nCL_DEVICE_TYPE_CPU, Bad,bad/test_bad\nGone,gone/test_gone\n";
    machine.write("cts/test_conformance/opencl_conformance_tests_quick.csv", list);
    let results =
        |json| format!(r#"echo '{{"results": {json}}}' >"$CL_CONFORMANCE_RESULTS_FILENAME""#);
    for (suite, body) in [
        (
            "good",
            format!(
                "test \"$1$CL_WIMPY_MODE\" = fast1 && {}",
                results(r#"{"a": "pass", "b": "skip"}"#)
            ),
        ),
        ("bad", results(r#"{"a": "fail"}"#) + "; exit 1"),
        ("crashes", "echo a passed; kill -SEGV $$".into()),
        ("hangs", "echo a passed; sleep 1000".into()),
    ] {
        machine.script(&format!("cts/test_conformance/{suite}/test_{suite}"), &body);
    }
    let cts = |filter: &[&str]| {
        let mut command = machine.command("python3");
        command.arg(format!("{CHECKOUT}/tools/cts.py")).args([
            "cts",
            "--timeout=2",
            "--json=counts.json",
        ]);
        machine.run(command.args(filter))
    };

    assert_eq!(cts(&[]).status, 1);
    let counts: Vec<Value> = serde_json::from_str(&machine.read("counts.json")).unwrap();
    let row = |suite: &Value| {
        ["suite", "passed", "failed", "skipped", "problem"].map(|key| suite[key].clone())
    };
    let expected = json!([
        ["good fast", 1, 0, 1, ""],
        ["bad", 0, 1, 0, ""],
        ["gone", 0, 0, 0, "not built"],
        ["crashes", 1, 0, 0, "crashed: Segmentation fault"],
        ["hangs", 1, 0, 0, "stopped after 2 s"],
    ]);
    assert_eq!(json!(counts.iter().map(row).collect::<Vec<_>>()), expected);
    assert!(cts(&["good"]).succeeded().ends_with("1 passed, 0 failed, 1 skipped\n"));
}
