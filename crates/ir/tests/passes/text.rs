//! The text form and the verifier.

use crate::random;
use sorrel_interpreter::LAUNCH_LAYOUT;
use sorrel_ir::{Facts, Function, FunctionId, Target, lower_kernel, parse_functions, passes};

fn assert_reads_back(function: &Function) {
    let text = function.to_string();
    assert_eq!(text.parse::<Function>().unwrap().to_string(), text);
}

#[test]
fn what_is_printed_reads_back_the_same() {
    for seed in 0..10 {
        let mut functions = parse_functions(&random::kernel(seed)).unwrap();
        for function in functions.values_mut() {
            assert_reads_back(function);
            passes::promote_vars(function);
            passes::normalise(function);
            assert_reads_back(function);
        }
        let facts = Facts { sub_group_size: 8, always_simd: true, ..Facts::default() };
        let lowered =
            lower_kernel(functions, FunctionId::from_u32(0), Target::AVX2, facts, &LAUNCH_LAYOUT);
        assert_reads_back(&lowered.ok().unwrap().entry);
    }
}

#[test]
fn line_endings_and_comments_make_no_difference() {
    let plain = "function f {\nb0:\n  v0: i32 = lane\n  return v0\n}\n";
    let saved =
        "; A comment\r\nfunction f {\r\nb0:\r\n\tid: i32 = lane ; another\r\n\r\n return id\r\n}";
    assert_eq!(saved.parse::<Function>().unwrap().to_string(), plain);
}

#[test]
fn a_mistake_is_refused_with_its_cause() {
    for (body, cause) in [
        ("v: i32 = add i, nobody\nreturn", "line 3 cannot be read"),
        ("v: i32 = add.exact i, i\nreturn", "line 3 cannot be read"),
        ("v: i32 = load.global.4.volatil p\nreturn", "line 3 cannot be read"),
        ("v: f24 = uitofp i\nreturn", "line 3 cannot be read"),
        ("branch c, b1, b2\nb1:\nv: i32 = lane\njump b2\nb2:\nreturn v", "does not dominate"),
        (
            "branch c, b1, b2\nb1:\nv: i32 = lane\njump b2\nb2:\nw: i32 = add v, v\nreturn",
            "does not dominate",
        ),
        ("jump b0(p, i, c)", "leads to the entry"),
        ("jump b1(i)\nb1:\nreturn", "terminator of b0"),
        ("branch i, b1, b1\nb1:\nreturn", "terminator of b0"),
        ("barrier b1(i)\nb1(v: i32):\nreturn", "the barrier of b0"),
        ("v: i64 = add i, i\nreturn", "types of `add`"),
        ("v: i32 = fadd i, i\nreturn", "types of `fadd`"),
        ("v: i1 = folt i, i\nreturn", "types of `folt`"),
        ("v: i32 = fshl i, i\nreturn", "types of `fshl`"),
        ("v: i8 = zext i\nreturn", "types of `zext`"),
        ("v: i32 = fptosi i\nreturn", "types of `fptosi`"),
        ("v: i32 = atomic.add.global.4 p\nreturn", "types of `atomic.add"),
        ("v: i32 = load.global.3 p\nreturn", "types of `load"),
        ("v: i64 = query.local_id.3\nreturn", "types of `query"),
        ("v: i32 = result.0 i\nreturn", "types of `result.0`"),
        ("set.0 i\nset.0 c\nreturn", "types of `set.0`"),
    ] {
        let text = format!("function f {{\nb0(p: ptr, i: i32, c: i1):\n{body}\n}}");
        let fault = text.parse::<Function>().unwrap_err().to_string();
        assert!(fault.contains(cause), "{body}: {fault}");
    }
    assert!(parse_functions("function f {").unwrap_err().to_string().contains("ends within"));
}
