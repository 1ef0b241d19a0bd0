use sorrel_tests::cl::{
    CL_BUILD_PROGRAM_FAILURE, CL_INVALID_BINARY, CL_INVALID_BUILD_OPTIONS, CL_INVALID_OPERATION,
    CL_INVALID_PROGRAM_EXECUTABLE, CL_LINK_PROGRAM_FAILURE, CL_PROGRAM_BINARY_TYPE,
    CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
    CL_PROGRAM_BINARY_TYPE_LIBRARY, CL_SUCCESS, cl_program, clBuildProgram, clCompileProgram,
    clCreateKernel, clCreateProgramWithSource, clGetProgramBuildInfo, clLinkProgram,
};
use sorrel_tests::{Program, Session, check};
use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicU32, Ordering};

const ANSWER: &str = "kernel void k(global int *out) { *out = ANSWER; }";

fn answer(session: &Session, program: &Program) -> i32 {
    let out = session.zeros::<i32>(1);
    session.run(&program.kernel("k"), 1, &[&out]);
    session.read(&out)[0]
}

fn binary_type(program: &Program) -> u32 {
    info!(query, clGetProgramBuildInfo(program.raw, program.device, CL_PROGRAM_BINARY_TYPE))
}

fn compile(session: &Session, source: &str, header: &Program) -> Program {
    let (program, mut name) = (session.program(source), c"folder/header.h".as_ptr());
    ok!(clCompileProgram(
        program.raw,
        0,
        null(),
        null(),
        1,
        &raw const header.raw,
        &raw mut name,
        None,
        null_mut()
    ));
    program
}

fn link(session: &Session, options: &CStr, inputs: &[&Program]) -> (Program, i32) {
    let (inputs, mut status) = (inputs.iter().map(|input| input.raw).collect::<Vec<_>>(), 1);
    let (count, options) = (inputs.len() as u32, options.as_ptr());
    let raw = call!(clLinkProgram(
        session.context,
        0,
        null(),
        options,
        count,
        inputs.as_ptr(),
        None,
        null_mut(),
        &raw mut status
    ));
    (Program { raw, device: session.device }, status)
}

#[test]
fn a_failed_build_calls_back_and_can_be_followed_by_a_good_one() {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    extern "C" fn count(_: cl_program, _: *mut c_void) {
        CALLS.fetch_add(1, Ordering::Relaxed);
    }
    let session = Session::new();
    let program = session.program(ANSWER);
    let build = |options: &CStr| {
        call!(clBuildProgram(program.raw, 0, null(), options.as_ptr(), Some(count), null_mut()))
    };
    assert_eq!(build(c"-no-such-option"), CL_INVALID_BUILD_OPTIONS);
    assert!(program.log().contains("-no-such-option"));
    assert_eq!(build(c""), CL_BUILD_PROGRAM_FAILURE);
    assert!(session.take_messages()[1].contains("undeclared identifier 'ANSWER'"));
    assert_eq!(
        attempt!(clCreateKernel(program.raw, c"k".as_ptr())),
        Err(CL_INVALID_PROGRAM_EXECUTABLE)
    );
    for (options, expected) in [(c"-DANSWER=1", 1), (c"-DANSWER=2", 2)] {
        check(build(options));
        assert_eq!(answer(&session, &program), expected);
    }
    assert_eq!(
        (build(c"-no-such-option"), answer(&session, &program)),
        (CL_INVALID_BUILD_OPTIONS, 2)
    );
    assert_eq!(CALLS.load(Ordering::Relaxed), 3);
}

#[test]
fn strings_are_joined_whatever_their_lengths_count() {
    let session = Session::new();
    let mut strings = [
        c"#define ANSWER 5\n",
        c"\u{FEFF}kernel void k(global int *out) junk",
        c"{ *out = ANSWER; }",
    ]
    .map(CStr::as_ptr);
    let lengths = [18, 33, 0];
    let raw =
        new!(clCreateProgramWithSource(session.context, 3, strings.as_mut_ptr(), lengths.as_ptr()));
    assert_eq!(answer(&session, &Program { raw, device: session.device }.build("")), 5);
}

#[test]
fn a_binary_runs_in_another_context_and_a_damaged_one_is_refused() {
    let mut binary = Session::new().build(ANSWER, "-DANSWER=8").binary();
    let session = Session::new();
    let program = session.program_from_binary(&binary).unwrap();
    assert_eq!(binary_type(&program), CL_PROGRAM_BINARY_TYPE_EXECUTABLE);
    assert_eq!(program.binary(), binary);
    assert_eq!(answer(&session, &program.build("")), 8);
    binary.pop();
    assert_eq!(session.program_from_binary(&binary).unwrap_err(), CL_INVALID_BINARY);
}

#[test]
fn objects_and_libraries_link_also_from_their_binaries() {
    let session = Session::new();
    let header = session.program("int half_of_it(void);\n#define HALF 21");
    let caller = "#include \"folder/header.h\"
                  kernel void k(global int *out) { *out = half_of_it() + HALF; }";
    let caller = compile(&session, caller, &header);
    let callee = compile(
        &session,
        "#include \"folder/header.h\"\nint half_of_it(void) { return HALF; }",
        &header,
    );
    assert_eq!(binary_type(&caller), CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT);

    let (incomplete, status) = link(&session, c"", &[&caller]);
    assert!(status == CL_LINK_PROGRAM_FAILURE && incomplete.log().contains("half_of_it"));
    let (library, status) = link(&session, c"-create-library", &[&callee]);
    assert_eq!((status, binary_type(&library)), (CL_SUCCESS, CL_PROGRAM_BINARY_TYPE_LIBRARY));
    let [caller, library] =
        [caller, library].map(|part| session.program_from_binary(&part.binary()).unwrap());
    assert_eq!(answer(&session, &link(&session, c"", &[&caller, &library]).0), 42);
    assert_eq!(link(&session, c"", &[&caller, &header]).1, CL_INVALID_OPERATION);
}
