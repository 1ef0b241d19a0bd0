//! Bytes that are no module, or a damaged one, get a status and a sentence.

use crate::sketch::expand;
use crate::tools::assemble;
use sorrel_tests::{Session, cl};

fn module() -> Vec<u8> {
    assemble(&expand("%x = OpConvertUToF %float %gid\n%r = OpExtInst %float %std sqrt %x"), "1.0")
}

#[track_caller]
fn assert_refused(bytes: &[u8], words: &str) {
    let session = Session::new();
    assert_eq!(session.program_from_il(bytes).unwrap_err(), cl::CL_INVALID_VALUE);
    let messages = session.take_messages().concat();
    assert!(messages.contains(words), "{messages}");
}

#[test]
fn other_bytes_are_refused() {
    assert_refused(b"kernel void test(global int *out) {}", "magic number");
}

#[test]
fn the_wrong_byte_order_is_refused() {
    let swapped: Vec<u8> = module().chunks(4).flat_map(|word| word.iter().rev().copied()).collect();
    assert_refused(&swapped, "byte order");
}

#[test]
fn a_later_version_is_refused() {
    let mut bytes = module();
    bytes[5] = 7;
    assert_refused(&bytes, "SPIR-V 1.7");
}

#[test]
fn a_vulkan_shader_is_refused() {
    assert_refused(
        &assemble("OpCapability Shader\nOpMemoryModel Logical GLSL450", "1.0"),
        "capability Shader",
    );
}

#[test]
fn a_module_cut_anywhere_is_refused() {
    let (session, module) = (Session::new(), module());
    // A module that ends before its entry point is an empty one, and valid.
    let entry_point = module.windows(4).position(|bytes| bytes == b"test").unwrap();
    for length in entry_point..module.len() {
        match session.program_from_il(&module[..length]) {
            Ok(program) => assert!(
                program.try_build("").unwrap_err().log.contains("OpEntryPoint"),
                "{length} bytes"
            ),
            Err(status) => {
                assert_eq!(status, cl::CL_INVALID_VALUE);
                assert!(session.take_messages().concat().contains("truncated"), "{length} bytes");
            }
        }
    }
}

#[test]
fn a_damaged_module_builds_or_says_why_not() {
    let (session, module) = (Session::new(), module());
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..150 {
        let mut damaged = module.clone();
        let word = random.usize(5..module.len() / 4);
        damaged[word * 4] = random.u8(..40);
        if let Ok(Err(failure)) =
            session.program_from_il(&damaged).map(|program| program.try_build(""))
        {
            assert!(failure.log.contains("SPIR-V"), "word {word}: {}", failure.log);
        }
    }
}

#[test]
fn constants_that_double_are_stopped() {
    let mut text =
        "%t0 = OpTypeArray %uint %uint_1\n%c0 = OpConstantComposite %t0 %uint_1\n".to_owned();
    for (inner, outer) in (0..40).zip(1..) {
        text += &format!(
            "%t{outer} = OpTypeArray %t{inner} %uint_2\n%c{outer} = OpConstantComposite %t{outer} %c{inner} %c{inner}\n"
        );
    }
    let program = Session::new().program_from_il(&assemble(&expand(&text), "1.0")).unwrap();
    assert!(program.try_build("").unwrap_err().log.contains("expands to more than"));
}

#[test]
fn a_specialisation_constant_needs_its_id_and_size() {
    let module = assemble(&expand("OpDecorate %n SpecId 7\n%n = OpSpecConstant %ushort 1"), "1.0");
    let program = Session::new().program_from_il(&module).unwrap();
    let value = 0u64;
    // SAFETY: a valid program, and no size is larger than `value`.
    let set = |id, size| unsafe {
        cl::clSetProgramSpecializationConstant(program.raw, id, size, (&raw const value).cast())
    };
    assert_eq!(
        [set(7, 2), set(7, 4), set(8, 2)],
        [cl::CL_SUCCESS, cl::CL_INVALID_VALUE, cl::CL_INVALID_SPEC_ID]
    );
}
