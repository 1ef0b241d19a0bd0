//! Runs the cases in `cases/*.spvasm`. Each is a [`crate::sketch`] under a few comments:
//!
//!     ; case WHAT IT SHOWS
//!     ; gives 1 2 3            the lanes of `%r` for each work-item, which all form one group
//!     ; fails WORDS            or: the build fails, and its log holds these words
//!     ; set 7 to 2 0 0 0       the bytes of a specialisation constant

use crate::sketch::{expand, lanes_and_scalar, result_type, scalar_bits};
use crate::tools::assemble;
use sorrel_tests::{BuildFailure, Range, Session, check, cl};

fn comments<'a>(case: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    case.lines()
        .filter_map(move |line| line.strip_prefix("; ")?.strip_prefix(key)?.strip_prefix(' '))
}

fn encode(scalar: &str, number: &str) -> Vec<u8> {
    let bits = match (scalar, number.strip_prefix("0x")) {
        (_, Some(digits)) => i128::from_str_radix(digits, 16).unwrap(),
        ("float", _) => number.parse::<f32>().unwrap().to_bits().into(),
        ("double", _) => number.parse::<f64>().unwrap().to_bits().into(),
        _ => number.parse().unwrap(),
    };
    bits.to_le_bytes()[..scalar_bits(scalar).unwrap() / 8].to_vec()
}

fn run_case(session: &Session, case: &str) -> Result<(), String> {
    let module = assemble(&expand(case), "1.6");
    // `fuzz/run` starts from these modules.
    if let Some(folder) = std::env::var_os("SORREL_TEST_SPIRV_SEEDS") {
        let (mut file, _) = tempfile::NamedTempFile::new_in(folder).unwrap().keep().unwrap();
        std::io::Write::write_all(&mut file, &module).unwrap();
    }
    let program = session.program_from_il(&module).map_err(|status| format!("status {status}"))?;
    for setting in comments(case, "set") {
        let (id, bytes) = setting.split_once(" to ").unwrap();
        let bytes: Vec<u8> = bytes.split(' ').map(|byte| byte.parse().unwrap()).collect();
        // SAFETY: a valid program, and the range of `bytes`.
        check(unsafe {
            cl::clSetProgramSpecializationConstant(
                program.raw,
                id.parse().unwrap(),
                bytes.len(),
                bytes.as_ptr().cast(),
            )
        });
    }
    let program = match (program.try_build(""), comments(case, "fails").next()) {
        (Err(BuildFailure { status: cl::CL_BUILD_PROGRAM_FAILURE, log }), Some(words))
            if log.contains(words) =>
        {
            return Ok(());
        }
        (Err(failure), _) => return Err(failure.log),
        (Ok(_), Some(_)) => return Err("the build passed".to_owned()),
        (Ok(program), None) => program,
    };
    let (lanes, scalar) = lanes_and_scalar(result_type(case).unwrap());
    let scalar = if scalar == "bool" { "uint" } else { scalar };
    let numbers: Vec<&str> = comments(case, "gives").flat_map(str::split_whitespace).collect();
    let expected: Vec<u8> = numbers.iter().flat_map(|number| encode(scalar, number)).collect();
    let out = session.buffer(&vec![0xa5u8; expected.len()]);
    let items = [numbers.len() / lanes];
    session.run(&program.kernel("test"), Range::new(&items, &items), &[&out]);
    let actual = session.read(&out);
    if actual == expected {
        Ok(())
    } else {
        Err(format!("got the bytes {actual:?}\n    and not {expected:?}"))
    }
}

fn run_file(text: &str) {
    let session = Session::new();
    let cases: Vec<_> =
        text.split("; case ").skip(1).map(|case| case.split_once('\n').unwrap()).collect();
    assert!(!cases.is_empty());
    let failure = |(name, case): &(&str, &str)| {
        run_case(&session, case).err().map(|why| format!("{name}: {why}\n"))
    };
    let failures: String = cases.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{failures}");
}

macro_rules! files {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            run_file(include_str!(concat!("cases/", stringify!($name), ".spvasm")));
        }
    )*};
}
files!(arithmetic atomics constants control groups memory refused);

#[test]
fn every_version_runs() {
    let session = Session::new();
    for version in ["1.0", "1.1", "1.2", "1.3", "1.4", "1.5", "1.6"] {
        let module = assemble(&expand("%r = OpIMul %uint %gid %gid"), version);
        let out = session.zeros::<u32>(4);
        session.run(
            &session.program_from_il(&module).unwrap().build("").kernel("test"),
            4,
            &[&out],
        );
        assert_eq!(session.read(&out), [0, 1, 4, 9], "SPIR-V {version}");
    }
}

#[test]
fn the_clocks_are_read_in_both_forms() {
    if !sorrel_tests::has_extension("cl_khr_kernel_clock") {
        return;
    }
    for scope in 1..=3 {
        let case = format!(
            "; gives 1 1
            OpCapability ShaderClockKHR
            %first = OpReadClockKHR %ulong %uint_{scope}
            %parts = OpReadClockKHR %v2uint %uint_{scope}
            %second = OpBitcast %ulong %parts
            %before = OpISub %ulong %first %ulong_1
            %r = OpULessThan %bool %before %second"
        );
        run_case(&Session::new(), &case).unwrap();
    }
}

#[test]
fn a_required_count_of_sub_groups_is_reported_and_kept() {
    let sketch = "OpCapability SubgroupDispatch
        OpExecutionMode %test SubgroupsPerWorkgroup 3
        OpDecorate %count BuiltIn NumSubgroups
        %count = OpVariable %p_Input_uint Input
        %r = OpLoad %uint %count";
    let session = Session::new();
    let program = session.program_from_il(&assemble(&expand(sketch), "1.5")).unwrap().build("");
    let (kernel, out) = (program.kernel("test"), session.zeros::<u32>(384));
    // SAFETY: `query` passes a buffer of the size that it states, and this query has no input.
    let reported: usize = sorrel_tests::query(|size, value, used| unsafe {
        let name = cl::CL_KERNEL_COMPILE_NUM_SUB_GROUPS;
        cl::clGetKernelSubGroupInfo(
            kernel.raw,
            session.device,
            name,
            0,
            std::ptr::null(),
            size,
            value,
            used,
        )
    });
    session.run(&kernel, 384, &[&out]);
    assert_eq!((reported, session.read(&out)), (3, vec![3; 384]));
    assert_eq!(session.enqueue(&kernel, Range::new(&[2], &[2])), cl::CL_INVALID_WORK_GROUP_SIZE);
}

#[test]
fn every_listed_capability_is_taken() {
    const CL_DEVICE_SPIRV_CAPABILITIES: cl::cl_device_info = 0x12bb;
    let session = Session::new();
    // SAFETY: `query_list` passes a buffer of the size that it states.
    let listed: Vec<u32> = sorrel_tests::query_list(|size, value, used| unsafe {
        cl::clGetDeviceInfo(session.device, CL_DEVICE_SPIRV_CAPABILITIES, size, value, used)
    });
    assert!(listed.len() > 30, "{listed:?}");
    let declarations: String =
        listed.iter().map(|number| format!("OpCapability !{number}\n")).collect();
    session.program_from_il(&assemble(&expand(&declarations), "1.5")).unwrap().build("");
}
