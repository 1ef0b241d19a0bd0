//! SPIR 1.2: LLVM bitcode with its own kernel metadata, mangling and handle types.

use crate::compiled::image;
use crate::linking::{link, results};
use crate::tools::bitcode;
use sorrel_tests::{Local, Program, Session, cl, create, query_text};
use std::ptr::null;

const MODULE: &str = include_str!("spir.ll");
const OPTIONS: &str = "-x spir -spir-std=1.2";

fn program(session: &Session) -> Program {
    session.program_from_binary(&bitcode(MODULE, "spir64")).unwrap()
}

#[test]
fn old_names_of_built_ins_are_found() {
    let session = Session::new();
    let (numbers, out) = (session.buffer(&[1u32, 2, 3, 4]), session.zeros::<u32>(1));
    session.run(&program(&session).build(OPTIONS).kernel("sum"), 1, &[&numbers, &out, &Local(16)]);
    assert_eq!(session.read(&out), [5]);
}

#[test]
fn images_and_samplers_are_known_by_their_metadata() {
    let session = Session::new();
    let picture = image(&session, cl::CL_FLOAT, &std::array::from_fn(|index| index as f32));
    // SAFETY: a valid context, and no properties.
    let sampler =
        create(|e| unsafe { cl::clCreateSamplerWithProperties(session.context, null(), e) });
    let out = session.zeros::<f32>(4);
    session.run(&program(&session).build(OPTIONS).kernel("sample"), 1, &[&picture, &sampler, &out]);
    assert_eq!(session.read(&out), [12.0, 13.0, 14.0, 15.0]);
    // SAFETY: this test holds the only reference.
    unsafe { cl::clReleaseSampler(sampler) };
}

#[test]
fn attributes_are_reported() {
    let kernel = program(&Session::new()).build(OPTIONS).kernel("sum");
    // SAFETY: `query_text` passes a buffer of the size that it states.
    let attributes = query_text(|size, text, used| unsafe {
        cl::clGetKernelInfo(kernel.raw, cl::CL_KERNEL_ATTRIBUTES, size, text, used)
    });
    assert_eq!(attributes.trim(), "work_group_size_hint(8,1,1)");
}

#[test]
fn a_size_of_sub_group_that_cannot_be_had_is_refused() {
    let module = MODULE.replace(
        r#"!"work_group_size_hint", i32 8, i32 1, i32 1"#,
        r#"!"intel_reqd_sub_group_size", i32 7"#,
    );
    let program = Session::new().program_from_binary(&bitcode(&module, "spir64")).unwrap();
    let log = program.try_build(OPTIONS).unwrap_err().log;
    assert!(log.contains("sub-group"), "{log}");
}

#[test]
fn it_links_with_source() {
    let session = Session::new();
    let caller = session.program("uint twice(uint); kernel void test(global uint *out) { out[get_global_id(0)] = twice(4); }");
    assert_eq!(
        results(&session, &link(&session, &[caller, program(&session)], c"").unwrap()),
        [8, 8, 8]
    );
}

#[test]
fn a_shift_wraps_its_count() {
    let shift =
        "define spir_func i32 @shift(i32 %count) {\n%bit = shl i32 1, %count\nret i32 %bit\n}";
    let session = Session::new();
    let module = session.program_from_binary(&bitcode(shift, "spir64")).unwrap();
    let caller = session.program("uint shift(uint); kernel void test(global uint *out) { out[get_global_id(0)] = shift(31 + get_global_id(0)); }");
    assert_eq!(
        results(&session, &link(&session, &[caller, module], c"").unwrap()),
        [1 << 31, 1, 2]
    );
}

#[test]
fn a_32_bit_module_is_refused() {
    let program = Session::new().program_from_binary(&bitcode("", "spir")).unwrap();
    let log = program.try_build(OPTIONS).unwrap_err().log;
    assert!(log.contains("32-bit") && log.contains("spir64"), "{log}");
}

#[test]
fn truncated_bitcode_is_refused() {
    let whole = bitcode(MODULE, "spir64");
    let program = Session::new().program_from_binary(&whole[..whole.len() / 8 * 4]).unwrap();
    let log = program.try_build(OPTIONS).unwrap_err().log;
    assert!(log.contains("SPIR"), "{log}");
}
