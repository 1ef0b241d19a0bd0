//! What the build log says.

use crate::{assert_mentions, refusal, results};
use sorrel_tests::{Child, Session, in_child};

#[test]
fn error_has_its_line_and_column_and_stays_off_the_console() {
    let output = in_child(&[], || {
        let log = refusal("kernel void k(global int *o) {\n    *o = missing;\n}", "");
        assert_mentions(&log, ":2:10: error: use of undeclared identifier 'missing'");
    });
    assert!(!Child::is_parent() || output.stdout.is_empty() && output.stderr.is_empty());
}

#[test]
fn warning_is_logged_or_dropped_or_fatal_as_the_options_say() {
    let (session, source) = (Session::new(), "#warning mind the gap\nkernel void k() {}");
    assert_mentions(&session.build(source, "").log(), "warning: mind the gap");
    assert_eq!(session.build(source, "-w").log(), "");
    assert_mentions(&refusal(source, "-Werror"), "error: mind the gap");
}

#[test]
fn clean_source_leaves_an_empty_log_in_every_language_version() {
    for version in ["1.1", "1.2", "3.0", "3.1"] {
        let program =
            Session::new().build("kernel void k() {}", &format!("-cl-std=CL{version} -Werror"));
        assert_eq!(program.log(), "");
    }
}

#[test]
fn language_version_is_the_one_asked_for() {
    let source = "kernel void k(global uint *o) { o[0] = __OPENCL_C_VERSION__; }";
    assert_eq!(results(source, "")[0], 120);
    for (version, number) in [("1.1", 110), ("2.0", 200), ("3.0", 300), ("3.1", 310)] {
        assert_eq!(results(source, &format!("-cl-std=CL{version}"))[0], number);
    }
}

#[test]
fn everything_undefined_is_named_with_its_line() {
    let source = "int weigh(int);\nextern constant int scale;\n\
        kernel void k(global int *o) { *o = weigh(scale); }";
    let log = refusal(source, "");
    assert_mentions(&log, ":3: the function 'weigh' is used but never defined");
    assert_mentions(&log, ":3: the variable 'scale' is used but never defined");
}

#[test]
fn function_that_no_kernel_reaches_may_call_an_undefined_one() {
    let source = "int absent(int); int unused(int x) { return absent(x); }
        kernel void k(global uint *o) { o[0] = 5; }";
    assert_eq!(results(source, "")[0], 5);
}

#[test]
fn missing_include_is_named() {
    assert_mentions(&refusal("#include \"nowhere.h\"", ""), "'nowhere.h' file not found");
}

#[test]
fn utf16_source_is_refused_by_name() {
    let units = "\u{feff}kernel void k() {}".encode_utf16();
    let source: Vec<u8> = units.flat_map(u16::to_le_bytes).collect();
    assert_mentions(&refusal(source, ""), "UTF-16");
}

#[test]
fn a_store_to_a_swizzle_that_clang_would_misplace_is_refused() {
    let kernel = |statement| format!("kernel void k(global uint4 *o) {{ {statement}; }}");
    for store in ["o->wy[1] = 9", "o->xyz.hi = 9", "(o->zyx).odd.x += 9"] {
        assert_mentions(&refusal(kernel(store), ""), "can only be read");
    }
    assert_eq!(results(kernel("(o->yz)[1] = 9; o->x = as_uint(o->wz[1])"), ""), [9, 0, 9, 0]);
    assert_eq!(results(kernel("o->wy[0] = 9"), ""), [0, 0, 0, 9]);
    let halves = "o->z = 5; *o = (uint4)(o->xyz.hi, vec_step(o->xyz.odd), 1).xxzw";
    assert_eq!(results(kernel(halves), ""), [5, 5, 2, 1]);
}

#[test]
fn inline_ptx_gets_one_sentence_unless_it_never_runs() {
    let helper = "ulong clock(void) { ulong now;\n asm(\"mov.u64 %0, %%clock64;\" : \"=l\"(now)); return now; }";
    let log = refusal(format!("{helper} kernel void k(global uint *o) {{ o[0] = clock(); }}"), "");
    let sentence = "inline assembly is taken to be PTX, which only an NVIDIA GPU runs";
    assert_eq!(log, format!("error: program.cl:2: {sentence}\n"));
    let harmless = "kernel void k(global uint *o) { asm volatile(\"\" ::: \"memory\"); o[0] = 5; }";
    assert_eq!(results(format!("{helper} {harmless}"), "")[0], 5);
}

#[test]
#[cfg(target_arch = "aarch64")]
fn aarch64_assembly_runs_on_the_cpu() {
    let source = r#"kernel void k(global uint *o) {
        ulong x = get_global_id(0);
        __asm__("cmp %0, #1\n b.eq 1f\n add %0, %0, #3\n 1:" : "+r"(x) :: "cc");
        o[get_global_id(0)] = x;
    }"#;
    assert_eq!(results(source, ""), [3, 1, 5, 6]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn x86_assembly_runs_on_the_cpu() {
    let source = r#"kernel void k(global uint *o) {
        uint x = get_global_id(0);
        __asm__ volatile("pause");
        __asm__ volatile("" :: "f"((float)x));
        __asm__("addl $3, %0" : "+r"(x));
        o[get_global_id(0)] = x;
    }"#;
    assert_eq!(results(source, ""), [3, 4, 5, 6]);
}

#[test]
fn nvidias_options_are_noted_as_ignored() {
    let log = Session::new().build("kernel void k() {}", "-cl-nv-maxrregcount 32").log();
    assert_mentions(&log, "'-cl-nv-maxrregcount=32' is another compiler's option");
}

#[test]
fn a_128_bit_member_that_would_move_is_refused_and_an_aligned_one_is_read_in_place() {
    let source = |packing: u32| {
        format!(
            "#pragma pack({packing})
            typedef struct {{ long a; long long b; }} Pair;
            constant Pair pairs[2] = {{ {{1, 2}}, {{3, 4}} }};
            kernel void k(global uint *o) {{ o[get_global_id(0)] = pairs[get_global_id(0) & 1].b; }}"
        )
    };
    assert_mentions(&refusal(source(8), ""), "is not aligned to 16 bytes");
    assert_eq!(results(source(16), ""), [2, 4, 2, 4]);
}
