//! Programs that are compiled in pieces.

use crate::{assert_mentions, run};
use sorrel_tests::{Program, Session, check, cl};
use std::ffi::{CStr, CString};
use std::ptr::{null, null_mut};

fn compile(session: &Session, source: &str, headers: &[(&str, &str)]) -> Program {
    compile_with(session, source, headers, c"")
}

fn compile_with(
    session: &Session,
    source: &str,
    headers: &[(&str, &str)],
    options: &CStr,
) -> Program {
    let program = session.program(source);
    let texts: Vec<Program> = headers.iter().map(|(_, text)| session.program(text)).collect();
    let names: Vec<CString> =
        headers.iter().map(|(name, _)| CString::new(*name).unwrap()).collect();
    let handles: Vec<_> = texts.iter().map(|text| text.raw).collect();
    let pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
    let (handles, pointers) =
        if headers.is_empty() { (null(), null()) } else { (handles.as_ptr(), pointers.as_ptr()) };
    let (raw, count, options) = (program.raw, headers.len() as u32, options.as_ptr());
    // SAFETY: both lists have `count` valid items, or are null.
    check(unsafe {
        cl::clCompileProgram(raw, 0, null(), options, count, handles, pointers, None, null_mut())
    });
    program
}

fn link(session: &Session, parts: &[&Program]) -> (cl::cl_int, Program) {
    let parts: Vec<_> = parts.iter().map(|part| part.raw).collect();
    let (context, count, mut status) = (session.context, parts.len() as u32, 0);
    // SAFETY: the list has `count` valid programs.
    let raw = unsafe {
        let parts = parts.as_ptr();
        cl::clLinkProgram(context, 0, null(), null(), count, parts, None, null_mut(), &mut status)
    };
    (status, Program { raw, device: session.device })
}

#[test]
fn pieces_share_headers_inline_functions_and_constants() {
    let session = Session::new();
    let headers = [
        ("lib/api.h", "#include \"detail.h\"\nuint scale(uint); extern constant uint offset;"),
        ("lib/detail.h", "inline uint twice(uint x) { return 2 * x; }"),
    ];
    let library = "#include <lib/api.h>
        constant uint offset = 100;
        static uint own(void) { return 1; }
        uint scale(uint x) { return twice(x) + own(); }";
    let user = "#include \"lib/api.h\"
        static uint own(void) { return 1000; }
        kernel void k(global uint *o) { uint i = get_global_id(0); o[i] = twice(scale(i)) + offset + own(); }";
    let [library, user] = [library, user].map(|source| compile(&session, source, &headers));
    let (status, program) = link(&session, &[&library, &user]);
    check(status);
    assert_eq!(run(&session, &program, 4, 4), [1102, 1106, 1110, 1114]);
}

#[test]
fn pieces_keep_their_own_inline_functions() {
    let session = Session::new();
    let sources = [
        "inline uint step_up(uint x) { return x + 1; }
        uint first(uint x) { return step_up(x); }",
        "inline float step_up(float x) { return x * 2; }
        uint second(uint x) { return step_up(x); }",
        "uint first(uint), second(uint);
        inline uint step_up(uint x) { return x + 100; }
        kernel void k(global uint *o) { uint i = get_global_id(0); o[i] = step_up(second(first(i))); }",
    ];
    let pieces = sources.map(|source| compile(&session, source, &[]));
    let (status, program) = link(&session, &pieces.each_ref());
    check(status);
    assert_eq!(run(&session, &program, 4, 4), [102, 104, 106, 108]);
}

#[test]
fn pieces_keep_their_own_blocks() {
    if !sorrel_tests::has_device_queues() {
        return;
    }
    let session = Session::new();
    let _queue = session.device_queue(4096, true);
    let own = |step: u32| {
        format!(
            "static void own(global uint *o) {{
                enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{{ atomic_add(o, {step}); }});
            }}
            void other(global uint *o);"
        )
    };
    let library = own(1) + "void other(global uint *o) { own(o); }";
    let user = own(10)
        + "kernel void k(global uint *o) { o += get_global_id(0); *o = 0; own(o); other(o); }";
    let [library, user] =
        [library, user].map(|source| compile_with(&session, &source, &[], c"-cl-std=CL2.0"));
    let (status, program) = link(&session, &[&library, &user]);
    check(status);
    assert_eq!(run(&session, &program, 4, 4), [11; 4]);
}

#[test]
fn two_definitions_of_one_function_are_named() {
    let session = Session::new();
    let part = compile(&session, "int twin(void) { return 1; }", &[]);
    let (status, program) = link(&session, &[&part, &part]);
    assert_eq!(status, cl::CL_LINK_PROGRAM_FAILURE);
    assert_mentions(&program.log(), "'twin'");
}

#[test]
fn call_that_does_not_match_its_definition_is_named() {
    let session = Session::new();
    let library = compile(&session, "int mix3(int a, int b, int c) { return a + b + c; }", &[]);
    let user =
        compile(&session, "int mix3(int); kernel void k(global int *o) { *o = mix3(1); }", &[]);
    let (status, program) = link(&session, &[&library, &user]);
    assert_eq!(status, cl::CL_LINK_PROGRAM_FAILURE);
    assert_mentions(&program.log(), "the call of mix3 does not match");
}
