//! Source as people save it, and as older drivers took it.

use crate::{assert_mentions, refusal, results, run};
use sorrel_tests::{Range, Session, scratch_folder};
use std::fs;

const CLEAN: &str = "// cafe\n#define TRIPLE(x) \\\n  (3 * (x))\n\
    kernel void k(global uint *o) {\n  o[get_global_id(0)] = TRIPLE(get_global_id(0)) + __LINE__;\n}\n";

fn variants(text: &str) -> Vec<Vec<u8>> {
    let latin1 = text.replace("cafe", "caf\u{e9}").chars().map(|letter| letter as u8).collect();
    let texts = [
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        format!("\u{feff}{text}"),
        text.replace("kernel", "\u{feff}kernel"),
        text.trim_end().into(),
    ];
    texts.into_iter().map(String::into_bytes).chain([latin1]).collect()
}

#[test]
fn line_ends_and_encodings_make_no_difference() {
    let session = Session::new();
    for source in variants(CLEAN) {
        let program = session.build(&source, "-Werror");
        assert_eq!(run(&session, &program, 4, 4), [5, 8, 11, 14], "{}", source.escape_ascii());
    }
}

#[test]
fn header_in_a_folder_with_spaces_may_be_saved_in_any_way() {
    let scratch = scratch_folder();
    let folder = scratch.path().join("my headers");
    fs::create_dir(&folder).unwrap();
    for header in variants(CLEAN) {
        fs::write(folder.join("all.h"), header).unwrap();
        let options = format!("-I \"{}\"", folder.display());
        assert_eq!(results("#include \"all.h\"", &options), [5, 8, 11, 14]);
    }
}

#[test]
fn header_that_appears_earlier_on_the_path_is_not_hidden_by_the_cache() {
    let scratch = scratch_folder();
    let [first, second] = ["first", "second"].map(|name| scratch.path().join(name));
    let options = format!("-I {} -I {}", first.display(), second.display());
    let source = "#include <sub/value.h>\nkernel void k(global uint *o) { o[0] = VALUE; }";
    for (folder, value) in [(second, 2), (first, 1)] {
        fs::create_dir_all(folder.join("sub")).unwrap();
        fs::write(folder.join("sub/value.h"), format!("#define VALUE {value}")).unwrap();
        assert_eq!(results(source, &options)[0], value);
    }
}

#[track_caller]
fn builds_with_warning(source: &str, warning: &str, expected: [u32; 4]) {
    let session = Session::new();
    let program = session.build(source, "");
    assert_mentions(&program.log(), warning);
    assert_eq!(run(&session, &program, Range::new(&[4], &[4]), 4), expected);
}

#[test]
fn incompatible_pointers_convert() {
    let source = "void fill(global uint4 *all) { *all = (uint4)(1, 2, 3, 4); }
        kernel void k(global uint *o) { if (get_global_id(0) == 0) fill(o); }";
    builds_with_warning(source, "warning: incompatible pointer types", [1, 2, 3, 4]);
}

#[test]
fn qualifiers_may_be_discarded() {
    let source = "void set(global uint *p) { p[get_global_id(0)] = 9; }
        kernel void k(global uint *o) { global const uint *view = o; set(view); }";
    builds_with_warning(source, "discards qualifiers", [9; 4]);
}

#[test]
fn local_and_constant_variables_may_be_declared_in_nested_blocks() {
    let source = "kernel void k(global uint *o) {
        uint me = get_local_id(0);
        for (int round = 0; round < 3; round++) {
            if (round == 2) break;
            local uint tile[4];
            constant uint weights[2] = {10, 100};
            tile[me] = me * weights[round];
            barrier(CLK_LOCAL_MEM_FENCE);
            { __local uint tile[4]; tile[me] = 1; o[me] += tile[me]; }
            o[me] += tile[3 - me];
            barrier(CLK_LOCAL_MEM_FENCE);
            if (round == 0) continue;
            goto done;
        }
        done:;
    }";
    builds_with_warning(source, "warning: 'tile' should be declared", [332, 222, 112, 2]);
}

#[test]
fn unknown_vendor_pragmas_are_ignored() {
    let source = "#pragma OPENCL EXTENSION cl_amd_fp64 : enable
        kernel void k(global uint *o) { o[get_global_id(0)] = 2.5 * (double)get_global_id(0); }";
    builds_with_warning(source, "cl_amd_fp64", [0, 2, 5, 7]);
}

#[test]
fn every_kind_of_inline_and_storage_class_links() {
    let source = "inline uint a(uint x) { return x + 1; }
        static uint b(uint x) { return x * 2; }
        extern inline uint c(uint x) { register uint y = x; return y + 10; }
        inline __attribute__((noinline)) uint d(uint x) { return x; }
        inline kernel void k(global uint *o) { o[get_global_id(0)] = d(c(b(a(get_global_id(0))))); }";
    for options in ["", "-cl-std=CL1.1", "-cl-opt-disable", "-g -cl-opt-disable"] {
        assert_eq!(results(source, options), [12, 14, 16, 18], "{options}");
    }
}

#[test]
fn functions_may_take_the_names_of_the_c_library() {
    let source = "uint memcpy(uint x) { return x + 1; }
        uint strlen(uint x) { return 2 * x; }
        typedef struct { uint words[999]; } Big;
        kernel void k(global uint *o) {
            uint i = get_global_id(0);
            Big first = {{0}};
            first.words[i] = strlen(memcpy(i));
            Big second = first;
            o[i] = second.words[o[i] + i];
        }";
    for options in ["", "-g -cl-opt-disable"] {
        assert_eq!(results(source, options), [2, 4, 6, 8], "{options}");
    }
}

#[test]
fn returns_need_not_match_their_function() {
    let source = "int nothing(void) { return; }
        void set(global uint *p) { return *p = 6; }
        kernel void k(global uint *o) { nothing(); set(o + get_global_id(0)); }";
    builds_with_warning(source, "should not return a value", [6; 4]);
}

#[test]
fn plain_const_at_program_scope_is_taken_and_nothing_else_is() {
    let constants: String =
        (0..50).map(|index| format!("const uint c{index} = {index};\n")).collect();
    let source = constants + "kernel void k(global uint *o) { o[get_global_id(0)] = c49; }";
    builds_with_warning(&source, "program.cl:50:1: warning: a constant", [49; 4]);
    let log = refusal("const int a = 1; int b = 2; kernel void k() {}", "");
    assert_eq!(log.matches("error").count(), 1, "{log}");
    assert_mentions(&log, "program.cl:1:22: error: program scope variable");
}

#[test]
fn structs_may_have_bit_fields() {
    let source = "kernel void k(global uint *o) {
        struct { uint low : 2, high : 5; } both = {get_global_id(0) + 1, 9};
        o[get_global_id(0)] = both.low * both.high;
    }";
    assert_eq!(results(source, "-Werror"), [9, 18, 27, 0]);
}

#[test]
fn a_warning_that_is_turned_off_is_no_error() {
    let source =
        "kernel void k(global uint *o) { global float *p = o + get_global_id(0); if (*p = 1) {} }";
    let others = "-Werror -Wno-parentheses -Wno-made-up";
    assert_mentions(&refusal(source, others), "incompatible pointer types");
    for option in ["-Wno-incompatible-pointer-types", "-Wno-error=incompatible-pointer-types"] {
        assert_eq!(results(source, &format!("{others} {option}")), [1f32.to_bits(); 4]);
    }
}

#[test]
fn source_ends_at_a_zero_byte_whatever_its_length() {
    assert_eq!(results(format!("{CLEAN}\0 left over }}"), "-Werror"), [5, 8, 11, 14]);
}

#[test]
fn names_that_are_not_opencls_own_are_free() {
    for (definition, value) in [
        ("constant uint asm = 2, typeof = 3;", "asm * typeof"),
        ("int amd_bfe(uint a, uint b, uint c) { return a + b + c; }", "amd_bfe(1, 2, 3)"),
        (
            "uint intel_sub_group_shuffle(uint x, uint lane) { return x * lane; }",
            "intel_sub_group_shuffle(2, 3)",
        ),
        ("uint async_work_group_copy_2D2D(uint x) { return x; }", "async_work_group_copy_2D2D(6)"),
        ("uint six(void) { uint atomic_or = 6; return atomic_or; }", "six()"),
        (
            "static uint atomic_max(volatile global long *p, long x) { return x; }",
            "atomic_max((global long *)o, 6)",
        ),
    ] {
        let kernel = format!("kernel void k(global uint *o) {{ o[get_global_id(0)] = {value}; }}");
        assert_eq!(results(format!("{definition}\n{kernel}"), "-Werror"), [6; 4], "{value}");
    }
    for (definition, value) in [
        ("typedef struct { uint a, b; } ndrange_t;", "sizeof(ndrange_t) - 2"),
        ("typedef struct { uint head, tail; } queue_t;", "sizeof(queue_t) - 2"),
        ("enum { clk_event_t = 6 };", "clk_event_t"),
        ("uint same(uint __block) { return __block; }", "same(6)"),
        ("uint get_default_queue(void) { return 6; }", "get_default_queue()"),
        ("uint create_user_event(void) { return 6; }", "create_user_event()"),
        ("uint ndrange_1D(size_t x) { return x; }", "ndrange_1D(6)"),
        ("uint get_kernel_work_group_size(void) { return 6; }", "get_kernel_work_group_size()"),
        ("uint enqueue_kernel(uint x) { return x; }", "enqueue_kernel(6)"),
        ("uint work_group_reduce_mul(uint x) { return x; }", "work_group_reduce_mul(6u)"),
    ] {
        let kernel = format!("kernel void k(global uint *o) {{ o[get_global_id(0)] = {value}; }}");
        assert_eq!(results(format!("{definition}\n{kernel}"), "-cl-std=CL3.0"), [6; 4], "{value}");
    }
    let log = refusal("kernel void k(global uint *o) { typeof(*o + 1) x = missing; }", "");
    assert_eq!(log.matches("error").count(), 1, "{log}");
}

#[test]
fn freeing_a_name_hides_no_error_under_its_features_macro() {
    let guarded = |name: &str, before: &str, code: &str| {
        format!(
            "{before}\nkernel void k(global uint *o) {{\n#ifdef {name}\n{code}\n#endif
            o[get_global_id(0)] = 6; }}"
        )
    };
    for (name, code, complaint) in [
        ("__opencl_c_device_enqueue", "queue_t queue = 1.5f;", "queue_t'"),
        ("__opencl_c_device_enqueue", "__block int count = 0;", "__block"),
        ("__opencl_c_device_enqueue", "release_event(o);", "'clk_event_t'"),
        ("cl_khr_work_group_uniform_arithmetic", "work_group_reduce_mul(o);", "reduce_mul'"),
        ("cl_khr_extended_async_copies", "async_work_group_copy_2D2D(o);", "2D2D'"),
    ] {
        assert_mentions(&refusal(guarded(name, "", code), "-cl-std=CL3.0"), complaint);
    }
    let own = guarded("__opencl_c_device_enqueue", "typedef int queue_t;", "(void)0;");
    assert_eq!(results(own, "-cl-std=CL3.0"), [6; 4]);
}

#[test]
fn a_zero_that_clang_cannot_make_an_event_is_an_error() {
    let log = refusal("kernel void k() { event_t copies[2] = {1 - 1, (0)}; }", "");
    assert_mentions(&log, "a zero in the list of 'copies' must be a plain '0'");
}
