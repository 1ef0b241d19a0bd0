//! A pointer inside a struct that is passed as a value may lead to memory of any size.

use crate::tools::assemble;
use sorrel_tests::{Session, cl, device_info};

const KERNEL: &str = r#"
    OpCapability Addresses
    OpCapability Kernel
    OpCapability Int64
    OpMemoryModel Physical64 OpenCL
    OpEntryPoint Kernel %test "test" %ids
    OpDecorate %ids BuiltIn GlobalInvocationId
    %void = OpTypeVoid
    %uint = OpTypeInt 32 0
    %ulong = OpTypeInt 64 0
    %triple = OpTypeVector %ulong 3
    %input = OpTypePointer Input %triple
    %ids = OpVariable %input Input
    %words = OpTypePointer CrossWorkgroup %uint
    %span = OpTypeStruct %words %ulong
    %signature = OpTypeFunction %void %span %words
    %test = OpFunction %void None %signature
    %given = OpFunctionParameter %span
    %out = OpFunctionParameter %words
    %entry = OpLabel
    %all = OpLoad %triple %ids
    %id = OpCompositeExtract %ulong %all 0
    %own = OpPtrAccessChain %words %out %id
    %index = OpLoad %uint %own Aligned 4
    %wide = OpUConvert %ulong %index
    %table = OpCompositeExtract %words %given 0
    %place = OpPtrAccessChain %words %table %wide
    %found = OpLoad %uint %place Aligned 4
    OpStore %own %found Aligned 4
    OpReturn
    OpFunctionEnd"#;

#[test]
fn a_pointer_in_a_struct_reaches_past_four_gibibytes() {
    const FAR: u32 = 1 << 30;
    if device_info::<u64>(cl::CL_DEVICE_SVM_CAPABILITIES) & cl::CL_DEVICE_SVM_FINE_GRAIN_SYSTEM == 0
    {
        return;
    }
    let session = Session::new();
    let table = [7u32; 64];
    // The table stands for the end of a huge one.
    let start = (table.as_ptr().expose_provenance() as u64).wrapping_sub(4 * u64::from(FAR));
    let out = session.buffer(&Vec::from_iter(FAR..FAR + 64));
    let program = session.program_from_il(&assemble(KERNEL, "1.0")).unwrap().build("");
    session.run(&program.kernel("test"), 64, &[&[start, 0], &out]);
    assert_eq!(session.read(&out), table);
}
