//! Checked runs cover SPIR-V.

use crate::sketch::expand;
use crate::tools::assemble;
use sorrel_tests::{Session, in_child};

#[test]
fn a_fault_is_reported_at_its_line() {
    let output = in_child(&[("SORREL_CHECK", "1")], || {
        let text = "%file = OpString \"fill.cpp\"\nOpLine %file 12 1\n%r = OpCopyObject %uint %gid";
        let session = Session::new();
        let program = session.program_from_il(&assemble(&expand(text), "1.0")).unwrap().build("");
        session.run(&program.kernel("test"), 3, &[&session.zeros::<u32>(2)]);
    });
    let expected =
        "writes 4 bytes at offset 8 of argument 0, which has 8 bytes\n    at fill.cpp:12\n";
    assert!(output.stderr.ends_with(expected), "{}", output.stderr);
}
