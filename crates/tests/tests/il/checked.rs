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

#[test]
fn non_semantic_debug_information_gives_the_line() {
    let output = in_child(&[("SORREL_CHECK", "1")], || {
        let text = "%debug = OpExtInstImport \"NonSemantic.Shader.DebugInfo.100\"
            %other = OpExtInstImport \"NonSemantic.Unheard.Of\"
            %file = OpString \"fill.cpp\"
            %line = OpExtInst %void %debug DebugLine %source %uint_12 %uint_12 %uint_1 %uint_9
            %aside = OpExtInst %void %other 7 %gid
            OpStore %slot %gid
            %end = OpExtInst %void %debug DebugNoLine
            %r = OpUDiv %uint %gid %gid";
        let source = "%source = OpExtInst %void %debug DebugSource %file\n%test = OpFunction";
        let module = assemble(&expand(text).replace("%test = OpFunction", source), "1.6");
        let session = Session::new();
        let program = session.program_from_il(&module).unwrap().build("");
        session.run(&program.kernel("test"), 3, &[&session.zeros::<u32>(2)]);
    });
    for words in ["which has 8 bytes\n    at fill.cpp:12\n", "by zero\n    at an unknown line"] {
        assert!(output.stderr.contains(words), "{}", output.stderr);
    }
}
