//! Runs the cases in `faults.cl` and `races.cl`.
//!
//! Each is built twice. With `FAULT` as 0 there must be no report. With `FAULT` as 1 there must be
//! one with the words of each `// finds` line, which quotes the line that ends in `// here`.

use sorrel_tests::{Buffer, Local, Range, Session, cl, create, in_child};

/// `a` has 64 numbers and `fixed` is read-only. Of 64 work-items, 16 make a group and share `tile`.
const PRELUDE: &str = "\
    #define TEST kernel void test(global int *a, global int *fixed, global int *none, local int *tile, int zero)
    #define I ((int)get_global_id(0))
    #define L ((int)get_local_id(0))
";
const SEPARATOR: &str = "=== ";

fn cases(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split("// case ").skip(1).map(|case| case.split_once('\n').unwrap())
}

pub fn buffer_with_flags(
    session: &Session,
    flags: cl::cl_mem_flags,
    values: &[i32],
) -> Buffer<i32> {
    let (flags, data) = (flags | cl::CL_MEM_COPY_HOST_PTR, values.as_ptr().cast_mut().cast());
    // SAFETY: the range is that of a slice, and it is only read.
    let raw = create(|e| unsafe {
        cl::clCreateBuffer(session.context, flags, size_of_val(values), data, e)
    });
    Buffer::adopt(raw, values.len())
}

fn run_all(text: &str) {
    let session = Session::new();
    for (number, (_, source)) in cases(text).enumerate() {
        for fault in 0..2 {
            eprint!("{SEPARATOR}");
            // A fault on a line that was reported before counts as a repeat, so no two cases share one.
            let source = format!("{PRELUDE}{}{source}", "\n".repeat(50 * number));
            let program = session.build(source, &format!("-cl-std=CL3.0 -w -DFAULT={fault}"));
            let counting: Vec<i32> = (0..64).collect();
            let (a, fixed) = (
                session.zeros::<i32>(64),
                buffer_with_flags(&session, cl::CL_MEM_READ_ONLY, &counting),
            );
            let none = std::ptr::null_mut();
            session.run(
                &program.kernel("test"),
                Range::new(&[64], &[16]),
                &[&a, &fixed, &none, &Local(64), &0],
            );
            assert_eq!(session.read(&fixed), counting);
        }
    }
}

fn check_all(text: &str, variables: &[(&str, &str)]) {
    let output = in_child(variables, || run_all(text));
    let reports: Vec<&str> = output.stderr.split(SEPARATOR).skip(1).collect();
    assert_eq!(reports.len(), 2 * cases(text).count());
    let mut failures = String::new();
    for ((name, source), [right, wrong]) in cases(text).zip(reports.as_chunks().0) {
        let expected = source.lines().filter_map(|line| line.strip_prefix("// finds "));
        let quoted = source.lines().filter(|line| line.ends_with("// here")).map(str::trim);
        let missing: Vec<&str> =
            expected.chain(quoted).filter(|words| !wrong.contains(words)).collect();
        if !right.is_empty() || wrong.is_empty() || !missing.is_empty() {
            failures +=
                &format!("\n{name} lacks {missing:?}\nright twin: {right}\nwrong twin: {wrong}");
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

const FAULTS: &str = include_str!("faults.cl");

#[test]
fn general_code_finds_faults() {
    check_all(FAULTS, &[("SORREL_CHECK", "1"), ("SORREL_SPECIALISE", "off")]);
}

#[test]
fn specialised_code_finds_faults() {
    check_all(FAULTS, &[("SORREL_CHECK", "1"), ("SORREL_SPECIALISE", "always")]);
}

#[test]
fn scalar_code_finds_faults() {
    check_all(FAULTS, &[("SORREL_CHECK", "1"), ("SORREL_CPU_LOWERING", "scalar")]);
}

#[test]
fn races_are_found() {
    check_all(include_str!("races.cl"), &[("SORREL_CHECK", "races")]);
}
