//! What the CPU device does around a launch: variants, `printf`, and names for tools.

use crate::{RAMP, compiler_starts, ramp};
use sorrel_tests::{Child, Range, Session};

fn child() -> Child {
    Child::new().env("SORREL_TEST_DEVICE", "cpu").env("SORREL_LOG", "1")
}

const DIVIDE: &str = "global uint launches;
kernel void divide(global const uint *in, global uint *out, global uint *count, uint divisor) {
    size_t i = get_global_id(0);
    out[i] = 1;
    out[i] += in[i] / divisor;
    if (i == get_global_offset(0)) *count = ++launches;
}";

#[test]
fn a_variant_serves_only_the_launches_that_it_fits() {
    child().env("SORREL_SPECIALISE", "always").run(|| {
        let session = Session::new();
        let kernel = session.build(DIVIDE, "-cl-std=CL3.0").kernel("divide");
        let launches = [
            (64, 0, 7, false),
            (64, 0, 9, false),
            (50, 0, 9, false),
            (50, 3, 9, false),
            (50, 3, 9, true),
        ];
        for (number, (items, offset, divisor, in_place)) in (1..).zip(launches) {
            let (input, output) = (session.buffer(&[100u32; 70]), session.buffer(&[100u32; 70]));
            let count = session.zeros::<u32>(1);
            let range = Range { offset: vec![offset], ..Range::new(&[items], &[]) };
            session.run(
                &kernel,
                range,
                &[if in_place { &output } else { &input }, &output, &count, &divisor],
            );
            let mut expected = [100; 70];
            expected[offset..][..items].fill(if in_place { 1 } else { 1 + 100u32 / divisor });
            assert_eq!(session.read(&output), expected);
            assert_eq!(
                session.read(&count),
                [number],
                "the variants share the program's variables"
            );
        }
    });
}

#[test]
fn a_variant_in_the_cache_is_used_from_the_first_launch() {
    let made = child().env("SORREL_SPECIALISE", "always").run(|| ramp(21));
    let reused = child().run(|| ramp(21));
    let is_specialised = |log: &str| log.contains("kernel 'ramp' is specialised");
    assert_eq!(is_specialised(&reused.stderr), is_specialised(&made.stderr));
    assert_eq!(compiler_starts(&reused.stderr), 0);
}

#[test]
fn a_buffer_past_four_gibibytes_is_reached_to_its_end() {
    use sorrel_tests::{cl, create, device_info};
    let source = "kernel void far(global uchar *all, global uint *out, ulong step) {
        size_t i = get_global_id(0);
        if (out[i] == 0) all[i * step] = i;
        out[i] = 1 + all[i * step];
    }";
    let session = Session::new();
    let bytes = device_info::<u64>(cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE).min((4 << 30) + (1 << 29));
    // SAFETY: a valid context, and no host pointer.
    let all = create(|e| unsafe {
        cl::clCreateBuffer(session.context, 0, bytes as usize, std::ptr::null_mut(), e)
    });
    let (kernel, out) = (session.build(source, "").kernel("far"), session.zeros::<u32>(9));
    for _ in 0..2 {
        session.run(&kernel, 9, &[&all, &out, &(1u64 << (bytes / 8).ilog2())]);
    }
    assert_eq!(session.read(&out), [1, 2, 3, 4, 5, 6, 7, 8, 9]);
    // SAFETY: the test holds one reference.
    unsafe { cl::clReleaseMemObject(all) };
}

#[test]
fn every_work_item_prints_a_whole_line() {
    let source = r#"kernel void k(void) {
        int i = get_global_id(0);
        printf("%04d %s %.1v2hlf\n", i, i % 2 ? "odd" : "even", (float2)(i, 0.5f));
    }"#;
    let output = Child::new().run(|| {
        let session = Session::new();
        session.run(&session.build(source, "").kernel("k"), 3000, &[]);
    });
    let mut lines: Vec<&str> = output.stdout.lines().collect();
    lines.sort_unstable();
    let expected = (0..3000).map(|i| format!("{i:04} {} {i}.0,0.5", ["even", "odd"][i % 2]));
    assert_eq!(lines, expected.collect::<Vec<_>>());
}

#[test]
fn calls_that_share_the_code_for_their_records_print_their_own_lines() {
    let call = |at| match at % 3 {
        0 => format!(r#"if (i % 2) total += printf("{at} %d\n", i);"#),
        1 => format!(r#"total += printf("{at} %d %.1v2hlf %s\n", i, (float2)(i, 0.5f), "text");"#),
        _ => format!(r#"total += printf("{at} %d %s\n", i, own);"#),
    };
    let source = format!(
        "kernel void k(global int *out) {{ int i = get_global_id(0), total = 1;
         char own[] = {{'a' + i, 0}}; {} out[i] = total; }}",
        (0..27).map(call).collect::<String>()
    );
    let output = Child::new().run(|| {
        let session = Session::new();
        let out = session.zeros::<i32>(20);
        session.run(&session.build(&source, "").kernel("k"), 20, &[&out]);
        assert_eq!(session.read(&out), [1; 20]);
    });
    for i in 0..20u8 {
        let line = |at| match at % 3 {
            0 => (i % 2 == 1).then(|| format!("{at} {i}")),
            1 => Some(format!("{at} {i} {i}.0,0.5 text")),
            _ => Some(format!("{at} {i} {}", char::from(b'a' + i))),
        };
        let own = output.stdout.lines().filter(|it| it.split(' ').nth(1) == Some(&i.to_string()));
        assert_eq!(own.collect::<Vec<_>>(), (0..27).filter_map(line).collect::<Vec<_>>());
    }
}

#[test]
fn output_past_the_buffer_is_dropped_and_the_calls_say_so() {
    let source = r#"kernel void k(global int *lost) {
        if (printf("%.0v16lx\n", (ulong16)0) < 0) atomic_inc(lost);
    }"#;
    let fitting = (16 << 20) / (8 + 128);
    let output = Child::new().env("SORREL_LOG", "1").run(|| {
        let session = Session::new();
        let lost = session.zeros::<i32>(1);
        session.run(&session.build(source, "").kernel("k"), fitting + 100, &[&lost]);
        assert_eq!(session.read(&lost), [100]);
    });
    assert_eq!(output.stdout.lines().count(), fitting);
    assert!(output.stderr.contains("lost printf output"));
}

#[test]
fn the_perf_map_names_the_kernel() {
    child().env("SORREL_PERF_MAP", "1").run(|| {
        Session::new().build(RAMP, "-DFACTOR=1");
        let path = format!("/tmp/perf-{}.map", std::process::id());
        let map = std::fs::read_to_string(&path).unwrap();
        std::fs::remove_file(path).unwrap();
        assert!(
            map.lines()
                .any(|line| line.split(' ').nth(2).is_some_and(|name| name.starts_with("ramp"))),
            "{map}"
        );
    });
}

#[test]
fn one_group_for_each_compute_unit_can_meet_the_others_in_every_launch() {
    child().run(|| {
        let source = "kernel void meet(volatile global uint *count, uint goal) {
            atomic_inc(count);
            while (atomic_add(count, 0) < goal) {}
        }";
        let session = Session::new();
        let (kernel, count) = (session.build(source, "").kernel("meet"), session.zeros::<u32>(1));
        let groups =
            sorrel_tests::device_info::<u32>(sorrel_tests::cl::CL_DEVICE_MAX_COMPUTE_UNITS);
        for launch in 1..=300 {
            session.run(
                &kernel,
                Range::new(&[groups as usize], &[1]),
                &[&count, &(launch * groups)],
            );
        }
        assert_eq!(session.read::<u32>(&count), [300 * groups]);
    });
}
