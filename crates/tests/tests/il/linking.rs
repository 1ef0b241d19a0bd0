//! SPIR-V modules link with each other and with source.

use crate::sketch::expand;
use crate::tools::{assemble, compile_to_spirv};
use sorrel_tests::{Program, Session, check, cl, try_create};
use std::ptr::{null, null_mut};

const CALLER: &str = "
    OpDecorate %scale LinkageAttributes \"scale\" Import
    OpDecorate %base LinkageAttributes \"base\" Import
    %base = OpVariable %p_UniformConstant_uint UniformConstant
    %unary = OpTypeFunction %uint %uint
    %scale = OpFunction %uint None %unary
    %x = OpFunctionParameter %uint
    OpFunctionEnd
    %scaled = OpFunctionCall %uint %scale %gid
    %offset = OpLoad %uint %base
    %r = OpIAdd %uint %scaled %offset";

const LIBRARY: &str = "constant uint base = 100; uint scale(uint x) { return 3 * x; }";

pub fn link(
    session: &Session,
    parts: &[Program],
    options: &std::ffi::CStr,
) -> Result<Program, cl::cl_int> {
    let raw: Vec<_> = parts.iter().map(|part| part.raw).collect();
    for &part in &raw {
        // SAFETY: a valid program, a C string, and no headers or callback.
        check(unsafe {
            cl::clCompileProgram(
                part,
                0,
                null(),
                options.as_ptr(),
                0,
                null(),
                null_mut(),
                None,
                null_mut(),
            )
        });
    }
    // SAFETY: a list of valid programs with its length, and no options or callback.
    let linked = try_create(|e| unsafe {
        cl::clLinkProgram(
            session.context,
            0,
            null(),
            null(),
            raw.len() as u32,
            raw.as_ptr(),
            None,
            null_mut(),
            e,
        )
    });
    linked.map(|raw| Program { raw, device: session.device })
}

pub fn results(session: &Session, program: &Program) -> Vec<u32> {
    let out = session.zeros(3);
    session.run(&program.kernel("test"), 3, &[&out]);
    session.read(&out)
}

fn sketched(session: &Session, text: &str) -> Program {
    session.program_from_il(&assemble(&expand(text), "1.0")).unwrap()
}

fn compiled(session: &Session, source: &str) -> Program {
    session.program_from_il(&compile_to_spirv(source, &["-O1"])).unwrap()
}

#[test]
fn a_module_uses_another_or_source() {
    let session = Session::new();
    for library in [compiled(&session, LIBRARY), session.program(LIBRARY)] {
        let program = link(&session, &[sketched(&session, CALLER), library], c"").unwrap();
        assert_eq!(results(&session, &program), [100, 103, 106]);
    }
}

#[test]
fn source_uses_a_module() {
    let session = Session::new();
    let caller = session.program(
        "extern constant uint base; uint scale(uint);
         kernel void test(global uint *out) { out[get_global_id(0)] = scale(get_global_id(0)) + base; }",
    );
    let program = link(&session, &[caller, compiled(&session, LIBRARY)], c"").unwrap();
    assert_eq!(results(&session, &program), [100, 103, 106]);
}

#[test]
fn a_module_calls_a_kernel_of_source() {
    let session = Session::new();
    let caller = "
        OpDecorate %fill LinkageAttributes \"fill\" Import
        %fill = OpFunction %void None %signature
        %target = OpFunctionParameter %p_CrossWorkgroup_uint
        OpFunctionEnd
        %call = OpFunctionCall %void %fill %out";
    let callee =
        session.program("kernel void fill(global uint *out) { out[get_global_id(0)] = 7; }");
    let program = link(&session, &[sketched(&session, caller), callee], c"").unwrap();
    assert_eq!(results(&session, &program), [7, 7, 7]);
}

#[test]
fn only_link_once_definitions_may_repeat() {
    let session = Session::new();
    let library = |linkage: &str| {
        let text = format!(
            "OpCapability Addresses
             OpCapability Kernel
             OpCapability Linkage
             OpMemoryModel Physical64 OpenCL
             OpDecorate %scale LinkageAttributes \"scale\" {linkage}
             %uint = OpTypeInt 32 0
             %unary = OpTypeFunction %uint %uint
             %scale = OpFunction %uint None %unary
             %x = OpFunctionParameter %uint
             %start = OpLabel
             OpReturnValue %x
             OpFunctionEnd"
        );
        session.program_from_il(&assemble(&text, "1.0")).unwrap()
    };
    let parts = |linkage| {
        [
            library(linkage),
            library(linkage),
            sketched(&session, CALLER),
            session.program("constant uint base = 1;"),
        ]
    };
    assert_eq!(results(&session, &link(&session, &parts("LinkOnceODR"), c"").unwrap()), [1, 2, 3]);
    assert_eq!(link(&session, &parts("Export"), c"").unwrap_err(), cl::CL_LINK_PROGRAM_FAILURE);
}

#[test]
fn the_binary_of_a_module_reloads() {
    let session = Session::new();
    let binary = sketched(&session, "%r = OpNot %uint %gid").build("").binary();
    let program = session.program_from_binary(&binary).unwrap().build("");
    assert_eq!(results(&session, &program), [!0, !1, !2]);
}
